package analysis

import (
	"maps"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/loadline/loadline/stats"
)

// Distribution summarises times, in milliseconds. Percentiles interpolate linearly over the records.
type Distribution struct {
	Count int64   `json:"count"`
	Mean  float64 `json:"mean"`
	Std   float64 `json:"std"` // of the population
	Min   float64 `json:"min"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P95   float64 `json:"p95"`
	P99   float64 `json:"p99"`
	Max   float64 `json:"max"`
	// FromHistogram says that raw gaps were dropped, so the values are good to 3 digits.
	FromHistogram bool `json:"from_histogram,omitzero"`

	// samples ranks them again, since ten million of each latency are too many to keep.
	samples func() *ranked
}

// Percentile returns any percentile from 0 to 100. Only the latencies of a
// trial from Judge, or of a bench folder, keep their rows for it.
func (d *Distribution) Percentile(p float64) (ms float64, ok bool) {
	if d == nil || d.samples == nil || !(p >= 0 && p <= 100) {
		return 0, false
	}
	return d.samples().percentile(p), true
}

// ranked is samples in ascending order.
type ranked struct {
	values []float64
	// upTo counts the samples up to and including each value. It is nil where each value is one sample.
	upTo []int64
}

func (r *ranked) count() int64 {
	if r.upTo == nil {
		return int64(len(r.values))
	}
	return r.upTo[len(r.upTo)-1]
}

func (r *ranked) weight(i int) float64 {
	switch {
	case r.upTo == nil:
		return 1
	case i == 0:
		return float64(r.upTo[0])
	}
	return float64(r.upTo[i] - r.upTo[i-1])
}

func (r *ranked) percentile(p float64) float64 {
	if r.upTo == nil {
		return stats.Percentile(r.values, p)
	}
	at := func(rank int64) float64 {
		return r.values[min(sort.Search(len(r.upTo), func(i int) bool { return r.upTo[i] > rank }), len(r.values)-1)]
	}
	whole, part := math.Modf(p * float64(r.count()-1) / 100)
	return stats.Percentile([]float64{at(int64(whole)), at(int64(whole) + 1)}, 100*part)
}

func (r *ranked) summary() *Distribution {
	count := float64(r.count())
	var sum, squares float64
	for i, value := range r.values {
		sum += float64(value * r.weight(i))
	}
	mean := sum / count
	for i, value := range r.values {
		squares += float64((value - mean) * (value - mean) * r.weight(i))
	}
	return &Distribution{
		Count: r.count(), Mean: tidy(mean), Std: tidy(math.Sqrt(squares / count)),
		Min: r.values[0], Max: r.values[len(r.values)-1],
		P50: tidy(r.percentile(50)), P90: tidy(r.percentile(90)), P95: tidy(r.percentile(95)), P99: tidy(r.percentile(99)),
	}
}

// times collects one sample for each request, in milliseconds.
type times []float64

func (t *times) add(d time.Duration) { *t = append(*t, millis(d)) }

// summary sorts t. It is nil for no samples.
func (t times) summary() *Distribution {
	if len(t) == 0 {
		return nil
	}
	return t.ranked().summary()
}

func (t times) ranked() *ranked {
	slices.Sort(t)
	return &ranked{values: t}
}

// gapCounts counts gaps by their whole microseconds, which keeps percentiles
// exact in memory that does not grow with the number of gaps.
type gapCounts map[int64]int64

func (g gapCounts) summary() *Distribution {
	if len(g) == 0 {
		return nil
	}
	var r ranked
	var total int64
	for _, micros := range slices.Sorted(maps.Keys(g)) {
		total += g[micros]
		r.values = append(r.values, float64(micros)/1000)
		r.upTo = append(r.upTo, total)
	}
	d := r.summary()
	d.samples = func() *ranked { return &r }
	return d
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// tidy rounds to nine decimals, far below anything measured, so that a report
// is the same on CPUs whose last bits differ.
func tidy(x float64) float64 { return math.Round(x*1e9)/1e9 + 0 }
