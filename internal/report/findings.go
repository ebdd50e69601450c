package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
)

// Word puts a report's findings into sentences. It leaves those that are already there.
func Word(r *analysis.Report) {
	wordVerdict(&r.Verdict, r.Findings)
	if r.Standing = string(r.State); r.State == result.Measured && r.Labelled(analysis.LabelUnfinished) {
		r.Standing = "UNFINISHED"
	}
	for i, label := range r.Labels {
		if label.Meaning == "" {
			r.Labels[i].Meaning = fill(labelMeanings[label.Name], r)
		}
	}
	all := slices.Concat(r.SetAside, r.Search)
	for i := range r.Arms {
		arm := &r.Arms[i]
		wordVerdict(&arm.Verdict, arm.Findings)
		wordLimit(arm.Limit, r.Plan, arm.Name)
		for j := range arm.Points {
			p := &arm.Points[j]
			wordVerdict(&p.Verdict, p.Findings)
			wordParts(p.Agents, p.Endpoints)
			wordFinding(p.Shortfall)
			all = append(all, p.Trials...)
		}
		if r.Kind.Grid() && !r.ByUsers() && arm.PeakText == "" {
			arm.PeakText, arm.CapacityText = curveTexts(arm)
		}
	}
	if c := r.Comparison; c != nil {
		wordVerdict(&c.Verdict, c.Findings)
		for i := range c.Pairs {
			c.Pairs[i].Summary = pairSummary(&c.Pairs[i])
		}
	}
	for i := range r.Carryover {
		c := &r.Carryover[i]
		wordVerdict(&c.Verdict, c.Findings)
		c.Summary = carryoverSummary(c)
		all = append(all, c.First, c.Repeat, c.Flushed)
	}
	for _, t := range all {
		wordTrial(t)
	}
}

func wordTrial(t *analysis.Trial) {
	if t != nil {
		wordVerdict(&t.Verdict, t.Findings)
		wordParts(t.Agents, t.Endpoints)
	}
}

func wordParts(agents []analysis.AgentPart, endpoints []analysis.EndpointPart) {
	for i := range agents {
		agents[i].Outlier = wordFinding(agents[i].Finding)
	}
	for i := range endpoints {
		endpoints[i].Outlier = wordFinding(endpoints[i].Finding)
	}
}

func wordVerdict(v *result.Verdict, findings analysis.Findings) {
	for i, f := range findings {
		list := &v.Reasons
		if f.State == "" {
			list = &v.Warnings
		}
		if text := wordFinding(&findings[i]); !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
}

// wordFinding sets a finding's text, with the place where it was seen, and returns it.
func wordFinding(f *analysis.Finding) string {
	if f == nil {
		return ""
	}
	f.Text = fill(cmp.Or(findingSentences[f.Code], string(f.Code)+" {{.unworded}}"), f.Values)
	switch {
	case f.Trial == nil:
	case f.State != "":
		f.Text = armTrial(*f.Trial) + ": " + f.Text
	case f.Others == 0:
		f.Text += fmt.Sprintf(" (%s)", rateAndRun(*f.Trial))
	default:
		f.Text += fmt.Sprintf(" (%s; likewise in %s)", rateAndRun(*f.Trial), plain.Count(f.Others, "other trial"))
	}
	if f.Arm != "" {
		f.Text = f.Arm + ": " + f.Text
	}
	return f.Text
}

// fill completes a sentence. One that does not fit its values shows why, since that must not cost a run its seal.
func fill(sentence string, values any) string {
	var text strings.Builder
	t, err := template.New("finding").Option("missingkey=error").Funcs(findingWords()).Parse(sentence)
	if err == nil {
		err = t.Execute(&text, values)
	}
	if err != nil {
		fmt.Fprintf(&text, "[%v: %v]", err, values)
	}
	return text.String()
}
