package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// conclude gives the report its verdict, its labels, and every warning in one
// list. ending is the verdict with which the last command sealed the folder.
func (r *Report) conclude(ending result.Verdict) {
	r.concludeFromTrials()
	if c := r.Comparison; c != nil && r.standingArms() > 1 {
		for _, reason := range c.Reasons {
			worsen(&r.Verdict, c.State, "%s", reason)
		}
	}
	r.gatherWarnings()
	r.Warnings = appendNew(r.Warnings, ending.Warnings...)

	anyStands := r.standingArms() > 0
	for _, reason := range ending.Reasons {
		switch {
		case ending.State == measured || slices.Contains(r.Reasons, reason):
		case anyStands && len(r.Missing) == 0:
			r.Warnings = appendNew(r.Warnings, fmt.Sprintf("the last command on this folder ended %s: %s", ending.State, reason))
		default:
			worsen(&r.Verdict, ending.State, "%s", reason)
		}
	}
	if !anyStands && r.State == measured {
		worsen(&r.Verdict, result.Invalid, "the run ended before anything was measured; run the command again")
	}
	r.label()

	// Arms that never got a trial share the fate of a run that ended in its set-up.
	if ending.State != measured && len(ending.Reasons) > 0 && !anyStands && len(r.SetAside) == 0 {
		for i := range r.Arms {
			arm := &r.Arms[i]
			arm.State, arm.Reasons = ending.State, ending.Reasons
			for j := range arm.Points {
				arm.Points[j].State, arm.Points[j].Reasons = ending.State, ending.Reasons
			}
		}
	}
}

func (r *Report) standingArms() int {
	standing := 0
	for _, arm := range r.Arms {
		standing += one(arm.State == measured)
	}
	return standing
}

// concludeFromTrials takes the state of any trial that was tried and never stood.
// Trials that have not run yet only leave the report unfinished.
func (r *Report) concludeFromTrials() {
	const mostNamed = 4
	for i, trial := range r.fallen {
		for _, reason := range trial.Reasons {
			switch {
			case !r.Kind.Steady():
				worsen(&r.Verdict, trial.State, "%s", reason)
			case i < mostNamed:
				worsen(&r.Verdict, trial.State, "%s: %s", nameOf(trial.Trial, true), reason)
			default:
				worsen(&r.Verdict, trial.State, "and %s more that did not stand", plain.Count(len(r.fallen)-mostNamed, "trial"))
			}
		}
	}
	for _, c := range r.Carryover {
		if c.State == result.Blocked && c.First == nil {
			continue // nothing ran, and the seal says why
		}
		for _, reason := range c.Reasons {
			worsen(&r.Verdict, c.State, "%s", reason)
		}
	}
}

func (r *Report) gatherWarnings() {
	for _, arm := range r.Arms {
		for _, warning := range arm.Warnings {
			if len(r.Arms) > 1 {
				warning = arm.Name + ": " + warning
			}
			r.Warnings = appendNew(r.Warnings, warning)
		}
	}
	if r.Comparison != nil {
		r.Warnings = appendNew(r.Warnings, r.Comparison.Warnings...)
	}
	if r.Kind.Steady() && len(r.Missing) > 0 {
		var names []string
		for _, trial := range r.Missing {
			names = append(names, nameOf(trial, true))
		}
		r.Warnings = append(r.Warnings, fmt.Sprintf("the sweep lacks %s: %s; run it again with the same --out to resume", plain.Count(len(names), "trial"), listed(names)))
	}
	// A retry that follows an engine's failure keeps only the runs that it survived.
	failed := 0
	for _, trial := range r.SetAside {
		failed += one(trial.State == result.Failed && !slices.Contains(r.Missing, trial.Trial))
	}
	if failed > 0 && r.Kind.Steady() {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the engine FAILED in %s that a later one replaced; the curve shows only what it survived", plain.Count(failed, "attempt")))
	}
	r.Warnings = appendNew(r.Warnings, r.Plan.Warnings...)
}

