package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/manifest"
)

// Check refuses a plan that departs from its manifest, naming every difference.
// The plan must hold the effective workload and what each endpoint revealed.
func (m *Manifest) Check(plan *Spec) error {
	want := m.Spec()
	problems := departures(want, plan)
	for i, class := range want.Mix() {
		declaredFields, _ := fieldsOf(class.Workload).(map[string]any)
		for _, field := range plan.Fit.Omit {
			if _, ok := declaredFields[field]; ok {
				problems = append(problems, canon.Problem{Path: canon.Member(m.workloadPath(i)+".fields", field), Reason: "an arm refuses this field"})
			}
		}
	}
	for i, declared := range m.Arms {
		problems = append(problems, checkArm(canon.Element("$.arms", i), declared, want.Arms[i], plan)...)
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
func departures(want, plan *Spec) []canon.Problem {
	got := *plan
	if len(want.Load.Rates) == 0 {
		got.Load.Rates = nil
	}
	got.Load.Rates = slices.Sorted(slices.Values(got.Load.Rates))
	declarable := func(p *Spec) any {
		protocol := p.Protocol
		protocol.Sizing, protocol.Searched = nil, false
		var classes []documentClass
		for _, class := range p.Classes {
			classes = append(classes, documentClass{class, comparedWorkload(class.Workload)})
		}
		return map[string]any{
			"kind": p.Kind, "binding": p.Binding, "load": p.Load, "protocol": protocol, "workload": comparedWorkload(p.Workload), "classes": classes,
			"objectives": manifest.Objectives{Objectives: p.Objectives, Attainment: p.Attainment},
		}
	}
	return differences(canon.Root, declarable(&got), declarable(want))
}

func differences(path string, got, want any) (problems []canon.Problem) {
	gotTree, gotErr := canon.Tree(got)
	wantTree, wantErr := canon.Tree(want)
	if err := cmp.Or(gotErr, wantErr); err != nil {
		return []canon.Problem{{Path: path, Reason: err.Error()}}
	}
	for _, d := range canon.Diff(path, gotTree, wantTree) {
		problems = append(problems, canon.Problem{Path: d.Path, Reason: fmt.Sprintf("declared as %s, but it is %s", canon.Show(d.Want), canon.Show(d.Got))})
	}
	return problems
}

// documentWorkload spells a workload's fields as an object, as a manifest does.
type documentWorkload struct {
	loadcore.Workload
	Fields any `json:"fields,omitzero"`
}

// documentClass does the like for a class.
type documentClass struct {
	Class
	Workload documentWorkload `json:"workload"`
}

// comparedWorkload leaves out the path, since a file may move.
func comparedWorkload(w loadcore.Workload) documentWorkload {
	w.Path, w.Media.Path = "", ""
	return documentWorkload{w, fieldsOf(w)}
}

// workloadPath is where the manifest declares the workload of a class of Mix.
func (m *Manifest) workloadPath(class int) string {
	if len(m.Classes) == 0 {
		return "$.workload"
	}
	return canon.Element("$.classes", class) + ".workload"
}

// fieldsOf is the tree of a workload's extra fields, or their text if it is not JSON.
func fieldsOf(w loadcore.Workload) any {
	tree, err := canon.Parse([]byte(cmp.Or(w.Fields, "{}")))
	if err != nil {
		return w.Fields
	}
	return tree
}

func checkArm(path string, declared manifest.Arm, want Arm, plan *Spec) (problems []canon.Problem) {
	report := func(at, format string, args ...any) {
		problems = append(problems, canon.Problem{Path: path + at, Reason: fmt.Sprintf(format, args...)})
	}
	arm, endpoints := plan.Arm(declared.Name), want.Endpoints
	if arm == nil {
		report("", "the cohort is incomplete: the run has no arm %q", declared.Name)
		return problems
	}
	if arm.Model != declared.ServedModel {
		report(".served_model", "declared as %q, but requests name %q", declared.ServedModel, arm.Model)
	}
	if found := differences(path, settingsOf(*arm), settingsOf(want)); found != nil {
		return append(problems, found...)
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

// CheckDataset opens each workload, and holds its file to the declared digest.
func (m *Manifest) CheckDataset() error {
	for i, class := range m.Spec().Mix() {
		w := class.Workload
		w.FileSHA256 = ""
		source, err := workload.Open(w)
		if err != nil {
			return canon.Problem{Path: m.workloadPath(i), Reason: err.Error()}
		}
		actual := source.Spec().FileSHA256
		if source.Close(); actual != class.Workload.FileSHA256 {
			return canon.Problem{Path: m.workloadPath(i) + ".file_sha256", Reason: fmt.Sprintf("the SHA-256 of %s is %s", w.Path, actual)}
		}
	}
	return nil
}
