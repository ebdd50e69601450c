package loadcore

import (
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// closing promises keep-alive, and closes a connection that is idle for so long; with 0, right after its reply.
func closing(idle time.Duration, seen *tally) func(peer) {
	return func(p peer) {
		defer p.CloseWrite() //nolint:errcheck // as llama.cpp does before it closes
		for {
			if idle > 0 {
				_ = p.SetReadDeadline(time.Now().Add(idle))
			}
			if _, err := p.in.Peek(1); err != nil {
				return
			}
			_ = p.SetReadDeadline(time.Time{})
			body, _ := p.request()
			seen.add(body)
			if p.write(keptReply); idle == 0 {
				return
			}
		}
	}
}

func TestAServerThatClosesKeptConnections(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		for name, idle := range map[string]time.Duration{"after each stream": 0, "when idle": 30 * ms} {
			if idle > 0 && options.userStamps {
				continue // without the kernel's word, a request that meets the close cannot be sent again
			}
			var seen tally
			records := run(t, options, serveTCP(t, closing(idle, &seen)), evenly(40, 15*ms))
			t.Log(name)
			expectAll(t, records, Completed)
			seen.expectEachOnce(t, 40)
			for _, r := range records {
				if r.Start != r.Scheduled {
					t.Errorf("the clock was restarted: %+v", r)
				}
			}
		}
	})
}

func TestARequestThatWasReadIsNeverRepeated(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		for _, linger := range []int{-1, 0} { // a close, and a reset
			var seen tally
			target := serveTCP(t, func(p peer) {
				for body, ok := p.request(); ok; body, ok = p.request() {
					if seen.add(body); body == "1" {
						_ = p.SetLinger(linger)
						return
					}
					p.write(keptReply)
				}
			})
			records := run(t, options, target, evenly(3, 150*ms))
			expectAll(t, records[1:2], ConnectError)
			seen.expectEachOnce(t, 3)
		}
	})
}

func TestConnectionsAreReused(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		options.MaxConcurrency = 4
		records := run(t, options, serveHTTP(t, after(0)), evenly(400, 2*ms))
		expectAll(t, records, Completed)
		reused := 0
		for _, r := range records {
			if r.Connect == 0 {
				reused++
			}
		}
		if reused < 100 || records[0].Connect == 0 {
			t.Errorf("%d of 400 requests reused a connection, and the first took %v to connect", reused, records[0].Connect)
		}
	})
}

func TestIdleConnectionsDoNotStarveAServerWithFewThreads(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		var accepted atomic.Int64
		target := serveListener(t, listener, 2, func(p peer) {
			accepted.Add(1)
			if _, ok := p.request(); ok {
				p.write(keptReply)
			}
		})
		records := run(t, options, target, evenly(60, 10*ms))
		expectAll(t, records, Completed)
		starved := 0
		for _, r := range records {
			if r.TTFT-r.ClientDelay() > 400*ms {
				starved++
			}
		}
		if starved > 30 || accepted.Load() > 120 {
			t.Errorf("%d of 60 requests waited for a thread, and there were %d connections", starved, accepted.Load())
		}
	})
}

func TestHandshakesHappenAheadOfTime(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		server := httptest.NewUnstartedServer(after(0))
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				time.Sleep(300 * ms)
			}
		}
		server.StartTLS()
		defer server.Close()
		trusted := Target{URL: server.URL, RootCAs: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
		r := run(t, options, trusted, evenly(1, 0))[0]
		if r.Outcome != Completed || r.Connect < 300*ms || r.TTFT-r.ClientDelay() >= r.Connect {
			t.Errorf("got %+v", r)
		}
		if r := Send(t.Context(), Target{URL: server.URL}, nil, time.Minute); r.Outcome != ConnectError || !strings.Contains(r.Error, "certificate") {
			t.Errorf("an unknown certificate gave %s (%s)", r.Outcome, r.Error)
		}
	})
}

func TestAServerThatIsDown(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		// The local port of an open connection is ours, and nothing listens on it.
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		holder, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer holder.Close()
		expectAll(t, run(t, options, Target{URL: "http://" + holder.LocalAddr().String()}, evenly(3, ms)), ConnectError)
	})
}
