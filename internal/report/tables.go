package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
)

func resultsSection(r *analysis.Report) page.Section {
	if len(measuredRates(r)) == 0 {
		return page.Section{}
	}
	growing := slices.ContainsFunc(rows(r), func(w row) bool { return w.Growing && w.State == result.Measured })
	section := page.Section{Title: "Results", Blocks: []page.Block{
		countsTable(r), page.Cell{Text: when(growing, "↑ The queue was still growing, so this is no steady state."), Tone: page.Muted},
		latencyTable(r), page.Cell{Text: when(r.Plan == nil, "Saved percentiles cannot be pooled, so each is that of the run in which it was highest."), Tone: page.Muted},
		failures(r), gridMarks(r),
	}}
	if r.Plan != nil {
		section.Help = when(r.Kind.Steady(), "Figures pool the requests of all runs, and CV is the spread of the goodput between runs. "+
			"An interval also allows for the number of requests, so runs that agree still have one. ") +
			"Latencies run from the instant that each request was due, or at rate inf from its send."
		section.Blocks = append(section.Blocks, workTable(r), probesTable(r), differences(r),
			fold("Tokens and the client's own figures", false, tokensTable(r), clientTable(r)))
	}
	return section
}

// byRow makes a table with a band for each arm. The columns and cells follow the one that names the row. A row with no cells is left out.
func byRow(r *analysis.Report, cellsOf func(row) []page.Cell, columns ...[]page.Column) *page.Table {
	first := levelColumn(r, "rate")
	if r.Kind.Staged() {
		first = words("trial")
	}
	table := newTable(first, slices.Concat(columns...))
	for _, w := range rows(r) {
		if rest := cellsOf(w); rest != nil {
			table.Add(armCell(r, w.arm), append(cells(w.name()), rest...)...)
		}
	}
	return table
}

// countsTable has goodput first, so that a narrow screen shows it without scrolling.
func countsTable(r *analysis.Report) *page.Table {
	return byRow(r, func(w row) []page.Cell {
		if w.Runs == 0 {
			return append(slices.Repeat(cells(unknown), 9), page.Cell{Text: "0"}, page.Cell{Text: unknown}, stateOf(r, w))
		}
		cv := cmp.Or(w.GoodputSpread, &analysis.Spread{}).CV
		return slices.Concat(goodputCells(r, w), cells(percent(cmp.Or(when(value(cv) >= 0.1, "%.0f"), "%.1f"), cv), w.perSecond(value(w.Throughput))), []page.Cell{
			attainmentCell(r, w), {Text: Share(w.GoodOfCompleted)}, {Text: strconv.Itoa(w.Offered)}, {Text: strconv.Itoa(w.Completed)}, failedCell(w),
			{Text: strconv.Itoa(w.Runs)}, {Text: Figure(value(w.Seconds))}, stateOf(r, w),
		})
	}, grouped("goodput", "req/s", "95%", "CV"), grouped("throughput", "req/s"), grouped("good, of", "offered", "done"),
		grouped("requests", "offered", "done", "failed"), grouped("", "runs"), grouped(r.Denominator, "s"), words("state"))
}

// goodputCells are the figure, strong at the peak, and its interval.
func goodputCells(r *analysis.Report, w row) []page.Cell {
	interval, peak := unknown, r.Arms[armColor(r, w.arm)].Peak
	if s := w.GoodputSpread; s != nil {
		interval = w.perSecond(s.Low) + "–" + w.perSecond(s.High)
	}
	return []page.Cell{{Text: w.perSecond(value(w.Goodput)), Tone: when(peak != nil && peak.Rate == float64(w.Rate), page.Strong)}, {Text: interval}}
}

func attainmentCell(r *analysis.Report, w row) page.Cell {
	judged := r.Kind.Steady() && w.Attainment != nil
	return page.Cell{Text: Share(w.Attainment), Tone: when(judged, cmp.Or(when(w.Passes, page.Good), page.Warn))}
}

func failedCell(w row) page.Cell {
	return page.Cell{Text: strconv.Itoa(w.Failed), Tone: when(w.Failed > 0, page.Bad)}
}

// stateOf raises no alarm for a row that is merely not run yet.
func stateOf(r *analysis.Report, w row) page.Cell {
	tried := slices.ContainsFunc(r.SetAside, func(t *analysis.Trial) bool { return t.Arm == w.arm && t.Level() == w.Level() })
	switch {
	case w.Disagree:
		shares := collect(w.Trials, func(t *analysis.Trial) string { return whole(math.Floor(100*value(t.Attainment)+1e-6)) + "%" })
		return page.Cell{Text: "runs disagree: " + join(" ", shares...), Tone: page.Bad}
	case w.Runs > 0:
		return page.Cell{Text: string(w.State) + when(w.Growing, "↑"), Tone: page.Muted}
	case w.State == result.Blocked && !tried && r.Plan != nil:
		return page.Cell{Text: "not run", Tone: page.Muted}
	}
	return StateCell(w.State)
}

// perSecond writes a rate with the decimals that suit the offered one, so that a column lines up.
func (w row) perSecond(v float64) string {
	switch {
	case w.Rate.IsInf() || math.IsNaN(v):
		return Figure(v)
	case w.Rate >= 1000:
		return whole(v)
	}
	return strconv.FormatFloat(v, 'f', min(max(2-int(math.Floor(math.Log10(float64(w.Rate)))), 1), 6), 64)
}

