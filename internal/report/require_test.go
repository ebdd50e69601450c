package report

import (
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store/storetest"
)

// sweep has 1,000 requests in each run. All are good at 10/s, and the given counts at 20/s.
func sweep(goodAt20 ...int) *analysis.Report {
	stands := result.Verdict{State: result.Measured}
	figures := func(rate float64, good, offered int) analysis.Figures {
		share := float64(good) / float64(offered)
		return analysis.Figures{
			Offered: offered, Completed: offered, Good: good, OutputTokens: new(100 * offered),
			Seconds: new(1000 / rate), Goodput: new(rate * share), Throughput: &rate, Attainment: &share,
		}
	}
	arm := analysis.Arm{Name: "a", Verdict: stands}
	for _, rate := range []float64{10, 20} {
		p, total := analysis.Point{Rate: spec.Number(rate), Verdict: stands, Runs: len(goodAt20)}, 0
		for run, good := range goodAt20 {
			if rate == 10 {
				good = 1000
			}
			total += good
			p.Trials = append(p.Trials, &analysis.Trial{Trial: result.Trial{Run: run + 1}, Verdict: stands, Figures: figures(rate, good, 1000)})
		}
		p.Figures = figures(rate, total, 1000*len(goodAt20))
		arm.Points = append(arm.Points, p)
	}
	analysis.ReadCurve(&arm, 0.9)
	plan := storetest.Plan(1000, "a")
	return &analysis.Report{Kind: spec.Sweep, Verdict: stands, Arms: []analysis.Arm{arm}, Plan: plan, Objectives: plan.Objectives}
}

func with(r *analysis.Report, change func(*analysis.Report)) *analysis.Report {
	change(r)
	return r
}

func TestGates(t *testing.T) {
	usual := func() *analysis.Report { return sweep(790, 800, 810) } // goodput 16/s at 20/s
	doubted := func(code analysis.Code, from spec.Number) *analysis.Report {
		return with(usual(), func(r *analysis.Report) {
			r.Arms[0].Findings = analysis.Findings{{Code: code, Doubt: true, From: from}}
		})
	}
	estimated := func(kind spec.Kind, r *analysis.Report, low float64) *analysis.Report {
		r.Kind, r.Arms[0].Estimate = kind, &analysis.Estimate{Rate: 12, Low: low, High: new(13.0)}
		return r
	}
	for _, test := range []struct {
		name, gate       string
		report, baseline *analysis.Report
		want             string // "met", "missed", or words of the error
	}{
		{"at the limit", "goodput:16", usual(), nil, "met"},
		{"under it", "goodput:16.1", usual(), nil, "missed"},
		{"a peak that would not last", "goodput:16", with(usual(), func(r *analysis.Report) { r.Arms[0].Points[1].Growing = true }), nil, "missed"},
		{"capacity", "capacity:10", usual(), nil, "met"},
		{"a rate that failed", "capacity:20", usual(), nil, "missed"},
		{"no rate passed", "capacity:1", with(usual(), func(r *analysis.Report) { r.Arms[0].Points[0].Passes = false }), nil, "missed"},
		{"the worst rate", "attainment:80%", usual(), nil, "met"},
		{"above the worst rate", "attainment:0.81", usual(), nil, "missed"},
		{"one load point", "capacity:1", with(usual(), func(r *analysis.Report) { r.Kind = spec.Bench }), nil, "no capacity"},
		{"invalid", "goodput:1", with(usual(), func(r *analysis.Report) { r.State = result.Invalid }), nil, "do not stand"},
		{"unfinished", "goodput:1", with(usual(), func(r *analysis.Report) { r.Labels = []analysis.Label{{Name: analysis.LabelUnfinished}} }), nil, "unfinished"},

		{"a doubt at the rate", "goodput:16", doubted("outage", 20), nil, "missed"},
		{"a lower rate is enough", "goodput:10", doubted("outage", 20), nil, "met"},
		{"a doubt at any rate", "attainment:50%", doubted("outage", 20), nil, "missed"},
		{"runs that disagree", "goodput:5", doubted("runs_disagree", 0), nil, "missed"},
		{"runs that disagree, for the capacity", "capacity:5", doubted("runs_disagree", 0), nil, "missed"},
		{"attainment in a growing queue", "attainment:50%", with(usual(), func(r *analysis.Report) { r.Arms[0].Points[1].Growing = true }), nil, "missed"},
		{"above saturation", "goodput:16", with(usual(), func(r *analysis.Report) { r.Arms[0].Saturation = new(15.0) }), nil, "missed"},
		{"within the interval", "capacity:10", estimated(spec.Sweep, usual(), 9.5), nil, "missed"},
		{"under the interval", "capacity:9.5", estimated(spec.Sweep, usual(), 9.5), nil, "met"},
		{"no rate of the grid shows it", "capacity:11", estimated(spec.Sweep, usual(), 11), nil, "missed"},
		{"an estimate", "capacity:11", estimated(spec.Capacity, usual(), 11), nil, "met"},
		{"within its interval", "capacity:11.5", estimated(spec.Capacity, usual(), 11), nil, "missed"},
		{"a doubted estimate", "capacity:5", estimated(spec.Capacity, doubted("estimate_drift", 11), 11), nil, "missed"},
		{"goodput is no estimate", "goodput:16", doubted("estimate_extrapolated", 11), nil, "met"},
		{"goodput of a capacity study", "goodput:1", estimated(spec.Capacity, usual(), 11), nil, "require capacity:RATE"},

		{"no estimate is no loss", "capacity-drop", usual(), estimated(spec.Sweep, usual(), 11), "a has no estimate"},
		{"no capacity is one", "capacity-drop", doubted("no_capacity", 0), estimated(spec.Sweep, usual(), 11), "missed"},

		{"a doubted run", "no-drop", doubted("engine_speed", 0), usual(), "missed"},
		{"a doubted baseline", "no-drop", usual(), doubted("engine_speed", 0), "in doubt"},
		{"short windows in both", "no-drop", doubted("short_window", 10), doubted("short_window", 10), "met"},
		{"noise", "no-drop", sweep(780, 795, 805), usual(), "met"},
		{"a gain", "no-drop", sweep(990, 995, 1000), usual(), "met"},
		{"a drop of a quarter", "no-drop", sweep(590, 600, 610), usual(), "missed"},
		{"an allowed drop", "no-drop:30%", sweep(590, 600, 610), usual(), "met"},
		{"past the allowance", "no-drop:20%", sweep(590, 600, 610), usual(), "missed"},
		{"another seed", "no-drop", usual(), with(usual(), func(r *analysis.Report) { r.Plan.Workload.Seed = 7 }), "met"},
		{"one run", "no-drop", sweep(100), usual(), "one run cannot"},
		{"other prompts", "no-drop", usual(), with(usual(), func(r *analysis.Report) { r.Plan.Workload.InputLen = 9 }), "input_len: 8 here and 9 there"},
		{"other arrivals", "no-drop", usual(), with(usual(), func(r *analysis.Report) { r.Plan.Load.Burstiness = 2 }), "burstiness"},
		{"other objectives", "no-drop", usual(), with(usual(), func(r *analysis.Report) { r.Objectives.TTFT = new(5.0) }), "pass --goodput"},
		{"a lacking rate", "no-drop", with(usual(), func(r *analysis.Report) { r.Arms[0].Points = r.Arms[0].Points[:1] }), usual(), "baseline's 20/s"},
		{"shorter replies", "no-drop", with(usual(), func(r *analysis.Report) { *r.Arms[0].Points[0].OutputTokens /= 2 }), usual(), "50.0 tokens here"},
		{"an invalid baseline", "no-drop", usual(), with(usual(), func(r *analysis.Report) { r.State = result.Invalid }), "does not stand"},
	} {
		gates, err := parseGates([]string{test.gate}, test.baseline != nil)
		storetest.Must(t, err)
		results, err := checkGates(gates, test.report, test.baseline)
		got := "missed"
		if err != nil {
			got = err.Error()
		} else if results[0].Met {
			got = "met"
		}
		if !strings.Contains(got, test.want) || err != nil && (test.want == "met" || test.want == "missed") {
			t.Errorf("%s: got %s (%v), want %s", test.name, got, results, test.want)
		}
	}
}

