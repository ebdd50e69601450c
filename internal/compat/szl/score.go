package szl

import (
	"errors"
	"fmt"
	"slices"
)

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

// Unbound is the scope of a comparison that no manifest declares.
const Unbound = "UNBOUND_METRICS_ONLY"

// Score sets one engine's runs against a TTFT objective in milliseconds, whose bound is inclusive.
func Score(samples []Sample, ttftObjective float64) (Figures, error) {
	if notATime(ttftObjective) || ttftObjective == 0 {
		return Figures{}, errors.New("the TTFT objective must be a finite number above 0")
	}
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
