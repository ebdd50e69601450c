package capacity

import (
	"math"
	"time"
)

// Forecast is how long a measurement will take. How soon the interval narrows
// depends on the engine, but the limits on requests and time bound it.
type Forecast struct {
	Likely, Most time.Duration
}

const (
	// changeover is the seconds between trials.
	changeover = 1
	century    = 100 * 365 * 24 * time.Hour
	// usualRequests is the median that the simulated engines need for the default precision.
	usualRequests = 18_000
)

func duration(seconds float64) time.Duration {
	return time.Duration(min(seconds, century.Seconds()) * float64(time.Second))
}

// pace is what the length of a trial depends on.
type pace struct {
	// idle and loaded are a request's mean latency in seconds, under light load and near the knee.
	idle, loaded float64
	throughput   float64
}

func paceOf(trials []Trial, a assessment) pace {
	p := pace{idle: math.Inf(1), throughput: math.Inf(1)}
	if a.backlog.rate > 0 {
		p.throughput = a.backlog.rate
	}
	var near float64
	for i := range trials {
		t := &trials[i]
		if t.completed == 0 {
			continue
		}
		p.idle = min(p.idle, max(t.latency, 1e-4))
		if math.Abs(math.Log(t.rate/a.Rate)) < 0.2 && 2*t.good > t.measured {
			near += float64(t.completed)
			p.loaded += (t.latency - p.loaded) * float64(t.completed) / near
		}
	}
	if math.IsInf(p.idle, 1) {
		p.idle = 0.1
	}
	if near == 0 {
		p.loaded = 2 * p.idle
	}
	return p
}

// seconds is the length of a trial. Its drain lasts as long as its slowest request.
func (p pace) seconds(plan Plan) float64 {
	return changeover + float64(plan.LeadIn+plan.Window+plan.Tail)/min(plan.Rate, p.throughput) + 2*p.loaded
}

// remaining is the seconds that it takes to go from so many measured requests to so many, near that rate.
func (p pace) remaining(rate float64, from, to int) (seconds float64) {
	for from < to {
		plan := p.measurement(rate, from)
		plan.Window = min(plan.Window, to-from)
		seconds, from = seconds+p.seconds(plan), from+plan.Window
	}
	return seconds
}

// forecast expects the interval to narrow as the square root of the requests.
func (s *steering) forecast(next Plan) Forecast {
	after := s.Requests + next.Window
	shown := float64(s.Requests) * math.Pow(s.Precision()/s.limits.Precision, 1.3)
	// An early interval says little of a later one.
	trust := min(1, float64(s.Requests)/float64(s.limits.scaled(fewestRequests)+1))
	needed := math.Pow(min(shown, 2*float64(s.limits.Requests)), trust) * math.Pow(s.limits.usual(), 1-trust)
	until := func(requests int) time.Duration {
		return min(next.Time+duration(s.pace.remaining(s.Rate, after, min(requests, s.limits.Requests))), s.limits.TimeLeft)
	}
	return Forecast{until(max(int(needed), s.limits.scaled(fewestRequests))), until(s.limits.Requests)}
}

func (l Limits) usual() float64 {
	return min(usualRequests*squared(DefaultPrecision/l.Precision)+200, float64(l.Requests))
}

// Price forecasts a whole measurement of one arm from a guess at its throughput
// under backlog, in requests a second, and at the latency of a request when it is idle.
func Price(throughput float64, latency time.Duration, limits Limits) Forecast {
	limits = limits.withDefaults()
	p := pace{idle: latency.Seconds(), loaded: 2 * latency.Seconds(), throughput: throughput}
	knee := 0.9 * throughput
	ramp := (2 + max(0, math.Log(min(knee, limits.MaxRate)/2)/math.Log(rampFactor))) * (changeover + 1 + 5*p.idle)
	until := func(requests int) time.Duration {
		return min(duration(ramp+p.remaining(min(knee, limits.MaxRate), 0, requests)), limits.TimeLeft)
	}
	if limits.MaxRate < 0.9*knee {
		return Forecast{until(limits.scaled(500)), until(limits.Requests)}
	}
	return Forecast{until(int(limits.usual())), until(limits.Requests)}
}