func TestGatesThatCouldNotFailAreRefused(t *testing.T) {
	for _, text := range []string{"", "goodput", "goodput:0", "goodput:-1", "goodput:nan", "goodput:5%", "attainment:95", "no-drop:100%", "no-drop:5", "speed:1"} {
		if _, err := parseGates([]string{text}, strings.HasPrefix(text, noDrop)); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
	if _, err := parseGates([]string{noDrop}, false); err == nil {
		t.Error("no-drop was taken without a baseline")
	}
	if _, err := parseGates(nil, true); err == nil {
		t.Error("a baseline was taken without no-drop")
	}
}

func TestAnEstimateThatATrialOutranDecidesNothing(t *testing.T) {
	estimated := func(rate float64, findings ...analysis.Finding) *analysis.Report {
		r := sweep(790, 800, 810)
		r.Kind, r.Arms[0].Findings = spec.Capacity, findings
		r.Arms[0].Estimate = &analysis.Estimate{Rate: rate, Low: 0.99 * rate, High: new(1.01 * rate)}
		return r
	}
	outrun := analysis.Finding{Code: "estimate_outrun", Doubt: true}
	for _, c := range []struct {
		now, old *analysis.Report
		want     analysis.Decision
	}{
		{estimated(30), estimated(50), analysis.Regressed},
		{estimated(30, outrun), estimated(50), analysis.Undecided},
		{estimated(30), estimated(50, outrun), analysis.Undecided},
		{estimated(50, outrun), estimated(30), analysis.Undecided},
	} {
		results, err := checkGates([]Gate{{name: capacityDrop, limit: 0.05}}, c.now, c.old)
		storetest.Must(t, err)
		if results[0].Answer != c.want || results[0].Met {
			t.Errorf("got %+v, want %s", results[0], c.want)
		}
	}
}

func TestMediaThatHaveMovedAreTheSameCondition(t *testing.T) {
	with := func(path, digest string) map[string]string {
		plan := &spec.Spec{}
		plan.Workload.Media.Path, plan.Workload.Media.SHA256 = path, digest
		return conditions(&analysis.Report{Plan: plan})
	}
	if moved, changed := differing(with("a", "1"), with("b", "1")), differing(with("a", "1"), with("a", "2")); len(moved) != 0 || len(changed) != 1 {
		t.Errorf("moving them differs in %v, and changing them in %v", moved, changed)
	}
}
