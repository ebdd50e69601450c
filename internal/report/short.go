package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/stats"
)

// The lines that a short report may take, at the default width.
const mostLines, mostLinesOfGrid = 30, 42

// shorten ends a page with one table and the first notes. Where that is too long, notes give way first, and then the rates far from the capacity.
// The plan's warnings never give way, since they say how what was sent differs from what was asked for.
func shorten(p page.Page, s Source) page.Page {
	r, top := s.Report, p.Blocks
	notes, budget, rates := append(caveats(r), setAside(r)...), mostLines, 0
	var kept page.Notes
	notes = slices.DeleteFunc(notes, func(n page.Note) bool {
		planned := r.Plan != nil && slices.Contains(r.Plan.Warnings, n.Text)
		if planned {
			kept = append(kept, n)
		}
		return planned
	})
	if r.Kind.Grid() {
		budget = mostLinesOfGrid
	}
	for _, arm := range r.Arms {
		rates = max(rates, len(arm.Points))
	}
	shown := len(notes)
	if s.Files == nil { // result files have little else to show, so they are never cut
		shown, rates = min(shown, 4), min(rates, budget/max(len(r.Arms), 1))
	}
	for {
		table, hidden := shortTable(r, rates)
		more := join(", ", when(hidden > 0, plain.Count(hidden, "more row")), when(shown < len(notes), plain.Count(len(notes)-shown, "more note")),
			"every latency and the provenance")
		p.Blocks = slices.Concat(top, []page.Block{carryoverSection(r), table, shortGroups(r), slices.Concat(notes[:shown], kept),
			page.Cell{Text: when(len(attempts(r)) > 0 || s.Files != nil, "loadline report --full adds "+more+"."), Tone: page.Muted}})
		switch {
		case p.Lines() <= budget || s.Files != nil:
			return p
		case shown > 2 || rates == 0 && shown > 0:
			shown--
		case rates > 0:
			rates--
		default:
			return p
		}
	}
}

// shortTable has so many of each arm's rates, those nearest its capacity. It also counts the rows that it leaves out.
func shortTable(r *analysis.Report, rates int) (table *page.Table, hidden int) {
	if len(measuredRates(r)) == 0 || r.Kind.Staged() {
		return &page.Table{}, 0
	}
	shown := slices.DeleteFunc(latenciesOf(r), func(l latency) bool {
		return unitOf(r) == "" && l.metric != stats.TTFT && l.metric != stats.TPOT && math.IsNaN(l.limit(r.Objectives))
	})
	top, repeated := 0.0, false
	for _, w := range rows(r) {
		top, repeated = max(top, w.load()), repeated || w.GoodputSpread != nil && r.Kind.Grid()
	}
	// Where a study chose its own rates, arrivals were not scaled to them, so a goodput would only mislead.
	searched := r.Kind.Steered()
	first, last := 0, 2 // of the columns requests, goodput and its interval
	if repeated {
		first, last = 1, 3
	} else if searched {
		last = 1
	}
	table = byRow(r, func(w row) []page.Cell {
		if !nearCapacity(r, w, rates) {
			hidden++
			return nil
		}
		line := slices.Concat([]page.Cell{bar(r, w, top)}, append(cells(strconv.Itoa(w.Offered)), goodputCells(r, w)...)[first:last],
			[]page.Cell{attainmentCell(r, w), {Text: w.perSecond(value(w.Throughput))}})
		line = append(line, workCells(r, w)...)
		for _, l := range shown {
			line = append(line, l.cells(r, l.of(&w.Figures).P99)...)
		}
		return append(line, remark(r, w))
	}, words(""), append(grouped("", "requests"), grouped("goodput", "req/s", "95%")...)[first:last], grouped("", "good"), grouped("served", append([]string{"req/s"}, workColumns(r)...)...),
		grouped("p99 ms", collect(shown, func(l latency) string { return l.short })...), words(""))
	return table, hidden
}

func nearCapacity(r *analysis.Report, w row, rates int) bool {
	arm := &r.Arms[armColor(r, w.arm)]
	above := 0
	if c := capacityOf(arm); c != nil {
		above, _ = slices.BinarySearchFunc(arm.Points, c.Rate, func(p analysis.Point, rate float64) int { return cmp.Or(cmp.Compare(float64(p.Rate), rate), -1) })
	}
	first := max(0, min(above-(rates+1)/2, len(arm.Points)-rates))
	at := slices.IndexFunc(arm.Points, func(p analysis.Point) bool { return p.Rate == w.Rate })
	return at >= first && at < first+rates
}

// load is what was offered, or at an unbounded rate what was served.
func (w row) load() float64 {
	if w.Rate.IsInf() {
		return *cmp.Or(w.Throughput, new(0.0))
	}
	return float64(w.Rate)
}

// bar draws the load, solid for the share that was good, so that an arm's bars trace its curve.
func bar(r *analysis.Report, w row, top float64) page.Cell {
	const longest = 20
	if w.Attainment == nil || top == 0 {
		return page.Cell{}
	}
	load := math.Ceil(longest * (w.load() / top))
	good := int(math.Round(load * *w.Attainment))
	return page.Cell{Text: strings.Repeat("█", good) + strings.Repeat("░", int(load)-good), Tone: armCell(r, w.arm).Tone}
}

// remark is the gravest thing to know of a row.
func remark(r *analysis.Report, w row) page.Cell {
	switch {
	case w.Runs == 0 || w.Disagree:
		return stateOf(r, w)
	case w.Failed > 0:
		return page.Cell{Text: strconv.Itoa(w.Failed) + " failed" + when(w.Growing, ", queue grows"), Tone: page.Bad}
	}
	return page.Cell{Text: when(w.Growing, "queue grows"), Tone: page.Warn}
}
