package report

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// A page draws only a few trials and sampled sources, so that it stays small however large the sweep.
const (
	mostTimelines = 8
	mostSetAside  = 3
	mostSampled   = 8
)

func timelineSection(r *analysis.Report, rate spec.Number) page.Section {
	section := page.Section{
		Title: "Inside a trial",
		Help: when(r.Kind.Steady(), "Only the shaded window is scored, and in a steady state its lines are level. ") +
			"loadline's own delay must stay under its limit, or the trial does not count.",
	}
	for i, trial := range timelineTrials(r, rate) {
		charts := page.Charts{Layout: page.Strip, Charts: timelineCharts(r, trial)}
		name := trialName(r, trial)
		if trial.State != result.Measured {
			name += ": " + string(trial.State) + ", in no figure"
		}
		section.Blocks = append(section.Blocks, page.Fold{Title: name, Open: i == 0, Blocks: []page.Block{charts}})
	}
	return section
}

// timelineTrials is each arm's first run at rate, then the first attempts that did not stand.
func timelineTrials(r *analysis.Report, rate spec.Number) (chosen []*analysis.Trial) {
	for _, trial := range trials(r) {
		twin := func(t *analysis.Trial) bool { return t.Arm == trial.Arm && t.Purpose == trial.Purpose }
		if len(chosen) < mostTimelines && (trial.Rate == rate || !r.Kind.Steady()) && !slices.ContainsFunc(chosen, twin) {
			chosen = append(chosen, trial)
		}
	}
	limit := len(chosen) + mostSetAside
	for _, trial := range r.SetAside {
		drawn := slices.ContainsFunc(chosen, func(t *analysis.Trial) bool { return t.Seq == trial.Seq })
		if len(chosen) < limit && !drawn && trial.State != result.Measured && len(trial.Timeline.Bins) > 0 {
			chosen = append(chosen, trial)
		}
	}
	return chosen
}

func trialName(r *analysis.Report, t *analysis.Trial) string {
	name := t.Arm + " at " + rateText(t.Rate) + " req/s"
	switch {
	case t.Purpose != result.Measure:
		name += ", " + string(t.Purpose)
	case r.Kind.Steady():
		name += ", run " + strconv.Itoa(t.Run)
	}
	if t.Attempt > 1 || t.State != result.Measured && r.Kind.Steady() {
		name += ", attempt " + strconv.Itoa(t.Attempt)
	}
	return name
}

// panel is one chart of a trial's timeline.
type panel struct {
	*chart.Chart
	timeline *analysis.Timeline
}

func newPanel(t *analysis.Trial, title string, y chart.Axis) panel {
	c := &chart.Chart{Title: title, Y: y, X: chart.Axis{Name: "seconds", Max: t.Timeline.Step * float64(len(t.Timeline.Bins))}}
	if t.LeadInRequests+t.TailRequests > 0 {
		c.Shade = &chart.Span{From: t.WindowStart, To: t.WindowEnd}
	}
	return panel{c, &t.Timeline}
}

func (p panel) add(color int, label string, points []chart.Point) {
	p.Lines = append(p.Lines, chart.Line{Color: color, Stroke: chart.Thin, Points: points})
	p.Keys = append(p.Keys, chart.Key{Color: color, Stroke: chart.Thin, Label: label})
}

// addBins joins the steps that have a value.
func (p panel) addBins(color int, label string, of func(analysis.Bin) *float64) {
	var points []chart.Point
	for _, bin := range p.timeline.Bins {
		if y := of(bin); y != nil {
			points = append(points, chart.Point{X: bin.At + p.timeline.Step/2, Y: *y})
		}
	}
	p.add(color, label, points)
}

