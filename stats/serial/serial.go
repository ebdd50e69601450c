// Package serial computes the figures of requests that were sent one at a time,
// as szl-engine-bench does, down to its rounding. It does no I/O.
//
// Its comparisons are labelled UNBOUND_METRICS_ONLY: they set numbers side by
// side, and know nothing of the model files or the hardware behind them.
package serial

import "github.com/loadline/loadline/internal/compat/szl"

// Sample is one stream's figures. Times are in milliseconds. A chunk is an
// event with text, and is never taken for a token.
type Sample szl.Sample

// Figures are one engine's part of a comparison. Times are in milliseconds.
type Figures szl.Figures

// Runs are one engine's streams.
type Runs struct {
	// Engine tells them from the others. Model must be the same for all.
	Engine, Model string
	// Samples has one entry for each run, from Measure.
	Samples []Sample
}

// Comparison sets engines side by side. It names no winner.
type Comparison struct {
	// Scope is always UNBOUND_METRICS_ONLY.
	Scope string
	// Engines are in the order given.
	Engines []Figures
}

// Measure computes one stream's figures from its chunks' arrivals, in seconds
// since the request. tokens is the server's count, or nil if it gave none.
func Measure(arrivals []float64, tokens *int) (Sample, error) {
	s, err := szl.Measure(arrivals, tokens)
	return Sample(s), err
}

// Compare sets two or more engines against a TTFT objective in milliseconds,
// whose bound is inclusive. It refuses engines that differ in model or in number of runs.
func Compare(ttftObjective float64, engines ...Runs) (Comparison, error) {
	var all []szl.Runs
	for _, engine := range engines {
		runs := szl.Runs{Engine: engine.Engine, Model: engine.Model}
		for _, s := range engine.Samples {
			runs.Samples = append(runs.Samples, szl.Sample(s))
		}
		all = append(all, runs)
	}
	compared, err := szl.Compare(ttftObjective, all...)
	c := Comparison{Scope: compared.Scope}
	for _, figures := range compared.Engines {
		c.Engines = append(c.Engines, Figures(figures))
	}
	return c, err
}
