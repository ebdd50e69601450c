package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/launch"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// Launcher starts the engine of each arm of a tune, as a *launch.Launcher does.
type Launcher interface {
	Start(ctx context.Context, arm string) (*launch.Engine, error)
	// Command is how the arm is started at that URL, for a reader.
	Command(arm, url string) string
}

// turn is the time for which one arm's engine runs.
type turn struct {
	// arm is "" while none runs.
	arm string
	// began is the time spent when it was started, and startup how long the last engine took to be ready.
	began, startup time.Duration
}

// matchSettings holds the given arms of a tune to those that are stored, and adds any new ones.
// A stored command is only ever compared: what runs is always the launcher's.
func (r *resolved) matchSettings(given []spec.Arm) error {
	if !r.plan.Kind.Launched() {
		return nil
	}
	if r.options.Launcher == nil {
		return errors.New("a tune starts engines, so only `loadline tune --launch` runs one")
	}
	if !r.frozen {
		return nil
	}
	for i := range r.plan.Arms {
		stored := &r.plan.Arms[i]
		at := slices.IndexFunc(given, func(a spec.Arm) bool { return a.Name == stored.Name })
		if at < 0 || len(stored.Endpoints) != 1 {
			return fmt.Errorf("%s also holds the setting %s; give --vary all its values again, or choose another --out", r.options.Dir, stored.Name)
		}
		if was, is := stored.Setting.Command, r.options.Launcher.Command(stored.Name, stored.Endpoints[0]); was != "" && was != is {
			return fmt.Errorf("%s measured %s with another command:\n  there: %s\n  here:  %s\ngive the same --launch, or choose another --out", r.options.Dir, stored.Name, was, is)
		}
		if given[at].Endpoints = stored.Endpoints; stored.Failed() {
			stored.Stopped = ""
		}
	}
	for _, arm := range given {
		if r.plan.Arm(arm.Name) == nil {
			r.plan.Arms = append(r.plan.Arms, arm)
		}
	}
	return nil
}

// storePlan keeps a setting that is to be tried again as failed, until it has passed a new preflight.
func (r *runner) storePlan() error {
	plan := history{plan: r.plan}.draft()
	for i, arm := range plan.Arms {
		if arm.Stopped == "" && arm.Setting.Failure != "" {
			plan.Arms[i].Stopped = spec.Failed
		}
	}
	return r.writer.AddPlan(plan)
}

var errEngineEnded = errors.New("the engine ended")

// tryInTurn is try, on an engine that it starts if another is running. One that will not start, or dies, fails its arm alone.
func (r *runner) tryInTurn(ctx context.Context, t *trial) (finding, error) {
	starting := r.history.turn.arm != t.Arm
	if starting {
		if err := r.startEngine(ctx, t.Arm); err != nil {
			return finding{}, err
		}
	}
	alive, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func(ended <-chan struct{}) {
		select {
		case <-ended:
			cancel(errEngineEnded)
		case <-alive.Done():
		}
	}(r.engine.Ended)

	var found finding
	var err error
	if starting {
		err = r.admitSetting(alive, t.Arm)
	}
	if starting && err == nil && r.plan.HasSessions() {
		return finding{}, nil // the trial was chosen before it was known how long a session lasts, so the strategy chooses again
	}
	when := "before it was ready"
	if err == nil {
		when = fmt.Sprintf("in a trial at %v/s", t.Rate)
		found, err = r.try(alive, t)
	}
	if err == nil && found.state == result.Failed {
		// Its launcher may outlive it, and the next trial would wait as long as for a start.
		_, err = r.targets[t.Arm].Control(alive)
	}
	died := errors.Is(context.Cause(alive), errEngineEnded)
	if ctx.Err() != nil || !died && result.StateOf(err) != result.Failed {
		return found, err
	}
	arm := r.plan.Arm(t.Arm)
	arm.Stopped, r.attempted = spec.Failed, true
	if exit := r.stopEngine(); exit != "" {
		arm.Setting.Failure = fmt.Sprintf("the engine ended %s (%s)", when, exit)
	} else {
		arm.Setting.Failure = fmt.Sprint(err)
	}
	r.display.printf("%s: %s: %s", t.Arm, result.Failed, arm.Setting.Failure)
	return finding{Trial: t.Trial, state: result.Failed}, nil
}

func (r *runner) startEngine(ctx context.Context, name string) (err error) {
	r.stopEngine()
	r.history.turn.began = time.Since(r.began)
	if r.engine, err = r.options.Launcher.Start(ctx, name); err != nil {
		return result.Errorf(result.Blocked, "%w", err)
	}
	arm := r.plan.Arm(name)
	arm.Endpoints, r.history.turn.arm = []string{r.engine.URL}, name
	arm.Setting.Command = r.options.Launcher.Command(name, r.engine.URL)
	r.display.printf("%s: starting %s", name, arm.Setting.Command)
	r.display.show(Status{Title: name, What: "starting"})
	return nil
}

// admitSetting waits for a new engine, and takes it through the preflight.
// A restart is meant here, and may change what the engine works out for itself, such as the size of its cache.
func (r *runner) admitSetting(ctx context.Context, name string) error {
	arm := r.plan.Arm(name)
	checked := *arm
	checked.Servers = slices.Clone(arm.Servers)
	for i := range checked.Servers {
		checked.Servers[i].Started, checked.Servers[i].Settings = "", nil
	}
	if err := r.admit(ctx, []*spec.Arm{&checked}); err != nil {
		// What other settings took and a new one does not is that one's fault, unless an agent was lost.
		if len(arm.Servers) == 0 && (r.fitted || r.frozen) {
			return cmp.Or(r.awaitAgents(ctx), result.Errorf(result.Failed, "%w", err))
		}
		return err
	}
	arm.Setting.Failure, arm.Setting.Log = "", nil
	if arm.Model = checked.Model; len(arm.Servers) == 0 {
		arm.Servers = checked.Servers
	}
	r.history.turn.startup = time.Since(r.began) - r.history.turn.began
	return nil
}

// stopEngine stops the engine that is running, if any, and keeps the end of its log if its arm has failed.
// It returns how the engine had ended by itself, or "".
func (r *runner) stopEngine() string {
	if r.engine == nil {
		return ""
	}
	arm := r.plan.Arm(r.history.turn.arm)
	r.display.show(Status{Title: arm.Name, What: "stopping"})
	exit, log := r.engine.Stop()
	if arm.Failed() {
		arm.Setting.Log = log
	}
	r.engine, r.history.turn.arm = nil, ""
	return exit
}
