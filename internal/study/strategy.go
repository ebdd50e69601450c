package study

import (
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// A strategy chooses what comes next from what has been measured. It is pure: it reads no
// clock, does no I/O and changes nothing, so a resumed study goes on where it stopped.
type strategy func(history) step

var strategies = map[spec.Kind]strategy{
	spec.Bench:     bench,
	spec.Carryover: carryover,
	spec.Sweep:     sweep,
	spec.Capacity:  estimate,
	spec.Tune:      tune,
}

// history is all that a strategy may know.
type history struct {
	plan *spec.Spec
	// due names the arms that this command measures, and idle is how long one request took on each.
	due  []string
	idle map[string]time.Duration
	// earlier holds the attempts of earlier commands, and now the last attempt at each trial of this one.
	earlier, now []finding
	// fixed says what a time budget may not shrink.
	fixed fixed
	// rows is how many a file has to use, where none may be used twice; otherwise 0.
	rows int
	// budget is 0 where there is none.
	spent, budget time.Duration
	// turn says whose engine is running, in a tune.
	turn turn
	// estimates saves working out again what no trial has changed.
	estimates map[evidence]capacity.Result
	// resume is the command that continues the study.
	resume string
}

// fixed marks the sizes that the user, a manifest or stored trials have settled.
type fixed struct{ window, leadIn, runs bool }

// finding is what a strategy learns from an attempt.
type finding struct {
	result.Trial
	state   result.State
	reasons []string
	// sent says that it got as far as sending load.
	sent bool
	// clientLimited says that the agents could not keep its rate, and overloads that it was meant to overload the engine.
	clientLimited, overloads bool
	// observed is what the estimator keeps of an attempt that stands.
	observed *capacity.Trial
	sessions *capacity.SessionTrial
	// completed and took are those of a burst.
	completed int
	took      time.Duration
}

// step is a strategy's answer: a revised plan, a trial to run, or with neither the end.
type step struct {
	// say holds lines for the user.
	say   []string
	plan  *spec.Spec
	trial *trial
	// err is why the study cannot go on, and cutShort says that a later command has trials to resume.
	err      error
	cutShort bool
}

// burst is the purpose of load that only sizes a study, and is not stored.
const burst result.Purpose = "burst"

// trial is all that the runner needs for one.
type trial struct {
	result.Trial
	// name seeds the load. It is the same for every arm, and for no other trial.
	name   string
	phases spec.Phases
	window int
	// keepCache leaves the flush out.
	keepCache bool
	// unscaled leaves the arrivals as they are drawn, with the slow swings that make queues. Such a trial
	// is one of many, so the study stands without it if the time budget ends it.
	unscaled, overloads bool
	// skip is how far into a file its prompts start.
	skip int

	// title places it in the study, as "trial 3 of 18" does, and note says what is known so far.
	title, note string
	// takes is its expected length, and after that of all that is to follow.
	takes, after time.Duration
}

// trial gives a trial the plan's window and phases.
func (h history) trial(id result.Trial, title string) *trial {
	if id.Users > 0 {
		return h.closed(&trial{Trial: id, title: title})
	}
	rate, window := float64(id.Rate), h.plan.Load.NumPrompts
	return &trial{
		Trial: id, name: fmt.Sprintf("%s/%v/%d", id.Purpose, id.Rate, id.Run), phases: h.plan.Phases(rate), window: window,
		title: title, takes: h.plan.TrialTime(id.Arm, rate, window),
	}
}

// margin allows for error in the estimate of a trial's length.
const margin = 1.1

// affords reports whether work of that expected length, begun now, ends within a share of the time budget.
func (h history) affords(work time.Duration, share float64) bool {
	return h.budget == 0 || float64(h.spent)+margin*float64(work) <= share*float64(h.budget)
}

// draft is a copy of the plan whose lists a strategy may change.
func (h history) draft() *spec.Spec {
	plan := *h.plan
	plan.Load.Rates, plan.Protocol.Sizing = slices.Clone(plan.Load.Rates), slices.Clone(plan.Protocol.Sizing)
	plan.Arms, plan.Warnings = slices.Clone(plan.Arms), slices.Clone(plan.Warnings)
	return &plan
}

// those keeps the findings of one purpose; of one arm too, unless arm is "".
func those(findings []finding, arm string, purpose result.Purpose) []finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return f.Purpose != purpose || arm != "" && f.Arm != arm })
}
