package main

import (
	"math"

	"github.com/loadline/loadline/loadcore"
)

// settled is an age at which every engine has stopped drifting.
const settled = 1e6

// truth is the model's capacity: from its formula, or else from runs of so many requests.
func (m *model) truth(requests int) float64 {
	allowed := 1 - m.goal().Attainment
	if m.missed != nil {
		return bisect(1e-3, 1e5, 50, func(rate float64) bool { return m.missed(rate) <= allowed })
	}
	passes := func(n int) func(float64) bool {
		return func(rate float64) bool { return m.longRun(rate, n) <= allowed }
	}
	ceiling := m.throughput(requests / 4)
	if m.fragile {
		ceiling *= 7
	}
	rough := bisect(ceiling/8, ceiling, 7, passes(max(requests/20, 40_000)))
	return bisect(rough/1.08, min(rough*1.08, ceiling), 7, passes(requests))
}

// throughput is the requests completed a second under a standing backlog.
func (m *model) throughput(n int) float64 {
	rate := 0.1
	for {
		// An engine that sheds load would refuse nearly all of a flood, so the rate only doubles.
		if served := m.served(rate, 3000); served < rate/1.5 {
			return m.served(1.5*served, n)
		}
		rate *= 2
	}
}

func (m *model) served(rate float64, n int) float64 {
	s := m.start(0)
	requests := s.schedule(nil, n, rate, loadcore.UnscaledArrivals)
	m.serve(requests, settled, s.rng)
	from, to, done := requests[n/5].sent, requests[n-1].sent, 0.0
	for _, r := range requests {
		if !r.failed && r.done > from && r.done <= to {
			done++
		}
	}
	return done / (to - from)
}

// longRun is the share of n requests that miss, after an overload and a long lead-in.
func (m *model) longRun(rate float64, n int) float64 {
	s, objectives := m.start(0), m.goal().Objectives
	requests := make([]request, 0, n+n/10+400)
	if !m.fragile {
		requests = s.schedule(requests, 400, 4*rate, loadcore.UnscaledArrivals)
	}
	requests = s.schedule(requests, n/10+n, rate, loadcore.UnscaledArrivals)
	m.serve(requests, settled, s.rng)
	missed := 0.0
	for _, r := range requests[len(requests)-n:] {
		if record := r.record(); !objectives.Good(&record) {
			missed++
		}
	}
	return missed / float64(n)
}

// bisect returns the point between low and high where below turns false, on a log scale.
func bisect(low, high float64, steps int, below func(float64) bool) float64 {
	for range steps {
		if mid := math.Sqrt(low * high); below(mid) {
			low = mid
		} else {
			high = mid
		}
	}
	return math.Sqrt(low * high)
}
