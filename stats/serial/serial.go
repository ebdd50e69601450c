// Package serial computes the figures of requests that were sent one at a time,
// as szl-engine-bench does, down to its rounding. It does no I/O.
//
// Its comparisons are labelled UNBOUND_METRICS_ONLY: they set numbers side by
// side, and know nothing of the model files or the hardware behind them.
package serial

import "github.com/loadline/loadline/internal/compat/szl"

type (
	// Sample is one stream's figures. Times are in milliseconds.
	Sample = szl.Sample
	// Runs are one engine's streams.
	Runs = szl.Runs
	// Comparison sets engines side by side. It names no winner.
	Comparison = szl.Comparison
	// Figures are one engine's part of a comparison.
	Figures = szl.Figures
)

// Measure computes one stream's figures from its chunks' arrivals, in seconds
// since the request. tokens is the server's count, or nil if it gave none.
func Measure(arrivals []float64, tokens *int) (Sample, error) { return szl.Measure(arrivals, tokens) }

// Compare sets two or more engines against a TTFT objective in milliseconds,
// whose bound is inclusive. It refuses engines that differ in model or in number of runs.
func Compare(ttftObjective float64, engines ...Runs) (Comparison, error) {
	return szl.Compare(ttftObjective, engines...)
}
