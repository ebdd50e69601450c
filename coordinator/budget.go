package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sizing"
	"github.com/loadline/loadline/internal/sizing/search"
)

const (
	// searchShare of a time budget may go to sizing and searching; the rest is for the trials that count.
	searchShare = 0.4
	// usualSearch is how many trials a search needs to bracket a knee and narrow it.
	usualSearch = 5
	// fewestPrompts is the least to which a window or a lead-in is cut.
	fewestPrompts = 50
	// margin allows for error in the estimate of a trial's length.
	margin = 1.1
)

// withinBudget ends a context when the time budget does, since no estimate foresees an engine that stalls.
func (s *session) withinBudget(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.options.TimeBudget == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithDeadlineCause(ctx, s.began.Add(s.options.TimeBudget), result.Errorf(result.Invalid,
		"--time-budget %v ran out, because the work took longer than expected; `loadline sweep --out %s` resumes it", s.options.TimeBudget, s.options.Dir))
}

// affords reports whether work of that expected length, begun now, ends within a share of the time budget.
func (s *session) affords(work time.Duration, share float64) bool {
	return s.options.TimeBudget == 0 || float64(time.Since(s.began))+margin*float64(work) <= share*float64(s.options.TimeBudget)
}

// fitSearch shortens the trials until a search can be expected to end in its share of the budget.
func (s *session) fitSearch() {
	fits := func() bool {
		var work time.Duration
		for _, size := range s.plan.Protocol.Sizing {
			work += usualSearch * sizing.TrialTime(s.plan, size.Arm, size.Throughput, s.plan.Load.NumPrompts)
		}
		return s.affords(work, searchShare)
	}
	for shorter := !s.frozen; shorter && !fits(); {
		shorter = s.shorten(fewestPrompts)
	}
}

// fitGrid shrinks a searched grid until it fits the time that is left. It gives
// up the least useful part first, and nothing that the user chose.
func (s *session) fitGrid(brackets []search.Bracket) {
	for _, floor := range []struct{ window, rates, runs int }{{200, 6, 3}, {fewestPrompts, 5, 2}, {fewestPrompts, 5, 1}, {fewestPrompts, 3, 1}} {
		// The grid gets the margin twice, so that a slow trial does not push the last one out.
		for !s.affords(time.Duration(margin*float64(sizing.SweepTime(s.plan))), 1) {
			if !s.shorten(floor.window) && !s.dropRate(brackets, floor.rates) && !s.dropRun(floor.runs) {
				break
			}
		}
	}
	if most := s.plan.Protocol.MostLeadIn; most > 0 {
		s.plan.Warnings = append(s.plan.Warnings, fmt.Sprintf(
			"--time-budget cut lead-ins to %d requests, so near the knee the queue may not have settled, which flatters the engine; allow more time", most))
	}
}

// shorten takes a quarter off the longer of the window and the lead-in, and reports whether either was above floor.
func (s *session) shorten(floor int) bool {
	window, protocol := &s.plan.Load.NumPrompts, &s.plan.Protocol
	leadIn := 0
	if protocol.RefillPrompts == nil && s.manifest == nil {
		leadIn = cmp.Or(protocol.MostLeadIn, sizing.LongestSettling())
	}
	switch {
	case !s.windowGiven && *window > floor && *window >= leadIn:
		*window = max(*window*3/4, floor)
	case leadIn > floor:
		protocol.MostLeadIn = max(leadIn*3/4, floor)
	default:
		return false
	}
	return true
}

// dropRate thins the grid, unless that leaves fewer than floor rates for each arm.
func (s *session) dropRate(brackets []search.Bracket, floor int) bool {
	rates := &s.plan.Load.Rates
	if len(*rates) <= floor*len(brackets) {
		return false
	}
	i := search.Spare(*rates, brackets)
	*rates = slices.Delete(*rates, i, i+1)
	return true
}

func (s *session) dropRun(floor int) bool {
	if s.runsGiven || s.plan.Load.Runs <= floor {
		return false
	}
	s.plan.Load.Runs--
	return true
}
