package analysis

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

func encode(t testing.TB, r *Report) string {
	t.Helper()
	data, err := jsonio.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// attaining answers that many of each 100 requests in 10 ms, and the rest in 200 ms.
func attaining(percent int) engine {
	return unlimited(10*ms, 10*ms).then(func(r *loadcore.Record) {
		if r.Index*37%100 >= percent {
			complete(r, 200*ms, 200*ms)
		}
	})
}

// curves sweeps 10, 20, 30... requests a second, with an arm for each list of attainments.
func curves(t *testing.T, runs int, arms ...[]int) *lab {
	l := even(t, 200, "ttft:100", 10)
	l.plan.Load.Runs, l.plan.Load.Rates, l.plan.Arms = runs, nil, nil
	for i := range arms[0] {
		l.plan.Load.Rates = append(l.plan.Load.Rates, spec.Number(10*(i+1)))
	}
	for n, percents := range arms {
		name := string(rune('a' + n))
		l.addArm(name)
		for i, percent := range percents {
			for run := 1; run <= runs; run++ {
				l.run(name, l.plan.Load.Rates[i], run, attaining(percent))
			}
		}
	}
	return l
}

func labels(r *Report) []string {
	var names []string
	for _, label := range r.Labels {
		names = append(names, label.Name)
	}
	return names
}

func TestReadingACurve(t *testing.T) {
	for _, c := range []struct {
		name           string
		percents       []int
		peak, capacity string
	}{
		{"a knee", []int{100, 100, 80, 10}, "24/s at 30/s offered (95% interval 2", "20/s (95% interval *; at 30/s attainment was 80%, under 90%)"},
		{"the target is inclusive", []int{100, 90, 0}, "18/s at 20/s", "20/s (95% interval *"},
		{"the top edge", []int{100, 100}, "at least 20/s at 20/s", "at least 20/s (95% interval from * to beyond the swept range"},
		{"the bottom edge", []int{80, 10}, "at least 8/s at 10/s", "no rate passed"},
		{"nothing good", []int{0, 0}, "none", "no rate passed"},
		{"not monotone", []int{100, 50, 100, 0}, "30/s at 30/s", "30/s (95% interval *; at 40/s attainment was 0%, under 90%; DOUBTFUL"},
	} {
		r := curves(t, 3, c.percents).report()
		arm := r.Arms[0]
		before, after, _ := strings.Cut(c.capacity, "*")
		if !strings.HasPrefix(arm.PeakText, c.peak) || !strings.HasPrefix(arm.CapacityText, before) || !strings.Contains(arm.CapacityText, after) {
			t.Errorf("%s: the peak is %q and the capacity %q", c.name, arm.PeakText, arm.CapacityText)
		}
		if (arm.CapacityRate == nil) != (c.capacity == "no rate passed") || (arm.PeakGoodput == nil) != (c.peak == "none") {
			t.Errorf("%s: the figures do not match their words", c.name)
		}
		wantState(t, r.Verdict, measured)
		encode(t, r)
	}
}

func TestSpreadOverRuns(t *testing.T) {
	l := even(t, 100, "ttft:100", 10)
	l.plan.Load.Runs = 3
	for i, percent := range []int{40, 50, 60} {
		l.run("a", 10, i+1, attaining(percent))
	}
	s := l.report().Arms[0].Points[0].GoodputSpread
	near(t, "the mean", &s.Mean, 5, 0)
	near(t, "the CV", s.CV, 0.2, 0)
	near(t, "the low end", &s.Low, 5-4.303/math.Sqrt(3), 0.001)
	near(t, "the high end", &s.High, 5+4.303/math.Sqrt(3), 0.001)

	perfect := curves(t, 3, []int{100}).report().Arms[0].Points[0].AttainmentSpread
	near(t, "Wilson's limit for 600 of 600", &perfect.Low, 600/(600+1.96*1.96), 1e-5)
	near(t, "its high end", &perfect.High, 1, 0)
}

func TestGrowingQueueIsNoCapacity(t *testing.T) {
	l := newLab(t, 500, "", 10, 20, 30).sized(25, 40*ms)
	r := l.sweep(md1(25)).report()
	arm := r.Arms[0]
	near(t, "the capacity", arm.CapacityRate, 20, 0)
	near(t, "the peak throughput", &arm.ThroughputPeak.Value, 25, 0.1)
	wantSaid(t, []string{arm.PeakText}, "NOT SUSTAINABLE", "no interval from one run")
	wantSaid(t, labels(r), LabelNoObjectives, LabelSingleRun, LabelUnbound)
	if !arm.Peak.Growing || arm.Headroom != nil || arm.Peak.Interval != nil {
		t.Errorf("got %+v", arm.Peak)
	}
}

func TestCurveChecksItsOwnSizing(t *testing.T) {
	l := newLab(t, 200, "ttft:1000", 10, 22.5, 40).around(20, 20)
	r := l.sweep(md1(25)).report()
	wantSaid(t, r.Warnings, "use --refill-prompts 1026", "use --num-prompts 1026")
	near(t, "the headroom", r.Arms[0].Headroom, 2.5, 0)

	r = newLab(t, 1000, "ttft:1000", 10, 22.5, 40).sized(25, 40*ms).sweep(md1(25)).report()
	wantUnsaid(t, r.Warnings, "flatters")
}

// The whole trial is shorter than a request, and the last requests speed up because the load has ended.
func TestWindowOnAFillingEngineIsNoCapacity(t *testing.T) {
	l := even(t, 60, "ttft:5000", 120).around(15, 5)
	r := l.sweep(func(records []loadcore.Record, _ *rand.Rand) {
		for i := range records {
			complete(&records[i], ms, time.Duration(1000-3*i)*ms)
		}
	}).report()
	wantSaid(t, []string{r.Arms[0].PeakText, r.Arms[0].CapacityText}, "NOT SUSTAINABLE", "no rate passed")

	untroubled := even(t, 60, "ttft:5000", 120).around(15, 5).sweep(unlimited(ms, time.Second)).report()
	near(t, "the capacity of an engine without a limit", untroubled.Arms[0].CapacityRate, 120, 0)
}

func TestCoarseGridOwnsUp(t *testing.T) {
	arm := newLab(t, 300, "ttft:500", 5, 10, 40).sized(25, 40*ms).sweep(md1(25)).report().Arms[0]
	near(t, "the peak", arm.PeakGoodput, 10, 0)
	near(t, "its ceiling", arm.Peak.Ceiling, 25, 0.2)
	wantSaid(t, []string{arm.PeakText}, "a finer grid could find up to 2")
}

// The trace ends in a surge that the engine soon works off.
func TestSurgeInATraceIsNoGrowingQueue(t *testing.T) {
	surge := func(records []loadcore.Record, random *rand.Rand) {
		for i := range records {
			at := time.Duration(min(i, 200))*80*ms + time.Duration(max(i-200, 0))*25*ms
			records[i].Scheduled, records[i].Start, records[i].Sent = at, at, at
		}
		md1(25)(records, random)
	}
	l := even(t, 400, "", 10)
	l.plan.Load.Runs = 5
	l.sweep(surge)
	if !growing(l.tallies()...) {
		t.Fatal("steady arrivals with these latencies would be a growing queue")
	}
	if l.plan.Workload.Dataset = "trace"; growing(l.tallies()...) {
		t.Error("the surge was taken for a growing queue")
	}
}

func TestDriftWithoutAQueue(t *testing.T) {
	cooling := func(records []loadcore.Record, _ *rand.Rand) {
		for i := range records {
			complete(&records[i], ms, time.Duration(150-i)*ms)
		}
	}
	r := even(t, 100, "", 2).sweep(cooling).report()
	wantSaid(t, r.Warnings, "drifting at 2/s")
}

func TestATrialCountsOnce(t *testing.T) {
	l := even(t, 100, "ttft:100", 10)
	l.run("a", 10, 1, attaining(100)).Faults = []result.Fault{{State: result.Invalid, Reason: "lost an agent"}}
	l.run("a", 10, 1, attaining(50))
	l.run("a", 10, 1, attaining(70))
	l.run("a", 10, 1, attaining(80)).Purpose = result.Search
	r := l.report()
	wantState(t, r.Verdict, measured)
	near(t, "goodput", r.Arms[0].Points[0].Goodput, 5, 0)
	if len(r.SetAside) != 2 || len(r.Search) != 1 || r.Arms[0].Points[0].Runs != 1 {
		t.Fatalf("%d set aside and %d of the search", len(r.SetAside), len(r.Search))
	}
	wantState(t, r.SetAside[0].Verdict, result.Invalid, "lost an agent")
	wantSaid(t, r.SetAside[1].Reasons, "attempt 2 of this trial already counts")
}

func TestUnfinishedSweep(t *testing.T) {
	l := curves(t, 1, []int{100, 100})
	l.plan.Load.Rates = append(l.plan.Load.Rates, 30)
	r := l.report()
	wantState(t, r.Verdict, measured)
	wantSaid(t, r.Warnings, "lacks 1 trial: a at 30/s run 1")
	wantSaid(t, labels(r), LabelUnfinished)
	wantSaid(t, []string{r.Standing}, "UNFINISHED")

	l.run("a", 30, 1, attaining(100).then(func(r *loadcore.Record) { r.SendLag = time.Second }))
	r = l.report()
	wantState(t, r.Verdict, result.Invalid, "a at 30/s run 1: client-limited")
	wantState(t, r.Arms[0].Verdict, measured)
	wantSaid(t, []string{r.Arms[0].PeakText}, "at least 20/s")
	wantSaid(t, []string{encode(t, r)}, `"rate":30,"runs":0,"state":"INVALID"`, `"goodput":null`)

	l.attempts, l.ending = nil, result.Verdict{State: result.Failed, Reasons: []string{"the engine is down"}}
	nothing := l.report()
	wantState(t, nothing.Verdict, result.Failed, "the engine is down")
	wantState(t, nothing.Arms[0].Verdict, result.Failed, "the engine is down")
}

func TestRescoring(t *testing.T) {
	l := curves(t, 1, []int{50})
	loose := Options{Objectives: &stats.Objectives{TTFT: new(5000.0)}}
	r := l.rescore(loose)
	near(t, "goodput", r.Arms[0].PeakGoodput, 10, 0)
	wantSaid(t, labels(r), LabelRescored)
	wantUnsaid(t, labels(l.report()), LabelRescored)
	near(t, "the capacity at half attainment", l.rescore(Options{Attainment: 0.5}).Arms[0].CapacityRate, 10, 0)

	l.attempts[0].Verdict = result.Verdict{State: result.Invalid, Reasons: []string{"client-limited"}}
	wantState(t, l.rescore(loose).Verdict, result.Invalid, "client-limited")
}

func TestCurvesThatCross(t *testing.T) {
	r := curves(t, 3, []int{100, 100, 99, 0}, []int{100, 50, 100, 25}).report()
	pair := r.Comparison.Pairs[0]
	want := "a has more goodput at 20/s; b has more goodput at 40/s; the difference is not resolved at 10/s, 30/s; the curves cross between 20/s and 40/s."
	if pair.Summary != want {
		t.Errorf("got %q", pair.Summary)
	}
	near(t, "the difference at 20/s", &pair.Differences[1].Mean, -10, 0)
	near(t, "its share", pair.Differences[1].Relative, -0.5, 0)
	near(t, "the crossing", &pair.Crossings[0].Rate, 20+10*10/10.3, 1e-6)

	once := curves(t, 1, []int{100}, []int{0}).report().Comparison.Pairs[0]
	if once.Differences[0].Resolved || !strings.HasPrefix(once.Summary, "One run supports no claim") {
		t.Errorf("got %+v", once)
	}
}

func TestUnfairComparisons(t *testing.T) {
	prompts := func(count int) func(*lab) {
		return func(l *lab) {
			for i := range l.records[1] {
				l.records[1][i].PromptTokens = count
			}
		}
	}
	for _, c := range []struct {
		name   string
		alter  func(*lab)
		state  result.State
		reason string
	}{
		{"2% more tokens", prompts(102), measured, ""},
		{"3% more tokens", prompts(103), result.Invalid, "20000 against 20600 prompt tokens"},
		{"a long reply that only one completed", func(l *lab) {
			l.records[0][0].OutputTokens = 1000
			fail(&l.records[1][0], loadcore.Timeout, 0)
		}, measured, ""},
		{"other bytes", func(l *lab) { l.attempts[1].WorkloadSHA256 = "other" }, result.Invalid, "workload_sha256 differs"},
		{"another salt without a retry", func(l *lab) { l.attempts[1].WorkloadSHA256, l.attempts[1].Salt = "other", "other" }, result.Invalid, "differs"},
		{"a retry's salt", func(l *lab) {
			l.attempts[1].WorkloadSHA256, l.attempts[1].Salt, l.attempts[1].Number = "other", "other", 2
		}, measured, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := curves(t, 1, []int{100}, []int{100})
			c.alter(l)
			r := l.report()
			wantState(t, r.Comparison.Verdict, c.state, c.reason)
			wantState(t, r.Verdict, c.state, c.reason)
			wantState(t, r.Arms[1].Verdict, measured)
			if (len(r.Comparison.Pairs) > 0) != (c.state == measured) {
				t.Error("only a fair comparison has differences")
			}
		})
	}
}

