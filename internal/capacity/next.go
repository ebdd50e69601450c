package capacity

import (
	"cmp"
	"math"
	"time"
)

// Defaults of Limits.
const (
	DefaultPrecision = 0.03
	DefaultRequests  = 20_000
)

// Limits say when to stop, and how hard to push. Zero means the default, or no limit.
type Limits struct {
	// Precision is the half-width at which to stop, as a share of the rate.
	Precision float64
	// Requests is the most measured requests.
	Requests int
	// MaxRate bounds every trial's rate.
	MaxRate float64
	// TimeLeft is what remains of this arm's budget. It is negative once that is spent.
	TimeLeft time.Duration
}

// Purpose is why a trial is run.
type Purpose string

// The purposes.
const (
	Ramp     Purpose = "ramp"     // a short trial, in search of the knee
	Measure  Purpose = "measure"  // a trial near the knee
	Overload Purpose = "overload" // measures the throughput under backlog; never stop it early
)

// Plan is a trial to run, open loop, with arrivals that are not rescaled.
type Plan struct {
	Purpose              Purpose
	Rate                 float64
	LeadIn, Window, Tail int
	// Overloads says that the trial is meant to offer more than the engine can serve, or to find out whether it does.
	Overloads bool
	// Time is how long it should take, with its drain and the changeover.
	Time time.Duration
}

// Reason is why a measurement ended.
type Reason string

// The reasons.
const (
	Precise      Reason = "precision"
	OutOfTime    Reason = "budget"
	RequestLimit Reason = "requests"
	RateLimit    Reason = "max_rate"    // the engine carries the highest rate allowed
	NoCapacity   Reason = "no_capacity" // it misses the objectives even when idle
)

// Step is the estimate so far, and either the next trial or the reason to end.
type Step struct {
	Estimate Result
	Trial    Plan
	End      Reason // empty while there is a trial to run
	// Left forecasts the time to the end, Trial included. It is zero until the knee has been found.
	Left Forecast
}

// Next chooses what follows one arm's trials, given in the order in which they ran.
func Next(trials []Trial, goal Goal, limits Limits) Step {
	limits = limits.withDefaults()
	a, trials := assessAll(trials, goal)
	s := steering{a, trials, limits, paceOf(trials, a), goal.Attainment}
	step := Step{Estimate: a.Result, End: s.end()}
	if step.End != "" {
		return step
	}
	plan, fits := s.fit(s.choose())
	if !fits {
		step.End = OutOfTime
		return step
	}
	step.Trial = plan
	if a.Kind == Bounded {
		step.Left = s.forecast(plan)
	}
	return step
}

func (l Limits) withDefaults() Limits {
	return Limits{cmp.Or(l.Precision, DefaultPrecision), cmp.Or(l.Requests, DefaultRequests), cmp.Or(l.MaxRate, math.Inf(1)), cmp.Or(l.TimeLeft, century)}
}

type steering struct {
	assessment
	trials     []Trial
	limits     Limits
	pace       pace
	attainment float64
}

func (s *steering) end() Reason {
	var sent, atMax int
	for i := range s.trials {
		if sent += s.trials[i].judged; s.trials[i].rate >= s.limits.MaxRate {
			atMax += s.trials[i].measured
		}
	}
	switch {
	case s.Kind == None && sent >= 30 && len(s.trials) >= 3: // the first requests may have met a cold engine
		return NoCapacity
	case s.Kind == AtLeast && s.Low >= s.limits.MaxRate*(1-s.limits.Precision/3) && atMax >= s.limits.scaled(300),
		s.Kind == AtLeast && s.Low >= s.limits.MaxRate*(1-s.limits.Precision) && atMax >= s.limits.scaled(fewestRequests):
		return RateLimit
	case s.Precision() <= s.limits.Precision && requestsNear(s.trials, s.Rate) >= s.limits.scaled(fewestRequests) &&
		!s.wantsOverload() && !s.knee.bursty:
		return Precise
	case s.Requests >= s.limits.Requests || len(s.trials) >= mostTrials:
		return RequestLimit
	}
	return ""
}

const (
	// fewestRequests near the knee give what the twin does not know a chance to show.
	fewestRequests = 6000
	// mostTrials ends a measurement whose trials bring next to nothing.
	mostTrials = 200
	// rampFactor is the growth of the rate from one trial to the next, until the engine falls behind.
	rampFactor = 3
	// overloadFactor is the rate of an overload, over the capacity.
	overloadFactor = 1.6
)

// scaled adapts a count of requests that suits the default precision to a coarser one.
func (l Limits) scaled(requests int) int {
	return int(float64(requests) * min(1, squared(DefaultPrecision/l.Precision)))
}

