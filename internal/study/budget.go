package study

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/spec"
)

const (
	// searchShare of a time budget may go to sizing and searching; the rest is for the trials that count.
	searchShare = 0.3
	// burstShare is where the bursts must end that follow a search which ran out of time.
	burstShare = 0.5
	// fewestPrompts is the least to which a window or a lead-in is cut.
	fewestPrompts = 50
)

// fitGrid shrinks a searched grid until it fits the time that is left. It gives
// up the least useful part first, and nothing that the user chose.
func (h history) fitGrid(plan *spec.Spec, brackets []bracket) {
	load := &plan.Load
	for _, floor := range []struct{ window, rates, runs int }{{200, 6, 3}, {fewestPrompts, 5, 2}, {fewestPrompts, 5, 1}, {fewestPrompts, 3, 1}} {
		// The grid gets the margin twice, so that a slow trial does not push the last one out.
		for shrunk := true; shrunk && !h.affords(time.Duration(margin*float64(plan.GridTime())), 1); {
			switch {
			case h.shorten(plan, floor.window):
			case len(load.Rates) > floor.rates*len(brackets):
				i := spareRate(load.Rates, brackets)
				load.Rates = slices.Delete(load.Rates, i, i+1)
			case !h.fixed.runs && load.Runs > floor.runs:
				load.Runs--
			default:
				shrunk = false
			}
		}
	}
	warnOfCutLeadIns(plan)
}

func warnOfCutLeadIns(plan *spec.Spec) {
	if most := plan.Protocol.MostLeadIn; most > 0 {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf(
			"--time-budget cut lead-ins to %d requests, so near the knee the queue may not have settled, which flatters the engine; allow more time", most))
	}
}

// shorten takes a quarter off the longer of the window and the lead-in, and reports whether either was above floor.
func (h history) shorten(plan *spec.Spec, floor int) bool {
	window, leadIn := &plan.Load.NumPrompts, 0
	if !h.fixed.leadIn {
		leadIn = cmp.Or(plan.Protocol.MostLeadIn, spec.LongestSettling())
	}
	switch {
	case !h.fixed.window && *window > floor && *window >= leadIn:
		*window = max(*window*3/4, floor)
	case leadIn > floor:
		plan.Protocol.MostLeadIn = max(leadIn*3/4, floor)
	default:
		return false
	}
	return true
}
