package analysis

import (
	"math"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// In M/M/1, 90% of requests leave within T seconds at a rate of μ - ln(10)/T.
func TestSweepEstimatesTheCapacity(t *testing.T) {
	l := newLab(t, 1000, "e2el:300", 12, 16, 18, 20, 32).sized(mu, 40*ms)
	l.plan.Load.Runs = 2
	r := l.sweep(mm1()).report()
	e, truth := r.Arms[0].Estimate, mu-math.Log(10)/0.3
	if e.Low > truth || *e.High < truth || *e.High > 1.3*e.Low || e.Requests != 10_000 {
		t.Errorf("got %+v up to %v, want about %v", e, *e.High, truth)
	}
	near(t, "the tokens a second", e.OutputTokens, 10*e.Rate, 0)
	wantSaid(t, []string{encode(t, r)}, `"capacity_estimate":{"rate":`)

	l.plan.Load.MaxConcurrency = 100
	if arm := l.report().Arms[0]; arm.Estimate != nil || arm.Capacity.Interval != nil {
		t.Errorf("a closed loop has the estimate %+v", arm.Estimate)
	}
}

func TestAStudyThatChoseItsRates(t *testing.T) {
	l := newLab(t, 300, "ttft:300").around(100, 20)
	l.plan.Kind = spec.Capacity
	for step, rate := range []spec.Number{6, 40, 21, 21, 22} {
		l.run("a", rate, step+1, md1(25)).Purpose = result.Estimate
	}
	l.attempts[4].Faults = []result.Fault{{State: result.Invalid, Reason: "lost an agent"}}
	r := l.report()
	wantState(t, r.Verdict, measured)
	wantDoubt(t, r, "interrupted", 0, "same --out")
	if r.Standing != "UNFINISHED" {
		t.Errorf("it is headed %s", r.Standing)
	}

	l.plan.Arms[0].Stopped = "budget"
	r = l.report()
	arm := r.Arms[0]
	if r.Standing != "MEASURED" || len(arm.Points) != 3 || len(r.Missing) != 0 || len(r.SetAside) != 1 || arm.CapacityRate != nil {
		t.Errorf("%s with %d points, lacking %v", r.Standing, len(arm.Points), r.Missing)
	}
	if e := arm.Estimate; e.Stopped != "budget" || e.Requests != 1200 || e.Rate < 15 || e.Rate > 25 {
		t.Errorf("got %+v", e)
	}

	l.plan.Arms[0].Stopped, l.ending = "", result.Verdict{State: result.Failed, Reasons: []string{"the engine is down"}}
	wantState(t, l.report().Verdict, result.Failed, "the engine is down")
}

func TestNoLoadIsLightEnough(t *testing.T) {
	r := curves(t, 1, []int{0, 0}).report()
	wantSaid(t, r.Warnings, "there is no capacity")
	if e := r.Arms[0].Estimate; e != nil {
		t.Errorf("got %+v", e)
	}
}

func TestRanking(t *testing.T) {
	arm := func(name string, rate float64) *Arm {
		return &Arm{Name: name, Estimate: &Estimate{Rate: rate, Low: rate / math.Exp(0.03), High: new(rate * math.Exp(0.04))}}
	}
	open := arm("open", 5)
	open.Estimate.High = nil
	ranking := rank([]*Arm{arm("half", 10), arm("best", 20), {Name: "none"}, arm("close", 19.5), open})
	for i, want := range []Rank{{Arm: "best", Place: 1, Tied: true}, {Arm: "close", Place: 1, Tied: true}, {Arm: "half", Place: 3, Tied: true}, {Arm: "open", Place: 3, Tied: true}} {
		if got := ranking[i]; got.Arm != want.Arm || got.Place != want.Place || got.Tied != want.Tied {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	near(t, "the ratio", &ranking[2].Ratio, 0.5, 0)
	near(t, "its low end", &ranking[2].Low, 0.5/math.Exp(0.05), 0)
	near(t, "its high end", ranking[2].High, 0.5*math.Exp(0.05), 0)
	if apart := rank([]*Arm{arm("a", 20), arm("b", 19)}); ranking[3].High != nil || apart[0].Tied || apart[1].Place != 2 {
		t.Errorf("got %+v and %+v", ranking[3], apart)
	}
}

// delayed puts a gateway before an engine.
func (e engine) delayed(by time.Duration) engine {
	return e.then(func(r *loadcore.Record) { complete(r, r.TTFT+by, r.E2EL+by) })
}

func TestAddedLatency(t *testing.T) {
	l := newLab(t, 100, "", 5).around(5, 5)
	l.addArm("gateway")
	l.run("a", 5, 1, md1(25))
	l.run("gateway", 5, 1, md1(25).delayed(3100*time.Microsecond))
	added := l.report().Comparison.Pairs[0].Added
	if len(added) != 2 || added[0].Metric != "ttft" || added[0].Median != 3.1 || *added[1].Interval != (Interval{3.1, 3.1}) {
		t.Errorf("got %+v", added)
	}
}

func TestATrialThatPassedWellAboveTheIntervalIsADoubt(t *testing.T) {
	for rate, want := range map[spec.Number]int{42: 0, 74: 1} {
		arm := Arm{Estimate: &Estimate{Rate: 34, Low: 21, High: new(41.0), Backlog: new(34.0)}}
		arm.doubtIfOutrun([]*Trial{{Trial: result.Trial{Rate: rate}, Figures: Figures{Offered: 500, Attainment: new(1.0)}}}, 0.9)
		if len(arm.Findings) != want {
			t.Errorf("a pass at %v/s gave %+v", rate, arm.Findings)
		}
	}
}
