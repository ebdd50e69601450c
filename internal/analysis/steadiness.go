package analysis

import (
	"slices"
	"time"

	"github.com/loadline/loadline/internal/spec"
)

// warnOfTrends passes over points without goodput, which no trend flatters, and those that an outage explains.
func (a *Arm) warnOfTrends() {
	var growing, drifting []spec.Number
	for _, p := range a.Points {
		switch {
		case p.Good == 0 || p.HadOutage():
		case p.Growing:
			growing = append(growing, p.Rate)
		case p.Drifting:
			drifting = append(drifting, p.Rate)
		}
	}
	if len(growing) > 0 {
		a.Findings.warn("growing_rates", Values{"rates": growing})
	}
	if len(drifting) > 0 {
		a.Findings.warn("drifting_rates", Values{"rates": drifting})
	}
}

// checkAgainstSaturation uses what only the whole curve tells, the throughput of
// the saturated engine, to check the points that the peak and the capacity rest on.
func (a *Arm) checkAgainstSaturation(plan *spec.Spec) {
	saturated := slices.ContainsFunc(a.Points, func(p Point) bool { return p.Growing && !p.HadOutage() })
	lightest := slices.IndexFunc(a.Points, func(p Point) bool { return p.E2EL != nil })
	if !saturated || lightest < 0 || a.ThroughputPeak == nil {
		return
	}
	most := a.ThroughputPeak.Value
	// A slight overload grows a queue too slowly for the trend to show.
	if a.Capacity != nil && a.Capacity.Value > 1.02*most {
		a.Findings.warn("above_saturation", Values{"rate": spec.Number(a.Capacity.Value), "saturation": most})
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
	trial, needed := at.Trials[0], informed.Phases(float64(at.Rate)).LeadIn
	if 3*trial.LeadInRequests < needed {
		a.Findings.warn("unsettled", Values{"requests": trial.LeadInRequests, "rate": at.Rate, "saturation": most, "needed": needed})
	}
	if 3*trial.Offered < needed {
		a.Findings.warn("short_window", Values{"requests": trial.Offered, "rate": at.Rate, "needed": needed})
	}
}
