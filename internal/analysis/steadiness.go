package analysis

import (
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/sizing"
	"github.com/loadline/loadline/internal/spec"
)

func (a *Arm) warn(format string, args ...any) {
	a.Warnings = appendNew(a.Warnings, fmt.Sprintf(format, args...))
}

// warnOfTrends passes over points without goodput, which no trend flatters, and those that an outage explains.
func (a *Arm) warnOfTrends() {
	var growing, drifting []string
	for _, p := range a.Points {
		switch {
		case p.Good == 0 || p.hadOutage():
		case p.Growing:
			growing = append(growing, perSecond(p.Rate))
		case p.Drifting:
			drifting = append(drifting, perSecond(p.Rate))
		}
	}
	if len(growing) > 0 {
		a.warn("the queue was still growing at %s: that is no steady state, and a longer run would show worse", listed(growing))
	}
	if len(drifting) > 0 {
		a.warn("latency was still drifting at %s; warm the engine for longer, or raise --num-prompts", listed(drifting))
	}
}

// checkAgainstSaturation uses what only the whole curve tells, the throughput of
// the saturated engine, to check the points that the peak and the capacity rest on.
func (a *Arm) checkAgainstSaturation(plan *spec.Spec) {
	saturated := slices.ContainsFunc(a.Points, func(p Point) bool { return p.Growing && !p.hadOutage() })
	lightest := slices.IndexFunc(a.Points, func(p Point) bool { return p.E2EL != nil })
	if !saturated || lightest < 0 || a.ThroughputPeak == nil {
		return
	}
	most := a.ThroughputPeak.Value
	// A slight overload grows a queue too slowly for the trend to show.
	if a.Capacity != nil && a.Capacity.Value > 1.02*most {
		a.warn("the capacity of %s is above any throughput that the engine reached (%s/s), so it may not last; raise --num-prompts",
			perSecond(a.Capacity.Value), short(most))
	}
	informed := *plan
	informed.Protocol = spec.Protocol{Sizing: []spec.Sizing{{
		Throughput: most,
		Latency:    time.Duration(a.Points[lightest].E2EL.Min * float64(time.Millisecond)),
	}}}
	// The higher of the two rates is the slower to settle.
	var at *Point
	for i, p := range a.Points {
		if a.Capacity != nil && a.Capacity.Rate == float64(p.Rate) || a.Peak != nil && a.Peak.Rate == float64(p.Rate) {
			at = &a.Points[i]
		}
	}
	if at == nil {
		return
	}
	// A third of a lead-in is one relaxation time.
	trial, needed := at.Trials[0], sizing.Counts(&informed, float64(at.Rate)).LeadIn
	if 3*trial.LeadInRequests < needed {
		a.warn("the lead-in of %s at %s is short for an engine that saturates at %s/s, so the queue may not have settled, which flatters the peak and the capacity; use --refill-prompts %d",
			plain.Count(trial.LeadInRequests, "request"), perSecond(at.Rate), short(most), needed)
	}
	if 3*trial.Offered < needed {
		a.warn("a window of %s at %s is too short to hold the queue's longer swings, which flatters the peak and the capacity; use --num-prompts %d or more",
			plain.Count(trial.Offered, "request"), perSecond(at.Rate), needed)
	}
}
