package analysis

import (
	"cmp"
	"math"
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
		a.Findings.doubt(drifting[0], "drifting_rates", Values{"rates": drifting})
	}
}

// readSaturation finds the throughput under backlog, and fails every rate above
// it: a slight overload grows a queue too slowly for one window to show.
// backlog is the estimator's figure for it, from the search too, or 0.
func (c *curve) readSaturation(backlog float64) {
	top := c.arm.ThroughputPeak
	if top == nil {
		return
	}
	prefill := math.Inf(1) // the shortest TTFT has no wait in it
	for _, p := range c.points {
		if first := cmp.Or(p.TTFT, p.E2EL); first != nil {
			prefill = min(prefill, first.Min)
		}
	}
	var most float64
	var tooShort []spec.Number
	for _, p := range slices.Backward(c.points) {
		if p.Passes {
			break
		}
		if p.HadOutage() || 20*p.Failed > p.Offered {
			backlog = 0 // an engine that sheds load may pass a rate above its throughput
			continue
		}
		if !p.Growing && (backlog == 0 || *p.Throughput > 0.95*float64(p.Rate)) {
			continue
		}
		// Replies may end in waves, one service time apart. The first comes that long after the start, and a window may miss one.
		if service := (p.E2EL.Mean - cmp.Or(p.TTFT, p.E2EL).Mean + prefill) / 1000; p.Trials[0].WindowStart < service || *p.Seconds < 3*service {
			tooShort = slices.Insert(tooShort, 0, p.Rate)
		} else {
			most = max(most, min(*p.Throughput*(1 + service / *p.Seconds), top.Value))
		}
	}
	if most == 0 && len(tooShort) > 0 {
		top.AtLeast = true
		c.arm.Findings.warn("saturation_unshown", Values{"rates": tooShort})
		return
	}
	if most == 0 && 1.1*backlog < top.Value {
		return // there was no backlog, or the engine served well above that figure without a growing queue
	}
	most = tidy(cmp.Or(most, backlog))
	c.arm.Saturation = &most
	for _, p := range c.points {
		if p.Passes && float64(p.Rate) > most {
			p.Passes, p.Shortfall = false, &Finding{Code: "above_saturation", Values: Values{"rate": p.Rate, "saturation": most}}
		}
	}
}

// checkSizing uses what only the whole curve tells, the throughput of the
// saturated engine, to check the points up to the peak and the capacity.
func (a *Arm) checkSizing(plan *spec.Spec) {
	lightest := slices.IndexFunc(a.Points, func(p Point) bool { return p.E2EL != nil })
	saturation := a.Saturation
	for _, sized := range plan.Protocol.Sizing {
		// Lead-ins that a time budget cut are known to be short, by the burst that sized them.
		if saturation == nil && plan.Protocol.MostLeadIn > 0 && sized.Arm == a.Name && sized.Throughput > 0 {
			saturation = &sized.Throughput
		}
	}
	if saturation == nil || a.Peak == nil {
		return
	}
	informed := *plan
	informed.Protocol = spec.Protocol{Sizing: []spec.Sizing{{
		Throughput: *saturation,
		Latency:    time.Duration(a.Points[lightest].E2EL.Min * float64(time.Millisecond)),
	}}}
	top := a.Peak.Rate
	if a.Capacity != nil {
		top = max(top, a.Capacity.Rate)
	}
	check := func(code Code, requestsOf func(*Trial) int) {
		var from spec.Number
		var values Values
		for _, p := range a.Points {
			if p.Runs == 0 || float64(p.Rate) > top {
				continue
			}
			// A third of a lead-in is one relaxation time.
			if requests, needed := requestsOf(p.Trials[0]), informed.Phases(float64(p.Rate)).LeadIn; 3*requests < needed {
				from, values = cmp.Or(from, p.Rate), Values{"requests": requests, "rate": p.Rate, "saturation": *saturation, "needed": needed}
			}
		}
		if values != nil {
			a.Findings.doubt(from, code, values)
		}
	}
	check("unsettled", func(t *Trial) int { return t.LeadInRequests })
	check("short_window", func(t *Trial) int { return t.Offered })
}
