package capacity

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestItStopsAtThePrecision(t *testing.T) {
	last, plans := mm1(1).measure(oneSecond, Limits{Precision: 0.05})
	if last.End != Precise || last.Estimate.Precision() > 0.05 || !holds(last.Estimate, mm1Capacity) {
		t.Errorf("got %+v, want %v to 5%%", last, mm1Capacity)
	}
	for _, p := range plans {
		if p.Rate > 1.1*25 && !p.Overloads {
			t.Errorf("%+v overloads the engine, and does not say so", p)
		}
	}
}

func TestItStopsAtTheRequestLimit(t *testing.T) {
	last, _ := mm1(2).measure(oneSecond, Limits{Precision: 0.001, Requests: 3000})
	if last.End != RequestLimit || last.Estimate.Requests != 3000 {
		t.Errorf("got %+v, want an end at 3000 requests", last)
	}
}

func TestAMinuteGivesAnIntervalWithinTheBudget(t *testing.T) {
	q := mm1(3)
	last, _ := q.measure(oneSecond, Limits{TimeLeft: time.Minute})
	if last.End != OutOfTime || q.clock > 60 || q.clock < 50 || !holds(last.Estimate, mm1Capacity) {
		t.Errorf("got %+v after %.0f s", last, q.clock)
	}
}

func TestNoTrialPassesTheRateLimit(t *testing.T) {
	for _, most := range []float64{0.4567, 12.349, 26} {
		last, plans := mm1(4).measure(oneSecond, Limits{MaxRate: most, Precision: 0.1})
		for _, p := range plans {
			if p.Rate > most {
				t.Errorf("%+v passes %v", p, most)
			}
		}
		if r := last.Estimate; most < mm1Capacity && (last.End != RateLimit || r.Kind != AtLeast || math.Abs(r.Rate/most-1) > 1e-3) {
			t.Errorf("got %+v, want at least %v", last, most)
		}
	}
}

func TestAnEngineThatMissesWhenIdleHasNoCapacity(t *testing.T) {
	for name, change := range map[string]func(*queue){
		"too slow":     func(q *queue) { q.ttft = 1.5 },
		"always fails": func(q *queue) { q.failing = 1 },
		"a fifth fail": func(q *queue) { q.failing = 0.2 },
		"13% fail":     func(q *queue) { q.failing = 0.13 },
	} {
		q := &queue{servers: 32, mu: 1, rng: rand.New(rand.NewPCG(5, 0))}
		change(q)
		last, _ := q.measure(oneSecond, Limits{})
		if last.End != NoCapacity || last.Estimate.Kind != None || q.clock > 900 {
			t.Errorf("%s: got %+v after %.0f s", name, last, q.clock)
		}
	}
}

func TestThePriceBoundsARunToTheRequestLimit(t *testing.T) {
	q, limits := mm1(6), Limits{Precision: 0.001, Requests: 8000}
	q.measure(oneSecond, limits)
	if price := Price(25, 40*time.Millisecond, limits); math.Abs(price.Most.Seconds()/q.clock-1) > 0.25 || price.Likely != price.Most {
		t.Errorf("priced at %+v, and took %.0f s", price, q.clock)
	}
}
