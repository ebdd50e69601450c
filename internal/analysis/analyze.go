package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// DefaultAttainment holds where a plan names no target.
const DefaultAttainment = 0.9

// Options rescore a folder. Their zero value keeps what its plan says.
type Options struct {
	Objectives *stats.Objectives
	Attainment float64
}

// Analyze computes a folder's report from its records. Damaged evidence is no
// error: it is left out, named, and makes the report INVALID.
func Analyze(f *store.Folder, o Options) (*Report, error) {
	if f.Plan == nil {
		return nil, fmt.Errorf("%s holds no plan that can be read, so it has nothing to report%s", f.Dir, quoted(strings.Join(f.Problems, "; ")))
	}
	if !(o.Attainment >= 0 && o.Attainment <= 1) {
		return nil, fmt.Errorf("--attainment is a share of requests, above 0 and at most 1, not %v", o.Attainment)
	}
	r := build(f.Plan, f.Attempts, f, o)
	for _, problem := range f.Problems {
		worsen(&r.Verdict, result.Invalid, "%s", problem)
	}
	var ending result.Verdict
	if f.Sealed && f.Seal != nil {
		ending = f.Seal.Verdict
	}
	r.conclude(ending)
	return r, nil
}

// evidence is what a folder holds for each attempt.
type evidence interface {
	Records(*result.Attempt) iter.Seq2[loadcore.Record, error]
	Histograms(*result.Attempt) (*stats.Histograms, error)
	Samples(*result.Attempt) ([]result.Sample, error)
}

// builder makes a report one point at a time, so that only one point's rows are in memory.
type builder struct {
	plan     *spec.Spec // with the objectives and attainment in use
	attempts []result.Attempt
	evidence evidence
	report   *Report
}

func build(stored *spec.Spec, attempts []result.Attempt, from evidence, o Options) *Report {
	plan := *stored
	plan.Attainment = cmp.Or(o.Attainment, plan.Attainment, DefaultAttainment)
	if o.Objectives != nil {
		plan.Objectives = *o.Objectives
	}
	r := &Report{
		Format: result.Format, Kind: plan.Kind, Verdict: result.Verdict{State: measured},
		Objectives: plan.Objectives, Attainment: plan.Attainment, Denominator: "duration", Plan: stored,
	}
	if plan.Kind.Steady() {
		r.Denominator = "window"
	}
	b := &builder{&plan, attempts, from, r}
	for _, arm := range plan.Arms {
		if plan.Kind.Staged() {
			c := b.carryover(arm.Name)
			r.Carryover = append(r.Carryover, c)
			r.Arms = append(r.Arms, Arm{Name: arm.Name, Verdict: c.Verdict})
		} else {
			r.Arms = append(r.Arms, b.arm(arm.Name))
		}
	}
	if plan.Kind.Steady() {
		r.Comparison = compare(&plan, r.Arms)
	}
	for i := range attempts {
		if attempts[i].Purpose == result.Search {
			trial, _ := b.judge(&attempts[i])
			trial.Timeline = Timeline{}
			r.Search = append(r.Search, trial)
		}
	}
	slices.SortFunc(r.SetAside, func(a, b *Trial) int { return a.Seq - b.Seq })
	return r
}

// judge scores a stored attempt afresh. Other objectives can spoil an attempt
// but never redeem one, or the choice of objectives would choose the data.
func (b *builder) judge(a *result.Attempt) (*Trial, *tally) {
	t, samples, err := b.read(a)
	if err != nil {
		trial := describe(b.plan, a)
		trial.invalid("%v", err)
		worsen(&b.report.Verdict, result.Invalid, "%v", err)
		return trial, nil
	}
	trial := judge(t, samples)
	if stored := a.Verdict; trial.State == measured && stored.State != measured && stored.State != "" {
		trial.State, trial.Reasons = stored.State, stored.Reasons
	}
	if b.plan.Kind.Steady() {
		trial.forgetSamples()
	}
	return trial, t
}

func (b *builder) read(a *result.Attempt) (*tally, []result.Sample, error) {
	histograms, err := b.evidence.Histograms(a)
	if err != nil {
		return nil, nil, err
	}
	samples, err := b.evidence.Samples(a)
	if err != nil {
		return nil, nil, err
	}
	t, err := newTally(b.plan, a, b.evidence.Records(a), histograms)
	return t, samples, err
}

