package report

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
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

// comparedSettings are a report's conditions. A capacity in steady state does not depend on the command that found it, or on how long it looked.
func comparedSettings(r *analysis.Report, steady bool) map[string]string {
	all := conditions(r)
	if all["attainment"] = target(r.Attainment); steady {
		delete(all, "kind")
		delete(all, "num_prompts")
	}
	return all
}

// Comparison sets separate runs side by side. They were not interleaved, so it ranks nothing.
type Comparison struct {
	Differences []Difference
	Cautions    []string
	sources     []Source
}

// Difference is a setting of the load or its scoring, with its value in each run.
type Difference struct {
	Setting string   `json:"setting"`
	Values  []string `json:"values"`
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

// Trend is one capacity as it changes.
type Trend struct {
	Label, Unit string
	Steps       []Step
}

// Step is an estimate at one place in a trend. High is infinite where it has no upper end.
type Step struct {
	At, Rate, Low, High float64
	Doubted             bool
}

// WriteTrend draws capacities along an axis, as an SVG file.
func WriteTrend(w io.Writer, title string, along page.Axis, trends []Trend, o Options) error {
	units := distinct(nil, collect(trends, func(t Trend) string { return t.Unit })...)
	c := &page.Chart{Title: title, X: along, Y: page.Axis{Name: "capacity (" + join(" or ", units...) + ")"}}
	for i, trend := range trends {
		c.Lines = append(c.Lines, page.Line{Label: trend.Label, Color: i, Stroke: page.Solid, Dots: true, Points: collect(trend.Steps, func(s Step) page.Point {
			return page.Point{X: s.At, Y: s.Rate, Low: s.Low, High: min(s.High, 100*s.Rate), Hollow: s.Doubted}
		})})
	}
	return writeChart(w, c, "Bars are 95% intervals. A hollow point is only \"at least\", or its report has doubts.", o)
}

func writeChart(w io.Writer, c *page.Chart, notes string, o Options) error {
	if c == nil || c.Empty() {
		return errors.New("there is no such chart, or it has nothing to draw yet")
	}
	_, err := io.WriteString(w, c.File(notes, o.Width))
	return err
}
