package analysis

import (
	"math"
	"time"

	"github.com/loadline/loadline/stats"

	"github.com/loadline/loadline/internal/workload"
)

// trend is a line through the mean latency of equal blocks of requests. Single
// requests will not do, since neighbours in a queue are far from independent.
type trend struct {
	requests int
	// slope is in seconds a second. In a queue, it is the share by which arrivals exceed service.
	slope float64
	// significance is the slope in standard errors.
	significance float64
	// first and last are the mean latencies of the end blocks, in seconds.
	first, last float64
	// dispersion is the variance of the arrivals over that of Poisson ones, at the scale of a block.
	dispersion float64
}

const trendBlocks = 8

// growing reports whether requests arrived faster than they were served in these
// trials of one point. The backlog that the trend adds must be more than a queue
// wanders by chance, which is about the square root of the number of requests.
//
// The later half of the lead-in counts too: a stable queue has settled by then,
// and a short window alone cannot tell a slight overload from a busy spell.
func growing(tallies ...*tally) bool {
	line := trendOf(tallies, func(t *tally) time.Duration { return t.attempt.WindowStart / 2 })
	plan, dispersion := tallies[0].plan, 1.0
	if plan.Workload.Dataset == workload.Trace {
		// A trace has surges of its own, and every run repeats the same ones.
		dispersion = max(line.dispersion, 1) * float64(len(tallies))
	} else if burstiness := float64(plan.Load.Burstiness); burstiness > 0 && burstiness < 1 {
		dispersion = 1 / burstiness
	}
	wander := 1.25 * math.Sqrt(float64(line.requests)*(1+dispersion)/2)
	return line.significance > 2.5 && line.slope*float64(line.requests) > wander || filling(tallies)
}

// filling covers a lead-in shorter than a request. Latency need not rise then, as
// the load ends before the last requests do, but the number in flight shows it.
// An engine whose latency is the same throughout was not troubled by that number.
func filling(tallies []*tally) bool {
	var atStart, atEnd, offered int
	for _, t := range tallies {
		if !t.steady() {
			return false
		}
		from, to := t.from, t.to
		for r := range t.rows.all {
			if r.wasSent && r.phase != probe {
				atStart += one(r.scheduled <= from && from < r.ended)
				atEnd += one(r.scheduled <= to && to < r.ended)
				offered += one(r.phase == window)
			}
		}
	}
	line := trendOf(tallies, func(t *tally) time.Duration { return t.attempt.WindowStart })
	added := float64(atEnd - atStart)
	return line.first > tallies[0].attempt.WindowStart.Seconds() && math.Abs(line.last-line.first) > 0.1*line.first &&
		added > float64(offered)/4 && added > 3*math.Sqrt(float64(atStart+atEnd))
}

// drift is the trend within the windows, if it is both clear and large: an engine
// that is still warming up, or heating up, without a queue to show for it.
func drift(tallies ...*tally) (line trend, drifting bool) {
	line = trendOf(tallies, func(t *tally) time.Duration { return t.attempt.WindowStart })
	low, high := min(line.first, line.last), max(line.first, line.last)
	return line, math.Abs(line.significance) > 6 && high > 1.5*low+0.005
}

// trendOf averages the trials block by block, from since to the end of the window.
func trendOf(tallies []*tally, since func(*tally) time.Duration) trend {
	var due, latency, lasts [trendBlocks]float64
	var line trend
	trials := 0.0
	for _, t := range tallies {
		if t.attempt.Rate.IsInf() || t.plan.Load.Ramp != nil {
			continue // these loads are not meant to be steady
		}
		// A quick failure says nothing of the queue, but a timeout does.
		from := since(t)
		counts := func(r *row) bool {
			return (r.ending == completed || r.ending == timedOut) && (r.phase == window || r.phase == leadIn && r.scheduled > from)
		}
		n, k := 0, 0
		for r := range t.rows.all {
			n += one(counts(r))
		}
		if n < trendBlocks {
			continue
		}
		line.requests += n
		trials++
		var first time.Duration
		for r := range t.rows.all {
			if !counts(r) {
				continue
			}
			b := blockOf(k, n, trendBlocks)
			begin, end := b*n/trendBlocks, (b+1)*n/trendBlocks
			if k == begin {
				first = r.scheduled
			}
			if k++; k == end {
				lasts[b] += (r.scheduled - first).Seconds()
			}
			due[b] += r.scheduled.Seconds() / float64(end-begin)
			latency[b] += (r.ended - r.scheduled).Seconds() / float64(end-begin)
		}
	}
	_, slope, fit := stats.Line(due[:], latency[:])
	if math.IsNaN(fit) {
		return trend{}
	}
	line.slope = slope
	line.significance = fit * math.Sqrt((trendBlocks-2)/max(1-fit*fit, 1e-12))
	line.first, line.last = latency[0]/trials, latency[trendBlocks-1]/trials
	if mean, variance := stats.MeanVariance(lasts[:]); mean > 0 {
		line.dispersion = variance / (mean * mean) * float64(line.requests) / trials / trendBlocks
	}
	return line
}
