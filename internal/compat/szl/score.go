package szl

import (
	"errors"
	"fmt"
	"slices"
)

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

// Figures are one engine's part of a comparison. Times are in milliseconds.
type Figures struct {
	// These are percentiles over the runs.
	TTFTP50 float64 `json:"ttft_p50_ms"`
	TTFTP95 float64 `json:"ttft_p95_ms"`
	// GoodShare is the share of runs whose TTFT is within the objective. It is not a rate.
	GoodShare float64 `json:"goodput_at_slo"`
	GoodRuns  int     `json:"good_runs"`
	Runs      int     `json:"runs"`
	// These pool the gaps of all runs.
	ITLP50 float64 `json:"itl_p50_ms"`
	ITLP95 float64 `json:"itl_p95_ms"`
	ITLP99 float64 `json:"itl_p99_ms"`
}

// Compare sets two or more engines against a TTFT objective in milliseconds,
// whose bound is inclusive. It refuses engines that differ in model or in number of runs.
func Compare(ttftObjective float64, engines ...Runs) (Comparison, error) {
	if notATime(ttftObjective) || ttftObjective == 0 {
		return Comparison{}, errors.New("the TTFT objective must be a finite number above 0")
	}
	if len(engines) < 2 {
		return Comparison{}, errors.New("a comparison needs at least two engines")
	}
	c := Comparison{Scope: "UNBOUND_METRICS_ONLY"}
	for i, runs := range engines {
		first := engines[0]
		if runs.Model != first.Model || len(runs.Samples) != len(first.Samples) {
			return Comparison{}, fmt.Errorf("%q and %q differ in model or in number of runs, so a comparison would be unfair", first.Engine, runs.Engine)
		}
		if slices.ContainsFunc(engines[:i], func(r Runs) bool { return r.Engine == runs.Engine }) {
			return Comparison{}, fmt.Errorf("two engines are named %q", runs.Engine)
		}
		figures, err := score(runs.Samples, ttftObjective)
		if err != nil {
			return Comparison{}, fmt.Errorf("%q: %w", runs.Engine, err)
		}
		c.Engines = append(c.Engines, figures)
	}
	return c, nil
}

func score(samples []Sample, ttftObjective float64) (Figures, error) {
	if len(samples) == 0 {
		return Figures{}, errors.New("it has no runs")
	}
	f := Figures{Runs: len(samples)}
	var ttfts, gaps []float64
	for i, s := range samples {
		if notATime(s.TTFT) || len(s.Gaps) == 0 || slices.ContainsFunc(s.Gaps, notATime) {
			return Figures{}, fmt.Errorf("run %d is not a measured stream", i)
		}
		if s.TTFT <= ttftObjective {
			f.GoodRuns++
		}
		ttfts, gaps = append(ttfts, s.TTFT), append(gaps, s.Gaps...)
	}
	ttft, itl := percentilesOf(ttfts, 2), percentilesOf(gaps, 3)
	f.TTFTP50, f.TTFTP95, f.GoodShare = ttft.P50, ttft.P95, round(float64(f.GoodRuns)/float64(f.Runs), 4)
	f.ITLP50, f.ITLP95, f.ITLP99 = itl.P50, itl.P95, itl.P99
	return f, nil
}
