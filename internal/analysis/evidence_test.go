//go:build !race

package analysis

import (
	"math"
	"os"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// These tests hold the method against queues whose answers are known. Run them with -v for the figures.
// They use one goroutine and much arithmetic, so the race detector would only slow them.

// seeds is how many seeded repeats a test makes: few enough to be quick, or all of them with LOADLINE_SLOW.
func seeds(quick, all int) int {
	if os.Getenv("LOADLINE_SLOW") != "" {
		return all
	}
	return quick
}

// mm1Attainment is the share of requests that leave an M/M/1 queue within limit seconds.
func mm1Attainment(lambda, limit float64) float64 { return 1 - math.Exp(-(mu-lambda)*limit) }

// sketch is an arm with only what ReadCurve needs, which is much quicker than a report.
func (l *lab) sketch(name string, serve engine) *Arm {
	arm := &Arm{}
	for _, rate := range l.plan.Load.Rates {
		l.attempts, l.records = nil, nil
		for run := 1; run <= l.plan.Load.Runs; run++ {
			l.run(name, rate, run, serve)
		}
		tallies := l.tallies()
		p := Point{Rate: rate, Verdict: result.Verdict{State: measured}, Growing: growing(tallies...)}
		p.count(tallies)
		p.divide(tallies)
		for i := range tallies {
			trial := &Trial{Verdict: p.Verdict, Trial: l.attempts[i].Trial, Salt: l.attempts[i].Salt}
			trial.count(tallies[i : i+1])
			trial.divide(tallies[i : i+1])
			trial.blocks, trial.Observed = blocksOf(tallies[i]), tallies[i].observed
			p.Trials = append(p.Trials, trial)
		}
		arm.Points = append(arm.Points, p)
	}
	return arm
}

func TestAttainmentMatchesMM1(t *testing.T) {
	want := mm1Attainment(12.5, 0.15)
	for seed := range uint64(5) {
		l := newLab(t, 5000, "e2el:150", 12.5).sized(25, 40*ms)
		l.seed = seed
		trial := l.trial(mm1())
		t.Logf("attainment %.4f, formula %.4f", *trial.Attainment, want)
		near(t, "attainment", trial.Attainment, want, 0.03)
		near(t, "goodput", trial.Goodput, 12.5*want, 12.5*0.03)
		wantState(t, trial.Verdict, measured)
	}
}

// A queue that starts empty flatters a rate near saturation.
func TestLeadInDoesNotPassAFailingRate(t *testing.T) {
	const rate, limit = 23, 0.886
	truth := mm1Attainment(rate, limit) // 0.83
	mean := func(window int, prepare func(*lab) *lab) float64 {
		l := prepare(newLab(t, window, "e2el:886", rate))
		l.plan.Load.Runs = seeds(150, 600)
		return *l.sketch("a", mm1()).Points[0].Attainment
	}
	little := mean(200, func(l *lab) *lab { return l.around(12, 0) }) // rho/(1-rho) requests are in flight
	size := func(l *lab) *lab { return l.sized(mu, 40*ms) }
	sized, long := mean(200, size), mean(1000, size)
	t.Logf("true attainment %.3f; with a refill by Little's law %.3f; with the sized lead-in %.3f, and a window of 1,000 %.3f", truth, little, sized, long)
	if little < 0.9 {
		t.Errorf("the short refill gave %.3f, so this case shows nothing", little)
	}
	if max(sized, long) >= 0.9 {
		t.Errorf("the sized lead-in passed the rate, at %.3f and %.3f", sized, long)
	}
}

func TestGrowingQueue(t *testing.T) {
	for _, c := range []struct {
		name    string
		serve   engine
		mu      float64
		latency time.Duration
	}{
		{"M/M/1", mm1(), 25, 40 * ms},
		{"batching", batching(0.8), 31, 660 * ms},
	} {
		n := seeds(10, 100)
		for _, rho := range []float64{0.5, 0.8, 0.9, 1.05, 1.1, 1.3} {
			flagged := 0
			for seed := range n {
				l := newLab(t, 200, "", spec.Number(rho*c.mu)).sized(c.mu, c.latency)
				l.seed, l.plan.Load.Runs = uint64(seed), 3
				flagged += one(l.sketch("a", c.serve).Points[0].Growing)
			}
			t.Logf("%s at rho %.2f: growing in %d of %d", c.name, rho, flagged, n)
			if rho < 1 && flagged > n/20 || rho >= 1.1 && flagged < n*9/10 {
				t.Errorf("%s at rho %.2f was called growing in %d of %d points", c.name, rho, flagged, n)
			}
		}
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	const limit = 0.3
	rates := []spec.Number{12, 15, 16.5, 18, 19.5, 21}
	capacity, peak := mu-math.Log(10)/limit, 0.0
	for _, rate := range rates {
		peak = max(peak, float64(rate)*mm1Attainment(float64(rate), limit))
	}
	n := seeds(30, 500)
	var points, peaks, capacities int
	var width float64
	holds := func(i *Interval, truth float64) int { return one(i.Low <= truth && truth <= i.High) }
	for seed := range n {
		l := newLab(t, 1000, "e2el:300", rates...).sized(mu, 40*ms)
		l.seed, l.plan.Load.Runs = uint64(seed), 3
		arm := l.sketch("a", mm1())
		ReadCurve(arm, 0.9)
		var trials []*Trial
		for _, p := range arm.Points {
			trials = append(trials, p.Trials...)
			points += holds(&p.GoodputSpread.Interval, float64(p.Rate)*mm1Attainment(float64(p.Rate), limit))
		}
		found := estimateCapacity(l.plan, trials)
		capacities += holds(&Interval{found.Low, found.High}, capacity)
		peaks += holds(arm.Peak.Interval, peak)
		width += (arm.Peak.Interval.High - arm.Peak.Interval.Low) / peak / float64(n)
	}
	t.Logf("the peak's interval spans %.1f%% of it on average", 100*width)
	for name, share := range map[string]float64{
		"points": float64(points) / float64(n*len(rates)), "peak": float64(peaks) / float64(n), "capacity": float64(capacities) / float64(n),
	} {
		t.Logf("%s: %.1f%% covered", name, 100*share)
		if share < 0.9 || name == "points" && share > 0.985 {
			t.Errorf("95%% intervals of the %s cover %.1f%%", name, 100*share)
		}
	}
}

func TestEqualArmsAreRarelyToldApart(t *testing.T) {
	n, resolved, covered := seeds(100, 2000), 0, 0
	for seed := range n {
		l := newLab(t, 500, "e2el:300", 19).sized(25, 40*ms)
		l.seed, l.plan.Load.Runs = uint64(seed), 3
		d := Differ(&l.sketch("a", mm1()).Points[0], &l.sketch("b", mm1()).Points[0])
		resolved += one(d.Resolved)
		covered += one(d.Interval.Low <= 0 && 0 <= d.Interval.High)
	}
	t.Logf("of %d: %d resolved, %d intervals hold 0", n, resolved, covered)
	if resolved > n*6/100 || covered < n*9/10 {
		t.Errorf("of %d comparisons of equal arms, %d were resolved and %d intervals held 0", n, resolved, covered)
	}
}

// Near the knee, runs of one engine can give anything from 0 to 100%.
func TestLuckIsNoDisagreement(t *testing.T) {
	for _, c := range []struct {
		name, objectives string
		serve, slower    engine
		mu               float64
		latency          time.Duration
	}{
		{"M/M/1", "e2el:500", mm1(), md1(mu / 2), mu, 40 * ms},
		{"batching", "ttft:500 tpot:50", batching(0.8), slots(64, 4*time.Second), 31, 660 * ms},
	} {
		for _, window := range []int{50, 1000} {
			n, points, flagged, caught := seeds(1, 100), 0, 0, 0
			for seed := range n {
				l := newLab(t, window, c.objectives).sized(c.mu, c.latency)
				l.seed, l.plan.Load.Runs = uint64(seed), 3
				for _, rho := range []float64{0.7, 0.8, 0.9, 0.95, 1, 1.05} {
					l.plan.Load.Rates = []spec.Number{spec.Number(rho * c.mu)}
					p := l.sketch("a", c.serve).Points[0]
					p.compareRuns()
					points, flagged = points+1, flagged+one(p.Disagree && p.Findings[0].From == 0)
					if rho == 0.7 {
						p.Trials[0], p.Disagree = l.sketch("a", c.slower).Points[0].Trials[0], false
						p.compareRuns()
						caught += one(p.Disagree)
					}
				}
			}
			t.Logf("%s, windows of %d: %d of %d points of one engine were blamed on a change; a run at half its speed was seen in %d of %d", c.name, window, flagged, points, caught, n)
			if flagged > points/100 || caught < n*9/10 {
				t.Errorf("%s, windows of %d: %d false alarms in %d, and %d of %d caught", c.name, window, flagged, points, caught, n)
			}
		}
	}
}

func TestAddedLatencyCoversTheTruth(t *testing.T) {
	for _, runs := range []int{1, 3} {
		n, covered := seeds(30, 500), 0
		for seed := range n {
			l := newLab(t, 200, "", 15).around(100, 0)
			l.seed, l.plan.Load.Runs = uint64(seed), runs
			l.addArm("b")
			for run := 1; run <= runs; run++ {
				l.run("a", 15, run, mm1())
				l.run("b", 15, run, mm1().delayed(3*ms))
			}
			l.plan.Load.MaxConcurrency = 1000 // spares the estimate of capacity
			interval := Analyze(l.evidence(), Options{}).Comparison.Pairs[0].Added[0].Interval
			covered += one(interval.Low <= 3 && 3 <= interval.High)
		}
		t.Logf("%d runs: %d of %d intervals hold the added latency", runs, covered, n)
		if covered < n*9/10 {
			t.Errorf("with %d runs, %d of %d intervals held the added latency", runs, covered, n)
		}
	}
}
