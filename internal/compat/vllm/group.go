package vllm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/plain"

	"github.com/loadline/loadline/internal/report"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

var (
	// settings shape the load or its scoring, so results that differ in one are never pooled.
	settings = []string{"model_id", "backend", "burstiness", "max_concurrency", "ramp_up_strategy", "ramp_up_start_rps", "ramp_up_end_rps", "objectives"}
	counters = []string{"run", "run_id", "run_number", "repeat", "trial", "seed", "rate", "qps", "rps"}
)

// Read makes a source of each client's results in the files. With objectives it rescores them. groupBy names the
// metadata that tell arms apart; if it is empty, all do but those that count runs or repeat the rate.
// A file that cannot be read makes every source INVALID, since a curve may lack points.
func Read(paths []string, scoring analysis.Options, groupBy []string) (sources []report.Source, err error) {
	var runs []*savedRun
	var unread []string
	for _, path := range paths {
		read, problem := readRuns(path, scoring.Objectives)
		if runs = append(runs, read...); problem != nil {
			err, unread = errors.Join(err, problem), append(unread, problem.Error())
		}
	}
	for _, key := range groupBy {
		if len(runs) > 0 && !slices.ContainsFunc(runs, func(r *savedRun) bool { return r.setup[key] != "" }) {
			return nil, errors.Join(err, fmt.Errorf("--group-by %s: no file has such metadata", key))
		}
	}
	for _, client := range []string{ours, theirs} {
		if own := slices.DeleteFunc(slices.Clone(runs), func(r *savedRun) bool { return r.client != client }); len(own) > 0 {
			source := group(own, groupBy, scoring.Attainment)
			if r := source.Report; len(unread) > 0 {
				r.State, r.Reasons = result.Invalid, append(r.Reasons, unread...)
			}
			sources = append(sources, source)
		}
	}
	return sources, err
}

// group makes curves of one client's runs. Those of one arm at one rate are its repeats.
func group(runs []*savedRun, groupBy []string, attainment float64) report.Source {
	r := &analysis.Report{
		Kind: spec.Sweep, Verdict: result.Verdict{State: result.Measured},
		Attainment: cmp.Or(attainment, spec.DefaultAttainment), Denominator: "duration",
	}
	files := &report.Files{Client: runs[0].client, Foreign: runs[0].client == theirs}
	keys := differingKeys(runs, groupBy)
	arms, seen := map[string][]*savedRun{}, map[string]string{}
	for _, run := range runs {
		identity := fmt.Sprint(run.date, run.setup, run.rate, run.duration, run.completed, run.reasons)
		if first, ok := seen[identity]; ok {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s repeats %s, so it is counted once", run.name, first))
			continue
		}
		seen[identity] = run.name
		name := armName(run, keys)
		arms[name] = append(arms[name], run)
	}
	for _, name := range slices.SortedFunc(maps.Keys(arms), plain.Compare) {
		files.Arms = append(files.Arms, addArm(r, name, arms[name]))
	}
	conclude(r, runs)
	report.Word(r)
	return report.Source{Report: r, Files: files}
}

// differingKeys lists the keys that tell these runs' arms apart.
func differingKeys(runs []*savedRun, groupBy []string) []string {
	differing := map[string]bool{}
	for _, run := range runs {
		for key, value := range run.setup {
			counts := slices.Contains(groupBy, key) || len(groupBy) == 0 && !slices.Contains(counters, strings.ToLower(key))
			if _, known := differing[key]; !known && (counts || slices.Contains(settings, key)) {
				differing[key] = slices.ContainsFunc(runs, func(other *savedRun) bool { return other.setup[key] != value })
			}
		}
	}
	maps.DeleteFunc(differing, func(_ string, differs bool) bool { return !differs })
	return slices.Sorted(maps.Keys(differing))
}

func armName(run *savedRun, keys []string) string {
	if len(keys) == 0 {
		return cmp.Or(run.setup["engine"], run.setup["model_id"], "results")
	}
	if len(keys) == 1 && (keys[0] == "engine" || keys[0] == "label") && run.setup[keys[0]] != "" {
		return run.setup[keys[0]]
	}
	var parts []string
	for _, key := range keys {
		parts = append(parts, key+"="+cmp.Or(run.setup[key], "(none)"))
	}
	return strings.Join(parts, ", ")
}

