package study

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/launch"
	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
)

// runner is one command's work on one result folder.
type runner struct {
	*resolved
	// confined is true in a service, which has allowed only the URLs that the request names.
	confined bool

	began   time.Time
	agents  agents
	writer  *store.Writer
	scorer  report.Scorer
	display *display
	history history
	// targets are the due arms, after their preflight.
	targets map[string]*preflight.Target
	// engine is the one that a tune has running, or nil.
	engine *launch.Engine
	// cutShort says that trials were left out, for a later command to resume.
	cutShort bool
	// fitted says that an arm has passed its preflight, so the bodies can no longer change.
	fitted bool
	// attempted says that this command has stored an attempt, or seen a setting fail.
	attempted bool
}

var errOverBudget = errors.New("ran out, because the work took longer than expected")

// Run opens the folder and the fleet, does the preflight, follows the strategy of
// the request's kind, and seals whatever happened.
//
// The error is what stopped the run early; an attempt that ran and was INVALID shows only in the result.
func Run(ctx context.Context, request Request, options Options) (Result, error) {
	return run(ctx, request, options, func(*runner) {})
}

func newRunner(request Request, options Options) (*runner, error) {
	resolved, err := resolve(request, options)
	if err != nil {
		return nil, err
	}
	return &runner{resolved: resolved, began: time.Now(), display: newDisplay(options.Progress)}, nil
}

func (r *runner) close() {
	r.display.close()
	r.prompts.Close()
}

// run lets its caller adjust the runner first, as to give it agents.
func run(ctx context.Context, request Request, options Options, adjust func(*runner)) (Result, error) {
	r, err := newRunner(request, options)
	if err != nil {
		return Result{State: result.StateOf(err)}, err
	}
	defer r.close()
	adjust(r)
	if err := r.openFolder(); err != nil {
		return Result{State: result.Invalid}, err
	}
	defer r.writer.Close()
	budgeted := ctx
	if budget := r.options.TimeBudget; budget > 0 {
		// No estimate foresees an engine that stalls.
		var cancel context.CancelFunc
		budgeted, cancel = context.WithDeadlineCause(ctx, r.began.Add(budget), result.Errorf(result.Invalid,
			"--time-budget %v %w; `loadline %s --out %s` resumes it", budget, errOverBudget, r.plan.Kind, r.options.Dir))
		defer cancel()
	}
	err = r.withAgents(budgeted, r.measure)
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	r.display.show(Status{Title: "sealing", What: r.options.Dir})
	return r.seal(err)
}

func (r *runner) openFolder() (err error) {
	if r.options.Dir == "" {
		return errors.New("no result folder was named")
	}
	r.writer, err = store.Create(r.options.Dir, store.Options{SignKey: r.options.SignKey, Manifest: r.manifestText, Method: analysis.Method, Secrets: r.secrets})
	if err != nil {
		return err
	}
	// The plan was resolved before the lock was held.
	if plans := len(r.writer.Folder().Plans); plans > 0 && (r.stored == nil || plans != len(r.stored.Plans)) {
		return errors.Join(fmt.Errorf("another loadline has just written to %s; run the command again", r.options.Dir), r.writer.Close())
	}
	return nil
}

func (r *runner) measure(ctx context.Context) (err error) {
	if r.history, err = r.startingHistory(r.writer.Folder().Attempts); err != nil {
		return err
	}
	try := r.tryInTurn
	defer r.stopEngine()
	if !r.plan.Kind.Launched() {
		try, err = r.try, r.admit(ctx, r.dueArms())
	}
	if err == nil {
		err = r.recall()
	}
	if err != nil {
		return err
	}
	return r.follow(ctx, strategies[r.plan.Kind], try)
}

func (r *runner) dueArms() (arms []*spec.Arm) {
	for _, name := range r.history.due {
		arms = append(arms, r.plan.Arm(name))
	}
	return arms
}

