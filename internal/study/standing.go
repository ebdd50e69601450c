package study

import (
	"cmp"
	"context"
	"io"
	"math"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/spec"
)

// Status is the live line of a run, in its parts. Left is 0 while it is unknown.
type Status struct {
	Title, What, Note string
	Left              time.Duration
}

// Watcher follows a run from afar. Options.Progress then gets only the lines that stay.
type Watcher interface {
	Status(Status)
	// Between is called between trials. While it runs, it may ask for the report of the attempts so far.
	Between(attempts int, report func() (*analysis.Report, error))
}

// RunOn is Run with agents that are already there, and that stay.
func RunOn(ctx context.Context, team *fleet.Team, watcher Watcher, request Request, options Options) (Result, error) {
	return run(ctx, request, options, func(r *runner) {
		r.agents, r.options.RemoteAgents, r.display.watcher, r.confined = team, team.Size(), watcher, true
	})
}

func (r *runner) showFigures() {
	if w := r.display.watcher; w != nil && r.attempted && r.plan.Kind.Steady() {
		folder := r.writer.Folder()
		w.Between(len(folder.Attempts), func() (*analysis.Report, error) { return r.scorer.Report(folder) })
	}
}

// Preview checks a request as Run would, and returns its plan and how long it may take on engines like its Guess.
// Without a guess that is 0, unless the rates are known. It sends nothing and stores nothing.
func Preview(request Request, options Options) (*spec.Spec, capacity.Forecast, error) {
	r, err := resolve(request, options)
	if err != nil {
		return nil, capacity.Forecast{}, err
	}
	defer r.prompts.Close()
	r.settleWindow()
	var took capacity.Forecast
	draft := history{plan: r.plan}.draft()
	if !draft.Kind.Steady() && len(draft.Load.Rates) == 0 {
		draft.Load.Rates = []spec.Number{spec.Number(math.Inf(1))}
	}
	if rates := draft.Load.Rates; request.Guess.Throughput > 0 {
		took = price(draft, request.Guess)
	} else if len(rates) > 0 && !rates[0].IsInf() {
		took.Likely = draft.GridTime()
	}
	budget := cmp.Or(r.options.TimeBudget, math.MaxInt64)
	return r.plan, capacity.Forecast{Likely: min(took.Likely, budget), Most: min(took.Most, budget)}, nil
}

// Mirror shows the progress of a run that is made elsewhere, as Run would show it.
type Mirror struct{ display *display }

// NewMirror writes to out, until Close.
func NewMirror(out io.Writer) Mirror { return Mirror{newDisplay(out)} }

// Line writes a line that stays.
func (m Mirror) Line(text string) { m.display.printf("%s", text) }

// Status changes the live line.
func (m Mirror) Status(s Status) { m.display.show(s) }

// Close removes the live line.
func (m Mirror) Close() { m.display.close() }
