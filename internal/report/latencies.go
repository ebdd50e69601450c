package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/stats"
)

// latency is one of the four latencies, under its names.
type latency struct {
	metric      stats.Metric
	short, long string
	of          func(*analysis.Figures) *analysis.Distribution
	limit       func(stats.Objectives) *float64
}

var latencies = []latency{
	{stats.TTFT, "TTFT", "Time to first token",
		func(f *analysis.Figures) *analysis.Distribution { return f.TTFT }, func(o stats.Objectives) *float64 { return o.TTFT }},
	{stats.TPOT, "TPOT", "Time per output token",
		func(f *analysis.Figures) *analysis.Distribution { return f.TPOT }, func(o stats.Objectives) *float64 { return o.TPOT }},
	{stats.ITL, "ITL", "Gap between chunks",
		func(f *analysis.Figures) *analysis.Distribution { return f.ITL }, func(stats.Objectives) *float64 { return nil }},
	{stats.E2EL, "E2EL", "End-to-end latency",
		func(f *analysis.Figures) *analysis.Distribution { return f.E2EL }, func(o stats.Objectives) *float64 { return o.E2EL }},
}

func percentiles(d *analysis.Distribution) (p50, p90, p99 float64) {
	if d == nil {
		return math.NaN(), math.NaN(), math.NaN()
	}
	return d.P50, d.P90, d.P99
}

func p99(d *analysis.Distribution) string {
	_, _, v := percentiles(d)
	return figure(v)
}

// objectivesText says what makes a request good.
func objectivesText(o stats.Objectives) string {
	var parts []string
	for _, l := range latencies {
		if limit := l.limit(o); limit != nil {
			parts = append(parts, l.short+" ≤ "+strconv.FormatFloat(*limit, 'f', -1, 64)+" ms")
		}
	}
	return strings.Join(parts, ", ")
}