// admit readies arms for their trials, and says what it found.
func (r *runner) admit(ctx context.Context, arms []*spec.Arm) (err error) {
	known := len(r.plan.Warnings)
	if err := r.preflight(ctx, preflight.Run, arms); err != nil {
		return err
	}
	// How long a session lasts depends on the engine, so each of a tune's needs it worked out.
	if len(r.targets) > 0 && (!r.fitted || r.plan.HasSessions()) {
		if r.history.rows, err = r.fitLoad(); err != nil {
			return err
		}
	}
	r.fitted = true
	for _, arm := range arms {
		r.display.printf("%s", r.targets[arm.Name])
	}
	for _, warning := range r.plan.Warnings[known:] {
		r.display.printf("warning: %s", warning)
	}
	return nil
}

// preflight takes arms through check.
func (r *runner) preflight(ctx context.Context, check func(context.Context, preflight.Config, []*spec.Arm) ([]*preflight.Target, error), due []*spec.Arm) error {
	if len(due) == 0 {
		return nil
	}
	o := &r.options
	targets, err := check(ctx, preflight.Config{
		Agents: r.agents, Spec: r.plan, Prompts: r.prompts.classes, ClassHeaders: r.request.ClassHeaders, Frozen: r.frozen || r.fitted, Check: r.checkManifest,
		ReadyTimeout: o.ReadyTimeout, FlushTimeout: o.FlushTimeout, Status: r.display.detail, Confined: r.confined,
		Access: func(arm string) fleet.Endpoint {
			header := http.Header{}
			maps.Copy(header, o.Header)
			maps.Copy(header, r.request.Headers[arm])
			return fleet.Endpoint{Engine: r.request.Engines[arm], Header: header, RootCAs: o.RootCAs, Insecure: o.Insecure, Proxy: o.Proxy}
		},
	}, due)
	r.targets = map[string]*preflight.Target{}
	for _, target := range targets {
		r.targets[target.Name], r.history.idle[target.Name] = target, target.Latency
	}
	return err
}

// recall adds their figures to the findings of earlier commands. The report needs them anyway, and keeps them.
func (r *runner) recall() error {
	folder := r.writer.Folder()
	for i, earlier := range r.history.earlier {
		if earlier.state == result.Measured {
			judged, err := r.scorer.Stored(folder, &folder.Attempts[i])
			if err != nil {
				return err
			}
			r.history.earlier[i] = findingOf(judged)
		}
	}
	return nil
}

func findingOf(judged *analysis.Trial) finding {
	return finding{
		Trial: judged.Trial, state: judged.State, reasons: judged.Reasons, sent: judged.Offered > 0,
		clientLimited: judged.ClientLimited, observed: judged.Observed, sessions: judged.ObservedSessions,
	}
}

// follow carries out a strategy's steps until it ends.
func (r *runner) follow(ctx context.Context, next strategy, try func(context.Context, *trial) (finding, error)) error {
	for {
		r.history.spent = time.Since(r.began)
		s := next(r.history)
		for _, line := range s.say {
			r.display.printf("%s", line)
		}
		switch {
		case s.plan != nil:
			*r.plan = *s.plan
		case s.trial != nil:
			found, err := try(ctx, s.trial)
			if err != nil && s.trial.unscaled && errors.Is(context.Cause(ctx), errOverBudget) {
				found, err = finding{Trial: s.trial.Trial, state: result.Invalid, sent: true}, nil
			}
			if err != nil {
				return err
			}
			found.overloads = s.trial.overloads
			r.history.now = append(r.history.now, found)
			r.showFigures()
		default:
			r.cutShort = s.cutShort
			return s.err
		}
	}
}

// try attempts a trial until it is not INVALID, or the retries or the time run out.
func (r *runner) try(ctx context.Context, t *trial) (finding, error) {
	if t.Purpose == burst {
		r.display.begin(t)
		return r.burst(ctx, t)
	}
	if err := r.storePlan(); err != nil {
		return finding{}, err
	}
	for retry := 0; ; retry++ {
		r.display.begin(t)
		judged, err := r.attempt(ctx, t)
		if err != nil {
			return finding{}, err
		}
		r.history.spent = time.Since(r.began)
		if judged.State != result.Invalid || retry == r.options.Retries || !r.history.affords(t.takes, 1) {
			return findingOf(judged), nil
		}
	}
}