func addArm(r *analysis.Report, name string, runs []*savedRun) report.FileArm {
	arm := analysis.Arm{Name: name, Verdict: result.Verdict{State: runs[0].state}}
	about := report.FileArm{Setup: maps.Clone(runs[0].setup)}
	byRate := map[spec.Number][]*savedRun{}
	for _, run := range runs {
		maps.DeleteFunc(about.Setup, func(key, value string) bool { return run.setup[key] != value })
		about.Files, about.Dates = append(about.Files, run.name), append(about.Dates, run.date)
		if run.rate > 0 {
			byRate[run.rate] = append(byRate[run.rate], run)
		}
		if run.state == result.Measured {
			arm.State = result.Measured
		} else {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s is %s, so it is in no figure: %s", run.name, run.state, strings.Join(run.reasons, "; ")))
		}
	}
	for _, rate := range slices.Sorted(maps.Keys(byRate)) {
		arm.Points = append(arm.Points, pool(byRate[rate]))
	}
	analysis.ReadCurve(&arm, r.Attainment)
	scored := func(p analysis.Point) bool { return p.Goodput != nil }
	switch {
	case arm.State != result.Measured:
		arm.Reasons = []string{"none of its results stands"}
	case !slices.ContainsFunc(arm.Points, scored):
		arm.PeakText = "unknown: the runs had no --goodput, or only some of them had"
		arm.CapacityText = arm.PeakText
	case !slices.ContainsFunc(arm.Points, func(p analysis.Point) bool { return scored(p) && !p.Rate.IsInf() }):
		arm.PeakText = "unknown: only runs at a finite rate make a curve"
		arm.CapacityText = arm.PeakText
	case slices.ContainsFunc(arm.Points, func(p analysis.Point) bool { return p.Runs > 0 && !scored(p) }):
		arm.Warnings = append(arm.Warnings, "a rate at which some run had no --goodput is left out of the curve")
	}
	arm.Warnings = append(arm.Warnings, unlikeLengths(runs)...)
	for _, warning := range arm.Warnings {
		r.Warnings = append(r.Warnings, name+": "+warning)
	}
	for _, finding := range arm.Findings {
		finding.Arm = name
		r.Findings = append(r.Findings, finding)
	}
	slices.SortFunc(about.Files, plain.Compare)
	r.Arms = append(r.Arms, arm)
	return about
}

// unlikeLengths is the only sign of different workloads, since the files do not save the lengths that were asked for.
func unlikeLengths(runs []*savedRun) (warnings []string) {
	for i, what := range []string{"prompt", "output"} {
		var means []float64
		for _, run := range runs {
			if total := []*float64{run.input, run.output}[i]; total != nil && run.completed > 0 {
				means = append(means, *total/float64(run.completed))
			}
		}
		if len(means) > 0 && slices.Max(means) > 1.2*slices.Min(means) {
			warnings = append(warnings, fmt.Sprintf("the mean %s runs from %.0f to %.0f tokens among its files, so they may be different workloads; report each apart",
				what, slices.Min(means), slices.Max(means)))
		}
	}
	return warnings
}

func conclude(r *analysis.Report, runs []*savedRun) {
	if !slices.ContainsFunc(r.Arms, func(arm analysis.Arm) bool { return arm.State == result.Measured }) {
		r.State, r.Reasons = r.Arms[0].State, []string{"no result in these files stands"}
	}
	label := func(applies bool, name, meaning string) {
		if applies {
			r.Labels = append(r.Labels, analysis.Label{Name: name, Meaning: meaning})
		}
	}
	some := func(is func(*savedRun) bool) bool { return slices.ContainsFunc(runs, is) }
	label(runs[0].client == theirs, "another client", "vllm bench serve times from the actual send and does not check its own lateness, so these are not loadline's figures")
	label(some(func(run *savedRun) bool { return run.simulated }), analysis.LabelSimulated, "a simulator answered some of these runs")
	label(true, "no steady state", "each run began with an empty queue and its duration includes the drain, so a short run can pass a rate that a long one would fail")
	label(some(func(run *savedRun) bool { return run.rate.IsInf() || run.setup["max_concurrency"] != "" }), analysis.LabelClosedLoop,
		"some runs had an unbounded rate or a concurrency cap")

	first := runs[0].objectives
	if !some(func(run *savedRun) bool { return run.objectives == nil || run.objectives.String() != first.String() }) {
		r.Objectives = *first
	} else if runs[0].client == theirs && some(func(run *savedRun) bool { return run.good != nil }) {
		r.Warnings = append(r.Warnings, "the files do not save their objectives, so it is unchecked that every run had the same")
	}
	if len(r.Arms) > 1 {
		r.Warnings = append(r.Warnings, "nothing shows that the arms got the same requests, so they are not compared")
	}
}
