package study

import (
	"errors"
	"slices"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/result"
)

// estimate steers each arm towards its capacity, until the interval is narrow enough or a limit is reached.
func estimate(h history) step {
	goal := h.plan.Goal
	arms := slices.DeleteFunc(slices.Clone(h.due), func(arm string) bool { return h.plan.Arm(arm).Stopped != "" })
	var open []course
	var stuck []error
	for _, arm := range arms {
		c := h.steer(arm, result.Estimate, capacity.Limits{
			Precision: goal.Precision, Requests: goal.MaxRequests, MaxRate: goal.MaxRate, TimeLeft: h.timeLeft(1, len(arms)),
		})
		switch {
		case c.End == capacity.OutOfTime && c.top == 0:
			return step{err: result.Errorf(result.Blocked, "no trial of %s fits in --time-budget %v", arm, h.budget)}
		case c.End != "":
			plan := h.draft()
			if plan.Arm(arm).Stopped = string(c.End); c.ceiling > 0 {
				plan.Warnings = append(plan.Warnings, c.ceilingWarning())
			}
			return step{plan: plan}
		case c.stuck != nil:
			stuck = append(stuck, c.stuck)
		default:
			open = append(open, c)
		}
	}
	if len(open) > 0 {
		return h.advance(open, result.Estimate, "trial")
	}
	if len(h.due) == 0 {
		return step{say: []string{"every arm already has its estimate; a smaller --precision or a larger --num-prompts narrows it"}}
	}
	return step{err: errors.Join(stuck...)}
}
