package report

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
)

func offeredLoad(r *analysis.Report) page.Axis {
	return page.Axis{Name: "offered load (" + loadUnit(r) + ")"}
}

func leadChart(r *analysis.Report) page.Charts {
	const marks = "An upright line is the capacity, and bars are 95% intervals, cut off where they leave the chart. A hollow point had a queue that was still growing."
	switch {
	case r.Kind.Grid():
		return page.Charts{Charts: []*page.Chart{goodputChart(r)},
			Caption: "Goodput counts the requests that met every objective, and a ring marks its peak; throughput counts all that finished. " + marks}
	case r.Kind.Steady():
		return page.Charts{Charts: []*page.Chart{attainmentChart(r)},
			Caption: "Each point is a rate that was tried, some with few requests; the estimate rests on them all. " + marks}
	}
	return page.Charts{}
}

func curvesSection(r *analysis.Report) page.Section {
	var charts page.Charts
	if r.Kind.Grid() {
		charts.Charts = []*page.Chart{attainmentChart(r), latencies[0].chart(r), latencies[1].chart(r), latencies[3].chart(r)}
	} else if r.Kind.Steady() {
		charts.Charts = collect(latencies, func(l latency) *page.Chart { return l.chart(r) })
	}
	return page.Section{Title: "As the load rises", Blocks: []page.Block{charts},
		Help: "The capacity is the highest load at which the share of good requests still meets its target. The latencies show which objective gives way first."}
}

// addCurves draws one figure of each arm against the offered load. The legend names the arm by its solid line.
func addCurves(c *page.Chart, r *analysis.Report, stroke page.Stroke, of func(*analysis.Point) (float64, *analysis.Spread)) {
	for i, arm := range r.Arms {
		line := page.Line{Label: when(stroke == page.Solid, page.Shorten(arm.Name, 64)), Color: i, Stroke: stroke, Dots: stroke == page.Solid}
		for _, p := range arm.Points {
			y, spread := of(&p)
			spread = cmp.Or(spread, &analysis.Spread{})
			line.Points = append(line.Points, page.Point{X: float64(p.Rate), Y: y, Low: spread.Low, High: spread.High, Hollow: p.Growing})
		}
		c.Lines = append(c.Lines, line)
	}
}

// explain adds a stroke that the arms share to the legend.
func explain(c *page.Chart, stroke page.Stroke, label string) {
	c.Lines = append(c.Lines, page.Line{Label: label, Color: page.Grey, Stroke: stroke})
}

func capacitySpans(r *analysis.Report) (spans []page.Span) {
	for i, arm := range r.Arms {
		if c := capacityOf(&arm); c != nil {
			span := page.Span{Label: when(len(r.Arms) > 1, page.Shorten(arm.Name, 16)+": ") + "capacity " + when(c.AtLeast, "≥ ") + Figure(c.Rate), Color: i, From: c.Rate, To: c.Rate, At: c.Rate}
			if !math.IsNaN(c.Low) {
				span.From, span.To = c.Low, *cmp.Or(c.High, new(math.Inf(1)))
			}
			spans = append(spans, span)
		}
	}
	return spans
}

func goodputChart(r *analysis.Report) *page.Chart {
	c := &page.Chart{Title: "Goodput and throughput", X: offeredLoad(r), Y: page.Axis{Name: "req/s"}, Spans: capacitySpans(r), Diagonal: !hasSessions(r)}
	addCurves(c, r, page.Solid, func(p *analysis.Point) (float64, *analysis.Spread) { return value(p.Goodput), p.GoodputSpread })
	for i, arm := range r.Arms {
		if line := &c.Lines[i]; arm.Peak != nil && r.Kind.Grid() {
			line.Label += " (peak " + markText(arm.Peak) + ")"
			for j := range line.Points {
				line.Points[j].Ring = line.Points[j].X == arm.Peak.Rate
			}
		}
	}
	addCurves(c, r, page.Dashed, func(p *analysis.Point) (float64, *analysis.Spread) { return value(p.Throughput), p.ThroughputSpread })
	explain(c, page.Thin, "goodput")
	explain(c, page.Dashed, "throughput")
	if c.Diagonal {
		explain(c, page.Guide, "all that was offered")
	}
	return c
}

func attainmentChart(r *analysis.Report) *page.Chart {
	c := &page.Chart{
		Title: "Share of requests that were good", X: offeredLoad(r), Y: page.Axis{Name: "good / offered", Scale: page.Share},
		Rule: &page.Rule{Y: r.Attainment, Label: "target " + target(r.Attainment)},
	}
	addCurves(c, r, page.Solid, func(p *analysis.Point) (float64, *analysis.Spread) {
		if len(p.Classes) > 0 {
			c.Title = "Share of the weakest class that was good"
			return value(p.WeakestClass().Attainment), nil
		}
		return value(p.Attainment), p.AttainmentSpread
	})
	if !r.Kind.Grid() { // it leads the page, and rates that were searched for are too uneven to make a curve
		c.Spans = capacitySpans(r)
		for i := range c.Lines {
			c.Lines[i].Stroke = page.Guide
		}
	}
	return c
}

