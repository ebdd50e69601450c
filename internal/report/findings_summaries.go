package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// curveTexts say an arm's peak and capacity with all that qualifies them, or why there is none.
func curveTexts(arm *analysis.Arm) (peak, capacity string) {
	points := slices.DeleteFunc(slices.Clone(arm.Points), func(p analysis.Point) bool { return p.Goodput == nil || p.Rate.IsInf() || p.State != result.Measured })
	if len(points) == 0 {
		return "no rate was measured", "no rate was measured"
	}
	return peakSentence(arm.Peak, points), capacitySentence(arm.Capacity, points)
}

func peakSentence(m *analysis.Mark, points []analysis.Point) string {
	if m == nil {
		return "none: no request was good at any rate"
	}
	notes := []string{markInterval(m, "no interval from one run")}
	switch {
	case m.RateAbove == nil:
		notes = append(notes, "no higher rate was measured")
	case m.RateBelow == nil:
		notes = append(notes, "no lower rate was measured")
	default:
		notes = append(notes, fmt.Sprintf("its rate lies between %v/s and %v/s", spec.Number(*m.RateBelow), spec.Number(*m.RateAbove)))
	}
	if m.Ceiling != nil {
		notes = append(notes, fmt.Sprintf("a finer grid could find up to %s/s", threeDigits(*m.Ceiling)))
	}
	if m.Growing {
		notes = append(notes, "NOT SUSTAINABLE: the queue was still growing")
	}
	if slices.ContainsFunc(points, func(p analysis.Point) bool { return p.HadOutage() }) {
		notes = append(notes, "an OUTAGE bent this curve")
	}
	return markSentence(m, fmt.Sprintf("%s/s at %v/s offered", threeDigits(m.Value), spec.Number(m.Rate)), notes)
}

func capacitySentence(m *analysis.Mark, points []analysis.Point) string {
	if m == nil {
		return fmt.Sprintf("no rate passed (%s; try lower rates or looser objectives)", wordFinding(points[0].Shortfall))
	}
	notes := []string{markInterval(m, "no interval")}
	at := slices.IndexFunc(points, func(p analysis.Point) bool { return float64(p.Rate) == m.Rate })
	if m.AtLeast {
		notes = append(notes, "no higher rate was measured")
	} else {
		notes = append(notes, wordFinding(points[at+1].Shortfall))
	}
	if slices.ContainsFunc(points[:at], func(p analysis.Point) bool { return !p.Passes }) {
		notes = append(notes, "DOUBTFUL: a lower rate did not pass")
	}
	return markSentence(m, perSecond(points[at].Rate), notes)
}

func markInterval(m *analysis.Mark, without string) string {
	switch {
	case m.Interval == nil:
		return without
	case m.OpenEnded:
		return fmt.Sprintf("95%% interval from %s to beyond the swept range", threeDigits(m.Interval.Low))
	}
	return fmt.Sprintf("95%% interval %s to %s", threeDigits(m.Interval.Low), threeDigits(m.Interval.High))
}

func markSentence(m *analysis.Mark, figure string, notes []string) string {
	if m.AtLeast && !m.Growing { // what cannot be sustained is no lower bound
		figure = "at least " + figure
	}
	return figure + " (" + strings.Join(notes, "; ") + ")"
}

func pairSummary(p *analysis.Pair) string {
	if len(p.Differences) == 0 {
		return fmt.Sprintf("%s and %s have no measured rate in common.", p.A, p.B)
	}
	if !slices.ContainsFunc(p.Differences, func(d analysis.Difference) bool { return d.Runs > 1 }) {
		return fmt.Sprintf("One run supports no claim about %s and %s; raise --runs.", p.A, p.B)
	}
	ahead, rates := map[string][]spec.Number{}, listing(perSecond)
	for _, d := range p.Differences {
		ahead[d.Ahead] = append(ahead[d.Ahead], d.Rate)
	}
	if len(ahead[""]) == len(p.Differences) {
		return fmt.Sprintf("The difference between %s and %s is not resolved at any rate.", p.A, p.B)
	}
	var parts []string
	for _, name := range []string{p.A, p.B} {
		if len(ahead[name]) > 0 {
			parts = append(parts, fmt.Sprintf("%s has more goodput at %s", name, rates(ahead[name])))
		}
	}
	if len(ahead[""]) > 0 {
		parts = append(parts, "the difference is not resolved at "+rates(ahead[""]))
	}
	for _, c := range p.Crossings {
		parts = append(parts, fmt.Sprintf("the curves cross between %v/s and %v/s", spec.Number(c.RateBelow), spec.Number(c.RateAbove)))
	}
	return strings.Join(parts, "; ") + "."
}

func carryoverSummary(c *analysis.Carryover) string {
	if c.State != result.Measured {
		return "The carry-over was not measured."
	}
	var moves []string
	for _, e := range c.Effects {
		format, shown := map[string]string{"goodput": "goodput from %s to %s/s", "ttft_p50_ms": "median TTFT from %s to %s ms"}[e.Figure]
		if !shown {
			continue
		}
		text := fmt.Sprintf(format, threeDigits(e.Flushed), threeDigits(e.Repeat))
		if c.Baseline == result.First {
			text = fmt.Sprintf(format, threeDigits(e.First), threeDigits(e.Repeat))
		}
		if e.Relative != nil {
			text += fmt.Sprintf(" (%+.1f%%)", math.Round(1000**e.Relative)/10+0)
		}
		moves = append(moves, text)
	}
	return fmt.Sprintf("Repeating the load without a flush moved %s. That bounds what a warm cache can explain; it is one run of each, so it includes noise.",
		strings.Join(moves, ", and "))
}
