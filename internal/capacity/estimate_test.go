package capacity

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

func holds(r Result, truth float64) bool {
	return r.Kind == Bounded && r.Low <= truth && truth <= r.High
}

func TestASweepOfAQueueHoldsItsFormula(t *testing.T) {
	r := Estimate(mm1(1).sweep(3000, 15, 21, 23, 25, 35), oneSecond)
	if !holds(r, mm1Capacity) || r.Precision() > 0.1 || r.Requests != 15000 {
		t.Errorf("got %+v, want %v within a narrow interval", r, mm1Capacity)
	}
	if math.Abs(r.Backlog/25-1) > 0.03 {
		t.Errorf("the throughput under backlog is %v, want 25", r.Backlog)
	}
}

func TestTheOrderOfRecordsDoesNotMatter(t *testing.T) {
	q := mm1(2)
	records := q.records(Plan{Rate: 24, Window: 1000})
	want := Estimate([]Trial{trialOf(24, records, oneSecond)}, oneSecond)
	q.rng.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	if got := Estimate([]Trial{trialOf(24, records, oneSecond)}, oneSecond); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v after a shuffle, and %+v before", got, want)
	}
}

func TestRatesThatAllPassGiveOnlyALowerBound(t *testing.T) {
	r := Estimate(mm1(3).sweep(1000, 5, 10), oneSecond)
	if r.Kind != AtLeast || r.Rate != 10 || r.Low > 10 || r.High != 0 || !slices.Contains(r.Doubts, BacklogUnseen) {
		t.Errorf("got %+v, want at least 10", r)
	}
}

func TestRatesThatAllOverloadGiveADoubtedEstimate(t *testing.T) {
	r := Estimate(mm1(4).sweep(1000, 40, 60), oneSecond)
	if !holds(r, mm1Capacity) || !slices.Contains(r.Doubts, Extrapolated) {
		t.Errorf("got %+v, want %v, extrapolated", r, mm1Capacity)
	}
}

func TestALaxObjectiveIsBoundByThroughput(t *testing.T) {
	lax := Goal{Objectives: stats.Objectives{TTFT: new(3.6e6)}, Attainment: 0.9}
	q := mm1(5)
	var trials []Trial
	for _, rate := range []float64{20, 50} {
		trials = append(trials, trialOf(rate, q.records(Plan{Rate: rate, Window: 3000}), lax))
	}
	if r := Estimate(trials, lax); !holds(r, 25) || r.Rate > r.Backlog {
		t.Errorf("every request was good, but got %+v, want 25", r)
	}
}

func TestARateThatWhollyFailsBoundsTheInterval(t *testing.T) {
	var trials []Trial
	for rate, failing := range []float64{10: 0, 20: 0.1, 30: 1} {
		if rate > 0 && rate%10 == 0 {
			q := &queue{servers: 100, mu: 10, failing: failing, rng: rand.New(rand.NewPCG(6, 0))}
			trials = append(trials, q.sweep(600, float64(rate))...)
		}
	}
	if r := Estimate(trials, oneSecond); !holds(r, 20) || r.High > 30 {
		t.Errorf("got %+v, want 20, and no more than 30", r)
	}
}

func TestAnEngineThatSlowsIsDoubted(t *testing.T) {
	q := &queue{servers: 16, mu: 2, rng: rand.New(rand.NewPCG(7, 0))}
	var trials []Trial
	for range 8 {
		trials = append(trials, q.sweep(2000, 22)...)
		q.mu /= 1.04
	}
	trials = append(trials, q.sweep(2000, 35)...)
	if r := Estimate(trials, oneSecond); !slices.Contains(r.Doubts, Drift) || r.Drift < 0.15 {
		t.Errorf("service slowed by 32%%, but got %+v", r)
	}
}

func TestASingleStallIsDoubted(t *testing.T) {
	for _, stall := range []time.Duration{0, 4 * time.Second} {
		q := &queue{servers: 16, mu: 2, rng: rand.New(rand.NewPCG(11, 0))}
		records := q.records(Plan{Rate: 20, Window: 3000})
		const at = time.Minute
		for i := range records {
			r := &records[i]
			if first := r.Start + r.TTFT; first > at && first < at+stall {
				r.TTFT += stall
			}
			if r.Ended > at && r.Start < at+stall {
				r.E2EL += stall
			}
		}
		r := Estimate(append(q.sweep(1000, 50), trialOf(20, records, oneSecond)), oneSecond)
		if slices.Contains(r.Doubts, FewEpisodes) != (stall > 0) {
			t.Errorf("with a stall of %v, got %+v", stall, r)
		}
	}
}