func TestLabels(t *testing.T) {
	l := curves(t, 2, []int{100}, []int{100})
	l.plan.Arms[1].Cohort, l.plan.Arms[1].Servers = 1, []spec.Server{{Simulated: true}}
	l.plan.Binding, l.plan.Load.MaxConcurrency = &spec.Binding{}, 4
	l.attempts[0].Cache.State = result.CacheUncontrolled
	want := []string{LabelSimulated, LabelClosedLoop, LabelNotInterleaved, LabelSystemComparison, LabelUncontrolled}
	if got := labels(l.report()); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestCarryover(t *testing.T) {
	l := even(t, 10, "", 10)
	l.plan.Kind = spec.Carryover
	l.run("a", 10, 1, unlimited(110*ms, 200*ms)).Purpose = result.First
	l.run("a", 10, 1, unlimited(55*ms, 200*ms)).Purpose = result.Repeat
	wantState(t, l.report().Verdict, result.Blocked, "flushed trial has not run")

	last := l.run("a", 10, 1, unlimited(100*ms, 200*ms))
	last.Purpose, last.Cache.State = result.Flushed, result.CacheCold
	wantSaid(t, []string{l.report().Carryover[0].Summary}, "median TTFT from 100 to 55 ms (-45.0%)")
	last.Cache.State = result.CacheWarm
	wantSaid(t, []string{l.report().Carryover[0].Summary}, "median TTFT from 110 to 55 ms (-50.0%)")
	last.WorkloadSHA256 = "other"
	wantState(t, l.report().Verdict, result.Invalid, "same requests")
}

func TestARunReadsItsRecordsOnce(t *testing.T) {
	l := curves(t, 2, []int{100, 50}, []int{90, 10})
	want := encode(t, l.report())
	var scorer Scorer
	l.reads = 0
	for _, a := range l.attempts {
		if _, err := scorer.Judge(l.plan, &a, l.Records(&a), nil, nil); err != nil {
			t.Fatal(err)
		}
	}
	if got := encode(t, l.worded(scorer.Report(l.evidence()))); got != want || l.reads != 8 {
		t.Errorf("8 attempts were read %d times; the report is the same: %v", l.reads, got == want)
	}
}

// The store fills in what an agent never reported, after the attempt was judged.
func TestLostRecordsAreReadAgain(t *testing.T) {
	l := curves(t, 1, []int{100})
	whole := l.records[0]
	fail(&whole[199], loadcore.Lost, 0)
	l.records[0] = whole[:199]
	var scorer Scorer
	if _, err := scorer.Judge(l.plan, &l.attempts[0], l.Records(&l.attempts[0]), nil, nil); err != nil {
		t.Fatal(err)
	}
	l.records[0] = whole
	wantState(t, l.worded(scorer.Report(l.evidence())).Verdict, result.Invalid, "1 of 200 requests were never reported")
}
