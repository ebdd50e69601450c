package vllm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/stats"
)

// pool makes a point of the runs at one rate. Rates are total requests over total time.
func pool(runs []*savedRun) analysis.Point {
	p := analysis.Point{Rate: runs[0].rate, Verdict: result.Verdict{State: runs[0].state, Reasons: runs[0].reasons}}
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *savedRun) bool { return r.state != result.Measured })
	if len(runs) == 0 {
		return p
	}
	p.Verdict, p.Runs, p.Figures = result.Verdict{State: result.Measured}, len(runs), figures(runs)
	for i := range runs {
		trial := &analysis.Trial{Trial: result.Trial{Rate: p.Rate, Run: i + 1}, Verdict: p.Verdict, Figures: figures(runs[i : i+1])}
		if p.Goodput == nil {
			trial.Goodput, trial.Attainment = nil, nil
		}
		p.Trials = append(p.Trials, trial)
	}
	return p
}

func figures(runs []*savedRun) (f analysis.Figures) {
	var seconds, output float64
	scored, counted, failures := true, true, map[string]int{}
	for _, run := range runs {
		f.Offered, f.Completed, seconds = f.Offered+run.offered, f.Completed+run.completed, seconds+run.duration
		f.Good, scored = f.Good+*cmp.Or(run.good, new(0)), scored && run.good != nil
		output, counted = output+*cmp.Or(run.output, new(0.0)), counted && run.output != nil
		for kind, n := range run.failures {
			failures[kind] += n
		}
	}
	f.Failed, f.Seconds, f.Throughput = f.Offered-f.Completed, new(seconds/float64(len(runs))), new(float64(f.Completed)/seconds)
	for _, kind := range slices.Sorted(maps.Keys(failures)) {
		f.Failures = append(f.Failures, analysis.Failure{Kind: kind, Count: failures[kind]})
	}
	if counted {
		f.OutputThroughput = new(output / seconds)
	}
	if scored {
		f.Goodput, f.Attainment = new(float64(f.Good)/seconds), new(float64(f.Good)/float64(f.Offered))
	}
	if scored && f.Completed > 0 {
		f.GoodOfCompleted = new(float64(f.Good) / float64(f.Completed))
	}
	f.TTFT, f.TPOT, f.ITL, f.E2EL = worst(runs, stats.TTFT), worst(runs, stats.TPOT), worst(runs, stats.ITL), worst(runs, stats.E2EL)
	return f
}

// worst bounds the pooled percentiles from above. Their mean would be no percentile at all.
func worst(runs []*savedRun, metric stats.Metric) *analysis.Distribution {
	var w analysis.Distribution
	for _, run := range runs {
		d, ok := run.latencies[metric]
		if !ok {
			return nil
		}
		w.P50, w.P90, w.P99 = max(w.P50, d.P50), max(w.P90, d.P90), max(w.P99, d.P99) // NaN wins
	}
	return &w
}
