package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/dialect"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// reasons says, before any figure, why a run does not stand.
func reasons(r *analysis.Report) (notes page.Notes) {
	for _, reason := range r.Reasons {
		notes = append(notes, page.Note{About: StateCell(r.State), Text: reason})
	}
	return notes
}

func badges(r *analysis.Report) (all []page.Cell) {
	for _, label := range r.Labels {
		if label.Name != analysis.LabelUnbound {
			all = append(all, page.Cell{Text: label.Name, Tone: page.Warn})
		}
	}
	return all
}

func labels(r *analysis.Report) (notes page.Notes) {
	for _, label := range r.Labels {
		tone := page.Warn
		if label.Name == analysis.LabelUnbound { // the usual case, and no doubt about the figures
			tone = page.Strong
		}
		notes = append(notes, page.Note{About: page.Cell{Text: label.Name, Tone: tone}, Text: label.Meaning})
	}
	if n := len(doubts(r)); n > 0 && len(measuredRates(r)) > 0 {
		notes = append(notes, page.Note{About: page.Cell{Text: plain.Count(n, "reason") + " for doubt", Tone: page.Warn}, Text: "see below the table of results"})
	}
	return notes
}

func cards(r *analysis.Report) (all page.Cards) {
	for i, arm := range r.Arms {
		card := page.Card{Title: arm.Name, Subtitle: engines(r.Plan, arm.Name), Color: i}
		if arm.State != result.Measured {
			card.State = StateCell(arm.State)
		}
		switch r.Kind {
		case spec.Bench:
			card.Figures = pointHeadlines(arm)
		case spec.Carryover:
			card.Figures = carryoverHeadlines(r, arm.Name)
		default:
			card.Figures = curveHeadlines(r, arm)
		}
		if len(card.Figures) > 0 {
			all = append(all, card)
		}
	}
	if r.Kind.Steady() && len(measuredRates(r)) == 0 {
		return nil
	}
	return all
}

// engines names what serves an arm; "" if nothing answered.
func engines(plan *spec.Spec, name string) string {
	if plan == nil {
		return ""
	}
	var names []string
	for _, arm := range plan.Arms {
		for _, server := range arm.Servers {
			if arm.Name != name {
				continue
			}
			engine := server.Engine
			if d, ok := dialect.Lookup(engine); ok {
				engine = d.Title
			}
			if server.Simulated {
				names = distinct(names, "simulator speaking as "+engine)
			} else {
				names = distinct(names, join(" ", engine, server.Version))
			}
		}
	}
	return strings.Join(names, ", ")
}

func curveHeadlines(r *analysis.Report, arm analysis.Arm) []page.Headline {
	headline := func(name, meaning string, mark *analysis.Mark, sentence string) page.Headline {
		h := page.Headline{Name: name, Meaning: meaning, Value: unknown, Sentence: sentence}
		lead, notes, _ := strings.Cut(strings.TrimSuffix(sentence, ")"), " (")
		switch {
		case mark != nil:
			h.Value, h.Unit, lead = markText(mark), "req/s", when(name != "Capacity", "at "+rateText(spec.Number(mark.Rate))+"/s offered")
		case slices.ContainsFunc(arm.Points, func(p analysis.Point) bool { return p.Goodput != nil && !p.Rate.IsInf() }):
			h.Value, lead = "none", strings.TrimPrefix(lead, "none: ")
		}
		for note := range strings.SplitSeq(join("; ", lead, notes), "; ") {
			h.Notes = append(h.Notes, page.Cell{Text: note, Tone: when(shouted.MatchString(note), page.Bad)})
		}
		return h
	}
	return []page.Headline{
		headline("Capacity", "highest load that is "+target(r.Attainment)+" good", arm.Capacity, arm.CapacityText),
		headline("Peak goodput", "highest rate of good requests", arm.Peak, arm.PeakText),
	}
}

// shouted matches the capitals in which analysis writes a grave caveat.
var shouted = regexp.MustCompile(`[A-Z]{6}`)

func markText(mark *analysis.Mark) string {
	text := figure(mark.Value)
	if mark.Value == mark.Rate {
		text = rateText(spec.Number(mark.Rate))
	}
	if mark.AtLeast && !mark.Growing {
		return "≥ " + text
	}
	return text
}

func pointHeadlines(arm analysis.Arm) []page.Headline {
	if len(arm.Points) == 0 || arm.Points[0].Runs == 0 {
		return nil
	}
	p := arm.Points[0]
	goodput, throughput := figure(value(p.Goodput)), figure(value(p.Throughput))
	offered := rateText(p.Rate) + " req/s offered"
	if p.Rate.IsInf() {
		offered = "an unbounded rate"
	}
	headline := func(name, meaning, value, unit, note string) page.Headline {
		return page.Headline{
			Name: name, Sentence: join(" ", value, unit, "("+note+")"),
			Meaning: meaning, Value: value, Unit: unit, Notes: []page.Cell{{Text: note}},
		}
	}
	headlines := []page.Headline{
		headline("Goodput", "good requests", goodput, "req/s", "at "+offered),
		headline("Throughput", "all that completed", throughput, "req/s", "over "+figure(value(p.Seconds))+" s, the drain included"),
		headline("Attainment", "good, of all offered", Share(p.Attainment), "", fmt.Sprintf("%d of %d; %d failed", p.Good, p.Offered, p.Failed)),
	}
	if p.TTFT != nil {
		headlines = append(headlines, headline("TTFT p99", "time to first token", p99(p.TTFT), "ms", "the median is "+figure(p.TTFT.P50)+" ms"))
	}
	return headlines
}

func verdictOfComparison(r *analysis.Report) page.Block {
	var notes page.Notes
	if r.Comparison == nil {
		return notes
	}
	for _, pair := range r.Comparison.Pairs {
		notes = append(notes, page.Note{Text: pair.Summary})
	}
	switch {
	case len(notes) == 1:
		return page.Paragraph{Text: notes[0].Text, Tone: page.Strong}
	case len(notes) > 3:
		return page.Fold{Title: "Where each arm is ahead, for each of " + plain.Count(len(notes), "pair"), Blocks: []page.Block{notes}}
	}
	return notes
}
