package capacity

import (
	"math"
	"slices"
	"time"
)

// NextSessions is Next for sessions, which its rates and counts are of. idle is how long one lasts on the idle engine.
func NextSessions(trials []SessionTrial, goal Goal, limits Limits, idle time.Duration) Step {
	limits = limits.withDefaults()
	f := fitSessions(trials, goal)
	step, cliff := Step{Estimate: f.Result}, slices.Contains(f.Doubts, Cliff)
	if cliff { // no further trial removes that margin
		f.Low *= cliffMargin
	}
	switch {
	case f.Kind == None && len(trials) >= 3:
		step.End = NoCapacity
	case f.Kind == AtLeast && f.passed >= limits.MaxRate && f.Low >= limits.MaxRate/(1+3*limits.Precision):
		step.End = RateLimit
	case step.Estimate.Precision() <= limits.Precision:
		step.End = Precise
	case cliff && f.Precision() <= limits.Precision:
		step.End = AtCliff
	case f.Requests >= limits.Requests || len(trials) >= mostTrials:
		step.End = RequestLimit
	}
	if step.End != "" {
		return step
	}
	lasts := max(idle.Seconds(), 1e-3)
	for _, t := range f.trials {
		if t.rate <= 1.001*f.pass {
			lasts = max(t.lasts, 1e-3)
		}
	}
	// So many sessions can show a rate to pass, if next to none of their turns miss.
	enough := 1.3 * z95 * z95 * leastClump / clamp(1-goal.Attainment, 1e-3, 0.3)
	var p Plan
	p.Rate, p.Purpose = f.nextRate(limits, lasts, int(enough))
	p.Rate, p.Overloads = min(round(p.Rate, 3), limits.MaxRate), f.fail == 0 && len(trials) > 0

	live := p.Rate * lasts
	window := max(2*live, clamp(6*live, 12, 40))
	if p.Purpose == Measure {
		window = max(float64(f.Requests)/3, 6*live, enough)
	}
	// The lead-in outlasts a session, and grows with the window so that the queue settles as the estimate narrows.
	const leadShare = 0.2
	around := 1.5*live + 1.2*live + 2
	allowed := p.Rate * (0.95*limits.TimeLeft.Seconds() - 2*lasts - 1)
	if window = min(window, (allowed-around)/(1+leadShare)); window < max(10, live) {
		step.End = OutOfTime
		return step
	}
	p.Window = min(int(window), limits.Requests-f.Requests)
	p.LeadIn, p.Tail = int(1.5*live+leadShare*float64(p.Window))+1, int(1.2*live)+1
	p.Time = duration(float64(p.LeadIn+p.Window+p.Tail)/p.Rate + lasts + 1)
	step.Trial = p
	return step
}

// AtCliff ends a measurement whose interval is wider than was asked only by the margin for a Cliff.
const AtCliff Reason = "cliff"

// nextRate closes in on the knee with short trials, and then tests the end of the interval that is further off.
func (f *sessionFit) nextRate(limits Limits, lasts float64, enough int) (float64, Purpose) {
	switch {
	case len(f.trials) == 0:
		return 2 / lasts, Ramp
	case f.fail == 0 && f.pass >= 0.999*limits.MaxRate:
		return limits.MaxRate, Measure
	case f.fail == 0:
		return 2.5 * f.trials[len(f.trials)-1].rate, Ramp
	case f.pass == 0:
		return max(f.trials[0].rate/2.5, 0.3/max(lasts, f.trials[0].lasts)), Ramp
	case f.fail > 1.3*f.pass:
		return math.Sqrt(f.pass * f.fail), Ramp
	}
	rate := math.Sqrt(f.pass * f.fail)
	if f.Kind == Bounded {
		rate = f.Rate
	}
	// An end moves halfway to the estimate, or to the nearest long trial that could not settle it.
	const stride, worthTrying = 1.4, 1.1
	under, over := rate, rate
	for _, t := range f.trials {
		if t.sessions >= enough && t.rate > 1.01*f.passed && (t.rate < 0.99*f.failed || f.failed == 0) {
			under, over = min(under, t.rate), max(over, t.rate)
		}
	}
	near := 1 + 0.8*limits.Precision
	switch {
	case f.Low == 0:
		return under / stride, Measure
	case f.High == 0:
		return over * stride, Measure
	case rate/f.Low >= f.High/rate && under > worthTrying*f.passed:
		return min(math.Sqrt(f.passed*under), rate/near), Measure
	case rate/f.Low >= f.High/rate:
		return min(math.Sqrt(f.Low*rate), rate/near), Measure
	case f.failed > worthTrying*over:
		return max(math.Sqrt(f.failed*over), rate*near), Measure
	}
	return max(math.Sqrt(f.High*rate), rate*near), Measure
}
