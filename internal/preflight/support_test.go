package preflight

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// direct makes each call as an agent would, in this process.
type direct struct{}

func client(e fleet.Endpoint) engine.Client {
	_, query, _ := strings.Cut(e.Path, "?")
	return engine.Client{Base: e.Base, Query: query, Engine: e.Engine, Header: e.Header, MetricsURLs: e.MetricsURLs, FlushURLs: e.FlushURLs}
}

func (direct) Inspect(ctx context.Context, e fleet.Endpoint) (spec.Server, error) {
	return client(e).Inspect(ctx)
}

func (direct) Ready(ctx context.Context, e fleet.Endpoint) error { return client(e).Ready(ctx) }

func (direct) Flush(ctx context.Context, e fleet.Endpoint) (engine.Flush, error) {
	return client(e).Flush(ctx)
}

func (direct) CountTokens(ctx context.Context, e fleet.Endpoint, model, text string) (int, error) {
	return client(e).CountTokens(ctx, model, text)
}

func (direct) Send(ctx context.Context, e fleet.Endpoint, body []byte, timeout time.Duration) (loadcore.Record, error) {
	return loadcore.Send(ctx, loadcore.Target{URL: e.Base + e.Path, Header: e.Header}, body, timeout), nil
}

// study has an arm for each URL, named a, b and so on.
func study(urls ...string) Config {
	s := &spec.Spec{
		Kind:     spec.Sweep,
		Workload: loadcore.Workload{Dataset: "random", InputLen: 40, OutputLen: 4, IgnoreEOS: true},
		Load:     spec.Load{Path: "/v1/completions", RequestTimeout: 10 * time.Minute},
		Protocol: spec.Protocol{Flush: "auto"},
	}
	for i, url := range urls {
		s.Arms = append(s.Arms, spec.Arm{Name: string(rune('a' + i)), Endpoints: []string{url}})
	}
	return Config{Agents: direct{}, Spec: s, Access: func(string) fleet.Endpoint { return fleet.Endpoint{} }}
}

// run returns the first arm's target.
func run(t *testing.T, c Config) (*Target, error) {
	t.Helper()
	var err error
	c.Prompts = make([]*workload.Source, 1)
	if c.Prompts[0], err = workload.Open(c.Spec.Workload); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Prompts[0].Close() })
	var arms []*spec.Arm
	for i := range c.Spec.Arms {
		arms = append(arms, &c.Spec.Arms[i])
	}
	targets, err := Run(t.Context(), c, arms)
	if err != nil {
		return nil, err
	}
	return targets[0], nil
}

func mustRun(t *testing.T, c Config) *Target {
	t.Helper()
	target, err := run(t, c)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func wantError(t *testing.T, err error, state result.State, words string) {
	t.Helper()
	if result.StateOf(err) != state || err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v (%s); want %s, saying %q", err, result.StateOf(err), state, words)
	}
}

// simulated is an engine that answers at once, and has a prefix cache.
func simulated(t *testing.T, config sim.Config) http.Handler {
	config.CacheTokens = 1 << 20
	server, err := sim.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

// front listens on loopback, and lets choose pick who answers each request.
func front(t *testing.T, choose func(r *http.Request, body string) http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		choose(r, string(body)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func listen(t *testing.T, h http.Handler) string {
	return front(t, func(*http.Request, string) http.Handler { return h })
}

func says(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func generates(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "completions") }

// gateway passes on generation, lists one model under its own name, and has no other route.
func gateway(t *testing.T, choose func(r *http.Request, body string) http.Handler) string {
	return front(t, func(r *http.Request, body string) http.Handler {
		switch {
		case generates(r):
			return choose(r, body)
		case r.URL.Path == "/v1/models":
			return says(200, `{"data":[{"id":"simulated","owned_by":"openai"}]}`)
		}
		return http.NotFoundHandler()
	})
}
