package loadcore

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"net/http"
	"net/netip"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	// These tests mostly sleep, so more can run at once than there are cores. The command line overrides both.
	_ = flag.Set("test.parallel", "6")
	_ = flag.Set("rapid.seed", "1")
	goleak.VerifyTestMain(m)
}

func after(wait time.Duration) http.Handler {
	return streamer(func(r *http.Request, write func(string)) {
		select {
		case <-time.After(wait):
			write(tokenEvent + lastEvents)
		case <-r.Context().Done():
		}
	})
}

func TestRequestsLeaveWhateverIsOutstanding(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		const n = 100
		var all sync.WaitGroup
		var ids tally
		all.Add(n)
		target := serveHTTP(t, streamer(func(r *http.Request, write func(string)) {
			ids.add(strings.TrimPrefix(r.Header.Get("X-Request-Id"), "run-"))
			all.Done()
			all.Wait() // nothing is answered until everything has come
			write(tokenEvent + lastEvents)
		}))
		options.RequestIDPrefix = "run-"
		records := run(t, options, target, evenly(n, 2*ms))
		expectAll(t, records, Completed)
		ids.expectEachOnce(t, n)
		if r := records[7]; r.BodySHA256 != sha256.Sum256([]byte("7")) || r.Start != 14*ms || r.TTFT < 184*ms || r.Sent > r.Start+r.SendLag {
			t.Errorf("got %+v", r)
		}
	})
}

func TestTheWaitForASlotIsLatencyAndNotClientDelay(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		// 8 arrivals 20 ms apart, served one at a time for 100 ms: request i waits 80i ms.
		options.MaxConcurrency = 1
		records := run(t, options, serveHTTP(t, after(100*ms)), evenly(8, 20*ms))
		expectAll(t, records, Completed)
		for i, r := range records {
			wait := time.Duration(i) * 80 * ms
			if r.SlotWait < wait || r.E2EL < wait+100*ms || r.Start != r.Scheduled || r.Sent < r.Start+r.SlotWait {
				t.Errorf("got %+v", r)
			}
			if i > 0 && r.Sent < records[i-1].Ended {
				t.Errorf("request %d passed the cap", i)
			}
		}
		if delay := leastDelay(records[4:]); delay > 200*ms {
			t.Errorf("the wait was counted as client delay: %v", delay)
		}
	})
}

func TestUnpacedClocksStartAtTheSend(t *testing.T) {
	t.Parallel()
	records := run(t, Options{Unpaced: true, MaxConcurrency: 2}, serveHTTP(t, after(50*ms)), evenly(6, 0))
	expectAll(t, records, Completed)
	if first, last := records[0], records[5]; first.SendLag != 0 || last.Start != last.Sent || last.Start < 100*ms {
		t.Errorf("got %+v and %+v", first, last)
	}
}

func TestProbesPassTheCapAndEndWithTheLoad(t *testing.T) {
	t.Parallel()
	probed := make(chan struct{})
	target := serveHTTP(t, streamer(func(r *http.Request, write func(string)) {
		if r.Header.Get("X-Request-Id") == "#3" {
			close(probed)
		}
		<-probed
		write(tokenEvent + lastEvents)
	}))
	slots := append(evenly(3, 0), Slot{Index: 3, Phase: Probe, Offset: 50 * ms}, Slot{Index: 4, Phase: Probe, Offset: time.Hour})
	records := run(t, Options{Unpaced: true, MaxConcurrency: 1, RequestIDPrefix: "#"}, target, slots)
	expectAll(t, records[:4], Completed)
	expectAll(t, records[4:], NotSent)
	if probe := records[3]; probe.Start != 50*ms || probe.SlotWait != 0 {
		t.Errorf("got %+v", probe)
	}
}

func TestALateSendIsClientDelay(t *testing.T) {
	t.Parallel()
	r := prepare(t, Options{}, serveHTTP(t, after(0)), evenly(5, ms))
	for _, record := range collect(t, r, Timing{Due: time.Now().Add(-2 * time.Second).Add}) {
		if record.SendLag < 1990*ms || record.TTFT < record.SendLag {
			t.Errorf("got %+v", record)
		}
	}
}

func TestPackedEventsAreNotClientDelay(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		target := serveHTTP(t, streamer(func(_ *http.Request, write func(string)) {
			for range 2 {
				time.Sleep(500 * ms)
				write(strings.Repeat(tokenEvent, 200)) // more than one read takes
			}
			write(lastEvents)
		}))
		for range 5 { // a host that freezes for seconds really does delay us
			records := run(t, options, target, evenly(3, 100*ms))
			if expectAll(t, records, Completed); leastDelay(records) < 400*ms {
				return
			}
		}
		t.Error("the server's silence was counted as client delay")
	})
}

func TestASlowReaderHoldsUpNothingAndIsNotClientDelay(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		const n, size = 2, 8 << 20 // more than the socket buffers hold
		var all sync.WaitGroup
		all.Add(n)
		options.Slots = evenly(n, 10*ms)
		options.Targets = []Target{serveTCP(t, func(p peer) {
			if _, err := p.in.Peek(1); err != nil {
				return
			}
			all.Done()
			all.Wait()
			time.Sleep(time.Second)
			if body, _ := p.request(); len(body) == size {
				p.write(keptReply)
			}
		})}
		r, err := Prepare(t.Context(), options, func(yield func(Request, error) bool) {
			for i := 0; i < n && yield(Request{Slot: options.Slots[i], Body: make([]byte, size)}, nil); {
				i++
			}
		})
		if err != nil {
			t.Fatal(err)
		}
		records := collect(t, r, Timing{})
		expectAll(t, records, Completed)
		if r := records[0]; r.TTFT < time.Second || r.TTFT-r.SendLag < 500*ms {
			t.Errorf("got %+v", r)
		}
	})
}

