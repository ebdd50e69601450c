package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
)

// A page draws only a few trials and sampled sources, so that it stays small however large the sweep.
const mostTimelines, mostSampled = 8, 8

// timelineSection draws the first run of each row, then the first attempts that did not stand.
func timelineSection(r *analysis.Report, focus []row) page.Section {
	var chosen []*analysis.Trial
	for _, w := range focus[:min(len(focus), mostTimelines)] {
		chosen = append(chosen, w.Trials[:min(len(w.Trials), 1)]...)
	}
	fallen := slices.DeleteFunc(slices.Clone(r.SetAside), func(t *analysis.Trial) bool {
		return t.State == result.Measured || len(t.Timeline.Bins) == 0 || slices.ContainsFunc(chosen, func(c *analysis.Trial) bool { return c.Seq == t.Seq })
	})
	section := page.Section{
		Title: "Inside a trial",
		Help: when(r.Kind.Steady(), "Only the shaded window is scored, and in a steady state its lines are level. ") +
			"loadline's own delay must stay under its limit, or the trial does not count.",
	}
	for i, t := range append(chosen, fallen[:min(len(fallen), mostSetAside)]...) {
		name := trialName(r, t) + when(t.State != result.Measured, ": "+string(t.State)+", in no figure")
		section.Blocks = append(section.Blocks, fold(name, i == 0, page.Charts{Low: true, Charts: append(recordCharts(r, t), sampleCharts(t)...)}))
	}
	return section
}

func timelineChart(t *analysis.Trial, title string, y page.Axis, lines ...page.Line) *page.Chart {
	c := &page.Chart{Title: title, Y: y, X: page.Axis{Name: "seconds", Max: t.Timeline.Step * float64(len(t.Timeline.Bins))}, Lines: lines}
	if t.LeadInRequests+t.TailRequests > 0 {
		c.Spans = []page.Span{{Color: page.Grey, From: t.WindowStart, To: t.WindowEnd}}
	}
	return c
}

func recordCharts(r *analysis.Report, t *analysis.Trial) []*page.Chart {
	// line joins the steps that have a value.
	line := func(color int, label string, of func(analysis.Bin) *float64) page.Line {
		line := page.Line{Label: label, Color: color, Stroke: page.Thin}
		for _, bin := range t.Timeline.Bins {
			if y := of(bin); y != nil {
				line.Points = append(line.Points, page.Point{X: bin.At + t.Timeline.Step/2, Y: *y})
			}
		}
		return line
	}
	own := armColor(r, t.Arm)
	open := timelineChart(t, "Requests in flight", page.Axis{Name: "requests"},
		line(own, "open at the client", func(b analysis.Bin) *float64 { return new(float64(b.InFlight)) }))
	if slices.ContainsFunc(t.Timeline.Bins, func(b analysis.Bin) bool { return b.Failed > 0 }) {
		open.Lines = append(open.Lines, line(page.Grey, "failed in each "+Figure(t.Timeline.Step)+" s", func(b analysis.Bin) *float64 { return new(float64(b.Failed)) }))
	}
	ttft := timelineChart(t, "Time to first token", page.Axis{Name: "ms"},
		line(page.Grey, "worst", func(b analysis.Bin) *float64 { return b.TTFTMax }),
		line(own, "median", func(b analysis.Bin) *float64 { return b.TTFTP50 }))
	lag := timelineChart(t, "loadline's own delay", page.Axis{Name: "ms"},
		line(page.Grey, "worst client delay", func(b analysis.Bin) *float64 { return b.ClientDelayMax }),
		line(own, "worst send lag", func(b analysis.Bin) *float64 { return b.SendLagMax }))
	if ttft.Rule = latencies[0].rule(r); t.MaxLag > 0 {
		lag.Rule = &page.Rule{Y: t.MaxLag, Label: "p99 limit " + Figure(t.MaxLag) + " ms"}
	}
	return []*page.Chart{open, ttft, lag}
}

// sampled lists the charts of what agents sample, each with the keys that it draws.
var sampled = []struct {
	title string
	y     page.Axis
	keys  []string
}{
	{"Engine queue", page.Axis{Name: "requests"}, []string{"running", "waiting"}},
	{"KV cache in use", page.Axis{Scale: page.Share}, []string{"kv_usage"}},
	{"Prefix cache", page.Axis{Name: "tokens since the start"}, []string{"cache_queries", "cache_hits"}},
	{"Preemptions", page.Axis{Name: "since the start"}, []string{"preemptions"}},
	{"GPU clock", page.Axis{Name: "MHz"}, []string{"sm_clock_mhz"}},
	{"GPU temperature", page.Axis{Name: "°C"}, []string{"temperature_c"}},
	{"GPU power", page.Axis{Name: "W"}, []string{"power_w"}},
}

// sampleCharts gives each source a colour, and each key a stroke.
func sampleCharts(t *analysis.Trial) (charts []*page.Chart) {
	for _, kind := range sampled {
		series := slices.DeleteFunc(slices.Clone(t.Timeline.Series), func(s analysis.Series) bool { return !slices.Contains(kind.keys, s.Key) })
		if !slices.ContainsFunc(series, func(s analysis.Series) bool { return !s.Counter || s.Max > 0 }) {
			continue
		}
		sources := distinct(nil, collect(series, sourceName)...)
		c := timelineChart(t, kind.title+when(len(sources) > mostSampled, fmt.Sprintf(" (%d of %d)", mostSampled, len(sources))), kind.y)
		for _, s := range series {
			if source := slices.Index(sources, sourceName(s)); source < mostSampled {
				c.Lines = append(c.Lines, page.Line{
					Label: sourceName(s) + when(len(kind.keys) > 1, " "+figureName(s.Key)), Color: source,
					Stroke: cmp.Or(when(s.Key == kind.keys[0], page.Thin), page.Dashed),
					Points: slices.DeleteFunc(chartPoints(s.Points), func(p page.Point) bool { return p.X > c.X.Max && c.X.Max > 0 }),
				})
			}
		}
		charts = append(charts, c)
	}
	return charts
}

func sourceName(s analysis.Series) string {
	if s.Source == "gpu" {
		return fmt.Sprintf("%s GPU %d", s.Agent, s.Index)
	}
	return fmt.Sprintf("endpoint %d", s.Index+1)
}
