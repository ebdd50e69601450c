package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

func resultsSection(r *analysis.Report) page.Section {
	section := page.Section{Title: "Results"}
	if len(measuredRates(r)) == 0 && !r.Kind.Staged() {
		return section
	}
	if r.Plan == nil { // result files
		section.Blocks = []page.Block{countsTable(r), latencyTable(r), page.Paragraph{Tone: page.Muted,
			Text: "Saved percentiles cannot be pooled, so each is that of the run in which it was highest."}, failures(r)}
		return section
	}
	section.Help = when(r.Kind.Steady(), "Figures pool the requests of all runs, and CV is the spread of the goodput between runs. "+
		"An interval also allows for the number of requests, so runs that agree still have one. ") +
		"Latencies run from the instant that each request was due, or at rate inf from its send."
	section.Blocks = []page.Block{countsTable(r), marksLegend(r), latencyTable(r), failures(r), headroom(r), probesTable(r), differences(r),
		page.Fold{Title: "Tokens and the client's own figures", Blocks: []page.Block{tokensTable(r), clientTable(r)}}}
	return section
}

// countsTable has goodput first, so that a narrow screen shows it without scrolling.
func countsTable(r *analysis.Report) page.Table {
	columns := []page.Column{
		{Group: "goodput", Name: "req/s"}, {Group: "goodput", Name: "95% interval", Short: "95%"}, {Group: "goodput", Name: "CV"},
		{Group: "throughput", Name: "req/s"},
		{Group: "good, of", Name: "offered"}, {Group: "good, of", Name: "completed", Short: "done"},
		{Group: "requests", Name: "offered"}, {Group: "requests", Name: "completed", Short: "done"}, {Group: "requests", Name: "failed"},
		{Name: "runs"}, {Group: r.Denominator, Name: "s"}, {Name: "state", Words: true},
	}
	return banded(r, columns, func(w row) []page.Cell {
		if w.Runs == 0 {
			return append(slices.Repeat(cells(unknown), len(columns)-3), page.Cell{Text: "0"}, page.Cell{Text: unknown}, absence(r, w))
		}
		perSecond := scaledTo(w.Rate)
		interval, cv := unknown, unknown
		if s := w.GoodputSpread; s != nil {
			interval, cv = perSecond(s.Low)+"–"+perSecond(s.High), percent(cmp.Or(when(value(s.CV) >= 0.1, "%.0f"), "%.1f"), s.CV)
		}
		peak, judged := r.Arms[w.arm].Peak, r.Kind.Steady() && w.Attainment != nil
		return []page.Cell{
			{Text: perSecond(value(w.Goodput)), Tone: when(peak != nil && peak.Rate == float64(w.Rate), page.Strong)},
			{Text: interval}, {Text: cv}, {Text: perSecond(value(w.Throughput))},
			{Text: Share(w.Attainment), Tone: cmp.Or(when(judged && w.Passes, page.Good), when(judged, page.Warn))},
			{Text: Share(w.GoodOfCompleted)},
			{Text: strconv.Itoa(w.Offered)}, {Text: strconv.Itoa(w.Completed)}, {Text: strconv.Itoa(w.Failed), Tone: when(w.Failed > 0, page.Bad)},
			{Text: strconv.Itoa(w.Runs)}, {Text: figure(value(w.Seconds))}, {Text: string(w.State) + when(w.Growing, "↑"), Tone: page.Muted},
		}
	})
}

// absence is the state of a row without figures. One that is merely not run yet is no alarm.
func absence(r *analysis.Report, w row) page.Cell {
	tried := slices.ContainsFunc(r.SetAside, func(t *analysis.Trial) bool { return t.Arm == r.Arms[w.arm].Name && t.Rate == w.Rate })
	if w.State == result.Blocked && !tried && r.Plan != nil {
		return page.Cell{Text: "not run", Tone: page.Muted}
	}
	return StateCell(w.State)
}

// scaledTo writes rates with the decimals that suit the offered one, so that a column lines up.
func scaledTo(rate spec.Number) func(float64) string {
	decimals := min(max(2-int(math.Floor(math.Log10(min(float64(rate), 1000)))), 1), 6)
	if rate >= 1000 {
		decimals = 0
	}
	return func(v float64) string {
		if rate.IsInf() || math.IsNaN(v) {
			return figure(v)
		}
		return strconv.FormatFloat(v, 'f', decimals, 64)
	}
}

func marksLegend(r *analysis.Report) page.Paragraph {
	for _, w := range rows(r) {
		if w.Growing && w.State == result.Measured {
			return page.Paragraph{Text: "↑ The queue was still growing, so this is no steady state.", Tone: page.Muted}
		}
	}
	return page.Paragraph{}
}

