package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

const (
	trendBlocks = 8
	// A trend counts if it is this many standard errors from flat...
	trendSignificance = 3
	// ...and if the backlog that it adds is this many times the square root of the
	// number of requests, which is how far a queue wanders by chance.
	trendSize = 1.25
)

// growing reports whether latency rose through the windows of these trials of
// one point, as it does when requests arrive faster than they are served.
func growing(tallies ...*tally) bool {
	size, significance := trend(tallies)
	return size > trendSize && significance > trendSignificance
}

// trend fits a line to the mean latency of equal blocks of requests. Single
// requests will not do, since neighbours in a queue are far from independent.
func trend(tallies []*tally) (size, significance float64) {
	var due, latency [trendBlocks]float64
	requests := 0
	for _, t := range tallies {
		if t.attempt.Rate.IsInf() || t.plan.Load.Ramp != nil {
			return 0, 0
		}
		var rows []*row
		for r := range rowsOf(window, t) {
			// A quick failure says nothing of the queue, but a timeout does.
			if r.ending == completed || r.ending == timedOut {
				rows = append(rows, r)
			}
		}
		if len(rows) < trendBlocks {
			continue
		}
		requests += len(rows)
		for b := range trendBlocks {
			block := rows[b*len(rows)/trendBlocks : (b+1)*len(rows)/trendBlocks]
			for _, r := range block {
				due[b] += r.scheduled.Seconds() / float64(len(block))
				latency[b] += (r.ended - r.scheduled).Seconds() / float64(len(block))
			}
		}
	}
	if requests == 0 {
		return 0, 0
	}
	// The slope is the share by which the offered rate exceeds the served rate.
	_, slope := stat.LinearRegression(due[:], latency[:], nil, false)
	fit := min(stat.Correlation(due[:], latency[:], nil), 1)
	wander := 1.0
	if burstiness := float64(tallies[0].plan.Load.Burstiness); burstiness > 0 && burstiness < 1 {
		wander = math.Sqrt((1 + 1/burstiness) / 2)
	}
	return slope * math.Sqrt(float64(requests)) / wander, fit * math.Sqrt((trendBlocks-2)/(1-fit*fit))
}
