package report

import (
	"math"
	"slices"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

var offeredLoad = chart.Axis{Name: "offered load (req/s)"}

func curveBlocks(r *analysis.Report) []page.Block {
	if !r.Kind.Steady() {
		return nil
	}
	charts := []*chart.Chart{attainmentChart(r)}
	for _, l := range latencies {
		if l.metric != stats.ITL {
			charts = append(charts, latencyChart(r, l))
		}
	}
	charts[0].Keys = charts[1].Keys
	return []page.Block{
		page.Charts{Layout: page.Lead, Charts: []*chart.Chart{goodputChart(r)}, Sketch: "Goodput against offered load, in req/s:",
			Caption: "Goodput counts the requests that met every objective; throughput counts all that finished. " +
				"Bars are 95% intervals, cut off where they leave the chart. A ring marks the peak, a dotted line the capacity, and a hollow point a queue that was still growing."},
		page.Section{Title: "Attainment and latency",
			Help:   "The capacity is the highest load at which the share of good requests still meets its target. The latencies show which objective gives way first.",
			Blocks: []page.Block{page.Charts{Layout: page.Grid, Charts: charts}}},
	}
}

// armKeys names each arm's colour, then any strokes that the arms share.
func armKeys(r *analysis.Report, dots bool, strokes ...chart.Key) (keys []chart.Key) {
	for i, arm := range r.Arms {
		keys = append(keys, chart.Key{Color: i, Stroke: chart.Solid, Dot: dots, Label: page.Shorten(arm.Name, 64)})
	}
	for _, key := range strokes {
		key.Color = chart.Colors - 1
		keys = append(keys, key)
	}
	return keys
}

// against draws one figure of an arm against the offered load.
func against(arm analysis.Arm, color int, stroke chart.Stroke, of func(*analysis.Point) (float64, *analysis.Spread)) chart.Line {
	line := chart.Line{Color: color, Stroke: stroke, Dots: stroke == chart.Solid}
	for i := range arm.Points {
		p := &arm.Points[i]
		if p.Rate.IsInf() {
			continue
		}
		y, spread := of(p)
		point := chart.Point{X: float64(p.Rate), Y: y, Hollow: p.Growing}
		if spread != nil {
			point.Low, point.High = spread.Low, spread.High
		}
		line.Points = append(line.Points, point)
	}
	return line
}

func goodputChart(r *analysis.Report) *chart.Chart {
	c := &chart.Chart{
		Title: "Goodput and throughput", X: offeredLoad, Y: chart.Axis{Name: "req/s"},
		Lines: []chart.Line{{Stroke: chart.Guide, Points: []chart.Point{{}, {X: math.MaxFloat64}}}},
		Keys: armKeys(r, true, chart.Key{Stroke: chart.Thin, Label: "goodput"},
			chart.Key{Stroke: chart.Dashed, Label: "throughput"}, chart.Key{Stroke: chart.Guide, Label: "all that was offered"}),
	}
	for i, arm := range r.Arms {
		goodput := against(arm, i, chart.Solid, func(p *analysis.Point) (float64, *analysis.Spread) { return value(p.Goodput), p.GoodputSpread })
		c.Lines = append(c.Lines,
			against(arm, i, chart.Dashed, func(p *analysis.Point) (float64, *analysis.Spread) { return value(p.Throughput), p.ThroughputSpread }),
			goodput)
		// With many arms the words would hide the curves.
		word := func(s string) string {
			if len(r.Arms) > 3 {
				return ""
			}
			return s
		}
		if arm.Peak != nil {
			c.Marks = append(c.Marks, chart.Mark{Color: i, X: arm.Peak.Rate, Y: arm.Peak.Value, Label: word("peak ") + markText(arm.Peak)})
		}
		if arm.Capacity != nil {
			x := arm.Capacity.Value
			c.Marks = append(c.Marks, chart.Mark{Color: i, X: x, Y: goodput.At(x), Label: word("capacity ") + markText(arm.Capacity), Drop: true})
		}
	}
	return c
}

func attainmentChart(r *analysis.Report) *chart.Chart {
	c := &chart.Chart{
		Title: "Attainment", X: offeredLoad, Y: chart.Axis{Name: "good / offered", Scale: chart.Share}, Keys: armKeys(r, true),
		Rules: []chart.Rule{{Y: r.Attainment, Label: "target " + target(r.Attainment)}},
	}
	for i, arm := range r.Arms {
		c.Lines = append(c.Lines,
			against(arm, i, chart.Solid, func(p *analysis.Point) (float64, *analysis.Spread) { return value(p.Attainment), p.AttainmentSpread }))
	}
	return c
}

func objectiveRule(r *analysis.Report, l latency) []chart.Rule {
	limit := l.limit(r.Objectives)
	if limit == nil {
		return nil
	}
	return []chart.Rule{{Y: *limit, Label: "objective " + spec.Number(*limit).String() + " ms"}}
}

func latencyChart(r *analysis.Report, l latency) *chart.Chart {
	c := &chart.Chart{
		Title: l.long + " (" + l.short + ")", X: offeredLoad, Y: chart.Axis{Name: "ms", Scale: chart.Log}, Rules: objectiveRule(r, l),
		Keys: armKeys(r, true, chart.Key{Stroke: chart.Thin, Label: "p99"}, chart.Key{Stroke: chart.Dashed, Label: "median"}),
	}
	for i, arm := range r.Arms {
		c.Lines = append(c.Lines,
			against(arm, i, chart.Dashed, func(p *analysis.Point) (float64, *analysis.Spread) {
				median, _, _ := percentiles(l.of(&p.Figures))
				return median, nil
			}),
			against(arm, i, chart.Solid, func(p *analysis.Point) (float64, *analysis.Spread) {
				_, _, tail := percentiles(l.of(&p.Figures))
				return tail, nil
			}))
	}
	return c
}

func percentileChart(r *analysis.Report, l latency, rate spec.Number) *chart.Chart {
	c := &chart.Chart{
		Title: l.long + " (" + l.short + ")", X: chart.Axis{Name: "percentile", Scale: chart.Nines},
		Y: chart.Axis{Name: "ms"}, Rules: objectiveRule(r, l), Keys: armKeys(r, false),
	}
	for i, arm := range r.Arms {
		p := pointAt(arm, rate)
		if p == nil {
			continue
		}
		at := slices.IndexFunc(p.Curves, func(curve analysis.Curve) bool { return curve.Metric == l.metric })
		if at < 0 {
			continue
		}
		points := chartPoints(p.Curves[at].Points)
		// The maximum is p100, which is infinitely far along this axis. It stands just past its neighbour.
		if last := len(points) - 1; last > 0 && points[last].X == 100 {
			points[last].X = 100 - 0.8*(100-points[last-1].X)
		}
		c.Lines = append(c.Lines, chart.Line{Color: i, Stroke: chart.Solid, Points: points})
	}
	return c
}

func chartPoints(pairs [][2]float64) []chart.Point {
	points := make([]chart.Point, len(pairs))
	for i, pair := range pairs {
		points[i] = chart.Point{X: pair[0], Y: pair[1]}
	}
	return points
}

func distributionSection(r *analysis.Report, rate spec.Number) page.Section {
	charts := page.Charts{Layout: page.Grid}
	for _, l := range latencies {
		charts.Charts = append(charts.Charts, percentileChart(r, l, rate))
	}
	return page.Section{
		Title:  "Latency by percentile" + when(r.Kind.Steady(), ", at "+rateText(rate)+" req/s"),
		Help:   "From the merged HDR histograms of all runs. Each step to the right is ten times rarer; a curve ends at its slowest sample.",
		Blocks: []page.Block{charts},
	}
}
