package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

// Options rescore a folder. Their zero value keeps what its plan says.
type Options struct {
	Objectives *stats.Objectives
	Attainment float64
	// Classes holds objectives for single classes of a mix, by name.
	Classes map[string]stats.Objectives
}

// Analyze computes a study's report from its records. Damaged evidence is left
// out, named, and makes the report INVALID.
func Analyze(e Evidence, o Options) *Report { return build(e, o, new(Scorer)) }

// builder makes a report one point at a time, so that it adds only one point's rows to memory.
type builder struct {
	Evidence // its plan has the objectives and attainment in use
	scorer   *Scorer
	report   *Report
	fallen   []*Trial // the last attempt of each trial that was tried and never stood
}

func build(e Evidence, o Options, scorer *Scorer) *Report {
	plan := *e.Plan
	plan.Attainment = cmp.Or(o.Attainment, plan.Attainment, spec.DefaultAttainment)
	o.rescore(&plan)
	r := &Report{
		Format: result.Format, Kind: plan.Kind,
		Objectives: plan.Objectives, Attainment: plan.Attainment, Denominator: "duration", Plan: e.Plan,
	}
	r.describeClasses(&plan)
	b := &builder{Evidence: e, scorer: scorer, report: r}
	b.Plan = &plan
	for i := range e.Attempts {
		if e.Attempts[i].Purpose == result.Search {
			trial, _ := b.judge(&e.Attempts[i])
			trial.Timeline = Timeline{}
			r.Search = append(r.Search, trial)
		}
	}
	for _, arm := range plan.Arms {
		if plan.Kind.Staged() {
			c := b.carryover(arm.Name)
			r.Carryover = append(r.Carryover, c)
			r.Arms = append(r.Arms, Arm{Name: arm.Name, Verdict: c.Verdict, Findings: c.Findings})
		} else {
			r.Arms = append(r.Arms, b.arm(arm.Name))
		}
	}
	if plan.Kind.Launched() {
		r.Denominator, r.Comparison = "window", b.compareSettings()
	} else if plan.Kind.Steady() {
		r.Denominator, r.Comparison = "window", compare(&plan, r.Arms)
	}
	slices.SortFunc(r.SetAside, bySeq)
	b.conclude()
	return r
}

func bySeq(a, b *Trial) int { return a.Seq - b.Seq }

// judge scores a stored attempt afresh. Other objectives can reject an attempt
// but never redeem one, or the choice of objectives would choose the data.
func (b *builder) judge(a *result.Attempt) (*Trial, *tally) {
	t, samples, err := b.read(a)
	if err != nil {
		trial := describe(b.Plan, a)
		trial.State, trial.Findings = result.Invalid, quote(result.Invalid, err.Error())
		b.report.Findings.add(trial.Findings...)
		return trial, nil
	}
	trial := judge(t, samples)
	if stored := a.Verdict; stored.State != measured && stored.State != "" {
		trial.State, trial.Findings = stored.State, append(reasonsOf(a, stored.State, stored.Reasons...), trial.Findings.warnings()...)
	}
	if b.Plan.Kind.Steady() {
		trial.forgetSamples()
	}
	return trial, t
}

func (b *builder) read(a *result.Attempt) (*tally, []result.Sample, error) {
	histograms, err := b.Histograms(a)
	if err != nil {
		return nil, nil, err
	}
	samples, err := b.Samples(a)
	if err != nil {
		return nil, nil, err
	}
	t, err := b.scorer.tally(b.Plan, a, b.Records(a), histograms)
	return t, samples, err
}