func timelineCharts(r *analysis.Report, t *analysis.Trial) []*chart.Chart {
	own, grey := armIndex(r, t.Arm), chart.Colors-1
	open := newPanel(t, "Requests in flight", chart.Axis{Name: "requests"})
	open.addBins(own, "open at the client", func(b analysis.Bin) *float64 { return new(float64(b.InFlight)) })
	if slices.ContainsFunc(t.Timeline.Bins, func(b analysis.Bin) bool { return b.Failed > 0 }) {
		open.addBins(grey, "failed in each "+figure(t.Timeline.Step)+" s", func(b analysis.Bin) *float64 { return new(float64(b.Failed)) })
	}

	ttft := newPanel(t, "Time to first token", chart.Axis{Name: "ms"})
	ttft.addBins(grey, "worst", func(b analysis.Bin) *float64 { return b.TTFTMax })
	ttft.addBins(own, "median", func(b analysis.Bin) *float64 { return b.TTFTP50 })
	ttft.Rules = objectiveRule(r, latencies[0])

	lag := newPanel(t, "loadline's own delay", chart.Axis{Name: "ms"})
	lag.addBins(grey, "worst client delay", func(b analysis.Bin) *float64 { return b.ClientDelayMax })
	lag.addBins(own, "worst send lag", func(b analysis.Bin) *float64 { return b.SendLagMax })
	if t.MaxLag > 0 {
		lag.Rules = []chart.Rule{{Y: t.MaxLag, Label: "p99 limit " + figure(t.MaxLag) + " ms"}}
	}
	return append([]*chart.Chart{open.Chart, ttft.Chart, lag.Chart}, sampleCharts(t)...)
}

// sampled lists the charts of what agents sample, each with the keys that it draws.
var sampled = []struct {
	title string
	y     chart.Axis
	keys  []string
}{
	{"Engine queue", chart.Axis{Name: "requests"}, []string{"running", "waiting"}},
	{"KV cache in use", chart.Axis{Scale: chart.Share}, []string{"kv_usage"}},
	{"Prefix cache", chart.Axis{Name: "tokens since the start"}, []string{"cache_queries", "cache_hits"}},
	{"Preemptions", chart.Axis{Name: "since the start"}, []string{"preemptions"}},
	{"GPU clock", chart.Axis{Name: "MHz"}, []string{"sm_clock_mhz"}},
	{"GPU temperature", chart.Axis{Name: "°C"}, []string{"temperature_c"}},
	{"GPU power", chart.Axis{Name: "W"}, []string{"power_w"}},
}

func sampleCharts(t *analysis.Trial) (charts []*chart.Chart) {
	for _, kind := range sampled {
		var series []analysis.Series
		var sources []string
		for _, s := range t.Timeline.Series {
			if slices.Contains(kind.keys, s.Key) {
				series, sources = append(series, s), distinct(sources, sourceName(s))
			}
		}
		if !slices.ContainsFunc(series, func(s analysis.Series) bool { return !s.Counter || s.Max > 0 }) {
			continue
		}
		p := newPanel(t, kind.title, kind.y)
		if len(sources) > mostSampled {
			p.Title += fmt.Sprintf(" (%d of %d)", mostSampled, len(sources))
		}
		for _, s := range series {
			source, key := slices.Index(sources, sourceName(s)), slices.Index(kind.keys, s.Key)
			points := slices.DeleteFunc(chartPoints(s.Points), func(point chart.Point) bool { return point.X > p.X.Max && p.X.Max > 0 })
			switch {
			case source >= mostSampled:
			case len(kind.keys) == 1:
				p.add(source, sourceName(s), points)
			case len(sources) == 1:
				p.add(key, figureName(s.Key), points)
			default:
				p.add(source, sourceName(s)+" "+figureName(s.Key), points)
				if key > 0 {
					p.Lines[len(p.Lines)-1].Stroke, p.Keys[len(p.Keys)-1].Stroke = chart.Dashed, chart.Dashed
				}
			}
		}
		charts = append(charts, p.Chart)
	}
	return charts
}

func sourceName(s analysis.Series) string {
	if s.Source == "gpu" {
		return fmt.Sprintf("%s GPU %d", s.Agent, s.Index)
	}
	return fmt.Sprintf("endpoint %d", s.Index+1)
}
