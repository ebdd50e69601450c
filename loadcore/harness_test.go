package loadcore

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

const (
	ms         = time.Millisecond
	tokenEvent = `data: {"choices":[{"text":"a","finish_reason":null}]}` + "\n\n"
	lastEvents = `data: {"choices":[{"text":"","finish_reason":"length"}],"usage":{"prompt_tokens":5,"completion_tokens":7}}` + "\n\ndata: [DONE]\n\n"
	// streamHead opens a reply that ends with its connection.
	streamHead = "HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
)

// keptReply is a whole reply that promises to keep its connection.
var keptReply = fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(tokenEvent+lastEvents), tokenEvent+lastEvents)

// bothPaths runs test with the system's best stamps and with the portable ones.
func bothPaths(t *testing.T, test func(t *testing.T, options Options)) {
	t.Parallel()
	for name, user := range map[string]bool{"best": false, "portable": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, Options{userStamps: user, Timeout: 30 * time.Second})
		})
	}
}

// streamer answers with reply, whose argument writes and flushes.
func streamer(reply func(r *http.Request, write func(string))) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		reply(r, func(text string) {
			_, _ = io.WriteString(w, text)
			_ = http.NewResponseController(w).Flush()
		})
	})
}

func serveHTTP(t *testing.T, handler http.Handler) Target {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Target{URL: server.URL}
}

// peer is the server's end of one connection.
type peer struct {
	*net.TCPConn
	in *bufio.Reader
}

// request reads one request and returns its body.
func (p peer) request() (body string, ok bool) {
	r, err := http.ReadRequest(p.in)
	if err != nil {
		return "", false
	}
	data, err := io.ReadAll(r.Body)
	return string(data), err == nil
}

func (p peer) write(text string) { _, _ = io.WriteString(p, text) }

// serveTCP calls handle for each connection, and closes it afterwards.
func serveTCP(t *testing.T, handle func(peer)) Target {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return serveListener(t, listener, 1<<20, handle)
}

// serveListener is serveTCP with so many workers, which take connections in order.
func serveListener(t *testing.T, listener net.Listener, workers int, handle func(peer)) Target {
	var running sync.WaitGroup
	t.Cleanup(func() { listener.Close(); running.Wait() })
	busy := make(chan struct{}, workers)
	running.Go(func() {
		for {
			busy <- struct{}{}
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer func() { conn.Close(); <-busy }()
				handle(peer{conn.(*net.TCPConn), bufio.NewReader(conn)})
			})
		}
	})
	return Target{URL: "http://" + listener.Addr().String() + "/v1/completions"}
}

func evenly(n int, gap time.Duration) []Slot {
	slots := make([]Slot, n)
	for i := range slots {
		slots[i] = Slot{Index: i, Phase: Window, Offset: time.Duration(i) * gap}
	}
	return slots
}

// numbered gives each slot its index as its body.
func numbered(slots []Slot) iter.Seq2[Request, error] {
	return func(yield func(Request, error) bool) {
		for _, slot := range slots {
			if !yield(Request{Slot: slot, Body: []byte(strconv.Itoa(slot.Index))}, nil) {
				return
			}
		}
	}
}

func prepare(t *testing.T, options Options, target Target, slots []Slot) *Runner {
	t.Helper()
	options.Targets, options.Slots = []Target{target}, slots
	r, err := Prepare(t.Context(), options, numbered(slots))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// collect runs r, checks what holds for every run, and returns the records by index.
func collect(t *testing.T, r *Runner, timing Timing) []Record {
	t.Helper()
	var records []Record
	if _, err := r.Run(t.Context(), timing, func(record Record) { records = append(records, record) }); err != nil {
		t.Fatal(err)
	}
	r.Close()
	return checked(t, records, r.options.Schedule.Len())
}

func checked(t *testing.T, records []Record, want int) []Record {
	t.Helper()
	if len(records) != want {
		t.Fatalf("%d records for %d requests", len(records), want)
	}
	slices.SortFunc(records, func(a, b Record) int { return a.Index - b.Index })
	for i, r := range records {
		sound := r.Index == i && r.Scheduled <= r.Start && r.Start <= r.Sent && r.Sent <= r.Ended && r.SendLag >= 0 && r.ReadLag >= 0
		if r.Outcome == Completed {
			sound = sound && r.TTFT <= r.E2EL && r.Ended == r.Start+r.E2EL && r.Error == ""
		} else {
			sound = sound && r.TTFT == 0 && r.E2EL == 0
		}
		if !sound {
			t.Fatalf("record %d contradicts itself: %+v", i, r)
		}
	}
	return records
}

func run(t *testing.T, options Options, target Target, slots []Slot) []Record {
	t.Helper()
	return collect(t, prepare(t, options, target, slots), Timing{})
}

func expectAll(t *testing.T, records []Record, want Outcome) {
	t.Helper()
	for _, r := range records {
		if r.Outcome != want {
			t.Fatalf("request %d is %s (%s), want %s", r.Index, r.Outcome, r.Error, want)
		}
	}
}

// leastDelay is for tests on a noisy machine: noise delays some requests, and a fault in the accounting delays all.
func leastDelay(records []Record) time.Duration {
	least := time.Hour
	for _, r := range records {
		least = min(least, r.ClientDelay())
	}
	return least
}

// tally counts how often a server saw each body.
type tally struct {
	mu   sync.Mutex
	seen map[string]int
}

func (c *tally) add(body string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen == nil {
		c.seen = map[string]int{}
	}
	c.seen[body]++
}

func (c *tally) expectEachOnce(t *testing.T, n int) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range n {
		if times := c.seen[strconv.Itoa(i)]; times != 1 {
			t.Errorf("the server saw request %d %d times", i, times)
		}
	}
}
