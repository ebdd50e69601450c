package study

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// rounds give each round of a tune its precision, as a multiple of the goal's, and the share of a time budget by which it ends.
var rounds = map[spec.Round]struct {
	coarseness, share float64
	purpose           result.Purpose
	noun              string
}{
	spec.Screen:  {6, 0.5, result.Estimate, "screening trial"},
	spec.Refine:  {1.1, 0.7, result.Estimate, "refining trial"},
	spec.Confirm: {1, 1, result.Confirm, "fresh trial"},
}

// tune screens every setting roughly, refines those that could be the best, and measures the winner afresh.
// An engine takes minutes to start, so a setting keeps its turn until its round is over.
func tune(h history) step {
	if begun := h.settings(func(a spec.Arm) bool { return a.Setting.Round > 0 && a.Stopped == "" && !a.Won() }); len(begun) > 0 {
		return h.takeTurn(slices.MinFunc(begun, func(a, b spec.Arm) int { return int(a.Setting.Round - b.Setting.Round) }))
	}
	if unseen := h.settings(func(a spec.Arm) bool { return a.Setting.Round == 0 }); len(unseen) > 0 {
		return h.enter(unseen[0].Name, spec.Screen)
	}
	switch contenders := h.contenders(); {
	case !slices.ContainsFunc(h.plan.Arms, func(a spec.Arm) bool { return !a.Failed() }):
		return step{err: result.Errorf(result.Failed, "no setting could be measured; the end of each one's log says why")}
	case len(contenders) == 0:
		return step{}
	case len(contenders) > 1 && slices.ContainsFunc(contenders, unrefined):
		return h.enter(contenders[slices.IndexFunc(contenders, unrefined)].Name, spec.Refine)
	case !contenders[0].Won():
		return h.enter(contenders[0].Name, spec.Confirm)
	case contenders[0].Stopped == "":
		return h.takeTurn(contenders[0])
	}
	return step{}
}

func unrefined(a spec.Arm) bool { return a.Setting.Round < spec.Refine }

// settings keeps some of those that have not failed.
func (h history) settings(keep func(spec.Arm) bool) []spec.Arm {
	return slices.DeleteFunc(slices.Clone(h.plan.Arms), func(a spec.Arm) bool { return a.Failed() || !keep(a) })
}

// contenders are the leader, and then the settings that might yet beat it by more than the goal's precision.
// A setting's fresh trials have no say in it, or they would no longer be free of the choice.
func (h history) contenders() []spec.Arm {
	ranked := h.settings(func(a spec.Arm) bool { return h.estimateOf(a.Name).Rate > 0 })
	slices.SortStableFunc(ranked, func(a, b spec.Arm) int { return cmp.Compare(h.estimateOf(b.Name).Rate, h.estimateOf(a.Name).Rate) })
	if len(ranked) == 0 {
		return nil
	}
	leader := ranked[0].Name
	return slices.DeleteFunc(ranked, func(a spec.Arm) bool {
		return a.Name != leader && analysis.HighestRatio(h.estimateOf(a.Name), h.estimateOf(leader)) < 1+h.plan.Goal.Precision/2
	})
}

// evidence names an estimate by what it rests on.
type evidence struct {
	arm    string
	trials int
}

func (h history) evidenceOf(arm string) evidence {
	return evidence{arm, len(those(h.earlier, arm, result.Estimate)) + len(those(h.now, arm, result.Estimate))}
}

func (h history) estimateOf(arm string) capacity.Result {
	key := h.evidenceOf(arm)
	if _, known := h.estimates[key]; !known {
		h.estimates[key] = h.steer(arm, result.Estimate, capacity.Limits{}).Estimate
	}
	return h.estimates[key]
}

// enter gives a setting its turn in a round. Only one setting is ever the winner.
func (h history) enter(name string, round spec.Round) step {
	plan := h.draft()
	for i := range plan.Arms {
		if former := &plan.Arms[i]; round == spec.Confirm && former.Setting.Round == spec.Confirm {
			former.Setting.Round, former.Stopped = spec.Refine, cmp.Or(former.Stopped, spec.Refined)
		}
	}
	arm := plan.Arm(name)
	arm.Setting.Round, arm.Stopped = round, ""
	return step{plan: plan}
}

