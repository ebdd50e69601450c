package szl

import (
	"slices"
	"strconv"
)

// round rounds the exact binary value, with ties to even: 2.675 gives 2.67.
func round(x float64, decimals int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'f', decimals, 64), 64)
	return rounded
}

// Figures are rounded and interpolated in the same floating-point steps as in
// szl-engine-bench, since a last bit can decide a rounded figure, and so a hash.

// percentiles are three points of a distribution.
type percentiles struct {
	P50 float64 `json:"p50"`
	P95 float64 `json:"p95"`
	P99 float64 `json:"p99"`
}

// percentilesOf interpolates linearly over values, of which there must be some.
func percentilesOf(values []float64, decimals int) percentiles {
	sorted := slices.Sorted(slices.Values(values))
	at := func(percent float64) float64 {
		// The conversions keep a CPU from fusing a multiplication with what follows.
		position := float64(float64(len(sorted)-1) * (percent / 100))
		low := int(position)
		step := sorted[min(low+1, len(sorted)-1)] - sorted[low]
		return round(sorted[low]+float64(step*(position-float64(low))), decimals)
	}
	return percentiles{P50: at(50), P95: at(95), P99: at(99)}
}