func latencyTable(r *analysis.Report) page.Table {
	var columns []page.Column
	for _, l := range latencies {
		name := l.short + " ms"
		for _, w := range rows(r) {
			if d := l.of(&w.Figures); d != nil && d.FromHistogram {
				name = l.short + " ms (HDR)"
			}
		}
		columns = append(columns, grouped(name, "p50", "p90", "p99")...)
	}
	return banded(r, columns, func(w row) (line []page.Cell) {
		if w.Runs == 0 {
			return nil
		}
		for _, l := range latencies {
			median, upper, tail := percentiles(l.of(&w.Figures))
			for _, v := range []float64{median, upper, tail} {
				cell := page.Cell{Text: figure(v)}
				if v > value(l.limit(r.Objectives)) {
					cell.Tone = page.Warn
				}
				line = append(line, cell)
			}
		}
		return line
	})
}

// failures counts each row's by kind, and quotes the first of each kind once for an arm.
func failures(r *analysis.Report) (notes page.Notes) {
	told := map[string]bool{}
	for _, w := range rows(r) {
		var kinds []string
		for _, f := range w.Failures {
			kind := fmt.Sprintf("%d %s", f.Count, f.Kind)
			if key := r.Arms[w.arm].Name + "\n" + f.Kind; !told[key] && f.Message != "" {
				told[key], kind = true, kind+" (“"+brief(f.Message, 160)+"”)"
			}
			kinds = append(kinds, kind)
		}
		if len(kinds) > 0 {
			notes = append(notes, page.Note{About: page.Cell{Text: "failed", Tone: page.Bad}, Text: w.where(r) + ": " + strings.Join(kinds, ", ")})
		}
	}
	return notes
}

func headroom(r *analysis.Report) page.Paragraph {
	var arms []string
	for _, arm := range r.Arms {
		if arm.Headroom != nil && arm.ThroughputPeak != nil {
			arms = append(arms, fmt.Sprintf("%s %s req/s (throughput peaks at %s)", page.Shorten(arm.Name, 40), figure(*arm.Headroom), markText(arm.ThroughputPeak)))
		}
	}
	if len(arms) == 0 {
		return page.Paragraph{}
	}
	return page.Paragraph{Text: "Headroom from the goodput peak to the throughput peak: " + strings.Join(arms, "; ") + "."}
}

func probesTable(r *analysis.Report) page.Table {
	columns := append(grouped("one-token probes", "done", "failed"), grouped("probe latency ms", "p50", "p99", "max")...)
	return banded(r, columns, func(w row) []page.Cell {
		p := w.Probes
		if p == nil {
			return nil
		}
		line := cells(strconv.Itoa(p.Completed), strconv.Itoa(p.Failed), unknown, unknown, unknown)
		if d := p.E2EL; d != nil {
			copy(line[2:], cells(figure(d.P50), figure(d.P99), figure(d.Max)))
		}
		return line
	})
}

func tokensTable(r *analysis.Report) page.Table {
	tokens := func(n *int) string {
		if n == nil {
			return "UNAVAILABLE"
		}
		return strconv.Itoa(*n)
	}
	columns := append(grouped("tokens", "input", "output", "cached"), grouped("tokens/s", "output", "total")...)
	return banded(r, columns, func(w row) []page.Cell {
		if w.Completed == 0 {
			return nil
		}
		return cells(tokens(w.InputTokens), tokens(w.OutputTokens), percent("%.1f", w.CachedShare),
			figure(value(w.OutputThroughput)), figure(value(w.TotalTokenThroughput)))
	})
}

func clientTable(r *analysis.Report) page.Table {
	columns := append(grouped("sends/s", "scheduled", "achieved"),
		grouped("p99 ms", "send lag", "client delay", "slot wait", "connect", "TTFT from send")...)
	return banded(r, columns, func(w row) []page.Cell {
		if w.SendLag == nil {
			return nil
		}
		return cells(figure(value(w.ScheduledRate)), figure(value(w.AchievedRate)),
			p99(w.SendLag), p99(w.ClientDelay), p99(w.SlotWait), p99(w.Connect), p99(w.TTFTFromSend))
	})
}

func differences(r *analysis.Report) page.Fold {
	fold := page.Fold{Title: "Differences between the arms"}
	if r.Comparison == nil {
		return fold
	}
	table := page.Table{Columns: []page.Column{{Group: "rate", Name: "req/s"}, {Name: "runs"}}}
	table.Columns = append(table.Columns, grouped("difference in goodput", "req/s", "relative", "95% interval", "detectable")...)
	table.Columns = append(table.Columns, page.Column{Name: "ahead", Words: true})
	for _, pair := range r.Comparison.Pairs {
		band := page.Band{Title: pair.B + " less " + pair.A, Color: armIndex(r, pair.B)}
		for _, d := range pair.Differences {
			interval, ahead := unknown, page.Cell{Text: "not resolved", Tone: page.Muted}
			if d.Interval != nil {
				interval = signed(d.Interval.Low) + " to " + signed(d.Interval.High)
			}
			if d.Resolved {
				ahead = page.Cell{Text: d.Ahead}
			}
			band.Rows = append(band.Rows, append(cells(rateText(d.Rate), strconv.Itoa(d.Runs), signed(d.Mean),
				percent("%+.1f", d.Relative), interval, figure(value(d.Detectable))), ahead))
		}
		table.Bands = append(table.Bands, band)
	}
	fold.Open, fold.Blocks = len(table.Bands) == 1, []page.Block{table}
	return fold
}