// takeTurn runs a setting's next trial, or ends its turn.
func (h history) takeTurn(arm spec.Arm) step {
	goal, stage := h.plan.Goal, arm.Setting.Round
	round := rounds[stage]
	limits := capacity.Limits{
		Precision: max(min(round.coarseness*goal.Precision, 0.2), goal.Precision), Requests: goal.MaxRequests, MaxRate: goal.MaxRate, TimeLeft: h.turnLeft(arm, round.share),
	}
	c := h.steer(arm.Name, round.purpose, limits)
	if stage != spec.Confirm {
		h.estimates[h.evidenceOf(arm.Name)] = c.Estimate
	}
	// A start is wasted unless the knee is found, so until then a setting may take the others' time.
	if stage == spec.Screen && c.End == capacity.OutOfTime && c.Estimate.Kind != capacity.Bounded {
		limits.TimeLeft = h.turnLeft(arm, 1)
		if c = h.steer(arm.Name, round.purpose, limits); c.End == capacity.OutOfTime {
			return step{cutShort: true, say: []string{fmt.Sprintf("--time-budget %v ended before every setting was tried; the same command with --out resumes it", h.budget)}}
		}
	}
	switch {
	case c.End == capacity.Precise && stage == spec.Screen:
		return h.endTurn(c, spec.Screened)
	case c.End == capacity.Precise && stage == spec.Refine:
		return h.endTurn(c, spec.Refined)
	case c.End != "":
		return h.endTurn(c, string(c.End))
	case result.StateOf(c.stuck) == result.Failed:
		s := h.endTurn(c, spec.Failed)
		s.plan.Arm(arm.Name).Setting.Failure = c.stuck.Error()
		return s
	case c.stuck != nil:
		return step{err: c.stuck}
	}
	if stage != spec.Confirm && c.Estimate.Kind == capacity.Bounded {
		switch contenders := h.contenders(); {
		case !slices.ContainsFunc(contenders, func(a spec.Arm) bool { return a.Name == arm.Name }):
			return h.endTurn(c, spec.Dropped)
		case stage == spec.Refine && len(contenders) == 1:
			return h.endTurn(c, spec.Refined)
		}
	}
	c.warned = true // an engine that we started has no other users
	s := h.advance([]course{c}, round.purpose, round.noun)
	s.trial.takes, s.trial.after = c.Trial.Time, 0 // how many turns will follow is not known
	if stage == spec.Confirm && h.rows == 0 {
		s.trial.skip += h.estimateOf(arm.Name).Requests
	}
	return s
}

// turnLeft is what remains of a setting's part of that share of the budget, less the time to start it; 0 without a budget.
func (h history) turnLeft(arm spec.Arm, share float64) time.Duration {
	if h.budget == 0 {
		return 0
	}
	turns := 1
	switch {
	case share == 1:
	case arm.Setting.Round == spec.Screen:
		turns += len(h.settings(func(a spec.Arm) bool { return a.Setting.Round == 0 }))
	default:
		turns += len(slices.DeleteFunc(h.contenders(), func(a spec.Arm) bool { return !unrefined(a) }))
	}
	began, used := h.spent, h.turn.startup
	if h.turn.arm == arm.Name {
		began, used = h.turn.began, h.spent-h.turn.began
	}
	return cmp.Or((time.Duration(share*float64(h.budget))-began)/time.Duration(turns)-used, -1)
}

func (h history) endTurn(c course, reason string) step {
	s := step{plan: h.draft()}
	if s.plan.Arm(c.arm).Stopped = reason; c.ceiling > 0 && !slices.Contains(s.plan.Warnings, c.ceilingWarning()) {
		s.plan.Warnings = append(s.plan.Warnings, c.ceilingWarning())
	}
	if reason == spec.Dropped {
		s.say = []string{fmt.Sprintf("%s: dropped, with %s; %s leads", c.arm, soFar(c.Estimate), h.contenders()[0].Name)}
	}
	return s
}