// gather says once what many trials warn of, with outages first. Whether a
// queue was growing is left to the point, which has more requests to tell by.
func gather(trials []*Trial) []string {
	type group struct {
		note
		first *Trial
		count int
	}
	var groups []group
	for _, trial := range trials {
		for _, n := range trial.notes {
			i := slices.IndexFunc(groups, func(g group) bool { return g.topic == n.topic && n.topic != topicOutage })
			if i >= 0 {
				groups[i].count++
			} else if n.topic != topicGrowing {
				groups = append(groups, group{n, trial, 1})
			}
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int { return one(b.topic == topicOutage) - one(a.topic == topicOutage) })
	var texts []string
	for _, g := range groups {
		switch {
		case g.topic == topicFailures:
			texts = append(texts, failuresText(trials...))
		case len(trials) == 1:
			texts = append(texts, g.text)
		case g.count == 1:
			texts = append(texts, fmt.Sprintf("%s (%s)", g.text, nameOf(g.first.Trial, false)))
		default:
			texts = append(texts, fmt.Sprintf("%s (%s; likewise in %s)", g.text, nameOf(g.first.Trial, false), plain.Count(g.count-1, "other trial")))
		}
	}
	return texts
}

func nameOf(t result.Trial, withArm bool) string {
	name := fmt.Sprintf("%s run %d", perSecond(t.Rate), t.Run)
	if t.Purpose != result.Measure {
		name = fmt.Sprintf("the %s trial", t.Purpose)
	}
	if withArm {
		return t.Arm + " at " + name
	}
	return name
}

func (r *Report) label() {
	plan, sweep := r.Plan, r.Kind.Steady()
	add := func(applies bool, name, meaning string) {
		if applies {
			r.Labels = append(r.Labels, Label{name, meaning})
		}
	}
	anyArm := func(is func(spec.Arm) bool) bool { return slices.ContainsFunc(plan.Arms, is) }
	add(anyArm(simulated), LabelSimulated, "a simulator answered, so its figures say nothing of any real engine")
	add(sweep && (len(r.Missing) > 0 || len(plan.Load.Rates) == 0), LabelUnfinished, "some planned trials have no figures")

	if slices.ContainsFunc(plan.Load.Rates, spec.Number.IsInf) {
		add(true, LabelClosedLoop, "the rate is unbounded, so latency runs from the actual send and hides any wait before it")
	} else {
		add(plan.Load.MaxConcurrency > 0, LabelClosedLoop, fmt.Sprintf(
			"at most %d requests were open at once, divided among the agents; the wait for a slot counts as latency", plan.Load.MaxConcurrency))
	}
	add(r.Objectives.Empty(), LabelNoObjectives, "without --goodput, every completed request counts as good")
	target := cmp.Or(plan.Attainment, DefaultAttainment)
	add(r.Objectives.String() != plan.Objectives.String() || r.Attainment != target, LabelRescored, fmt.Sprintf(
		"the run was planned with %s and an attainment of %s", cmp.Or(plan.Objectives.String(), "no objectives"), percent(target)))
	add(sweep && plan.Load.Runs < 2, LabelSingleRun, "one run has no interval and supports no claim")
	add(anyArm(func(a spec.Arm) bool { return a.Cohort != plan.Arms[0].Cohort }), LabelNotInterleaved,
		"the arms ran at different times, so drift in the machine can pass for a difference between them")
	add(plan.Binding != nil && !plan.Binding.SameHardware && len(plan.Arms) > 1, LabelSystemComparison,
		"the arms ran on different hardware, so this compares systems and not engines")
	uncontrolled := func(t *Trial) bool { return t.Cache.State == result.CacheUncontrolled }
	add(sweep && slices.ContainsFunc(r.Arms, func(a Arm) bool { return a.anyTrial(uncontrolled) }), LabelUncontrolled,
		"some trials had no flush, so only fresh prompts kept the prefix cache cold; to measure the same server again, change --seed")
	add(sweep && plan.Binding == nil, LabelUnbound, "no manifest declares the model, the builds or the hardware")
}
