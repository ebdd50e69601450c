package server

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadline/loadline/agent"
	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

const token, viewToken = "member-token-0123456789", "viewer-token-0123456789"

// engine is a simulated one whose generation can be held up.
type engine struct {
	*httptest.Server
	requests atomic.Int64
	// Once holdFrom requests have come, it answers none until open is closed.
	holdFrom atomic.Int64
	open     chan struct{}
}

func newEngine(t *testing.T, key string) *engine {
	t.Helper()
	simulated, err := sim.New(sim.Config{Model: sim.Model{StepCost: 200 * time.Microsecond}, APIKey: key})
	if err != nil {
		t.Fatal(err)
	}
	e := &engine{open: make(chan struct{})}
	e.holdFrom.Store(1 << 60)
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/completions" && e.requests.Add(1) > e.holdFrom.Load() {
			body, _ := io.ReadAll(r.Body) // so that the server notices a client that leaves
			r.Body = io.NopCloser(strings.NewReader(string(body)))
			select {
			case <-e.open:
			case <-r.Context().Done():
			}
		}
		simulated.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { e.Close(); simulated.Close() })
	return e
}

func (e *engine) held() *engine { e.holdFrom.Store(0); return e }

func bench(base string, requests int) *Submission {
	return &Submission{Request: study.Request{Given: spec.Given{Spec: spec.Spec{
		Kind: spec.Bench, Arms: []spec.Arm{{Name: "e", Endpoints: []string{base}}}, Objectives: stats.Objectives{E2EL: new(60000.0)},
		Workload: loadcore.Workload{Dataset: "random", InputLen: 8, OutputLen: 2},
		Load:     spec.Load{Rates: []spec.Number{200}, NumPrompts: requests}, Protocol: spec.Protocol{MaxLag: time.Minute, WarmupPrompts: new(0)},
	}}}}
}

func sweep(base string) *Submission {
	sub := bench(base, 20)
	r := &sub.Request
	r.Kind, r.Load.Rates, r.Load.Runs = spec.Sweep, []spec.Number{200, 300, 400}, 1
	r.Protocol.RefillPrompts, r.Protocol.TailPrompts, r.Protocol.Flush = new(0), new(0), "off"
	return sub
}

func promptFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "my prompts.jsonl")
	if err := os.WriteFile(path, []byte(`{"prompt": "one two", "output_tokens": 2}`+"\n"+`{"prompt": "three four", "output_tokens": 2}`+"\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func localAgent(name string, labels ...string) study.LocalAgent {
	return func(ctx context.Context, dial func(context.Context) (net.Conn, error)) error {
		return agent.Run(ctx, agent.Config{Name: name, Labels: labels, Dial: dial})
	}
}

type service struct {
	*Server
	t      *testing.T
	client *Client
	stop   func()
}

func start(t *testing.T, config Config) *service {
	t.Helper()
	config.Data, config.HTTP, config.Token, config.ViewToken = cmp.Or(config.Data, t.TempDir()), "127.0.0.1:0", token, viewToken
	if config.Fleet.LocalAgents == nil {
		config.Fleet.LocalAgents = []study.LocalAgent{localAgent("local")}
	}
	s, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := s.Serve(ctx); err != nil {
			t.Error(err)
		}
	})
	started := &service{s, t, &Client{s.URL(), token}, func() { cancel(); serving.Wait() }}
	t.Cleanup(started.stop)
	return started
}

func (s *service) restart() *service {
	s.stop()
	return start(s.t, s.config)
}

// do sends a request with the member's token, unless headers, in pairs, say otherwise.
func (s *service) do(method, path, body string, headers ...string) (int, string) {
	s.t.Helper()
	response := s.respond(method, path, body, headers...)
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func (s *service) respond(method, path, body string, headers ...string) *http.Response {
	s.t.Helper()
	request, _ := http.NewRequestWithContext(s.t.Context(), method, s.URL()+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		s.t.Fatal(err)
	}
	return response
}

func (s *service) must(run Run, err error) Run {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
	return run
}

func (s *service) queue(sub *Submission) string {
	s.t.Helper()
	return s.must(s.client.Submit(s.t.Context(), sub)).ID
}

func (s *service) list(query string) []Run {
	s.t.Helper()
	values, _ := url.ParseQuery(query)
	runs, err := s.client.List(s.t.Context(), values)
	if err != nil {
		s.t.Fatal(err)
	}
	return runs
}

func eventually(t *testing.T, holds func() (bool, any)) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if ok, seen := holds(); ok {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("waited in vain; last saw %+v", seen)
		}
	}
}

// await returns a run once its state and reason, as in "QUEUED: waits for", begin with want.
func (s *service) await(id, want string) (run Run) {
	s.t.Helper()
	eventually(s.t, func() (bool, any) {
		run = s.must(s.client.Run(s.t.Context(), id))
		reached := strings.HasPrefix(string(run.State)+": "+run.Reason, want)
		if run.Done && !reached {
			s.t.Fatalf("want %s, but it ended: %+v", want, run)
		}
		return reached, run
	})
	return run
}

// holding names the files below dir that have text in them.
func holding(dir, text string) (names []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
			names = append(names, path)
		}
		return nil
	})
	return names
}
