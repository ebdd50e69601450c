// Package preflight learns what each arm is and what it will take, before any
// time is spent on it, and then readies it for each trial. It stores nothing, and
// knows nothing of schedules or of why a trial is run.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// Agents make the typed calls to an engine, as a *fleet.Fleet does.
type Agents interface {
	Inspect(context.Context, fleet.Endpoint) (spec.Server, error)
	Ready(context.Context, fleet.Endpoint) error
	Flush(context.Context, fleet.Endpoint) (engine.Flush, error)
	CountTokens(ctx context.Context, e fleet.Endpoint, model, text string) (int, error)
	Send(ctx context.Context, e fleet.Endpoint, body []byte, timeout time.Duration) (loadcore.Record, error)
}

// Config is what the preflight of one command needs.
type Config struct {
	// Confined keeps every request below the path of its base URL.
	Confined bool

	Agents Agents
	// Spec receives what is found: each arm's servers and model, the fit, and warnings.
	Spec *spec.Spec
	// Prompts are the workload of each class, and ClassHeaders what the Spec does not store of one.
	Prompts      []*workload.Source
	ClassHeaders map[string]http.Header
	// Frozen says that trials have run under the Spec, so the bodies can no longer change.
	Frozen bool
	// Access gives what the Spec does not store of an arm: headers, trust, and any engine that was named.
	Access func(arm string) fleet.Endpoint
	// ReadyTimeout is how long to wait for an engine that is starting, and FlushTimeout to retry a refused flush.
	ReadyTimeout, FlushTimeout time.Duration
	// Status, unless nil, is told what the preflight is waiting for.
	Status func(string)
	// Check, unless nil, may refuse the Spec: before any generation request, and again at the end.
	Check func() error
}

// class is one of the study's, with its workload open.
type class struct {
	spec.Class
	prompts *workload.Source
}

func (c *Config) classes() (all []class) {
	for i, own := range c.Spec.Mix() {
		all = append(all, class{own, c.Prompts[i]})
	}
	return all
}

// waiting says what is awaited, and each second for how long, until done is called.
func (c *Config) waiting(format string, args ...any) (done func()) {
	if c.Status == nil {
		return func() {}
	}
	what, began, stop := "waiting for "+fmt.Sprintf(format, args...), time.Now(), make(chan struct{})
	c.Status(what)
	var ticking sync.WaitGroup
	ticking.Go(func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-stop:
				return
			case <-tick:
				c.Status(fmt.Sprintf("%s (%v)", what, time.Since(began).Round(time.Second)))
			}
		}
	})
	return func() {
		close(stop)
		ticking.Wait()
	}
}

// patience is how long an idle engine may take over one token, the loading of its model included.
func (c *Config) patience() time.Duration { return max(30*time.Second, c.ReadyTimeout) }

func (c *Config) check() error {
	if c.Check == nil {
		return nil
	}
	return c.Check()
}

func (c *Config) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(c.Spec.Warnings, warning) {
		c.Spec.Warnings = append(c.Spec.Warnings, warning)
	}
}

// Target is an arm that has passed its preflight.
type Target struct {
	*spec.Arm
	// Replicas say how to reach each of the arm's endpoints.
	Replicas []fleet.Endpoint
	// Latency is that of one request of the workload on the idle engine.
	Latency time.Duration

	config  *Config
	dialect engine.Dialect
	// first says that the cost of words is learnt from it.
	first bool
	// identities are what the replicas were at this command's preflight.
	identities []spec.Server
	// takesControls says that every replica completed a one-token request; the slowest took smallLatency.
	takesControls bool
	smallLatency  time.Duration
	// caches has an entry for each replica, or is nil for an arm that is not flushed.
	caches        []*caches
	noFlushAdvice string
}

// Run checks all the arms before any generation request, and then tries the workload on each.
func Run(ctx context.Context, c Config, arms []*spec.Arm) ([]*Target, error) {
	targets, err := Inspect(ctx, c, arms)
	if err != nil || len(targets) == 0 {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	// Every arm takes each step before any takes the next, since a step may change the bodies of all.
	for _, step := range []func(*Target, context.Context) error{
		(*Target).findFlush, (*Target).fitDialect, (*Target).tryRoute, (*Target).calibrate, (*Target).tryWorkload, (*Target).countCaches,
	} {
		for _, t := range targets {
			if err := step(t, ctx); err != nil {
				return nil, err
			}
		}
	}
	return targets, c.check()
}

// AwaitReady returns once every replica can take requests.
func (t *Target) AwaitReady(ctx context.Context) error {
	for _, e := range t.Replicas {
		if err := t.await(ctx, func() error { return t.config.Agents.Ready(ctx, e) }); err != nil {
			return err
		}
	}
	return nil
}

// await repeats a call for as long as the engine may be starting.
func (t *Target) await(ctx context.Context, call func() error) (err error) {
	interrupted := retry(ctx, t.config.ReadyTimeout, func() bool {
		err = call()
		return result.StateOf(err) == result.Failed && !engine.WantsKey(err)
	})
	return cmp.Or(interrupted, err)
}

// retry calls again, with growing pauses, until it returns false or patience ends. It fails only if ctx does.
func retry(ctx context.Context, patience time.Duration, again func() bool) error {
	deadline := time.Now().Add(patience)
	for pause := 50 * time.Millisecond; again() && time.Now().Before(deadline); pause = min(2*pause, 500*time.Millisecond) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
	return nil
}

func (t *Target) String() string {
	text := t.dialect.Title
	if server := t.Servers[0]; server.Simulated {
		text = "simulated " + text
	} else if server.Version != "" {
		text += " " + server.Version
	}
	if t.Model != "" {
		text += ", model " + t.Model
	}
	return fmt.Sprintf("%s: %s, %v for one request", t.Name, text, t.Latency.Round(time.Millisecond))
}