func latencyTable(r *analysis.Report) *page.Table {
	columns := collect(latenciesOf(r), func(l latency) []page.Column {
		hdr := slices.ContainsFunc(rows(r), func(w row) bool { return l.of(&w.Figures).FromHistogram })
		return grouped(l.short+" ms"+when(hdr, " (HDR)"), percentileNames...)
	})
	return byRow(r, func(w row) (line []page.Cell) {
		for _, l := range latenciesOf(r) {
			if w.Runs > 0 {
				line = append(line, l.cells(r, percentiles(l.of(&w.Figures))...)...)
			}
		}
		return line
	}, columns...)
}

// cells mark the times that miss the objective.
func (l latency) cells(r *analysis.Report, times ...float64) []page.Cell {
	return collect(times, func(ms float64) page.Cell {
		return page.Cell{Text: Figure(ms), Tone: when(ms > l.limit(r.Objectives), page.Warn)}
	})
}

// failures counts each row's by kind, and quotes the first of each kind once for an arm.
func failures(r *analysis.Report) (notes page.Notes) {
	told := map[[2]string]bool{}
	for _, w := range rows(r) {
		var kinds []string
		for _, f := range w.Failures {
			kind := fmt.Sprintf("%d %s", f.Count, f.Kind)
			if key := [2]string{w.arm, f.Kind}; !told[key] && f.Message != "" {
				told[key], kind = true, kind+" (“"+brief(f.Message, 160)+"”)"
			}
			kinds = append(kinds, kind)
		}
		if len(kinds) > 0 {
			notes = append(notes, note(page.Bad, "failed", w.where()+": "+join(", ", kinds...)))
		}
	}
	return notes
}

// gridMarks are the numbers that are read off each arm's swept rates, with all that qualifies them.
func gridMarks(r *analysis.Report) page.Section {
	var topics page.Facts
	for _, arm := range r.Arms {
		notes := page.Notes{note(page.Muted, "highest rate that passed", arm.CapacityText), note(page.Muted, "peak goodput", arm.PeakText)}
		if arm.Headroom != nil && arm.ThroughputPeak != nil {
			notes = append(notes, note(page.Muted, "headroom", Figure(*arm.Headroom)+"/s from there to the throughput peak of "+markText(arm.ThroughputPeak)+"/s"))
		}
		if r.Kind.Grid() {
			topics = append(topics, page.Topic{Title: arm.Name, Notes: notes})
		}
	}
	return fold("Read off the swept rates", len(r.Arms) <= mostAnswers, topics)
}

func probesTable(r *analysis.Report) *page.Table {
	return byRow(r, func(w row) []page.Cell {
		p := w.Probes
		if p == nil {
			return nil
		}
		return cells(strconv.Itoa(p.Completed), strconv.Itoa(p.Failed), p50(p.E2EL), p99(p.E2EL), Figure(orUnknown(p.E2EL).Max))
	}, grouped("one-token probes", "done", "failed"), grouped("probe latency ms", "p50", "p99", "max"))
}

func tokensTable(r *analysis.Report) *page.Table {
	tokens := func(n *int) string {
		if n == nil {
			return "UNAVAILABLE"
		}
		return strconv.Itoa(*n)
	}
	return byRow(r, func(w row) []page.Cell {
		if w.Completed == 0 {
			return nil
		}
		return cells(tokens(w.InputTokens), tokens(w.OutputTokens), percent("%.1f", w.CachedShare),
			Figure(value(w.OutputThroughput)), Figure(value(w.TotalTokenThroughput)))
	}, grouped("tokens", "input", "output", "cached"), grouped("tokens/s", "output", "total"))
}

func clientTable(r *analysis.Report) *page.Table {
	return byRow(r, func(w row) []page.Cell {
		if w.SendLag == nil {
			return nil
		}
		return cells(Figure(value(w.ScheduledRate)), Figure(value(w.AchievedRate)),
			p99(w.SendLag), p99(w.ClientDelay), p99(w.SlotWait), p99(w.Connect), p99(w.TTFTFromSend))
	}, grouped("sends/s", "scheduled", "achieved"), grouped("p99 ms", "send lag", "client delay", "slot wait", "connect", "TTFT from send"))
}

func differences(r *analysis.Report) page.Section {
	table := newTable(grouped("rate", loadUnit(r)), grouped("", "runs"), grouped("difference in goodput", "req/s", "relative", "95% interval", "detectable"), words("ahead"))
	var summaries page.Notes
	for _, pair := range cmp.Or(r.Comparison, &analysis.Comparison{}).Pairs {
		if r.Kind.Grid() {
			summaries = append(summaries, page.Note{Text: pair.Summary})
		}
		for _, d := range pair.Differences {
			table.Add(pairCell(r, pair),
				append(cells(rateText(d.Rate), strconv.Itoa(d.Runs), signed(d.Mean), percent("%+.1f", d.Relative), signedRange(d.Interval), Figure(value(d.Detectable))),
					page.Cell{Text: cmp.Or(d.Ahead, "not resolved"), Tone: when(!d.Resolved, page.Muted)})...)
		}
	}
	return fold("Differences between the arms", len(table.Bands) == 1, summaries, table, addedTable(r))
}
