package report

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

// Comparison sets separate runs side by side. They were not interleaved, so it ranks nothing.
type Comparison struct {
	Differences []Difference
	Cautions    []string
	sources     []Source
}

// Compare takes the reports of folders.
func Compare(sources []Source) Comparison {
	c := Comparison{sources: sources}
	steady := !slices.ContainsFunc(sources, func(s Source) bool { return !s.Report.Kind.Steady() })
	settings := collect(sources, func(s Source) map[string]string { return comparedSettings(s.Report, steady) })
	var models []string
	for i, s := range sources {
		r := s.Report
		if !r.Kind.Steady() {
			settings[i]["rate"] = join(" ", collect(r.Plan.Load.Rates, spec.Number.String)...)
		}
		if head := badges(r)[0]; head.Tone != page.Good {
			c.Cautions = append(c.Cautions, s.Name()+" is "+head.Text+"; see its own report.")
		}
		models = distinct(models, collect(r.Plan.Arms, func(arm spec.Arm) string { return arm.Model })...)
	}
	c.Differences = differing(settings...)
	if len(models) > 1 {
		c.Cautions = append(c.Cautions, "The runs served different models: "+join(", ", models...)+".")
	}
	c.Cautions = append(c.Cautions, "Separate runs are not interleaved, so whatever changed between them is part of any difference.")
	return c
}

// merged is a report that only charts may read: every run's arms, under the run's name.
func (c Comparison) merged() *analysis.Report {
	first := c.sources[0].Report
	all := &analysis.Report{Kind: spec.Sweep, Plan: first.Plan, Objectives: first.Objectives, Attainment: first.Attainment}
	for _, s := range c.sources {
		if s.Report.Kind.Steered() {
			all.Kind = s.Report.Kind
		}
		if s.Report.Objectives.String() != first.Objectives.String() {
			all.Objectives = stats.Objectives{} // no one rule is true of all
		}
		for _, arm := range s.Report.Arms {
			arm.Name = s.Name() + ": " + arm.Name
			all.Arms = append(all.Arms, arm)
		}
	}
	return all
}

// Write renders it as html, or one of its charts as svg.
func (c Comparison) Write(w io.Writer, format string, o Options) error {
	all := c.merged()
	lead := map[bool]string{true: "goodput", false: "attainment"}[all.Kind.Grid()]
	charts := map[string]*page.Chart{"goodput": goodputChart(all), "attainment": attainmentChart(all)}
	if slices.ContainsFunc(c.Differences, func(d Difference) bool { return d.Setting == "attainment" }) {
		charts["attainment"].Rule = nil
	}
	var others []*page.Chart
	for _, l := range latencies {
		charts[string(l.metric)] = l.chart(all)
		others = append(others, charts[string(l.metric)])
	}
	badge := page.Cell{Text: "same load and objectives", Tone: page.Good}
	if len(c.Differences) > 0 {
		badge = page.Cell{Text: "NOT COMPARABLE", Tone: page.Bad}
	}
	switch format {
	case "svg":
		return writeChart(w, charts[cmp.Or(o.Chart, lead)], badge.Text, o)
	case "html":
		return page.WriteHTML(w, []page.Page{{
			Title: "Runs side by side", Badges: []page.Cell{badge}, Subtitle: join(" · ", collect(c.sources, Source.Name)...), Lead: c.lead(),
			Blocks: []page.Block{page.Charts{Charts: []*page.Chart{charts[lead]}}, page.Section{Title: "As the load rises", Blocks: []page.Block{page.Charts{Charts: others}}}},
		}})
	}
	return errors.New("a comparison comes as json, html or svg")
}

func (c Comparison) lead() []page.Block {
	differences := &page.Table{Columns: []page.Column{{Name: "they differ in", Words: true}}}
	var answers page.Answers
	for _, s := range c.sources {
		differences.Columns = append(differences.Columns, page.Column{Name: s.Name(), Words: true})
		for _, arm := range s.Report.Arms {
			a := answerOf(s, arm.Name, "")
			a.Color, a.Arm = len(answers), s.Name()+": "+arm.Name
			answers = append(answers, a)
		}
	}
	for _, d := range c.Differences {
		setting, isDuration := strings.CutSuffix(d.Setting, "_ns")
		row := []string{strings.ReplaceAll(setting, "_", " ")}
		for _, value := range d.Values {
			if duration, err := time.ParseDuration(value + "ns"); isDuration && err == nil {
				value = duration.String()
			}
			row = append(row, value)
		}
		differences.Add(page.Cell{}, cells(row...)...)
	}
	return []page.Block{differences, page.Notes(collect(c.Cautions, func(text string) page.Note { return note(page.Warn, "", text) })), answers}
}