func TestAbandonedRequestsAreNotJudged(t *testing.T) {
	records := mm1(8).records(Plan{Rate: 10, Window: 1000})
	for i := range records[600:] {
		records[600+i].Outcome = []loadcore.Outcome{loadcore.Cancelled, loadcore.NotSent}[min(i/100, 1)]
	}
	if r := Estimate([]Trial{trialOf(10, records, oneSecond)}, oneSecond); r.Kind != AtLeast || r.Requests != 600 {
		t.Errorf("got %+v, want a lower bound from 600 requests", r)
	}
}

func TestTheWorkOfAnEstimateIsBounded(t *testing.T) {
	trial := mm1(9).sweep(longestTrial+1000, 22)[0]
	kept := nearest(slices.Repeat([]Trial{trial}, 100), 0.9)
	if len(trial.requests) != longestTrial || trial.measured != longestTrial+1000 || len(kept)*longestTrial > mostReplayed {
		t.Errorf("kept %d trials of %d requests", len(kept), len(trial.requests))
	}
}

func TestOddRecordsGiveAnOrderedFiniteResult(t *testing.T) {
	rng := rand.New(rand.NewPCG(10, 0))
	pick := func(values ...float64) float64 { return values[rng.IntN(len(values))] }
	for round := range 150 {
		goal := Goal{Attainment: pick(0, 0.5, 0.9, 1), Burstiness: pick(0, 1e-9, 0.1, 5, math.Inf(1))}
		if round%4 > 0 {
			goal.Objectives = stats.Objectives{TTFT: new(pick(0, 100, 1e12)), TPOT: new(pick(0, 10, 1e12))}
		}
		var trials []Trial
		for range 1 + rng.IntN(3) {
			records := make([]loadcore.Record, int(pick(0, 1, 2, 20, 200)))
			gap, wait, decode, failing := pick(0, 1e3, 1e8, 1e15), pick(0, 1, 1e7, 1e15), pick(0, 1e8, 1e15), pick(0, 0, 0.5, 1)
			for i := range records {
				r := &records[i]
				r.Phase, r.Outcome, r.Start = loadcore.Window, loadcore.Completed, time.Duration(float64(i)*gap)
				r.TTFT = time.Duration(wait * pick(1, 2))
				r.E2EL = r.TTFT + time.Duration(decode*pick(1, 2))
				r.Ended, r.PromptTokens, r.OutputTokens = r.Start+r.E2EL, int(pick(-1, 0, 100, 1e12)), int(pick(-1, 0, 1, 50, 1e12))
				if rng.Float64() < failing {
					r.Outcome = loadcore.Timeout
				}
			}
			trials = append(trials, trialOf(pick(1e-6, 1, 10, 1e9), records, goal))
		}
		step := Next(trials, goal, Limits{})
		r, p := step.Estimate, step.Trial
		if sum := r.Low + r.Rate + r.High + r.Backlog + r.Drift; math.IsNaN(sum) || math.IsInf(sum, 0) || r.Low < 0 || r.Low > r.Rate || r.Kind == Bounded && r.Rate > r.High {
			t.Errorf("round %d: %+v", round, r)
		}
		if step.End == "" && (!(p.Rate > 0) || math.IsInf(p.Rate, 0) || p.Window < 1 || p.LeadIn < 0 || p.Tail < 0 || p.LeadIn+p.Window+p.Tail > 3*DefaultRequests) {
			t.Errorf("round %d: %+v", round, p)
		}
	}
}

func TestTheTwinServesAsArithmeticSays(t *testing.T) {
	// One slot, and each request takes 1 s to its first token and 2 s more. The second arrives at 1 s, and starts at 3 s.
	twin := twin{slots: 1, step: 1}
	jobs, missed := []job{{at: 0, output: 3}, {at: 1, output: 3}}, make([]bool, 2)
	none := math.Inf(1)
	for _, c := range []struct {
		limits
		want []bool
	}{
		{limits{3, 1, 5, none}, []bool{false, false}},
		{limits{2.9, none, none, none}, []bool{false, true}},
		{limits{none, none, 4.9, none}, []bool{false, true}},
		{limits{none, 0.9, none, none}, []bool{true, true}},
	} {
		if twin.serve(jobs, 1, &c.limits, missed); !slices.Equal(missed, c.want) {
			t.Errorf("under %+v, missed %v, want %v", c.limits, missed, c.want)
		}
	}
}

func BenchmarkEstimate(b *testing.B) {
	q := &queue{servers: 64, mu: 0.4, rng: rand.New(rand.NewPCG(1, 0))}
	trials := q.sweep(4000, 20, 21, 22, 23, 35)
	for b.Loop() {
		Estimate(trials, oneSecond)
	}
}

// Twenty requests would all be good one time in eight at an attainment of 0.9.
func TestTooFewRequestsBoundNothingFromBelow(t *testing.T) {
	if r := Estimate(mm1(3).sweep(20, 5), oneSecond); r.Low != 0 {
		t.Errorf("got %+v", r)
	}
}