func TestTimeout(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		options.Timeout = 200 * ms
		for _, handler := range []http.Handler{after(time.Hour), streamer(func(r *http.Request, write func(string)) {
			for r.Context().Err() == nil {
				write(tokenEvent)
				time.Sleep(5 * ms)
			}
		})} {
			if r := run(t, options, serveHTTP(t, handler), evenly(1, 0))[0]; r.Outcome != Timeout || r.Ended != r.Sent+200*ms {
				t.Errorf("got %+v", r)
			}
		}
	})
}

func TestStoppingAccountsForEveryRequest(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		slots := evenly(5000, time.Hour) // more than the feed reads ahead
		for _, how := range []string{"StopSending", "cancel", "lease"} {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			arrived := make(chan struct{})
			r := prepare(t, options, serveHTTP(t, streamer(func(r *http.Request, write func(string)) {
				write(tokenEvent)
				close(arrived)
				<-r.Context().Done()
			})), slots)
			var expired atomic.Bool
			start := time.Now()
			timing := Timing{Allowed: func() bool { return !expired.Load() }, Due: func(offset time.Duration) time.Time {
				if expired.Load() { // as after a long pause: everything is overdue
					return start
				}
				return start.Add(offset)
			}}
			go func() {
				<-arrived
				map[string]func(){"StopSending": r.StopSending, "cancel": cancel, "lease": func() { expired.Store(true) }}[how]()
			}()
			var records []Record
			if _, err := r.Run(ctx, timing, func(record Record) { records = append(records, record) }); err != nil || r.InFlight() != 0 {
				t.Fatalf("%s: %v, with %d in flight", how, err, r.InFlight())
			}
			expectAll(t, checked(t, records, len(slots))[:1], Cancelled)
			expectAll(t, records[1:], NotSent)
		}
	})
}

func TestAFailingSourceStillYieldsEveryRecord(t *testing.T) {
	t.Parallel()
	slots, broken := evenly(5000, 10*time.Microsecond), errors.New("disk gone")
	options := Options{Targets: []Target{serveHTTP(t, after(0))}, Slots: slots, MaxConcurrency: 4}
	running := make(chan struct{})
	r, err := Prepare(t.Context(), options, func(yield func(Request, error) bool) {
		for _, slot := range slots {
			select {
			case <-running:
				yield(Request{}, broken)
				return
			default:
				yield(Request{Slot: slot}, nil)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	close(running)
	var records []Record
	if _, err := r.Run(t.Context(), Timing{}, func(record Record) { records = append(records, record) }); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	checked(t, records, len(slots))
}

func TestBadOptionsAreRefused(t *testing.T) {
	t.Parallel()
	targets := []Target{serveHTTP(t, after(0)), {}}
	for says, options := range map[string]Options{
		"timeout":          {Timeout: -1},
		"concurrency":      {MaxConcurrency: -1},
		"request id":       {RequestIDPrefix: "a\r\n"},
		"source address":   {SourceIPs: []netip.Addr{netip.MustParseAddr("192.0.2.1")}},
		"has no target":    {Slots: []Slot{{Endpoint: 1}}},
		"sort the slots":   {Slots: []Slot{{Offset: 2}, {Offset: 1}}},
		"only 0 requests":  {Slots: evenly(1, 0)},
		"are due at once,": {Slots: evenly(70_000, 0)},
	} {
		options.Targets = targets
		if _, err := Prepare(t.Context(), options, numbered(nil)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error about %q", err, says)
		}
	}
}

// The server runs in this process too, so it writes prepared bytes; and this test runs alone.
func TestNoAllocationPerChunk(t *testing.T) {
	const chunks = 4000
	// The second event defeats any short cut that rests on events being alike.
	pair := []byte(tokenEvent + `data: {"id":"x","choices":[{"delta":{"content":"\u00e9"}}],"usage":{"completion_tokens":1}}` + "\n\n")
	framed := append(append([]byte(strconv.FormatInt(int64(len(pair)), 16)+"\r\n"), pair...), "\r\n"...)
	var before, behind runtime.MemStats
	target := serveTCP(t, func(p peer) {
		if _, ok := p.request(); !ok {
			return
		}
		p.write("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
		runtime.ReadMemStats(&before)
		for range chunks / 2 {
			_, _ = p.Write(framed)
			runtime.Gosched()
		}
		p.write(strconv.FormatInt(int64(len(lastEvents)), 16) + "\r\n" + lastEvents)
	})
	r := run(t, Options{}, target, evenly(1, 0))[0]
	runtime.ReadMemStats(&behind)
	if allocations := behind.Mallocs - before.Mallocs; r.Chunks != chunks || allocations > chunks/10 {
		t.Errorf("%d allocations for %d chunks", allocations, r.Chunks)
	}
}
