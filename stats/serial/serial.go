// Package serial computes the figures of requests that were sent one at a time,
// as szl-engine-bench does, down to its rounding. It does no I/O.
//
// Its comparisons are labelled UNBOUND_METRICS_ONLY: they set numbers side by
// side, and know nothing of the model files or the hardware behind them.
package serial

import (
	"errors"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/compat/szl"
)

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
	if len(engines) < 2 {
		return Comparison{}, errors.New("a comparison needs at least two engines")
	}
	c := Comparison{Scope: szl.Unbound}
	for i, runs := range engines {
		if first := engines[0]; runs.Model != first.Model || len(runs.Samples) != len(first.Samples) {
			return Comparison{}, fmt.Errorf("%q and %q differ in model or in number of runs, so a comparison would be unfair", first.Engine, runs.Engine)
		}
		if slices.ContainsFunc(engines[:i], func(r Runs) bool { return r.Engine == runs.Engine }) {
			return Comparison{}, fmt.Errorf("two engines are named %q", runs.Engine)
		}
		var samples []szl.Sample
		for _, s := range runs.Samples {
			samples = append(samples, szl.Sample(s))
		}
		figures, err := szl.Score(samples, ttftObjective)
		if err != nil {
			return Comparison{}, fmt.Errorf("%q: %w", runs.Engine, err)
		}
		c.Engines = append(c.Engines, Figures(figures))
	}
	return c, nil
}
