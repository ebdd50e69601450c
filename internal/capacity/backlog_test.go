package capacity

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// With 80 a second at first, and half of that behind 100, the rate at a depth d is 80 / (1 + d/100).
// A queue of 300 is served at 20 a second, though 45 a second never builds one.
func TestAnEngineThatIsSlowedByItsQueueIsNotJudgedByItsLongest(t *testing.T) {
	for _, crowding := range []float64{0, 100} {
		q := &queue{servers: 4, mu: 20, crowding: crowding, rng: rand.New(rand.NewPCG(1, 0))}
		trials := append(q.sweep(3000, 45), q.sweep(600, 130, 130)...)
		step := Next(trials, oneSecond, Limits{})
		r := step.Estimate
		if slices.Contains(r.Doubts, Crowding) != (crowding > 0) {
			t.Errorf("with crowding %v, got %+v", crowding, r)
		}
		if crowding > 0 && (r.Rate < 40 || r.Rate > 60 || step.Trial.Purpose == Measure && step.Trial.Rate > 1.01*r.Backlog) {
			t.Errorf("got %+v, want 40 to 60 a second, and no long trial above that", step)
		}
	}
}

func TestTheFallIsReadAtTheDepthThatChanceReaches(t *testing.T) {
	var parts []slice
	for depth := 20.0; depth <= 300; depth += 20 {
		parts = append(parts, slice{seconds: 1, rate: 100 * math.Exp(-0.005*depth), waiting: depth})
	}
	// 0.005 · d² / 2 = 10 at d = 63.25, where the rate is 100 · exp(−0.3162).
	if b, ok := crowded(parts, 2); !ok || math.Abs(b.depth-63.25) > 0.01 || math.Abs(b.rate-72.89) > 0.01 {
		t.Errorf("got %+v, %v", b, ok)
	}
}

// The engine serves 25 a second throughout, but few of an overload's replies come within the timeout.
func TestRepliesThatTimedOutDoNotPassForALowThroughput(t *testing.T) {
	for seed := range uint64(4) {
		q := mm1(seed)
		q.timeout = 3
		last, _ := q.measure(oneSecond, Limits{Requests: 8000})
		if r := last.Estimate; r.Low > mm1Capacity || r.High < mm1Capacity || r.Backlog > 0 && r.Backlog < 22 || r.Backlog == 0 && !slices.Contains(r.Doubts, Timeouts) {
			t.Errorf("seed %d: got %+v, want %v a second", seed, r, mm1Capacity)
		}
	}
}

func TestFailuresOfUnequalLengthAreNoTimeout(t *testing.T) {
	q := mm1(1)
	q.failing = 0.3
	if got := timeoutOf(q.sweep(2000, 5, 40)); !math.IsInf(got, 1) {
		t.Errorf("got a timeout of %v s", got)
	}
}
