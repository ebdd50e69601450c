package analysis

import (
	"slices"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// wantDoubt wants the report to doubt every figure from a rate up, in words that hold the phrase.
func wantDoubt(t *testing.T, r *Report, code Code, from spec.Number, phrase string) {
	t.Helper()
	i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Code == code })
	if i < 0 {
		t.Fatalf("there is no %s among %q", code, r.Warnings)
	}
	if f := r.Findings[i]; !f.Doubt || f.From != from {
		t.Errorf("got %+v, want a doubt from %v/s", f, from)
	}
	wantSaid(t, []string{r.Findings[i].Text}, phrase)
}

func TestRunsThatDisagree(t *testing.T) {
	for name, second := range map[string]engine{
		"slower":                            unlimited(700*ms, 800*ms),
		"overloaded":                        md1(4),
		"failing":                           between(0, 1000, failing(loadcore.Timeout, 0)),
		"later first token in a long reply": unlimited(600*ms, 5*time.Second),
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, 40, "ttft:500", 10).around(60, 60)
			l.plan.Load.Runs = 2
			l.run("a", 10, 1, unlimited(100*ms, 5*time.Second))
			l.run("a", 10, 2, second)
			r := l.report()
			wantDoubt(t, r, "runs_disagree", 0, "the runs at 10/s disagree beyond chance, with 100%, 0% good")
			if !r.Arms[0].Points[0].Disagree {
				t.Error("the point is not marked")
			}
		})
	}
}

func TestIdleControls(t *testing.T) {
	for _, c := range []struct {
		name     string
		controls []int // before and after each trial, in ms
		said     string
	}{
		{"level", []int{50, 52, 49, 55, 51, 50, 53, 50}, ""},
		{"hiccups", []int{50, 400, 300, 55, 51, 200, 53, 50}, ""},
		{"a cold start", []int{900, 50, 50, 50, 50, 50, 50, 50}, ""},
		{"a few ms on a quick engine", []int{2, 2, 2, 2, 9, 9, 9, 9}, ""},
		{"slowed", []int{50, 50, 50, 50, 90, 90, 90, 90}, "slowed down: an idle request took 50 ms, but 90 ms from 30/s run 1"},
		{"sped up", []int{90, 90, 90, 90, 50, 50, 50, 50}, "sped up: an idle request took 90 ms at 10/s run 1, but 50 ms later"},
		{"one trial", []int{50, 500}, "slowed down"},
		{"one trial and a hiccup", []int{50, 150}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := curves(t, 1, slices.Repeat([]int{100}, len(c.controls)/2))
			for i := range l.attempts {
				l.attempts[i].IdleBefore, l.attempts[i].IdleAfter = time.Duration(c.controls[2*i])*ms, time.Duration(c.controls[2*i+1])*ms
			}
			if r := l.report(); c.said == "" {
				wantUnsaid(t, r.Warnings, "an idle request")
			} else {
				wantDoubt(t, r, "engine_speed", 0, c.said)
			}
		})
	}
}

// fault ends the attempt as the runner does.
func (l *lab) fault(a *result.Attempt, f result.Fault) {
	a.Faults = []result.Fault{f}
	a.Verdict = l.judge(a).Verdict
}

func TestASwapHeadsTheReport(t *testing.T) {
	l := curves(t, 1, []int{100, 100})
	l.fault(&l.attempts[1], result.Fault{State: result.Invalid, Code: result.EngineChanged, Reason: "the context went from 4096 to 2048"})
	r := l.report()
	wantState(t, r.Verdict, result.Invalid, "a at 20/s run 1: the context went from 4096 to 2048")
	if r.Findings[0].Code != result.EngineChanged || r.Arms[0].Points[1].Runs != 0 {
		t.Errorf("got %+v", r.Findings[0])
	}

	l.run("a", 20, 1, attaining(100))
	r = l.report()
	wantState(t, r.Verdict, measured)
	wantSaid(t, r.Warnings, "an attempt was repeated, since the context went from 4096 to 2048 (20/s run 1)")
}

func TestAHangIsRepeatedAndRemembered(t *testing.T) {
	l := curves(t, 1, []int{100, 0})
	l.fault(&l.attempts[1], result.Fault{State: result.Failed, Code: result.EngineHung, Reason: "it did not answer when idle"})
	r := l.report()
	wantState(t, r.Verdict, result.Failed, "it did not answer when idle")
	if len(r.Missing) != 1 {
		t.Errorf("a resume would run %v", r.Missing)
	}

	l.run("a", 20, 1, attaining(100))
	r = l.report()
	wantState(t, r.Verdict, measured)
	near(t, "goodput", r.Arms[0].PeakGoodput, 20, 0)
	wantDoubt(t, r, "survivors", 20, "FAILED under load at 20/s run 1")
}

func TestRedoSetsAnAttemptAside(t *testing.T) {
	l := curves(t, 1, []int{50})
	l.plan.Redone = []int{1}
	l.run("a", 10, 1, attaining(100))
	r := l.report()
	near(t, "goodput", r.Arms[0].PeakGoodput, 10, 0)
	wantSaid(t, labels(r), LabelRedone)
	wantSaid(t, r.SetAside[0].Reasons, "--redo")
}

