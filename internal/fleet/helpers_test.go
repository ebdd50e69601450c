package fleet_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/agent"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
)

const ms = time.Millisecond

func open(t *testing.T, config fleet.Config) *fleet.Fleet {
	t.Helper()
	f, err := fleet.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f
}

// start runs a real agent until the test ends, and returns what will end it sooner.
func start(t *testing.T, config agent.Config) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := agent.Run(ctx, config); err != nil {
			t.Errorf("agent %s: %v", config.Name, err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func wait(t *testing.T, f *fleet.Fleet, agents int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := f.Wait(ctx, agents, nil); err != nil {
		t.Fatal(err)
	}
}

// localFleet has an in-process agent for each configuration.
func localFleet(t *testing.T, configs ...agent.Config) *fleet.Fleet {
	t.Helper()
	f := open(t, fleet.Config{})
	for _, config := range configs {
		config.Dial = f.DialLocal
		start(t, config)
	}
	wait(t, f, len(configs))
	return f
}

func body(index int) []byte {
	return fmt.Appendf(nil, `{"prompt":"%d","max_tokens":2,"stream":true}`, index)
}

// evenTrial deals n requests of the window, gap apart, to the endpoints in turn.
func evenTrial(n int, gap time.Duration, bases ...string) fleet.Trial {
	trial := fleet.Trial{ID: "test", Timeout: time.Minute, MaxLag: time.Minute, Slots: new(loadcore.Schedule)}
	for _, base := range bases {
		trial.Endpoints = append(trial.Endpoints, fleet.Endpoint{Base: base, Path: "/v1/completions"})
	}
	for i := range n {
		trial.Slots.Append(loadcore.Slot{Index: i, Phase: loadcore.Window, Offset: time.Duration(i) * gap, Endpoint: i % len(bases)})
	}
	trial.Request = func(index int, buf []byte) (fleet.Request, error) {
		return fleet.Request{Request: loadcore.Request{Body: append(buf, body(index)...), AskedPrompt: 1, AskedOutput: 2}}, nil
	}
	return trial
}

// attempt is all that one Run gave.
type attempt struct {
	fleet.Outcome
	records []loadcore.Record // by index
	samples []result.Sample
}

// run fails the test unless each index got exactly one outcome, or the attempt never began and none did.
func run(ctx context.Context, t *testing.T, f *fleet.Fleet, trial fleet.Trial, progress func(fleet.Live)) attempt {
	t.Helper()
	var a attempt
	var err error
	expected := 0
	a.Outcome, err = f.Run(ctx, trial, fleet.Sink{
		Ready: func(schedule result.Entries) error {
			for entry, err := range schedule {
				if made, _ := trial.Request(expected, nil); err != nil || entry.Slot != trial.Slots.At(expected) || entry.BodySHA256 != sha256.Sum256(made.Body) {
					t.Errorf("entry %d is %+v, error %v", expected, entry, err)
				}
				expected++
			}
			return nil
		},
		Records:  func(records []loadcore.Record) error { a.records = append(a.records, records...); return nil },
		Samples:  func(samples []result.Sample) error { a.samples = append(a.samples, samples...); return nil },
		Progress: progress,
	})
	if err != nil || len(a.records) != expected {
		t.Fatalf("%d records for %d requests, error %v", len(a.records), expected, err)
	}
	slices.SortFunc(a.records, func(a, b loadcore.Record) int { return a.Index - b.Index })
	for i, record := range a.records {
		if record.Index != i {
			t.Fatalf("request %d has no outcome, or two", i)
		}
	}
	return a
}

func (a attempt) count(outcome loadcore.Outcome) (n int) {
	for _, record := range a.records {
		if record.Outcome == outcome {
			n++
		}
	}
	return n
}

func (a attempt) mustBeWhole(t *testing.T) {
	t.Helper()
	if completed := a.count(loadcore.Completed); len(a.Faults) > 0 || completed == 0 || completed != len(a.records) {
		t.Fatalf("%d of %d completed; faults %v", completed, len(a.records), a.Faults)
	}
}

func (a attempt) mustHaveFault(t *testing.T, state result.State, words string) {
	t.Helper()
	if len(a.Faults) == 0 || a.Faults[0].State != state || !strings.Contains(a.Faults[0].Reason, words) {
		t.Fatalf("faults %v, want first a %s one that says %q", a.Faults, state, words)
	}
}

// engine answers each request with two tokens, and remembers what it saw.
type engine struct {
	*httptest.Server
	mu         sync.Mutex
	bodies     []string
	sources    map[string]bool
	open, peak int
}

func newEngine(t *testing.T, latency time.Duration) *engine {
	e := &engine{sources: map[string]bool{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "vllm:num_requests_running 0\nvllm:generation_tokens_total %d\n", 2*len(e.received()))
	})
	routes.HandleFunc("POST /v1/completions", func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		source, _, _ := strings.Cut(r.RemoteAddr, ":")
		e.mu.Lock()
		e.bodies, e.sources[source] = append(e.bodies, string(data)), true
		e.open++
		e.peak = max(e.peak, e.open)
		e.mu.Unlock()
		select {
		case <-time.After(latency):
		case <-r.Context().Done():
		}
		e.mu.Lock()
		e.open--
		e.mu.Unlock()
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"text":"a"}]}`+"\n\n",
			`data: {"choices":[{"text":"b","finish_reason":"length"}],"usage":{"prompt_tokens":1,"completion_tokens":2}}`+"\n\ndata: [DONE]\n\n")
	})
	e.Server = httptest.NewServer(routes)
	t.Cleanup(e.Close)
	return e
}

func (e *engine) received() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Sorted(slices.Values(e.bodies))
}

// logbook is a log that a test can read.
type logbook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logbook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *logbook) logger() hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Output: l, Level: hclog.Trace})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * ms) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
