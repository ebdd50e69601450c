package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
)

// Difference is a setting of the load or its scoring, with its value in each run.
type Difference struct {
	Setting string   `json:"setting"`
	Values  []string `json:"values"`
}

// conditions lists what must be equal in two runs. It takes the whole of the
// workload and the load, less what may differ, so that a new setting counts unasked.
func conditions(r *analysis.Report) map[string]string {
	p := r.Plan
	all := map[string]string{
		"kind": string(p.Kind), "objectives": scoringText(r), "flush": p.Protocol.Flush, "omitted fields": strings.Join(p.Fit.Omit, " "),
		"simulated": fmt.Sprint(r.Labelled(analysis.LabelSimulated)),
	}
	parts := map[string]any{"": p.Load}
	for _, class := range p.Mix() {
		class.Workload.Media.Path = "" // files may move, and their digest says whether they are the same
		parts[class.Name+" "] = class.Workload
		if class.Name != "" {
			all[class.Name+" share"], all[class.Name+" headers"] = target(class.Share), strings.Join(class.Headers, " ")
		}
	}
	for of, part := range parts {
		var members map[string]jsontext.Value
		data, _ := jsonio.Marshal(part) // both were read from JSON
		_ = jsonio.Unmarshal(data, &members)
		for key, value := range members {
			if !slices.Contains([]string{"seed", "rates", "runs", "path"}, key) {
				all[strings.TrimSpace(of+key)] = string(value)
			}
		}
	}
	all["route"] = p.Load.Path
	return all
}

// differing lists the conditions on which some runs disagree.
func differing(runs ...map[string]string) (found []Difference) {
	names := map[string]string{}
	for _, run := range runs {
		maps.Copy(names, run)
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		values := collect(runs, func(run map[string]string) string { return cmp.Or(strings.Trim(run[name], `"`), "unset") })
		if len(distinct(nil, values...)) > 1 {
			found = append(found, Difference{name, values})
		}
	}
	return found
}

// comparedSettings are a report's conditions. A capacity in steady state does not depend on the command that found it, or on how long it looked.
func comparedSettings(r *analysis.Report, steady bool) map[string]string {
	all := conditions(r)
	if all["attainment"] = target(r.Attainment); steady {
		delete(all, "kind")
		delete(all, "num_prompts")
	}
	return all
}
