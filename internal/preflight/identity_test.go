package preflight

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

func TestAnotherEngineAtTheSameAddressIsNamed(t *testing.T) {
	for words, after := range map[string]sim.Config{
		`its context was "32768" and is "2048"`:                   {ContextTokens: 2048},
		`its model list was "simulated" and is "more, simulated"`: {Names: []string{"simulated", "more"}},
		"(a), its process was restarted":                          {},
	} {
		engines := []http.Handler{simulated(t, sim.Config{}), nil}
		var now atomic.Int64
		c := study(front(t, func(*http.Request, string) http.Handler { return engines[now.Load()] }))
		target := mustRun(t, c)
		if _, err := target.Identify(t.Context()); err != nil {
			t.Errorf("the same engine gave %v", err)
		}
		engines[1] = simulated(t, after)
		now.Store(1)
		_, err := target.Identify(t.Context())
		if wantError(t, err, result.Invalid, words); !errors.Is(err, ErrChanged) {
			t.Errorf("%v is no ErrChanged", err)
		}

		// A later command may find a new process and more models, and nothing else.
		c.Frozen = true
		if _, err = run(t, c); after.ContextTokens > 0 {
			wantError(t, err, result.Invalid, words)
		} else if err != nil || !strings.Contains(strings.Join(c.Spec.Warnings, ""), "was restarted") {
			t.Errorf("a resume gave %v, and warned %q", err, c.Spec.Warnings)
		}
	}
}

func TestNeitherABalancerNorOneFailedRouteIsAChange(t *testing.T) {
	replicas := pair(t, "vllm")
	var turn, versions atomic.Int64
	target := mustRun(t, study(front(t, func(r *http.Request, _ string) http.Handler {
		if r.URL.Path == "/version" && versions.Add(1) == 2 {
			return says(500, "")
		}
		return replicas[turn.Add(1)%2]
	})))
	for range 3 {
		if _, err := target.Identify(t.Context()); err != nil {
			t.Error(err)
		}
	}
}

// scripted is a server in virtual time, with no flush and no tokenizer.
type scripted struct {
	server spec.Server
	// takes is how long the next requests take. The last holds for all later ones.
	takes []time.Duration
	// status, unless 0, fails every request. A stopped server answers no call at all.
	status  int
	stopped bool
}

func (s *scripted) Inspect(context.Context, fleet.Endpoint) (spec.Server, error) {
	s.server.Engine = engine.Generic
	return s.server, nil
}

func (s *scripted) Ready(ctx context.Context, _ fleet.Endpoint) error {
	if s.stopped {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (*scripted) Flush(context.Context, fleet.Endpoint) (engine.Flush, error) {
	return engine.Flush{Verdict: engine.Confirmed}, nil
}

func (*scripted) CountTokens(context.Context, fleet.Endpoint, string, string) (int, error) {
	return 0, engine.ErrUnsupported
}

// Canaries are sent together, and tests copy a scripted.
var scriptedMu sync.Mutex

func (s *scripted) Send(_ context.Context, _ fleet.Endpoint, _ []byte, timeout time.Duration) (loadcore.Record, error) {
	scriptedMu.Lock()
	r := loadcore.Record{Outcome: loadcore.Completed, Ended: min(s.takes[0], timeout), PromptTokens: loadcore.NoCount, CachedTokens: loadcore.NoCount}
	if s.takes[0] > timeout {
		r.Outcome = loadcore.Timeout
	} else if s.status != 0 {
		r.Outcome, r.Status = loadcore.HTTPError, s.status
	}
	s.takes = s.takes[min(1, len(s.takes)-1):]
	scriptedMu.Unlock()
	time.Sleep(r.Ended)
	return r, nil
}

func (s *scripted) study() Config {
	c := study("http://engine")
	c.Agents = s
	return c
}

const ms = time.Millisecond

func TestAServerThatNeverGeneratesIsWaitedForAloudAndGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said []string
		c, began := (&scripted{takes: []time.Duration{time.Hour}}).study(), time.Now()
		c.Status = func(line string) { said = append(said, line) }
		_, err := run(t, c)
		wantError(t, err, result.Failed, "did not answer it within 30s")
		if waited := time.Since(began); waited != 30*time.Second || !slices.Contains(said, "waiting for a to answer a one-token request (10s)") {
			t.Errorf("waited %v, and said %q", waited, said)
		}

		loading := (&scripted{takes: []time.Duration{50 * time.Second, ms}}).study()
		loading.ReadyTimeout = time.Minute
		mustRun(t, loading)
	})
}

func TestTheIdleControl(t *testing.T) {
	for name, c := range map[string]struct {
		after        scripted
		want, within time.Duration
		fails        bool
	}{
		"takes the fastest":          {after: scripted{takes: []time.Duration{30 * ms, 20 * ms, 90 * ms}}, want: 20 * ms, within: 140 * ms},
		"outwaits a backlog":         {after: scripted{takes: []time.Duration{20 * time.Second, 18 * time.Second, 9 * ms}}, want: 9 * ms, within: 21 * time.Second},
		"takes an error as a reply":  {after: scripted{takes: []time.Duration{ms}, status: 429}, within: time.Second},
		"finds a stopped process":    {after: scripted{takes: []time.Duration{time.Hour}, stopped: true}, fails: true, within: 7 * time.Second},
		"finds a hung scheduler":     {after: scripted{takes: []time.Duration{time.Hour}}, fails: true, within: 32 * time.Second},
		"finds a gateway left alone": {after: scripted{takes: []time.Duration{ms}, status: 502}, fails: true, within: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &scripted{takes: []time.Duration{ms}}
				target := mustRun(t, server.study())
				*server = c.after
				began := time.Now()
				got, err := target.Control(t.Context())
				if got != c.want || (result.StateOf(err) == result.Failed) != c.fails || time.Since(began) > c.within {
					t.Errorf("got %v, %v after %v", got, err, time.Since(began))
				}
			})
		})
	}
}

func TestANameWithSeveralAddressesIsNeverPinnedInSilence(t *testing.T) {
	server := &scripted{server: spec.Server{Addresses: []string{"192.0.2.1", "192.0.2.2"}}, takes: []time.Duration{0}}
	c := server.study()
	wantCache(t, c, result.CacheUnconfirmed, "its name has 2 addresses")
	if !strings.Contains(c.Spec.Warnings[0], "192.0.2.1, 192.0.2.2") {
		t.Errorf("warned %q", c.Spec.Warnings)
	}
}
