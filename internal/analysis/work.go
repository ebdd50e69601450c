package analysis

import (
	"time"

	"github.com/loadline/loadline/internal/workload"
)

// Work is what an API without a stream got done, in its own unit. A figure is nil unless every request that it covers has a known size.
type Work struct {
	// Unit is "inputs", "documents" or "audio seconds".
	Unit string `json:"unit"`
	// Completed covers the window's requests.
	Completed *float64 `json:"completed"`
	// Throughput and Goodput are so many a second, over the requests that Figures has under those names.
	Throughput *float64 `json:"throughput"`
	Goodput    *float64 `json:"goodput"`
}

// units sums the work of requests, and remembers whether any was unknown.
type units struct {
	sum     float64
	unknown bool
}

func (u *units) addIf(counts bool, r *row) {
	if counts {
		u.sum, u.unknown = u.sum+r.units, u.unknown || r.units == 0
	}
}

func (u *units) per(seconds float64) *float64 {
	if u.unknown || seconds == 0 {
		return nil
	}
	return new(tidy(u.sum / seconds))
}

// workOf takes figures whose rates have been filled in.
func workOf(f *Figures, tallies []*tally) *Work {
	route := workload.API(tallies[0].plan.Workload)
	if route.Streams() {
		return nil
	}
	var done, good, finished units
	var length time.Duration
	for _, t := range tallies {
		from, to := t.from, t.to
		length += to - from
		for r := range t.rows.all {
			if r.ending == completed {
				done.addIf(r.phase == window, r)
				good.addIf(r.phase == window && r.good, r)
				finished.addIf(r.phase != probe && from < r.ended && r.ended <= to, r)
			}
		}
	}
	if f.Throughput == nil {
		length = 0
	}
	return &Work{Unit: route.Unit, Completed: done.per(1), Throughput: finished.per(length.Seconds()), Goodput: good.per(length.Seconds())}
}
