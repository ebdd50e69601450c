package report

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
)

// Summary is what a list of runs shows of a report.
type Summary struct {
	Standing page.Cell
	Labels   []string
	// Unit is that of its capacities.
	Unit string
	// Arms are in the order of the report's.
	Arms []ArmSummary
	// Conditions is equal in reports whose capacities can be compared.
	Conditions string
}

// ArmSummary is an arm's answer, as a sentence that follows its name, and the figure within it.
type ArmSummary struct {
	Figure, Sentence string
	Doubted          bool
}

// Summarize takes a folder's report.
func Summarize(r *analysis.Report) Summary {
	all := badges(r)
	settings, _ := jsonio.Marshal(comparedSettings(r, r.Kind.Steady())) // they are strings
	s := Summary{Standing: all[0], Unit: loadUnit(r), Labels: collect(all[1:], func(c page.Cell) string { return c.Text }), Conditions: fmt.Sprintf("%.8x", sha256.Sum256(settings))}
	for _, arm := range r.Arms {
		a := answerOf(Source{Report: r}, arm.Name, "")
		s.Arms = append(s.Arms, ArmSummary{
			Figure: when(strings.HasSuffix(a.Verb, "at least"), "at least ") + a.Figure, Sentence: join(" ", a.Verb, a.Figure, a.Rest),
			Doubted: inDoubt(r, arm.Name),
		})
	}
	return s
}

// Traffic names a plan's workload in a few words.
func Traffic(plan *spec.Spec) string {
	if len(plan.Classes) > 0 {
		return "mix of " + plain.Some(collect(plan.Classes, func(c spec.Class) string { return c.Name }), 4)
	}
	w := plan.Workload
	prompts := fmt.Sprintf("%s file %.8s", w.Dataset, w.FileSHA256)
	if w.Path == "" {
		prompts = join(", ", w.Dataset, fmt.Sprint(w.PrefixLen+w.InputLen, " in"), when(w.OutputLen > 0, fmt.Sprint(w.OutputLen, " out")))
	}
	return join(", ", w.API, prompts, when(w.Turns != "", w.Turns+" turns"), when(w.Media.MaxItems > 0, "with media"))
}
