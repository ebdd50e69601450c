package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

// conclude gives the report its state, its labels, and every finding in one list.
func (b *builder) conclude() {
	r, ending := b.report, b.Ending
	standing := 0
	for _, arm := range r.Arms {
		standing += one(arm.State == measured)
	}
	r.Findings.add(quote(result.Invalid, b.Problems...)...)
	b.concludeFromTrials()
	if r.Comparison != nil && standing > 1 {
		r.Findings.add(r.Comparison.Findings.reasons()...)
	}
	if b.Plan.Kind.Steered() && b.unfinished() {
		r.Findings.doubt(0, "interrupted", nil)
	} else if r.Kind.Grid() && len(r.Missing) > 0 {
		r.Findings.doubt(0, "unfinished", Values{"trials": r.Missing})
	}
	r.gatherWarnings()
	r.Findings.add(quote(measured, slices.Concat(r.Plan.Warnings, ending.Warnings)...)...)

	ended := quote(ending.State, ending.Reasons...)
	ended = ended.reasons()
	for _, f := range ended {
		if slices.ContainsFunc(r.Findings, func(held Finding) bool {
			return held.Code == result.EngineChanged && held.Values["text"] == f.Values["text"]
		}) {
			continue // the trial that met the change has said it
		}
		if standing > 0 && len(r.Missing) == 0 && !b.unfinished() && !r.Findings.holds(f) {
			f = Finding{Code: "last_command", Values: Values{"state": f.State, "text": f.Values["text"]}}
		}
		r.Findings.add(f)
	}
	if standing == 0 && r.Findings.state() == measured {
		r.Findings.reject(result.Invalid, "nothing_measured", nil)
	}
	r.State = r.Findings.state()
	r.label(b.unfinished())

	// Arms that never got a trial share the fate of a run that ended in its set-up.
	if len(ended) > 0 && standing == 0 && len(r.SetAside) == 0 && r.Tuning == nil {
		for i := range r.Arms {
			arm := &r.Arms[i]
			arm.State, arm.Findings = ending.State, ended
			for j := range arm.Points {
				arm.Points[j].State, arm.Points[j].Findings = ending.State, ended
			}
		}
	}
}

func (b *builder) unfinished() bool {
	if b.Plan.Kind.Steered() {
		return slices.ContainsFunc(b.Plan.Arms, func(arm spec.Arm) bool { return arm.Stopped == "" })
	}
	return b.Plan.Kind.Grid() && (len(b.report.Missing) > 0 || len(b.Plan.Load.Levels()) == 0)
}

// concludeFromTrials takes the state of any trial that was tried and never stood.
// Trials that have not run yet only leave the report unfinished.
func (b *builder) concludeFromTrials() {
	const mostNamed = 4
	r := b.report
	for i, trial := range b.fallen {
		switch {
		case !r.Kind.Steady():
			r.Findings.add(trial.Findings.reasons()...)
		case i < mostNamed:
			r.Findings.add(trial.placedReasons()...)
		default:
			r.Findings.reject(trial.State, "more_fell", Values{"count": len(b.fallen) - mostNamed})
		}
	}
	for _, c := range r.Carryover {
		if c.State != result.Blocked || c.First != nil { // otherwise nothing ran, and the seal says why
			r.Findings.add(c.Findings.reasons()...)
		}
	}
}

// placedReasons are the trial's reasons, for a list that holds those of other trials.
func (t *Trial) placedReasons() Findings {
	list := t.Findings.reasons()
	for i := range list {
		list[i].Trial = &t.Trial
	}
	return list
}

func (r *Report) gatherWarnings() {
	for _, arm := range r.Arms {
		for _, f := range arm.Findings.warnings() {
			if len(r.Arms) > 1 {
				f.Arm = arm.Name
			}
			if !r.outOfTheRunning(arm.Name, f) {
				r.Findings.add(f)
			}
		}
	}
	if r.Comparison != nil {
		r.Findings.add(r.Comparison.Findings.warnings()...)
	}
}

// gather says once what many trials warn of, with outages first. Whether a
// queue was growing is left to the point, which has more requests to tell by.
func gather(trials []*Trial) Findings {
	var outages, rest Findings
	for _, trial := range trials {
		for _, f := range trial.Findings {
			if len(trials) > 1 {
				f.Trial = &trial.Trial
			}
			switch i := slices.IndexFunc(rest, func(g Finding) bool { return g.Code == f.Code && g.Doubt == f.Doubt }); {
			case f.Code == "outage":
				outages = append(outages, f)
			case f.Code == "unsteady":
			case f.Code == "failures":
				if i < 0 {
					rest.warn(f.Code, failuresOf(trials...))
				}
			case i < 0:
				rest = append(rest, f)
			default:
				rest[i].Others++
			}
		}
	}
	return append(outages, rest...)
}

// Labelled reports whether the report has the label of that name.
func (r *Report) Labelled(name string) bool {
	return slices.ContainsFunc(r.Labels, func(l Label) bool { return l.Name == name })
}

func (r *Report) label(unfinished bool) {
	plan, steady := r.Plan, r.Kind.Steady()
	add := func(name string, applies bool) {
		if applies {
			r.Labels = append(r.Labels, Label{Name: name})
		}
	}
	uncontrolled := func(t *Trial) bool { return t.Cache.State == result.CacheUncontrolled }
	add(LabelSimulated, slices.ContainsFunc(plan.Arms, simulated))
	add(LabelUnfinished, unfinished)
	add(LabelClosedLoop, slices.ContainsFunc(plan.Load.Rates, spec.Number.IsInf) || plan.Load.MaxConcurrency > 0 || r.ByUsers())
	add(LabelNoObjectives, !r.ByUsers() && !slices.ContainsFunc(r.Judged(), func(o stats.Objectives) bool { return !o.Empty() }))
	add(LabelRescored, fmt.Sprint(r.Judged()) != fmt.Sprint(plan.ClassObjectives()) || r.Attainment != cmp.Or(plan.Attainment, spec.DefaultAttainment))
	add(LabelRedone, len(plan.Redone) > 0)
	add(LabelSingleRun, r.Kind.Grid() && plan.Load.Runs < 2)
	add(LabelNotInterleaved, slices.ContainsFunc(plan.Arms, func(a spec.Arm) bool { return a.Cohort != plan.Arms[0].Cohort }))
	add(LabelSystemComparison, plan.Binding != nil && !plan.Binding.SameHardware && len(plan.Arms) > 1)
	add(LabelUncontrolled, steady && slices.ContainsFunc(r.Arms, func(a Arm) bool { return a.anyTrial(uncontrolled) }))
	add(LabelUnbound, steady && plan.Binding == nil)
}
