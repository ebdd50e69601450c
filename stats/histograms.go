package stats

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/loadline/loadline/loadcore"
)

// Metric names a time that is measured on each request.
type Metric string

// Histograms holds one histogram for each of these.
const (
	TTFT    Metric = "ttft"
	TPOT    Metric = "tpot"
	ITL     Metric = "itl"
	E2EL    Metric = "e2el"
	SendLag Metric = "send_lag"
)

// metrics is in the order of the binary form.
var metrics = [...]Metric{TTFT, TPOT, ITL, E2EL, SendLag}

// Metrics lists the metrics that Histograms holds.
func Metrics() []Metric { return slices.Clone(metrics[:]) }

// Every histogram has this geometry, in microseconds, because the library shifts values when it merges unlike ones.
const (
	lowest  = 1
	highest = int64(time.Hour / time.Microsecond)
	digits  = 3
	// mostSamples is beyond any run, and keeps a sum of two counts from overflowing.
	mostSamples = 1 << 53
)

// Histograms holds HDR histograms, in microseconds to 3 digits, of the requests
// of a window. A time past one hour is counted at one hour, and Max stays exact.
//
// The zero value is empty and ready. It is not safe for concurrent use. Methods
// that take a Metric panic on one that is not in Metrics.
type Histograms struct {
	each [len(metrics)]histogram
}

type histogram struct {
	counts   *hdr.PackedHistogram // nil while empty
	overflow int64                // how many of counts were past highest
	max      int64
}

func (h *Histograms) of(m Metric) *histogram { return &h.each[slices.Index(metrics[:], m)] }

func (g *histogram) packed() *hdr.PackedHistogram {
	if g.counts == nil {
		g.counts = hdr.NewPacked(lowest, highest, digits)
	}
	return g.counts
}

func (g *histogram) add(micros int64) {
	micros = max(micros, 0)
	g.max = max(g.max, micros)
	if micros > highest {
		g.overflow++
	}
	_ = g.packed().RecordValue(min(micros, highest)) // fails only out of range
}

// Add counts a record of the Window phase: its send lag if it was sent, and its
// latencies if it completed. It passes over any other phase.
func (h *Histograms) Add(r *loadcore.Record) {
	if r.Phase != loadcore.Window || !r.WasSent() {
		return
	}
	h.of(SendLag).add(r.SendLag.Microseconds())
	if r.Outcome != loadcore.Completed {
		return
	}
	if !r.Whole {
		h.of(TTFT).add(r.TTFT.Microseconds())
	}
	h.of(E2EL).add(r.E2EL.Microseconds())
	if tpot, ok := r.TPOT(); ok {
		h.of(TPOT).add(tpot.Microseconds())
	}
	itl := h.of(ITL)
	for gap := range r.ITL() {
		itl.add(int64(gap))
	}
}

// Merge adds the samples of other, which may be nil.
func (h *Histograms) Merge(other *Histograms) error {
	if other == nil {
		return nil
	}
	for _, m := range metrics {
		if h.Count(m)+other.Count(m) > mostSamples {
			return fmt.Errorf("merging would overflow the counts of the %s histogram", m)
		}
	}
	for _, m := range metrics {
		into, from := h.of(m), other.of(m)
		if from.counts == nil {
			continue
		}
		if dropped := into.packed().Merge(from.counts); dropped != 0 {
			return fmt.Errorf("merging dropped %d samples of the %s histogram", dropped, m)
		}
		into.overflow += from.overflow
		into.max = max(into.max, from.max)
	}
	return nil
}

// Count is the number of samples of m.
func (h *Histograms) Count(m Metric) int64 {
	if counts := h.of(m).counts; counts != nil {
		return counts.TotalCount()
	}
	return 0
}

// Max is the largest sample of m, to the microsecond; 0 if there is none.
func (h *Histograms) Max(m Metric) time.Duration {
	return time.Duration(h.of(m).max) * time.Microsecond
}

// Percentile is the sample of m at percentile p, from 0 to 100, to 3 digits and
// without interpolation; 0 if there is none.
func (h *Histograms) Percentile(m Metric, p float64) time.Duration {
	g, count := h.of(m), h.Count(m)
	if count == 0 {
		return 0
	}
	if rank := math.Ceil(p * float64(count) / 100); rank > float64(count-g.overflow) {
		return h.Max(m)
	}
	return time.Duration(min(g.counts.ValueAtPercentile(p), g.max)) * time.Microsecond
}

// Buckets yields the value and the count of each bucket of m that holds a sample, in ascending order.
func (h *Histograms) Buckets(m Metric) iter.Seq2[time.Duration, int64] {
	return func(yield func(time.Duration, int64) bool) {
		g := h.of(m)
		if g.counts == nil {
			return
		}
		g.counts.ForEachBucket(func(value, count int64) bool {
			return yield(time.Duration(min(value, g.max))*time.Microsecond, count)
		})
	}
}

// Agree returns nil if h holds, bucket for bucket, what fromRecords holds. With
// gapsDropped the records carried no gaps, so ITL is left out.
func (h *Histograms) Agree(fromRecords *Histograms, gapsDropped bool) error {
	for _, m := range metrics {
		switch {
		case m == ITL && gapsDropped:
		case h.Count(m) != fromRecords.Count(m):
			return fmt.Errorf("the %s histogram holds %d samples but the records give %d", m, h.Count(m), fromRecords.Count(m))
		case h.Max(m) != fromRecords.Max(m):
			return fmt.Errorf("the %s histogram reaches %v but the records reach %v", m, h.Max(m), fromRecords.Max(m))
		case h.of(m).overflow != fromRecords.of(m).overflow,
			!maps.Equal(maps.Collect(h.Buckets(m)), maps.Collect(fromRecords.Buckets(m))):
			return fmt.Errorf("the %s histogram holds other values than the records give", m)
		}
	}
	return nil
}
