package report

import (
	"fmt"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/dialect"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
)

// reasons says, before any figure, why a run does not stand.
func reasons(r *analysis.Report) (notes page.Notes) {
	for _, reason := range r.Reasons {
		notes = append(notes, page.Note{About: stateCell(r.State), Text: reason})
	}
	return notes
}

func labels(r *analysis.Report) (notes page.Notes) {
	for _, label := range r.Labels {
		tone := page.Warn
		if label.Name == analysis.LabelUnbound { // the usual case, and no doubt about the figures
			tone = page.Strong
		}
		notes = append(notes, page.Note{About: page.Cell{Text: label.Name, Tone: tone}, Text: label.Meaning})
	}
	return notes
}

func cards(r *analysis.Report) (all page.Cards) {
	for i, arm := range r.Arms {
		card := page.Card{Title: arm.Name, Subtitle: engines(r.Plan, arm.Name), Color: i}
		if arm.State != result.Measured {
			card.State = stateCell(arm.State)
		}
		switch r.Kind {
		case result.Bench:
			card.Figures = pointHeadlines(arm)
		case result.Carryover:
			card.Figures = carryoverHeadlines(r, arm.Name)
		default:
			card.Figures = curveHeadlines(arm)
		}
		if len(card.Figures) > 0 {
			all = append(all, card)
		}
	}
	return all
}

// engines names what serves an arm; "" if nothing answered.
func engines(plan *result.Plan, name string) string {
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
				engine = "simulated " + engine
			}
			names = distinct(names, join(" ", engine, server.Version))
		}
	}
	return strings.Join(names, ", ")
}

func curveHeadlines(arm analysis.Arm) []page.Headline {
	headline := func(name string, mark *analysis.Mark, sentence string) page.Headline {
		h := page.Headline{Name: name, Value: "none", Sentence: sentence}
		if mark != nil {
			h.Value, h.Unit = markText(mark), "req/s"
		} else if arm.State != result.Measured {
			h.Value = unknown
		}
		return h
	}
	if arm.CapacityText == "" && arm.PeakText == "" {
		return nil
	}
	return []page.Headline{headline("Capacity", arm.Capacity, arm.CapacityText), headline("Peak goodput", arm.Peak, arm.PeakText)}
}

func markText(mark *analysis.Mark) string {
	text := figure(mark.Value)
	if mark.Value == mark.Rate {
		text = rateText(result.Number(mark.Rate))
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
	headlines := []page.Headline{
		{Name: "Goodput", Value: goodput, Unit: "req/s", Sentence: goodput + " req/s at " + offered},
		{Name: "Throughput", Value: throughput, Unit: "req/s",
			Sentence: fmt.Sprintf("%s req/s over %s s, the drain included", throughput, figure(value(p.Seconds)))},
		{Name: "Attainment", Value: Share(p.Attainment),
			Sentence: fmt.Sprintf("%s: %d good of %d offered, %d failed", Share(p.Attainment), p.Good, p.Offered, p.Failed)},
	}
	if p.TTFT != nil {
		headlines = append(headlines, page.Headline{Name: "TTFT p99", Value: p99(p.TTFT), Unit: "ms",
			Sentence: p99(p.TTFT) + " ms; the median is " + figure(p.TTFT.P50) + " ms"})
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
		return page.Fold{Title: "Where each arm is ahead, for each of " + count(len(notes), "pair"), Blocks: []page.Block{notes}}
	}
	return notes
}
