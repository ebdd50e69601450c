package study

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// searchLimits are enough to lay a grid, which does the measuring.
func searchLimits(plan *spec.Spec) capacity.Limits {
	return capacity.Limits{Precision: 0.1, Requests: max(3*plan.Load.NumPrompts, 300), MaxRate: plan.Goal.MaxRate}
}

// search estimates each arm's capacity roughly, and then lays one grid of rates around them all.
func search(h history) step {
	plan := h.draft()
	if !plan.Protocol.Searched {
		plan.Protocol.Searched = true
		return step{plan: plan}
	}
	limits := searchLimits(plan)
	limits.TimeLeft = h.timeLeft(searchShare, len(h.due))
	var open []course
	var brackets []bracket
	highest := math.Inf(1)
	plan.Protocol.Sizing = nil
	for _, arm := range h.due {
		c := h.steer(arm, result.Search, limits)
		if c.End == "" && c.stuck != nil {
			return step{err: c.stuck}
		} else if c.End == "" {
			open = append(open, c)
		}
		if c.ceiling > 0 {
			highest, plan.Warnings = min(highest, c.ceiling), append(plan.Warnings, c.ceilingWarning())
		}
		b := bracketOf(c)
		// A ramp that the budget cut short may be far below the knee, which a few bursts place in little time.
		if c.End == capacity.OutOfTime && b.fail == 0 && c.ceiling == 0 && h.mayBurst() {
			throughput, next := h.bursts(arm, smallestBurst, math.Inf(1), burstShare)
			if next != nil && h.affords(h.idle[arm], burstShare) {
				return step{trial: next}
			}
			b.knee = max(b.knee, usualKnee*throughput)
		}
		brackets = append(brackets, b)
		plan.Protocol.Sizing = append(plan.Protocol.Sizing, spec.Sizing{Arm: arm, Latency: h.idle[arm], Throughput: cmp.Or(c.Estimate.Backlog, b.knee/usualKnee)})
	}
	plan.Load.Rates = gridAround(brackets, min(highest, cmp.Or(plan.Goal.MaxRate, highest)))
	if len(open) > 0 {
		s := h.advance(open, result.Search, "search")
		if s.trial.takes > 0 {
			s.trial.after = min(s.trial.after+plan.GridTime(), cmp.Or(h.timeLeft(1, 1), math.MaxInt64))
		}
		return s
	}
	h.fitGrid(plan, brackets)
	rates := strings.Trim(fmt.Sprint(plan.Load.Rates), "[]")
	return step{plan: plan, say: []string{fmt.Sprintf("rates chosen: %s, with windows of %d requests", rates, plan.Load.NumPrompts)}}
}

func bracketOf(c course) bracket {
	switch e := c.Estimate; e.Kind {
	case capacity.Bounded:
		return bracket{pass: max(e.Low, e.Rate/4), fail: min(e.High, 4*e.Rate), knee: e.Rate}
	case capacity.AtLeast:
		return bracket{pass: c.top, knee: c.top}
	case capacity.None:
		return bracket{fail: c.top, knee: c.top}
	}
	return bracket{knee: 1}
}
