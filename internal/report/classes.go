package report

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

// parseScoring reads objectives for the whole study, such as ttft:500, and for one class, such as chat=ttft:500.
func parseScoring(pairs []string, scoring *analysis.Options) (err error) {
	byClass := map[string][]string{}
	for _, pair := range pairs {
		class, objective, named := strings.Cut(pair, "=")
		if !named || !strings.Contains(objective, ":") {
			class, objective = "", pair
		}
		byClass[class] = append(byClass[class], objective)
	}
	scoring.Classes = map[string]stats.Objectives{}
	for class, own := range byClass {
		objectives, problem := stats.ParseObjectives(own)
		if err = errors.Join(err, problem); class == "" {
			scoring.Objectives = &objectives
		} else {
			scoring.Classes[class] = objectives
		}
	}
	return err
}

// scoringText spells the objectives in use as report --goodput takes them, and plannedText those of the plan.
func scoringText(r *analysis.Report) string {
	return cmp.Or(r.Objectives.String(), join(" ", collect(r.Classes, func(c analysis.Class) string { return classPairs(c.Name, c.Objectives) })...))
}

func plannedText(plan *spec.Spec) string {
	return join(" ", collect(plan.Mix(), func(c spec.Class) string { return classPairs(c.Name, c.Objectives) })...)
}

func classPairs(class string, o stats.Objectives) string {
	return join(" ", collect(strings.Fields(o.String()), func(pair string) string { return suffixed(spec.ClassKey(class), "=") + pair })...)
}

// goodText says what makes a request good, for each class if there are classes.
func goodText(r *analysis.Report) string {
	return cmp.Or(objectivesText(r.Objectives), join("; ", collect(r.Classes, func(c analysis.Class) string {
		return cmp.Or(objectivesText(c.Objectives), "completed") + " for " + c.Name
	})...))
}

// weakestLine names the class that fails first.
func weakestLine(r *analysis.Report, arm *analysis.Arm) string {
	w := arm.Weakest
	switch {
	case len(r.Classes) == 0 || r.ByUsers() || !slices.ContainsFunc(arm.Points, func(p analysis.Point) bool { return p.Runs > 0 }):
		return ""
	case w == nil:
		return "No class was seen to miss " + target(r.Attainment) + " good."
	case w.Attainment == nil:
		return "The class " + w.Class + " fails first" + when(len(w.Tied) > 0, ", though too nearly with "+plain.Some(w.Tied, 4)+" to be sure") + "."
	}
	return fmt.Sprintf("The class %s %s, with %s good at %s%s.", w.Class, cmp.Or(when(r.Kind.Steady(), "fails first"), "misses "+target(r.Attainment)),
		Share(w.Attainment), perSecond(w.Rate), when(len(w.Tied) > 0, ", where "+plain.Some(w.Tied, 4)+" missed too"))
}

// groupTable has a line for each class, or each adapter, of those rows. A short report keeps so many of each row's, the weakest.
func groupTable(r *analysis.Report, shown []row, adapters bool, most int) *page.Table {
	table := newTable(words(cmp.Or(when(adapters, "adapter"), "class")), levelColumn(r, "load"),
		grouped("", "requests", "failed", "good"), grouped("TTFT ms", "p50", "p99"), grouped("TPOT ms", "p50", "p99"), grouped("E2EL ms", "p50", "p99"))
	for _, w := range shown {
		groups := w.Classes
		if adapters {
			groups = w.Adapters
		}
		if len(groups) > most {
			byAttainment := func(a, b analysis.Group) int { return cmp.Compare(value(a.Attainment), value(b.Attainment)) }
			groups = slices.SortedStableFunc(slices.Values(groups), byAttainment)[:most]
		}
		for _, g := range groups {
			own := r.Objectives
			if at := slices.IndexFunc(r.Classes, func(c analysis.Class) bool { return c.Name == g.Name }); at >= 0 && !adapters {
				own = r.Classes[at].Objectives
			}
			line := append(cells(page.Shorten(g.Name, 24), w.name(), strconv.Itoa(g.Offered), strconv.Itoa(g.Offered-g.Completed)),
				page.Cell{Text: Share(g.Attainment), Tone: cmp.Or(when(value(g.Attainment) >= r.Attainment, page.Good), page.Warn)})
			figures := &analysis.Figures{TTFT: g.TTFT, TPOT: g.TPOT, E2EL: g.E2EL}
			for _, l := range []latency{latencies[0], latencies[1], latencies[3]} {
				for _, ms := range []float64{l.of(figures).P50, l.of(figures).P99} {
					line = append(line, page.Cell{Text: Figure(ms), Tone: when(ms > l.limit(own), page.Warn)})
				}
			}
			table.Add(armCell(r, w.arm), line...)
		}
	}
	return table
}

// shortGroups shows the classes, or else the adapters, of the first arms: where a class first missed, or else at the rate in focus.
func shortGroups(r *analysis.Report) *page.Table {
	focus, _ := inDepth(r, 0)
	for _, w := range rows(r) {
		at := slices.IndexFunc(focus, func(f row) bool { return f.arm == w.arm })
		if weakest := r.Arms[armColor(r, w.arm)].Weakest; at >= 0 && w.stage == "" && weakest != nil && weakest.Rate == w.Rate {
			focus[at] = w
		}
	}
	const mostRows = 6
	focus = focus[:min(len(focus), mostAnswers)]
	return groupTable(r, focus, len(r.Classes) == 0, mostRows/max(len(focus), 1))
}

func classesSection(r *analysis.Report) page.Section {
	var charts page.Charts
	for _, arm := range r.Arms {
		if len(r.Classes) > 0 && r.Kind.Steady() && !r.ByUsers() {
			charts.Charts = append(charts.Charts, classChart(r, &arm))
		}
	}
	adapters := groupTable(r, rows(r), true, math.MaxInt)
	return page.Section{
		Title:  "By " + join(" and by ", when(len(r.Classes) > 0, "class"), when(len(adapters.Bands) > 0, "adapter")),
		Help:   when(len(r.Classes) > 0, "Each class is judged by its own objectives, and a load passes only if every class does. The load is that of all classes together."),
		Blocks: []page.Block{charts, groupTable(r, rows(r), false, math.MaxInt), adapters},
	}
}

func classChart(r *analysis.Report, arm *analysis.Arm) *page.Chart {
	c := &page.Chart{
		Title: "Share of each class that was good" + when(len(r.Arms) > 1, ": "+page.Shorten(arm.Name, 24)),
		X:     offeredLoad(r), Y: page.Axis{Name: "good / offered", Scale: page.Share}, Rule: &page.Rule{Y: r.Attainment, Label: "target " + target(r.Attainment)},
	}
	for i, class := range r.Classes {
		line := page.Line{Label: class.Name, Color: len(r.Arms) + i, Stroke: page.Solid, Dots: true}
		for _, p := range arm.Points {
			if p.Classes != nil {
				line.Points = append(line.Points, page.Point{X: float64(p.Rate), Y: value(p.Classes[i].Attainment), Hollow: p.Growing})
			}
		}
		c.Lines = append(c.Lines, line)
	}
	return c
}

// classFacts describe each class for the provenance.
func (f *facts) classFacts() {
	for _, class := range f.plan.Mix()[:len(f.plan.Classes)] {
		w := class.Workload
		f.add("class "+class.Name, target(class.Share), datasetText(w), join(", ", f.lengthTexts(w)...), w.Fields, plain.Some(w.LoRAModules, 8),
			when(len(class.Headers) > 0, "with "+plain.Some(class.Headers, 4)), w.FileSHA256)
	}
}
