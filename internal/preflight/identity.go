package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// ErrChanged says that an arm's server is no longer the one that passed the preflight.
var ErrChanged = errors.New("the engine changed")

// Identify reads each replica's identity again. If one is not what the
// preflight found, the error wraps ErrChanged and says what changed.
func (t *Target) Identify(ctx context.Context) ([]spec.Server, error) {
	servers := make([]spec.Server, len(t.Replicas))
	for i, e := range t.Replicas {
		var change string
		// A route that failed once hides a fact, so a change must be seen twice.
		for try := 0; try == 0 || try == 1 && change != ""; try++ {
			var err error
			if servers[i], err = t.config.Agents.Inspect(ctx, e); err != nil {
				return nil, err
			}
			if servers[i].Processes > 1 && servers[i].Started == "" {
				t.identities[i].Started = "" // a balancer had shown only one of its processes
			}
			change = changes(t.identities[i], servers[i])
		}
		if change != "" {
			return servers, fmt.Errorf("%w during the study: at %s (%s), %s; restore it and run the command again, or measure it under a new --arm name",
				ErrChanged, e.Base, t.Name, change)
		}
	}
	return servers, nil
}

// changes says in words how a server differs from what it was, or returns "".
func changes(was, is spec.Server) string {
	facts := func(s spec.Server) map[string]string {
		all := map[string]string{"engine": s.Engine, "version": s.Version, "context": fmt.Sprint(s.ContextLimit)}
		if d, _ := engine.Lookup(s.Engine); d.ListsServedModel {
			all["model list"] = strings.Join(slices.Sorted(slices.Values(s.Models)), ", ")
		}
		maps.Copy(all, s.Settings)
		return all
	}
	var found []string
	before, after := facts(was), facts(is)
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if before[key] != after[key] {
			found = append(found, fmt.Sprintf("its %s was %.200q and is %.200q", key, before[key], after[key]))
		}
	}
	if restarted(was, is) {
		found = append(found, "its process was restarted")
	}
	return strings.Join(found, ", and ")
}

func restarted(was, is spec.Server) bool {
	return was.Started != "" && is.Started != "" && was.Started != is.Started
}

// lasting leaves out what may differ between two commands: the process, and models that the arm does not use.
func (t *Target) lasting(s spec.Server) spec.Server {
	if s.Started = ""; slices.Contains(s.Models, t.Model) {
		s.Models = []string{t.Model}
	}
	s.Models = s.Models[:min(len(s.Models), 1)]
	return s
}

const (
	controlWords = 16
	// The fastest of a few controls leaves out what else the hosts were doing.
	controlRuns = 3
	// A control that takes slowControl is given up if the server answers nothing else within silence.
	slowControl = 2 * time.Second
	silence     = 5 * time.Second
)

// Control times a one-token request with a new prompt on the idle engine, and returns the
// slowest replica's time; 0 if the engine answers but completes none. One that does not answer has FAILED.
func (t *Target) Control(ctx context.Context) (slowest time.Duration, err error) {
	if !t.takesControls {
		return 0, nil
	}
	for _, e := range t.Replicas {
		took, err := t.control(ctx, e)
		if err != nil || took == 0 {
			return 0, err
		}
		slowest = max(slowest, took)
	}
	return slowest, nil
}

func (t *Target) control(ctx context.Context, e fleet.Endpoint) (fastest time.Duration, _ error) {
	timeout := max(slowControl, 4*t.smallLatency)
	for run, patient := 0, false; run < controlRuns; run++ {
		record, err := t.send(ctx, e, timeout, t.small)
		switch took := record.Ended - record.Start; {
		case err != nil:
			return 0, err
		case record.Outcome == loadcore.Completed:
			fastest = min(took, cmp.Or(fastest, took))
		case record.Outcome == loadcore.Timeout && !patient && t.answersCalls(ctx, e):
			// It may be working off requests that were cancelled.
			timeout, patient = max(timeout, t.config.patience()), true
		case fastest == 0 && (record.Outcome == loadcore.Timeout || down(&record)):
			return 0, cmp.Or(ctx.Err(), result.Errorf(result.Failed, "%s (%s) does not answer a one-token request though it is idle (%s: %s); see the engine's log, and run the command again once it answers",
				e.Base, t.Name, record.FailureKind(), record.Error))
		default:
			return fastest, nil
		}
	}
	return fastest, nil
}

// answersCalls tells a busy engine from a process that stands still.
func (t *Target) answersCalls(ctx context.Context, e fleet.Endpoint) bool {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	return t.config.Agents.Ready(ctx, e) == nil
}