// firstStanding returns a trial's first MEASURED attempt, and sets its others
// aside. Without one it notes the trial as missing, and returns its last attempt, or nil.
func (b *builder) firstStanding(want result.Trial) (chosen *Trial, rows *tally) {
	for i := range b.Attempts {
		if b.Attempts[i].Trial != want {
			continue
		}
		trial, t := b.judge(&b.Attempts[i])
		if slices.Contains(b.Plan.Redone, trial.Seq) {
			trial.Findings.reject(measured, "redone", nil)
			b.report.SetAside = append(b.report.SetAside, trial)
			continue
		}
		stands := chosen != nil && chosen.State == measured
		if stands && trial.State == measured {
			trial.Findings.reject(measured, "already_counts", Values{"attempt": chosen.Attempt})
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

// planned lists an arm's trials by rate and run: those of the grid, or those that the study has chosen so far.
func (b *builder) planned(arm string) map[spec.Level][]result.Trial {
	trials := map[spec.Level][]result.Trial{}
	add := func(t result.Trial) {
		if !slices.Contains(trials[t.Level()], t) {
			trials[t.Level()] = append(trials[t.Level()], t)
		}
	}
	for _, a := range b.Attempts {
		if a.Arm == arm && (a.Purpose == result.Estimate || a.Purpose == result.Confirm) {
			add(a.Trial)
		}
	}
	for _, level := range b.Plan.Load.Levels() {
		for run := range max(b.Plan.Load.Runs, 1) {
			add(result.Trial{Arm: arm, Rate: level.Rate, Users: level.Users, Run: run + 1, Purpose: result.Measure})
		}
	}
	return trials
}

func (b *builder) arm(name string) Arm {
	if planned := b.Plan.Arm(name); planned.Failed() {
		return b.failedSetting(planned)
	}
	arm := Arm{Name: name}
	var trials []*Trial
	planned := b.planned(name)
	for _, level := range slices.SortedFunc(maps.Keys(planned), spec.Level.Compare) {
		p := b.point(planned[level])
		if arm.Points = append(arm.Points, p); p.State == measured {
			trials = append(trials, p.Trials...)
		}
		for _, f := range p.Findings {
			if f.Code == "runs_disagree" || f.Code == "runs_far_apart" {
				arm.Findings.add(f)
			}
		}
	}
	if b.Plan.Kind.Steered() && len(trials) > 0 { // later steps took the place of those that never stood
		arm.Points = slices.DeleteFunc(arm.Points, func(p Point) bool { return p.Runs == 0 })
		b.report.Missing = slices.DeleteFunc(b.report.Missing, func(t result.Trial) bool { return t.Arm == name })
		b.fallen = slices.DeleteFunc(b.fallen, func(t *Trial) bool { return t.Arm == name })
	}
	inOrder := slices.Clone(trials)
	for _, t := range b.report.Search {
		if t.Arm == name && t.State == measured && !slices.Contains(b.Plan.Redone, t.Seq) {
			inOrder = append(inOrder, t)
		}
	}
	slices.SortFunc(inOrder, bySeq)
	arm.checkIdleControls(inOrder)
	b.checkReplaced(&arm)
	arm.Findings.add(gather(trials)...)
	if !b.Plan.Kind.Steered() && !b.report.ByUsers() {
		arm.warnOfTrends()
		arm.findWeakest(b.Plan.Attainment)
	}
	if b.report.ByUsers() {
		arm.readSpeeds()
	} else if b.Plan.Kind.Steady() && len(trials) > 0 {
		inOrder = b.freshTrials(&arm, inOrder)
		found := estimateCapacity(b.Plan, inOrder)
		if b.Plan.Kind.Grid() {
			readCurve(&arm, b.Plan.Attainment, found.Backlog)
			arm.checkSizing(b.Plan)
		}
		b.publish(&arm, found, inOrder)
	}
	arm.Limit = b.limitOf(&arm, inOrder)
	if len(trials) == 0 {
		for _, p := range arm.Points {
			arm.Findings.add(p.Findings...)
		}
		if len(arm.Points) == 0 {
			arm.Findings.reject(result.Blocked, "not_run", nil)
		}
	}
	arm.State = arm.Findings.state()
	return arm
}

func (b *builder) point(planned []result.Trial) Point {
	p := Point{Rate: planned[0].Rate, Speeds: Speeds{Users: planned[0].Users}}
	var tallies []*tally
	var fallen []*Trial
	for _, want := range planned {
		switch trial, t := b.firstStanding(want); {
		case trial == nil:
		case trial.State != measured:
			fallen = append(fallen, trial)
		default:
			if len(b.Plan.Arms) > 1 {
				trial.usage = usageOf(t)
			}
			p.Trials, tallies = append(p.Trials, trial), append(tallies, t)
		}
	}
	b.fallen = append(b.fallen, fallen...)
	if p.Runs = len(p.Trials); p.Runs == 0 {
		p.explainAbsence(fallen)
		if !b.Plan.Kind.Steady() {
			p.Trials = fallen
		}
		return p
	}
	p.State, p.Findings = measured, gather(p.Trials)
	p.pool(tallies)
	p.summarise(b.Plan.Attainment)
	if b.Plan.Kind.Steady() {
		p.forgetSamples()
	}
	if p.Runs < len(planned) {
		p.Findings.warn("few_runs", Values{"runs": p.Runs, "planned": len(planned)})
	}
	if p.Users == 0 { // a closed loop's intervals show how its runs differ
		p.compareRuns()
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
	if p.Growing {
		p.Findings.warn("queue_growing", nil)
	} else if line, drifting := drift(tallies...); drifting {
		p.Drifting = true
		p.Findings.warn("drift", Values{"first_ms": tidy(1000 * line.first), "last_ms": tidy(1000 * line.last)})
	}
}

// explainAbsence gives a point without figures the state of its trials' last attempts.
func (p *Point) explainAbsence(fallen []*Trial) {
	for _, trial := range fallen {
		p.Findings.add(trial.Findings.reasons()...)
	}
	if len(p.Findings) == 0 {
		p.Findings.reject(result.Blocked, "not_run", nil)
	}
	p.State = p.Findings.state()
}
