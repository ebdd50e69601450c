package capacity

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestStallsAreToldFromLongServicesAndIdleSpells(t *testing.T) {
	q := &queue{servers: 16, mu: 2, stalls: []float64{30, 90}, rng: rand.New(rand.NewPCG(1, 0))}
	got := q.sweep(3000, 20)[0].stalls
	if len(got) != 2 || math.Abs(got[0].from-30) > 0.2 || math.Abs(got[1].to-94) > 0.2 {
		t.Errorf("found %v, want 30 to 34 and 90 to 94", got)
	}
	for _, trial := range mm1(1).sweep(10_000, 2, 22, 60) {
		if len(trial.stalls) > 0 {
			t.Errorf("at %v a second, found %v", trial.rate, trial.stalls)
		}
	}
}

// Two stalls in five minutes may as well be one in twenty, or one a minute.
func TestAFewStallsLowerTheEstimateAndWidenItsInterval(t *testing.T) {
	estimate := func(stalls ...float64) Result {
		q := &queue{servers: 16, mu: 2, rng: rand.New(rand.NewPCG(2, 0))}
		overload := q.sweep(1000, 50)
		q.stalls = stalls
		return Estimate(append(overload, q.sweep(8000, 27)...), oneSecond)
	}
	smooth, stalled := estimate(), estimate(60, 200)
	if stalled.Rate > 0.95*smooth.Rate || stalled.Low > 0.8*stalled.Rate || smooth.Low < 0.8*smooth.Rate {
		t.Errorf("without stalls %+v, and with them %+v", smooth, stalled)
	}
}

// The exact bounds on a count of 10 are 4.80 and, with 1% above, 20.14.
func TestTheBoundsOnHowOftenStallsComeArePoissons(t *testing.T) {
	lengths := make([]float64, 27)
	for i := range 10 {
		lengths[i] = 1
	}
	least, most := stalling{lengths, 10}.bounds()
	if math.Abs(least.each-4.80) > 0.03 || math.Abs(most.each-20.14) > 0.05 {
		t.Errorf("got %v and %v", least.each, most.each)
	}
}