func (s *steering) choose() Plan {
	top := topRate(s.trials)
	switch {
	case s.Kind == Unknown:
		return Plan{Purpose: Ramp, Rate: min(2, s.limits.MaxRate), Window: 4}
	case s.Kind == None:
		return Plan{Purpose: Ramp, Rate: min(0.7/s.pace.idle, 20, s.limits.MaxRate), Window: 14}
	case s.Kind == Bounded && s.quiet.score(1-s.attainment) > 2:
		// A light trial shows whether any rate passes. The nearer the miss, the more requests that takes.
		rate, over := min(max(s.Rate/4, 0.5/s.pace.idle), s.Rate, s.limits.MaxRate), s.quiet.missed/s.quiet.n-(1-s.attainment)
		return Plan{Purpose: Ramp, Rate: rate, Window: int(max(14, min(1/(over*over), 1000, 120*rate)))}
	case s.Kind == AtLeast && top < s.limits.MaxRate:
		// From the first trial it leaps to about three requests at once.
		rate := min(max(rampFactor*top, min(3/s.pace.idle, 30*top)), s.limits.MaxRate)
		n := int(max(16, 4*rate*max(s.pace.idle, s.trials[len(s.trials)-1].latency), min(rate, 300)))
		return Plan{Purpose: Ramp, Rate: rate, LeadIn: n / 2, Window: n - n/2, Overloads: true}
	case s.wantsOverload() && (s.Backlog == 0 || s.trials[len(s.trials)-1].rate < 1.2*s.Rate):
		n := s.overloadSize()
		return Plan{Purpose: Overload, Rate: s.overloadRate(), LeadIn: n / 2, Window: n - n/2, Overloads: true}
	}
	return s.measure()
}

func (s *steering) overloadRate() float64 {
	return min(max(overloadFactor*s.Rate, 1.3*s.Backlog), s.limits.MaxRate)
}

// overloads counts the trials that were long enough, and far enough past the knee, to fill the engine.
func (s *steering) overloads() (n int) {
	for i := range s.trials {
		if t := &s.trials[i]; t.rate > 1.2*s.Rate && len(t.requests) >= s.firstOverload()/2 {
			n++
		}
	}
	return n
}

func (s *steering) firstOverload() int {
	n := max(float64(s.limits.scaled(800)), 60, 12*s.Rate*s.pace.loaded, min(6*float64(s.slots), float64(s.limits.Requests)/6))
	if s.backlog.depth > 0 {
		n = min(n, 5*s.backlog.depth) // a longer queue would take long to clear, and show nothing more
	}
	return int(min(n, s.Rate*s.limits.TimeLeft.Seconds()/5))
}

func (s *steering) overloadSize() int {
	n := s.firstOverload() << min(s.overloads(), 1)
	if s.backlog.depth > 0 {
		n = s.firstOverload()
	}
	return int(min(float64(n), s.Rate*s.limits.TimeLeft.Seconds()/3))
}

// wantsOverload asks for one overload, and for more while the estimate rests on a throughput that is still rough.
func (s *steering) wantsOverload() bool {
	if s.Kind != Bounded || s.limits.MaxRate < 1.25*s.Rate || s.overloadSize() < 40 {
		return false
	}
	done := s.overloads()
	return done == 0 || done < 4 && s.capped && s.backlog.half > max(0.75*s.limits.Precision, s.Precision()/2)
}

// measure goes above the estimate after a trial that passed, and below it after one that did not, which shows the slope of the curve.
func (s *steering) measure() Plan {
	rate := s.limits.MaxRate
	if s.Kind == Bounded {
		k, last := s.knee, s.trials[len(s.trials)-1]
		if last.rate > 1.25*s.Rate && len(s.trials) > 1 {
			last = s.trials[len(s.trials)-2]
		}
		step := max(0.4*(k.low-k.mid), -0.12)
		if last.own.n-last.own.missed >= s.attainment*last.own.n {
			step = min(0.3*(k.high-k.mid), 0.1)
		}
		rate = min(math.Exp(k.mid+step), 1.2*cmp.Or(s.Backlog, rate), rate)
	}
	plan := s.pace.measurement(rate, s.Requests)
	if s.backlog.depth > 0 { // a trial that collapsed would take long to drain
		plan.Rate, plan.Window = min(rate, s.Backlog), min(plan.Window, 500+int(15*s.backlog.depth))
	}
	plan.Overloads = s.Backlog > 0 && plan.Rate > s.Backlog
	return plan
}

// measurement sizes a trial near the knee, to follow so many measured requests.
func (p pace) measurement(rate float64, measured int) Plan {
	open := rate * p.loaded
	window := max(0.6*float64(measured), clamp(15*rate, 40, 500))
	window = max(min(window, 4000, 600*rate), 5*open, 12)
	return Plan{Purpose: Measure, Rate: rate, LeadIn: int(open) + 1, Window: int(window), Tail: int(open/2) + 1}
}

// fit cuts a plan to the requests and the time that are left, and reports whether it is still worth running.
func (s *steering) fit(p Plan) (Plan, bool) {
	if p.Rate < s.limits.MaxRate {
		p.Rate = min(round(p.Rate, 3), s.limits.MaxRate)
	}
	left := s.limits.Requests - s.Requests
	if p.Window > left || p.Purpose == Measure && left < p.Window*5/4 {
		p.Window, p.LeadIn = left, min(p.LeadIn, s.limits.Requests)
	}
	// A trial may outlast its forecast by a queue's worth.
	allowed := 0.95*s.limits.TimeLeft.Seconds() - s.pace.loaded
	took := s.pace.seconds(p)
	if p.Purpose == Measure && took > allowed {
		p.Window -= int(math.Ceil((took - allowed) * min(p.Rate, s.pace.throughput)))
		took = min(s.pace.seconds(p), allowed)
		if p.Window < max(10, p.LeadIn) {
			return p, false
		}
	}
	p.Time = duration(took)
	return p, took <= allowed || len(s.trials) == 0 && allowed > 0
}