func (l latency) rule(r *analysis.Report) *page.Rule {
	return &page.Rule{Y: l.limit(r.Objectives), Label: "objective " + spec.Number(l.limit(r.Objectives)).String() + " ms"}
}

func (l latency) chart(r *analysis.Report) *page.Chart {
	c := &page.Chart{Title: l.long + " (" + l.short + ")", X: offeredLoad(r), Y: page.Axis{Name: "ms", Scale: page.Log}, Rule: l.rule(r)}
	addCurves(c, r, page.Dashed, func(p *analysis.Point) (float64, *analysis.Spread) { return l.of(&p.Figures).P50, nil })
	addCurves(c, r, page.Solid, func(p *analysis.Point) (float64, *analysis.Spread) { return l.of(&p.Figures).P99, nil })
	explain(c, page.Thin, "p99")
	explain(c, page.Dashed, "median")
	return c
}

func (l latency) percentileChart(r *analysis.Report, focus []row) *page.Chart {
	c := &page.Chart{Title: l.long + " (" + l.short + ")", X: page.Axis{Name: "percentile", Scale: page.Nines}, Y: page.Axis{Name: "ms"}, Rule: l.rule(r)}
	for _, w := range focus {
		if at := slices.IndexFunc(w.Curves, func(curve analysis.Curve) bool { return curve.Metric == l.metric }); at >= 0 {
			points := chartPoints(w.Curves[at].Points)
			// The maximum is p100, which is infinitely far along this axis. It stands just past its neighbour.
			if last := len(points) - 1; last > 0 && points[last].X == 100 {
				points[last].X = 100 - 0.8*(100-points[last-1].X)
			}
			c.Lines = append(c.Lines, page.Line{Label: page.Shorten(w.arm, 64), Color: armColor(r, w.arm), Stroke: page.Solid, Points: points})
		}
	}
	return c
}

func chartPoints(pairs [][2]float64) []page.Point {
	return collect(pairs, func(pair [2]float64) page.Point { return page.Point{X: pair[0], Y: pair[1]} })
}

func distributionSection(r *analysis.Report, focus []row) page.Section {
	return page.Section{
		Title:  "Latency by percentile" + atRate(r, focus),
		Help:   "From the merged HDR histograms of all runs. Each step to the right is ten times rarer; a curve ends at its slowest sample.",
		Blocks: []page.Block{page.Charts{Charts: collect(latencies, func(l latency) *page.Chart { return l.percentileChart(r, focus) })}},
	}
}

// writeSVG draws one chart that stands alone, so it carries the report's state and labels.
func writeSVG(w io.Writer, sources []Source, o Options) error {
	if len(sources) != 1 {
		return errors.New("a chart shows one folder, or one client's result files; name only one")
	}
	r := sources[0].Report
	focus, _ := inDepth(r, o.Rate) // WriteAll has checked the rate
	charts := map[string]*page.Chart{"goodput": goodputChart(r), "attainment": attainmentChart(r), "cost": costChart(r)}
	for _, l := range latencies {
		c := l.percentileChart(r, focus)
		c.Title += atRate(r, focus)
		charts[string(l.metric)], charts[string(l.metric)+"-percentiles"] = l.chart(r), c
	}
	if r.Tuning != nil {
		charts["settings"] = settingsChart(r)
	}
	name := cmp.Or(o.Chart, when(r.Tuning != nil, "settings"), when(r.Kind.Grid(), "goodput"), when(r.Kind.Steady(), "attainment"), string(latenciesOf(r)[0].metric)+"-percentiles")
	if r.ByUsers() {
		name, charts = cmp.Or(o.Chart, "frontier"), map[string]*page.Chart{"frontier": frontierChart(sources[0])}
	}
	switch {
	case charts[name] == nil:
		return fmt.Errorf("unknown chart %q; use one of %s", name, join(", ", slices.Sorted(maps.Keys(charts))...))
	case charts[name].Empty():
		return fmt.Errorf("these results have nothing to draw in the %s chart; the text report shows what they hold", name)
	}
	head := badges(r)[0]
	notes := join(" · ", when(head.Tone != page.Good, head.Text), subtitle(Source{Report: r}), join(" · ", labelNames(r)...))
	_, err := io.WriteString(w, charts[name].File(notes, o.Width))
	return err
}
