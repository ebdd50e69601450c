package binding

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/manifest"
)

// Check refuses a plan that departs from its manifest, naming every difference.
// The plan must hold the effective workload and what each endpoint revealed.
func Check(m *manifest.Sweep, plan *spec.Spec) error {
	want, err := Plan(m)
	if err != nil {
		return err
	}
	problems, err := departures(want, plan)
	if err != nil {
		return err
	}
	declaredFields, _ := fieldsOf(m.Workload).(map[string]any)
	for _, field := range plan.Fit.Omit {
		if _, ok := declaredFields[field]; ok {
			problems = append(problems, canon.Problem{Path: canon.Member("$.workload.fields", field), Reason: "an arm refuses this field"})
		}
	}
	for i, declared := range m.Arms {
		problems = append(problems, checkArm(canon.Element("$.arms", i), declared, want.Arms[i].Endpoints, plan)...)
	}
	for _, arm := range plan.Arms {
		if !slices.ContainsFunc(m.Arms, func(a manifest.Arm) bool { return a.Name == arm.Name }) {
			problems = append(problems, canon.Problem{Path: "$.arms", Reason: fmt.Sprintf("does not declare the arm %q", arm.Name)})
		}
	}
	if len(problems) > 0 {
		return fmt.Errorf("the run differs from its manifest; mend whichever is wrong:\n%w", canon.Join(problems))
	}
	return nil
}

// departures compares all but the arms, leaving out what a run works out for itself.
func departures(want, plan *spec.Spec) (problems []canon.Problem, err error) {
	got := *plan
	if len(want.Load.Rates) == 0 {
		got.Load.Rates = nil
	}
	got.Load.Rates = slices.Sorted(slices.Values(got.Load.Rates))
	var trees [2]any
	for i, p := range []*spec.Spec{&got, want} {
		requests := p.Workload
		requests.Path, requests.Fields = "", ""
		protocol := p.Protocol
		protocol.Sizing, protocol.Searched = nil, false
		trees[i], err = canon.Tree(map[string]any{
			"kind": p.Kind, "binding": p.Binding, "load": p.Load, "protocol": protocol, "workload": requests,
			"objectives": manifest.Objectives{Objectives: p.Objectives, Attainment: p.Attainment},
		})
		if err != nil {
			return nil, err
		}
		trees[i].(map[string]any)["workload"].(map[string]any)["fields"] = fieldsOf(p.Workload)
	}
	for _, d := range canon.Diff(canon.Root, trees[0], trees[1]) {
		problems = append(problems, canon.Problem{Path: d.Path, Reason: fmt.Sprintf("declared as %s, but it is %s", canon.Show(d.Want), canon.Show(d.Got))})
	}
	return problems, nil
}

// fieldsOf is the tree of a workload's extra fields, or their text if it is not JSON.
func fieldsOf(w loadcore.Workload) any {
	tree, err := canon.Parse([]byte(cmp.Or(w.Fields, "{}")))
	if err != nil {
		return w.Fields
	}
	return tree
}

func checkArm(path string, declared manifest.Arm, endpoints []string, plan *spec.Spec) (problems []canon.Problem) {
	report := func(at, format string, args ...any) {
		problems = append(problems, canon.Problem{Path: path + at, Reason: fmt.Sprintf(format, args...)})
	}
	arm := plan.Arm(declared.Name)
	if arm == nil {
		report("", "the cohort is incomplete: the run has no arm %q", declared.Name)
		return problems
	}
	if arm.Model != declared.ServedModel {
		report(".served_model", "declared as %q, but requests name %q", declared.ServedModel, arm.Model)
	}
	if !slices.Equal(arm.Endpoints, endpoints) {
		report(".endpoints", "declared as %q, but they are %q", endpoints, arm.Endpoints)
		return problems
	}
	if len(arm.Servers) != len(endpoints) {
		report(".endpoints", "the cohort is incomplete: not every endpoint of %q answered", declared.Name)
		return problems
	}
	for j, server := range arm.Servers {
		differs := func(at, want, got string) {
			if want != got {
				report(at, "declared as %q, but %s says %q", want, endpoints[j], got)
			}
		}
		differs(".engine", declared.Engine, server.Engine)
		differs(".version", cmp.Or(declared.Version, server.Version), server.Version)
		if declared.ServedModel != "" && len(server.Models) > 0 && !slices.Contains(server.Models, declared.ServedModel) {
			report(".served_model", "declared as %q, but %s lists %.200q", declared.ServedModel, endpoints[j], server.Models[:min(5, len(server.Models))])
		}
		for _, key := range slices.Sorted(maps.Keys(declared.Settings)) {
			differs(canon.Member(".settings", key), declared.Settings[key], server.Settings[key])
		}
	}
	return problems
}
