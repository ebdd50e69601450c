package stats

import "math"

// Percentile returns percentile p, from 0 to 100, of values in ascending order.
// It interpolates linearly between neighbours, as NumPy and DuckDB's
// quantile_cont do. It is NaN for no values or a p out of range.
func Percentile(sorted []float64, p float64) float64 {
	if len(sorted) == 0 || !(p >= 0 && p <= 100) {
		return math.NaN()
	}
	whole, part := math.Modf(p * float64(len(sorted)-1) / 100)
	below := sorted[int(whole)]
	if part == 0 {
		return below
	}
	// The conversion forbids a fused multiply-add, whose last bit differs between CPUs.
	return below + float64(part*(sorted[int(whole)+1]-below))
}