// firstStanding returns a trial's first MEASURED attempt, and sets its others
// aside. Without one it notes the trial as missing, and returns its last attempt, or nil.
func (b *builder) firstStanding(want result.Trial, is func(result.Trial) bool) (*Trial, *tally) {
	var chosen *Trial
	var rows *tally
	for i := range b.attempts {
		if !is(b.attempts[i].Trial) {
			continue
		}
		trial, t := b.judge(&b.attempts[i])
		stands := chosen != nil && chosen.State == measured
		if stands && trial.State == measured {
			trial.Reasons = []string{fmt.Sprintf("attempt %d of this trial already counts", chosen.Attempt)}
		}
		if stands || trial.State != measured {
			b.report.SetAside = append(b.report.SetAside, trial)
		}
		if !stands {
			chosen, rows = trial, t
		}
	}
	if chosen == nil || chosen.State != measured {
		b.report.Missing = append(b.report.Missing, want)
	}
	return chosen, rows
}

func (b *builder) arm(name string) Arm {
	arm := Arm{Name: name, Verdict: result.Verdict{State: measured}}
	for _, rate := range slices.Compact(slices.Sorted(slices.Values(b.plan.Load.Rates))) {
		arm.Points = append(arm.Points, b.point(name, rate))
	}
	var trials []*Trial
	for _, p := range arm.Points {
		if p.State == measured {
			trials = append(trials, p.Trials...)
		}
	}
	arm.Warnings = gather(trials)
	arm.warnOfTrends()
	if b.plan.Kind.Steady() {
		ReadCurve(&arm, b.plan.Attainment)
		arm.checkAgainstSaturation(b.plan)
	} else {
		for i := range arm.Points {
			arm.Points[i].summarise(b.plan.Attainment)
		}
	}
	if len(trials) == 0 {
		for _, p := range arm.Points {
			for _, reason := range p.Reasons {
				worsen(&arm.Verdict, p.State, "%s", reason)
			}
		}
		if arm.State == measured {
			worsen(&arm.Verdict, result.Blocked, notRun)
		}
	}
	return arm
}

const notRun = "no trial has run yet"

func (b *builder) point(arm string, rate spec.Number) Point {
	p := Point{Rate: rate, Verdict: result.Verdict{State: measured}}
	var tallies []*tally
	var fallen []*Trial
	runs := max(b.plan.Load.Runs, 1)
	for run := 1; run <= runs; run++ {
		want := result.Trial{Arm: arm, Rate: rate, Run: run, Purpose: result.Measure}
		switch trial, t := b.firstStanding(want, func(t result.Trial) bool { return t == want }); {
		case trial == nil:
		case trial.State != measured:
			fallen = append(fallen, trial)
		default:
			if len(b.plan.Arms) > 1 {
				trial.usage = usageOf(t)
			}
			p.Trials, tallies = append(p.Trials, trial), append(tallies, t)
		}
	}
	b.report.fallen = append(b.report.fallen, fallen...)
	if p.Runs = len(p.Trials); p.Runs == 0 {
		p.explainAbsence(fallen)
		if b.plan.Kind.Verbatim() {
			p.Trials = fallen
		}
		return p
	}
	p.pool(tallies)
	if b.plan.Kind.Steady() {
		p.forgetSamples()
	}
	p.Warnings = gather(p.Trials)
	if p.Growing {
		p.Warnings = append(p.Warnings, "the queue was still growing")
	} else if line, drifting := drift(tallies...); drifting {
		p.Drifting = true
		p.Warnings = append(p.Warnings, fmt.Sprintf("mean latency drifted from %s to %s ms through the window", short(1000*line.first), short(1000*line.last)))
	}
	if p.Runs < runs {
		p.Warnings = append(p.Warnings, fmt.Sprintf("only %d of %d runs stand", p.Runs, runs))
	}
	return p
}

func (p *Point) pool(tallies []*tally) {
	if first := p.Trials[0]; p.Runs == 1 {
		p.Figures, p.Agents, p.Endpoints = first.Figures, first.Agents, first.Endpoints
	} else {
		p.Figures = pool(tallies...)
		p.Agents, p.Endpoints = agentParts(&p.Figures, tallies...), endpointParts(&p.Figures, tallies...)
	}
	p.Growing, p.Curves = growing(tallies...), curvesOf(tallies)
}

// explainAbsence gives a point without figures the state of its trials' last attempts.
func (p *Point) explainAbsence(fallen []*Trial) {
	for _, trial := range fallen {
		for _, reason := range trial.Reasons {
			worsen(&p.Verdict, trial.State, "%s", reason)
		}
	}
	if p.State == measured {
		worsen(&p.Verdict, result.Blocked, notRun)
	}
}
