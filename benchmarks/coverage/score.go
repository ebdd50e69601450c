package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// outcome is how one measurement did. Errors and widths are shares of the rate.
type outcome struct {
	estimate capacity.Result
	// covered says that the last interval held the truth, and warned that it did not but carried a doubt.
	covered, warned bool
	// wrong is the last error, and wrongAt12 and wrongAt20 that of a capacity with a budget of so many minutes.
	wrong, wrongAt12, wrongAt20 float64
	half, minutes               float64
	// priced and forecast say that the whole time was foreseen to within 25%: before the start, and halfway.
	priced, forecast bool
}

type score []outcome

func (m *model) score(mode string, truth float64, first uint64, seeds int) (s score) {
	alone := m.start(0)
	requests := alone.schedule(nil, 100, truth/1000, loadcore.UnscaledArrivals)
	m.serve(requests, 0, alone.rng)
	var latency float64
	for _, r := range requests {
		latency += (r.done - r.sent) / float64(len(requests))
	}
	price := capacity.Price(max(m.throughput(20_000), truth), duration(latency), capacity.Limits{})
	for seed := range uint64(seeds) {
		run := m.start(first + seed)
		steps := modes[mode](run, truth)
		o := judge(steps, truth, price)
		if mode == "capacity" {
			o.wrongAt12 = math.Abs(run.within(12*time.Minute, steps).Rate/truth - 1)
			o.wrongAt20 = math.Abs(run.within(20*time.Minute, steps).Rate/truth - 1)
		}
		s = append(s, o)
	}
	return s
}

func judge(steps []moment, truth float64, price capacity.Forecast) outcome {
	last := steps[len(steps)-1]
	later := slices.IndexFunc(steps, func(m moment) bool { return m.clock > last.clock/2 })
	e, halfway := last.Estimate, steps[max(later-1, 0)]
	near := func(seconds float64) bool { return math.Abs(seconds/last.clock-1) <= 0.25 }
	covered := e.Low <= truth && (truth <= e.High || e.Kind == capacity.AtLeast)
	return outcome{
		estimate: e, covered: covered, warned: !covered && len(e.Doubts) > 0, wrong: math.Abs(e.Rate/truth - 1),
		half: min(e.Precision(), 9.99), minutes: last.clock / 60,
		priced: near(price.Likely.Seconds()), forecast: near(halfway.clock + halfway.Left.Likely.Seconds()),
	}
}

// share is the percentage of outcomes that pass the test.
func (s score) share(test func(outcome) bool) float64 {
	n := 0
	for _, o := range s {
		if test(o) {
			n++
		}
	}
	return 100 * float64(n) / float64(len(s))
}

func (s score) coverage() float64 { return s.share(func(o outcome) bool { return o.covered }) }

func (s score) percentile(p float64, of func(outcome) float64) float64 {
	var values []float64
	for _, o := range s {
		values = append(values, of(o))
	}
	slices.Sort(values)
	return stats.Percentile(values, p)
}

const header = `| Engine | | Truth | Coverage | Missed, with a doubt | p95 error | at 12 min | at 20 min | Half-width | Minutes | Priced | Forecast |
|---|---|---|---|---|---|---|---|---|---|---|---|`

func (s score) row(name, about, truth string) string {
	return fmt.Sprintf("| %s | %s | %s | %.1f | %.1f | %.1f | %.1f | %.1f | %.1f | %.1f | %.0f | %.0f |", name, about, truth,
		s.coverage(), s.share(func(o outcome) bool { return o.warned }),
		100*s.percentile(95, func(o outcome) float64 { return o.wrong }),
		100*s.percentile(95, func(o outcome) float64 { return o.wrongAt12 }),
		100*s.percentile(95, func(o outcome) float64 { return o.wrongAt20 }),
		100*s.percentile(50, func(o outcome) float64 { return o.half }),
		s.percentile(50, func(o outcome) float64 { return o.minutes }),
		s.share(func(o outcome) bool { return o.priced }), s.share(func(o outcome) bool { return o.forecast }))
}
