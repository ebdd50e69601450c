package main

import (
	"iter"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// rehearsal holds the records of each attempt, made on a simulated clock. It has no engine metrics.
type rehearsal [][]loadcore.Record

func (r rehearsal) Records(a *result.Attempt) iter.Seq2[loadcore.Record, error] {
	return func(yield func(loadcore.Record, error) bool) {
		for _, record := range r[a.Seq-1] {
			if !yield(record, nil) {
				return
			}
		}
	}
}

func (rehearsal) Histograms(*result.Attempt) (*stats.Histograms, error) { return nil, nil }
func (rehearsal) Samples(*result.Attempt) ([]result.Sample, error)      { return nil, nil }

func play(m sim.Model, w loadcore.Workload, p capacity.Plan, random *rand.Rand) (records []loadcore.Record) {
	var arrivals []sim.Arrival
	var at time.Duration
	for range p.LeadIn + p.Window + p.Tail {
		at += time.Duration(random.ExpFloat64() / p.Rate * 1e9)
		output := float64(w.OutputLen) * (1 + w.OutputRangeRatio*(2*random.Float64()-1))
		arrivals = append(arrivals, sim.Arrival{At: at, PromptTokens: w.InputLen, OutputTokens: int(output + 0.5)})
	}
	for i, served := range sim.Simulate(m, arrivals) {
		a, phase := arrivals[i], loadcore.Window
		if i < p.LeadIn {
			phase = loadcore.LeadIn
		} else if i >= p.LeadIn+p.Window {
			phase = loadcore.Tail
		}
		records = append(records, loadcore.Record{
			Index: i, Phase: phase, Outcome: loadcore.Completed, Scheduled: a.At, Start: a.At, Sent: a.At, Ended: served.End,
			TTFT: served.First - a.At, E2EL: served.End - a.At, PromptTokens: a.PromptTokens, OutputTokens: a.OutputTokens,
		})
	}
	return records
}

// Whatever the host, the demo's time is enough to tell its engines apart and to name what limits each.
func TestTheDemoFitsItsBudget(t *testing.T) {
	for seed := range uint64(3) {
		plan, random := demoRequest().Spec, rand.New(rand.NewPCG(seed, 0))
		var attempts []result.Attempt
		var records rehearsal
		for i, model := range demoModels() {
			plan.Arms[i].Endpoints = []string{"http://simulated"}
			var trials []capacity.Trial
			for left := demoBudget / 2; plan.Arms[i].Stopped == ""; {
				step := capacity.Next(trials, analysis.CapacityGoal(&plan), capacity.Limits{Precision: plan.Goal.Precision, TimeLeft: left})
				if plan.Arms[i].Stopped = string(step.End); step.End != "" {
					break
				}
				played := play(model, plan.Workload, step.Trial, random)
				var requests []capacity.Request
				var end time.Duration
				for _, r := range played {
					requests, end = append(requests, capacity.RequestOf(&r, plan.Objectives)), max(end, r.Ended)
				}
				trials, records, left = append(trials, capacity.NewTrial(step.Trial.Rate, requests)), append(records, played), left-end-time.Second/2
				attempts = append(attempts, result.Attempt{
					WorkloadSHA256: plan.Arms[i].Name, Seq: len(records), Number: 1, Requests: len(played),
					Trial:       result.Trial{Arm: plan.Arms[i].Name, Rate: spec.Number(step.Trial.Rate), Run: len(trials), Purpose: result.Estimate},
					WindowStart: played[step.Trial.LeadIn].Scheduled, WindowEnd: played[step.Trial.LeadIn+step.Trial.Window-1].Scheduled,
				})
			}
		}
		r := analysis.Analyze(analysis.Evidence{Plan: &plan, Attempts: attempts, Reader: records}, analysis.Options{})
		for i, cause := range []analysis.Cause{analysis.CauseSlots, analysis.CausePrefill} {
			// Without metrics, a full batch may be short of slots or of KV cache.
			e, limit := r.Arms[i].Estimate, r.Arms[i].Limit
			if e == nil || e.High == nil || *e.High-e.Low > 0.25*e.Rate || limit.Cause != cause && (i > 0 || limit.Sign != "batch_full") {
				t.Fatalf("seed %d: %s has the estimate %+v and the limit %+v", seed, r.Arms[i].Name, e, limit)
			}
		}
		if best := r.Comparison.Ranking[0]; best.Arm != plan.Arms[0].Name || best.Tied {
			t.Errorf("seed %d: the ranking is %+v", seed, r.Comparison.Ranking)
		}
	}
}
