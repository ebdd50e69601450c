package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
)

// ranking lists every arm, the best first. One that is not ranked has place 0.
func ranking(r *analysis.Report) []analysis.Rank {
	ranks := slices.Clone(cmp.Or(r.Comparison, &analysis.Comparison{}).Ranking)
	for _, arm := range r.Arms {
		if !slices.ContainsFunc(ranks, func(rank analysis.Rank) bool { return rank.Arm == arm.Name }) {
			ranks = append(ranks, analysis.Rank{Arm: arm.Name})
		}
	}
	return ranks
}

func ratioRange(rank analysis.Rank) string {
	if rank.High == nil {
		return fmt.Sprintf("%.2f or more", rank.Low)
	}
	return fmt.Sprintf("%.2f to %.2f", rank.Low, *rank.High)
}

// rankLine sets one arm against the first.
func rankLine(ranks []analysis.Rank, i int) string {
	rank, best := ranks[i], ranks[0].Arm
	if i == 0 || rank.Place == 0 {
		return ""
	}
	var peers []string
	for _, other := range ranks {
		if other.Place == rank.Place && other.Arm != rank.Arm && rank.Place > 1 {
			peers = append(peers, other.Arm)
		}
	}
	return fmt.Sprintf("%s %s: %.2f times its capacity (95%%: %s)%s.", cmp.Or(when(rank.Place == 1, "Tied with"), "Behind"), best,
		rank.Ratio, ratioRange(rank), when(len(peers) > 0, ", and tied with "+join(", ", peers...)))
}

func rankTable(r *analysis.Report, ranks []analysis.Rank, shown int) *page.Table {
	table := newTable(grouped("", "place"), words("arm"), grouped("capacity", loadUnit(r), "95%"), grouped("output", cmp.Or(join("", workColumns(r)...), "tokens/s")), grouped("ratio to the best", "times", "95%"), words(""))
	doubted := collect(doubts(r), func(f analysis.Finding) string { return f.Arm })
	for i, rank := range ranks[:shown] {
		if c := capacityOf(&r.Arms[armColor(r, rank.Arm)]); len(ranks) > mostAnswers && rank.Place > 0 && c != nil {
			table.Add(page.Cell{}, append([]page.Cell{{Text: strconv.Itoa(rank.Place)}, armCell(r, rank.Arm)}, cells(
				when(c.AtLeast, "≥ ")+Figure(c.Rate), strings.TrimPrefix(rangeText(c), "95%: "), thousands(value(cmp.Or(c.Work, c.OutputTokens))),
				when(i > 0, fmt.Sprintf("%.2f", rank.Ratio)), when(i > 0, ratioRange(rank)), join(", ", when(rank.Tied, "tied"), when(slices.Contains(doubted, rank.Arm), doubtful)))...)...)
		}
	}
	if len(table.Bands) > 0 && shown < len(ranks) {
		table.Add(page.Cell{}, append(cells("…", fmt.Sprint(len(ranks)-shown, " more")), make([]page.Cell, len(table.Columns)-2)...)...)
	}
	return table
}

// comparison says what two arms' latencies and curves show of each other, or why arms are not compared.
func comparison(r *analysis.Report, full bool) (notes page.Notes) {
	c := r.Comparison
	if c == nil || len(measuredRates(r)) == 0 {
		return nil
	}
	notes = collect(c.Reasons, func(reason string) page.Note { return note(page.Bad, "not compared", reason) })
	if !full {
		notes = firstNotes(notes, 2)
	}
	if len(c.Ranking) == 2 && !r.Kind.Grid() {
		notes = append(notes, page.Note{Text: "For the latency that one arm adds, run loadline sweep, which gives both the same rates."})
	}
	if len(c.Pairs) != 1 {
		return notes
	}
	pair := c.Pairs[0]
	if at := slices.IndexFunc(pair.Added, func(a analysis.Added) bool { return a.Metric == latenciesOf(r)[0].metric && a.Interval != nil }); at >= 0 {
		notes = append(notes, page.Note{Text: addedSentence(pair, pair.Added[at], loadUnit(r))})
	}
	if r.Kind.Grid() && (len(c.Ranking) == 0 || len(pair.Crossings) > 0) {
		notes = append(notes, page.Note{Text: pair.Summary})
	}
	return notes
}

// addedSentence names the slower arm first, and calls no difference one whose interval holds 0.
func addedSentence(pair analysis.Pair, added analysis.Added, unit string) string {
	slower, faster, ms, interval := pair.B, pair.A, added.Median, *added.Interval
	if ms < 0 {
		slower, faster, ms, interval = faster, slower, -ms, analysis.Interval{Low: -interval.High, High: -interval.Low}
	}
	if interval.Low <= 0 {
		return fmt.Sprintf("Median %s at %s is tied: %s less %s is %s ms (95%%: %s).",
			figureName(string(added.Metric)), rateText(added.Rate)+" "+unit, slower, faster, signed(ms), signedRange(&interval))
	}
	return fmt.Sprintf("%s adds %s ms to median %s (95%%: %s to %s), against %s at %s.",
		slower, Figure(ms), figureName(string(added.Metric)), Figure(interval.Low), Figure(interval.High), faster, rateText(added.Rate)+" "+unit)
}

func addedTable(r *analysis.Report) *page.Table {
	table := newTable(grouped("rate", loadUnit(r)), words("latency"), grouped("difference in the median", "ms", "95% interval"))
	for _, pair := range cmp.Or(r.Comparison, &analysis.Comparison{}).Pairs {
		for _, a := range pair.Added {
			table.Add(pairCell(r, pair), cells(rateText(a.Rate), figureName(string(a.Metric)), signed(a.Median), signedRange(a.Interval))...)
		}
	}
	return table
}

func signedRange(i *analysis.Interval) string {
	if i == nil {
		return unknown
	}
	return signed(i.Low) + " to " + signed(i.High)
}

func pairCell(r *analysis.Report, pair analysis.Pair) page.Cell {
	return page.Cell{Text: pair.B + " less " + pair.A, Tone: armCell(r, pair.B).Tone}
}
