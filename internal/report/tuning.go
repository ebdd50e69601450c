package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// shortLog is the lines of a failed setting's log that a short report shows.
const shortLog = 5

// tuningPage leads with the winner and its command. Dozens of curves would show nothing, so its one chart is the ranking.
func tuningPage(s Source, o Options) page.Page {
	r := s.Report
	p := page.Page{Title: "Engine settings", Subtitle: subtitle(s), Badges: badges(r), Lead: tuningLead(s), Blocks: []page.Block{
		page.Charts{Charts: []*page.Chart{settingsChart(r)}, Caption: "Whiskers are 95% intervals, and are wide for a setting that was only screened. The winner and its ties are in colour."},
		page.Section{Title: "Ranking", Blocks: []page.Block{settingsTable(r)}}, failedSettings(r, o.Full),
	}}
	if !o.Full {
		p.Blocks = append(p.Blocks, firstNotes(caveats(r), 3), page.Cell{Text: "loadline report --full adds every trial, longer logs and the provenance.", Tone: page.Muted})
		return p
	}
	p.Blocks = append(p.Blocks, caveatsSection(r), page.Section{Title: "Trials", Blocks: []page.Block{fold("Every rate of every setting", false, resultsSection(r).Blocks...)}},
		provenanceSection(s), attemptsSection(r))
	return p
}

func tuningLead(s Source) []page.Block {
	r, t := s.Report, s.Report.Tuning
	above := collect(r.Reasons, func(reason string) page.Note { return page.Note{About: StateCell(r.State), Text: reason} })
	var own, others page.Notes
	for _, f := range doubts(r) {
		switch {
		case f.Code == "interrupted":
			above = append(above, note(page.Bad, "UNFINISHED", "the tune has not ended; the same command with --out resumes it"))
		case t.Winner != "" && (f.Arm == t.Winner || len(r.Arms) == 1):
			own = append(own, note(page.Bad, doubtful, strings.TrimPrefix(f.Text, f.Arm+": ")))
		default:
			others = append(others, note(page.Bad, doubtful, f.Text))
		}
	}
	if t.Winner == "" {
		none := when(len(above) == 0, "No setting won, because none met the objectives; loosen --goodput or --attainment.")
		return []page.Block{page.Notes(above), page.Cell{Text: none}, others, gates(s)}
	}
	answer := answerOf(s, t.Winner, tiesLine(r))
	answer.Color, answer.Doubts = 0, own
	if t.Fresh != nil && t.Selection != nil {
		answer.Lines = append(answer.Lines, page.Cell{Tone: page.Muted, Text: "Its capacity is from fresh traffic, sent after it was chosen at " +
			when(t.Selection.AtLeast, "at least ") + Figure(t.Selection.Rate) + " " + loadUnit(r) + " (" + rangeText(t.Selection) + ")."})
	}
	caption := "Start it with" + when(strings.Contains(t.Command, redact.Mark), " this, and your key in place of "+redact.Mark) + ":"
	return []page.Block{page.Notes(above), page.Answers{answer}, page.Code{Caption: page.Cell{Text: caption}, Lines: []string{t.Command}}, others, gates(s)}
}

func tiesLine(r *analysis.Report) string {
	switch ranks, tied := r.Comparison.Ranking, r.Tuning.Tied; {
	case len(tied) > 0:
		return "It is tied with " + join("; ", tied[:min(len(tied), 3)]...) + when(len(tied) > 3, " and "+strconv.Itoa(len(tied)-3)+" more") + ": these trials do not show that it is better."
	case len(ranks) > 1:
		return "It is the best of " + plain.Count(len(r.Arms), "setting") + ". The next, " + ranks[1].Arm + ", has " + times(ranks[1]) + " times its capacity (95%: " + ratioRange(ranks[1]) + ")."
	}
	return "No other setting has a capacity."
}

func times(rank analysis.Rank) string { return strconv.FormatFloat(rank.Ratio, 'f', 2, 64) }

func settingsTable(r *analysis.Report) *page.Table {
	table := newTable(grouped("", "place"), words("setting"), grouped("capacity", loadUnit(r), "95%"), grouped("ratio to the first", "times", "95%"), words(""))
	for i, rank := range ranking(r) {
		at := armColor(r, rank.Arm)
		row := cells(when(rank.Place > 0, strconv.Itoa(rank.Place)), rank.Arm, "", "", "", "")
		if c := r.Arms[at].Estimate; c != nil {
			row[2].Text, row[3].Text = when(c.AtLeast, "≥ ")+Figure(c.Rate), strings.TrimPrefix(rangeText(c), "95%: ")
		}
		if i > 0 && rank.Place > 0 {
			row[4].Text, row[5].Text = times(rank), ratioRange(rank)
		}
		table.Add(page.Cell{}, append(row, settingRemark(r, at, rank))...)
	}
	return table
}

func settingRemark(r *analysis.Report, at int, rank analysis.Rank) page.Cell {
	switch arm, planned := &r.Arms[at], &r.Plan.Arms[at]; {
	case planned.Failed():
		return StateCell(result.Failed)
	case arm.Name == r.Tuning.Winner:
		return page.Cell{Text: join(", ", "winner", when(rank.Tied, "tied")), Tone: page.Good}
	case planned.Stopped == "":
		return page.Cell{Text: "unfinished", Tone: page.Warn}
	case arm.Estimate == nil:
		return page.Cell{Text: "no capacity", Tone: page.Warn}
	case rank.Place == 1:
		return page.Cell{Text: when(rank.Tied, "tied")}
	default:
		return page.Cell{Text: when(planned.Setting.Round == spec.Screen || planned.Stopped == spec.Dropped, "dropped early"), Tone: page.Muted}
	}
}

func failedSettings(r *analysis.Report, full bool) page.Section {
	section := page.Section{Title: "Settings that failed", Help: "Each is shown with the end of the engine's log."}
	for _, arm := range r.Plan.Arms {
		if log := arm.Setting.Log; arm.Failed() {
			if !full {
				log = log[max(len(log)-shortLog, 0):]
			}
			section.Blocks = append(section.Blocks, page.Code{Caption: page.Cell{Text: arm.Name + ": " + arm.Setting.Failure + when(len(log) == 0, "; its log is empty")}, Lines: log})
		}
	}
	return section
}

func settingsChart(r *analysis.Report) *page.Chart {
	c := &page.Chart{Title: "Capacity of each setting", X: page.Axis{Name: "capacity (" + loadUnit(r) + ")"}}
	ranks := ranking(r)
	if !slices.ContainsFunc(ranks, func(rank analysis.Rank) bool { return rank.Place > 0 }) {
		return c
	}
	for _, rank := range ranks {
		at := armColor(r, rank.Arm)
		bar := page.Bar{Name: rank.Arm, Color: page.Grey, Label: settingRemark(r, at, rank).Text}
		if e := r.Arms[at].Estimate; e != nil {
			bar.Value, bar.Low, bar.High = e.Rate, e.Low, *cmp.Or(e.High, new(math.Inf(1)))
			bar.Label = when(e.AtLeast, "≥ ") + Figure(e.Rate)
		}
		if rank.Place == 1 {
			bar.Color = 0
		}
		c.Bars = append(c.Bars, bar)
	}
	return c
}
