package analysis

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

func TestDecide(t *testing.T) {
	bounded := func(rate, half float64) *Estimate {
		return &Estimate{Rate: rate, Low: rate / (1 + half), High: new(rate * (1 + half))}
	}
	for name, c := range map[string]struct {
		old, now *Estimate
		want     Decision
		times    float64
	}{
		"the same":             {bounded(100, 0.02), bounded(100, 0.02), Pass, 0},
		"a small sure loss":    {bounded(100, 0.005), bounded(97, 0.005), Pass, 0},
		"a tenth lost":         {bounded(100, 0.03), bounded(90, 0.03), Regressed, 0},
		"nothing carried":      {bounded(100, 0.03), nil, Regressed, 0},
		"too rough":            {bounded(100, 0.1), bounded(100, 0.1), Undecided, 5}, // (10.7% / 5%)²
		"a tenth, but roughly": {bounded(100, 0.15), bounded(90, 0.15), Undecided, 3},
		"an open baseline":     {&Estimate{Rate: 100, Low: 100, AtLeast: true}, bounded(200, 0.03), Undecided, 0},
		"an open gain":         {bounded(100, 0.03), &Estimate{Rate: 120, Low: 120, AtLeast: true}, Pass, 0},
	} {
		if got, times := CapacityLoss(c.old, c.now).Decide(0.05); got != c.want || times != c.times {
			t.Errorf("%s: %s and %v times the time, want %s and %v", name, got, times, c.want, c.times)
		}
	}
}

func TestOneRateThatRegressedIsNotAveragedAway(t *testing.T) {
	same := []float64{100, 101, 99}
	rates := []Paired{{1, same, same}, {2, same, same}, {3, same, same}, {4, same, same}, {5, same, []float64{120, 121.2, 118.9}}}
	if loss := PairedLoss(rates, 1, 0.05); loss.Rate != 5 || math.Abs(loss.Value-0.2) > 0.001 {
		t.Errorf("got %+v", loss)
	}
}

// Each side is three runs at each of three rates of a queue with eight slots, whose service times vary by a tenth.
func TestLatencyGatesRarelyCryWolfAndCatchATenth(t *testing.T) {
	p99s := func(seed uint64, arm string, slower float64) (runs [][]float64) {
		l := newLab(t, 300, "", 10, 15, 20).around(30, 10)
		l.seed = seed
		for _, rate := range l.plan.Load.Rates {
			var values []float64
			for run := 1; run <= 3; run++ {
				l.run(arm, rate, run, func(records []loadcore.Record, random *rand.Rand) {
					var free [8]time.Duration
					for i := range records {
						r, slot := &records[i], slices.Index(free[:], slices.Min(free[:]))
						free[slot] = max(free[slot], r.Sent) + time.Duration(slower*float64(250*ms)*math.Exp(0.1*random.NormFloat64()))
						complete(r, free[slot]-r.Start, free[slot]-r.Start)
					}
				})
				var latencies []float64
				for _, r := range l.records[len(l.records)-1][30:330] {
					latencies = append(latencies, r.E2EL.Seconds())
				}
				slices.Sort(latencies)
				values = append(values, stats.Percentile(latencies, 99))
			}
			runs = append(runs, values)
		}
		return runs
	}
	const reps = 200
	for slower, bounds := range map[float64][2]int{1: {0, reps / 20}, 1.1: {reps * 9 / 10, reps}} {
		answers := map[Decision]int{}
		for seed := range uint64(reps) {
			old, now := p99s(seed, "a", 1), p99s(seed, "b", slower)
			decision, _ := PairedLoss([]Paired{{10, old[0], now[0]}, {15, old[1], now[1]}, {20, old[2], now[2]}}, 1, 0.05).Decide(0.05)
			answers[decision]++
		}
		t.Logf("%v times as slow: %v", slower, answers)
		if answers[Regressed] < bounds[0] || answers[Regressed] > bounds[1] {
			t.Errorf("%v times as slow: %v", slower, answers)
		}
	}
}