// At 24/s a queue for 23/s grows by 8 requests in a window, which hides in its wander and within the objective.
func TestNoCapacityAboveSaturation(t *testing.T) {
	l := even(t, 200, "ttft:500", 10).around(20, 20)
	l.plan.Load.Rates = []spec.Number{10, 24, 40}
	arm := l.sweep(md1(23)).report().Arms[0]
	near(t, "the attainment at 24/s", arm.Points[1].Attainment, 1, 0)
	near(t, "the saturation", arm.Saturation, 23, 0.2)
	near(t, "the capacity", arm.CapacityRate, 10, 0)
	wantSaid(t, []string{arm.CapacityText}, "24/s is more than the 23")
	if arm.Points[1].Passes || arm.Estimate.Rate > *arm.Saturation {
		t.Errorf("got %+v", arm.Estimate)
	}
}

// Windows of 50, as a time budget leaves them, are too short for a trend. The estimator still sees the overload.
func TestSaturationWithoutATrend(t *testing.T) {
	hidden := 0
	for seed := range uint64(45) {
		l := newLab(t, 50, "ttft:500", 12, 24, 28).around(50, 10)
		l.seed = seed
		arm := Analyze(l.sweep(md1(23)).evidence(), Options{}).Arms[0]
		near(t, "the capacity", arm.CapacityRate, 12, 0)
		hidden += one(!arm.Points[2].Growing && *arm.Points[1].Attainment >= 0.9)
	}
	if hidden == 0 {
		t.Error("no seed hid the trend")
	}
}

// An engine that turns slow halfway through a run leaves more requests open, as a backlog does.
func TestASlowDownIsNoSaturation(t *testing.T) {
	arm := even(t, 100, "ttft:100", 10).around(10, 10).sweep(attaining(50)).report().Arms[0]
	readCurve(&arm, 0.9, 8)
	if arm.Saturation != nil {
		t.Errorf("an engine that served %v/s saturates at %v/s", arm.ThroughputPeak.Value, *arm.Saturation)
	}
}

func TestLeadInsCutByABudgetAreADoubt(t *testing.T) {
	l := newLab(t, 1000, "ttft:1000", 10, 22.5).sized(25, 40*ms)
	l.plan.Protocol.MostLeadIn = 50
	wantDoubt(t, l.sweep(md1(25)).report(), "unsettled", 22.5, "use --refill-prompts 1026")
}

// 100 slots of 5 s serve 20/s. At 100/s the whole trial is sent in 2 s, before any reply ends.
func TestAShortWindowShowsNoSaturation(t *testing.T) {
	l := even(t, 150, "ttft:500", 10).around(60, 0)
	l.plan.Load.Rates = []spec.Number{10, 100}
	r := l.sweep(slots(100, 5*time.Second)).report()
	arm := r.Arms[0]
	near(t, "the capacity", arm.CapacityRate, 10, 0)
	wantSaid(t, r.Warnings, "the windows at 100/s are too short")
	wantUnsaid(t, r.Warnings, "saturates at")
	if !arm.Points[1].Growing || arm.Saturation != nil || !arm.ThroughputPeak.AtLeast {
		t.Errorf("the saturation is %v, and the highest throughput %+v", arm.Saturation, arm.ThroughputPeak)
	}
}

func TestFindingsOfStreams(t *testing.T) {
	report := func(objectives string, alter func(*loadcore.Record)) *Report {
		l := even(t, 10, objectives, 10).bench()
		l.run("a", 10, 1, unlimited(100*ms, 300*ms).then(func(r *loadcore.Record) {
			r.AskedOutput, r.OutputTokens, r.Bursts, r.FirstBurstTokens = 40, 40, 40, 1
			alter(r)
		}))
		return l.report()
	}
	if r := report("tpot:7", func(*loadcore.Record) {}); len(r.Warnings) > 0 {
		t.Errorf("a healthy stream gives %q", r.Warnings)
	}

	lump := report("tpot:7", func(r *loadcore.Record) { r.Buffered, r.Bursts, r.TTFT, r.Gaps = true, 1, r.E2EL, []uint32{1, 1} })
	wantSaid(t, lump.Warnings, "10 of 10 completed replies arrived all at once")
	if p := lump.Arms[0].Points[0]; p.Good != 0 || p.TPOT != nil || p.ITL != nil {
		t.Errorf("got %+v", p.Figures)
	}

	// 19 of the 39 tokens that TPOT divides by came with the first.
	chunks := func(r *loadcore.Record) { r.Bursts, r.FirstBurstTokens = 2, 20 }
	wantDoubt(t, report("tpot:7", chunks), "big_chunks", 10, "chunks of 20 tokens on average, so ITL is the gap between chunks, and TPOT reads about 48.7% too low")
	if f := report("ttft:500", chunks).Findings[0]; f.Code != "big_chunks" || f.Doubt {
		t.Errorf("without a TPOT objective: %+v", f)
	}

	hidden := report("", func(r *loadcore.Record) { r.HiddenTokens, r.Bursts = 19, 21 })
	wantSaid(t, hidden.Warnings, "did not stream their reasoning")
	near(t, "TPOT", &hidden.Arms[0].Points[0].TPOT.P50, 10, 0)

	wantSaid(t, report("", func(r *loadcore.Record) {
		if r.Index%2 == 1 {
			fail(r, loadcore.UnknownFinish, 200)
			r.FinishReason = "paused"
		}
	}).Warnings, "5 unknown_finish:paused")
}

func TestAgentOfRelease1IsADoubt(t *testing.T) {
	l := curves(t, 1, []int{100})
	l.attempts[0].Agents = []result.Agent{{Name: "old", LaxStreams: true}, {Name: "local"}}
	wantDoubt(t, l.report(), "lax_agents", 10, "runs on old, and")
}
