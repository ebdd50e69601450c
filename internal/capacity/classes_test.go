package capacity

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

var mixRuns = flag.Int("mix-runs", 2, "measurements of each mix; a hundred or more show the interval's coverage")

// mixed is one server whose classes each have exponential service. With priority, the lowest class that waits goes next.
type mixed struct {
	shares, mu, limits []float64 // limits are on the wait, in seconds
	priority           bool
	// failing is the share of class 0's replies that are errors.
	failing float64
}

func (m mixed) goal() Goal {
	goal := Goal{Attainment: 0.9}
	for _, limit := range m.limits {
		goal.Classes = append(goal.Classes, stats.Objectives{TTFT: new(1000 * limit)})
	}
	return goal
}

func (m mixed) serve(p Plan, rng *rand.Rand, each func(*loadcore.Record)) {
	type arrival struct {
		at    float64
		index int
	}
	queues, n := make([][]arrival, len(m.shares)), p.LeadIn+p.Window+p.Tail
	now, next := 0.0, rng.ExpFloat64()/p.Rate
	for arrived, served := 0, 0; served < n; served++ {
		for ; arrived < n && (next <= now || arrived == served); arrived++ {
			class := 0
			for u := rng.Float64() - m.shares[0]; u > 0 && class < len(m.shares)-1; u -= m.shares[class] {
				class++
			}
			queues[class], now, next = append(queues[class], arrival{next, arrived}), max(now, next), next+rng.ExpFloat64()/p.Rate
		}
		class := -1
		for c, q := range queues {
			if len(q) > 0 && (class < 0 || !m.priority && q[0].at < queues[class][0].at) {
				class = c
			}
		}
		a, service := queues[class][0], rng.ExpFloat64()/m.mu[class]
		r := loadcore.Record{
			Class: class, Phase: loadcore.LeadIn, Outcome: loadcore.Completed, PromptTokens: 10, OutputTokens: 10,
			Start: duration(a.at), TTFT: duration(now - a.at), E2EL: duration(now + service - a.at), Ended: duration(now + service),
		}
		if a.index >= p.LeadIn && a.index < p.LeadIn+p.Window {
			r.Phase = loadcore.Window
		}
		if class == 0 && rng.Float64() < m.failing {
			r.Outcome = loadcore.HTTPError
		}
		queues[class], now = queues[class][1:], now+service
		each(&r)
	}
}

func (m mixed) measure(seed uint64, limits Limits) Step {
	rng, goal := rand.New(rand.NewPCG(seed, 7)), m.goal()
	for trials := []Trial(nil); ; {
		step := Next(trials, goal, limits)
		if step.End != "" {
			return step
		}
		var requests []Request
		m.serve(step.Trial, rng, func(r *loadcore.Record) { requests = append(requests, RequestOf(r, goal.Classes[r.Class])) })
		trials = append(trials, NewTrial(step.Trial.Rate, requests))
	}
}

// truth bisects on long runs of the queue itself.
func (m mixed) truth(requests int) float64 {
	low, high, goal := 1.0, slices.Max(m.mu), m.goal()
	for range 11 {
		rate, classes := (low+high)/2, make([]tally, len(m.shares))
		m.serve(Plan{Rate: rate, Window: requests}, rand.New(rand.NewPCG(1, 1)), func(r *loadcore.Record) { classes[r.Class].add(!goal.Classes[r.Class].Good(r)) })
		if slices.ContainsFunc(classes, func(c tally) bool { return c.missed > 0.1*c.n }) {
			high = rate
		} else {
			low = rate
		}
	}
	return (low + high) / 2
}

// In order of arrival and with one speed, every class waits as in an M/M/1 queue: a share
// ρ·exp((λ−25)t) waits over t. That is a tenth at 16.97/s for t = 0.2385 s, and at mm1Capacity for 1 s.
const strictLimit, strictCapacity = 0.2385, 16.97

func TestAMixCarriesWhatItsWeakestClassDoes(t *testing.T) {
	for name, c := range map[string]struct {
		mixed
		truth float64 // 0 if it has no formula
		weak  int     // -1 for a tie
	}{
		"a strict 5%":        {mixed{shares: []float64{0.05, 0.95}, mu: []float64{25, 25}, limits: []float64{strictLimit, 1}}, strictCapacity, 0},
		"a lax 5%":           {mixed{shares: []float64{0.05, 0.95}, mu: []float64{25, 25}, limits: []float64{1, strictLimit}}, strictCapacity, 1},
		"four alike":         {mixed{shares: []float64{0.4, 0.3, 0.2, 0.1}, mu: []float64{25, 25, 25, 25}, limits: []float64{1, 1, 1, 1}}, mm1Capacity, -1},
		"a strict 1%":        {mixed{shares: []float64{0.01, 0.99}, mu: []float64{25, 25}, limits: []float64{strictLimit, 1}}, strictCapacity, 0},
		"long jobs":          {mixed{shares: []float64{0.9, 0.1}, mu: []float64{50, 5}, limits: []float64{0.5, 10}}, 0, 0},
		"a 10% served last":  {mixed{shares: []float64{0.9, 0.1}, mu: []float64{25, 25}, limits: []float64{1, 1}, priority: true}, 0, 1},
		"a 10% served first": {mixed{shares: []float64{0.1, 0.9}, mu: []float64{25, 25}, limits: []float64{strictLimit, 1}, priority: true}, 0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runs, limits := *mixRuns, Limits{}
			if runs < 10 {
				if limits.Requests = 3000; c.truth == 0 || c.shares[0] < 0.05 {
					t.Skip("it is for -mix-runs")
				}
			} else if c.truth == 0 {
				c.truth = c.mixed.truth(3_000_000)
			}
			held, named, width, off := 0, 0, 0.0, 0.0
			for seed := range runs {
				e := c.measure(uint64(seed), limits).Estimate
				held += count([]bool{holds(e, c.truth)})
				named += count([]bool{c.weak < 0 || slices.Contains(e.Binding, c.weak)})
				width, off = width+e.Precision()/float64(runs), off+(e.Rate/c.truth-1)/float64(runs)
			}
			t.Logf("of %d runs, %d held %.4g and %d named the class; the mean half-width is %.1f%% and the bias %+.1f%%", runs, held, c.truth, named, 100*width, 100*off)
			// Two standard errors below 95%.
			if least := int(0.95*float64(runs) - 2*math.Sqrt(0.0475*float64(runs))); held < least || named < least || width > 0.5 {
				t.Errorf("fewer than %d did, or the intervals say nothing", least)
			}
		})
	}
}

func TestASmallClassThatFailsLeavesNoCapacity(t *testing.T) {
	for _, failing := range []float64{0.5, 1} {
		m := mixed{shares: []float64{0.05, 0.95}, mu: []float64{25, 25}, limits: []float64{1, 1}, failing: failing}
		if e := m.measure(1, Limits{Requests: 3000}).Estimate; e.Kind != None || !slices.Equal(e.Binding, []int{0}) {
			t.Errorf("with %v of a twentieth failing, the estimate is %+v", failing, e)
		}
	}
}
