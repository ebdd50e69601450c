package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/capacity"

	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// Past so many arms, a table ranks them and only the best has its sentences. A short report cuts that table.
const mostAnswers, mostRanks = 3, 10

// lead is the top of every report: what keeps it from standing, the answer, and the gates.
func lead(s Source, full bool) []page.Block {
	r := s.Report
	above := collect(r.Reasons, func(reason string) page.Note { return page.Note{About: StateCell(r.State), Text: reason} })
	var answers page.Answers
	ranks := ranking(r)
	for i, rank := range ranks {
		if answer := answerOf(s, rank.Arm, rankLine(ranks, i)); answer.Verb != "" && (i == 0 || len(ranks) <= mostAnswers || rank.Place == 0) {
			answer.Lines = append(cells(weakestLine(r, &r.Arms[answer.Color])), answer.Lines...)
			answers = append(answers, answer)
		}
	}
	var below page.Notes
	for _, f := range doubts(r) {
		at := slices.IndexFunc(answers, func(a page.Answer) bool { return a.Arm == f.Arm || len(r.Arms) == 1 })
		switch {
		case f.Code == "unfinished" || f.Code == "interrupted":
			above = append(above, note(page.Bad, "UNFINISHED", f.Text))
		case at < 0:
			below = append(below, note(page.Bad, doubtful, f.Text))
		default:
			answers[at].Doubts = append(answers[at].Doubts, note(page.Bad, doubtful, strings.TrimPrefix(f.Text, f.Arm+": ")))
		}
	}
	shown := len(ranks)
	if !full {
		shown = min(shown, mostRanks)
		for i := range answers {
			answers[i].Doubts = firstNotes(answers[i].Doubts, max(1, 4-len(ranks)))
		}
		above, below = firstNotes(above, 3), firstNotes(below, 1)
	}
	return []page.Block{page.Notes(above), answers, rankTable(r, ranks, shown), below, slices.Concat(comparison(r, full), gates(s))}
}

const doubtful = "DOUBTFUL"

// doubts are the findings that may change the answer, the widest first. One
// that bears only on rates above an arm's capacity and peak is a mere warning.
func doubts(r *analysis.Report) []analysis.Finding {
	all := slices.DeleteFunc(slices.Clone(r.Findings), func(f analysis.Finding) bool {
		if !f.Doubt || f.Arm == "" {
			return !f.Doubt
		}
		arm := &r.Arms[armColor(r, f.Arm)]
		c := capacityOf(arm)
		return c != nil && c.High != nil && float64(f.From) > max(*c.High, cmp.Or(arm.Peak, &analysis.Mark{}).Rate)
	})
	slices.SortStableFunc(all, func(a, b analysis.Finding) int { return cmp.Compare(a.From, b.From) })
	return all
}

// inDoubt reports whether a doubt bears on that arm, or on the whole study.
func inDoubt(r *analysis.Report, arm string) bool {
	return slices.ContainsFunc(doubts(r), func(f analysis.Finding) bool { return f.Arm == "" || f.Arm == arm })
}

// firstNotes keeps so many, and counts the rest.
func firstNotes(notes page.Notes, most int) page.Notes {
	if len(notes) <= most {
		return notes
	}
	return append(notes[:most:most], page.Note{Text: fmt.Sprintf("and %d more, which --full lists", len(notes)-most)})
}

// standing is the state, but never MEASURED for a study that is unfinished.
func standing(r *analysis.Report) page.Cell {
	return StateCell(cmp.Or(result.State(r.Standing), r.State))
}

func answerOf(s Source, name, rankLine string) page.Answer {
	r := s.Report
	color := armColor(r, name)
	arm, a := &r.Arms[color], page.Answer{Color: color, Arm: name}
	measured := slices.DeleteFunc(slices.Clone(arm.Points), func(p analysis.Point) bool { return p.Runs == 0 })
	curve := slices.DeleteFunc(slices.Clone(measured), func(p analysis.Point) bool { return p.Goodput == nil || p.Rate.IsInf() })
	evenIdle := arm.Findings.Find(analysis.NoCapacity) != nil
	switch c := capacityOf(arm); {
	case len(measuredRates(r)) == 0: // the reasons say it all
	case r.Kind.Staged():
		a.Verb, a.Lines = "was sent one load three times.", cells(r.Carryover[color].Summary)
	case len(measured) == 0:
		a.Verb = "has no figures" + when(len(arm.Reasons) > 0, ": "+join("; ", arm.Reasons...)) + "."
	case r.ByUsers():
		a = usersAnswer(s, a)
	case !r.Kind.Steady() || len(curve) == 0:
		describePoint(&a, r, slices.MaxFunc(measured, func(p, q analysis.Point) int { return cmp.Compare(value(p.Throughput), value(q.Throughput)) }))
		if a.Lines = append(a.Lines, page.Cell{Text: sessionLine(r, arm)}); arm.CapacityText != "" && len(r.Arms) <= mostAnswers {
			a.Lines = append(a.Lines, page.Cell{Text: "Its capacity is " + arm.CapacityText + ".", Tone: page.Muted})
		}
	case c == nil && !evenIdle && slices.ContainsFunc(curve, func(p analysis.Point) bool { return p.Passes }):
		a.Verb = "has too few figures for a capacity."
	case c == nil:
		a.Verb, a.Figure = "carries", "none of the rates tried"
		a.Rest = "with " + target(r.Attainment) + " good" + when(curve[0].Shortfall != nil, ": "+wordFinding(curve[0].Shortfall)) + "."
		a.Lines = cells(limitLine(arm), cmp.Or(when(evenIdle, "No lower rate would pass either; loosen --goodput or --attainment."), "Try lower rates or looser objectives."), peakLine(r, arm))
	default:
		a.Verb, a.Figure = "carries"+when(c.AtLeast, " at least"), Figure(c.Rate)+" "+loadUnit(r)
		a.Rest = join(", ", "("+cmp.Or(when(c.AtLeast && c.Low == c.Rate, "95% sure"), rangeText(c))+")", yieldText(r, c.OutputTokens, c.Work), "with "+target(r.Attainment)+when(hasSessions(r), " of turns")+when(len(r.Classes) > 0, " of each class")+" good.")
		a.Lines = []page.Cell{{Text: limitLine(arm)}, {Text: when(r.Kind.Grid() && arm.Capacity == nil, "No rate passed, so this figure is extrapolated.")},
			{Text: sessionLine(r, arm)}, {Text: rankLine}, {Text: peakLine(r, arm)}, {Text: basisLine(r, c), Tone: page.Muted}}
	}
	return a
}

// capacityOf is the estimate, or where there is none, as for result files, the highest rate that passed.
func capacityOf(arm *analysis.Arm) *analysis.Estimate {
	m := arm.Capacity
	if arm.Estimate != nil || m == nil {
		return arm.Estimate
	}
	c := &analysis.Estimate{Rate: m.Value, Low: math.NaN(), AtLeast: m.AtLeast}
	if m.Interval != nil {
		if c.Low = m.Interval.Low; !m.OpenEnded {
			c.High = &m.Interval.High
		}
	}
	return c
}

func rangeText(c *analysis.Estimate) string {
	switch {
	case math.IsNaN(c.Low):
		return "no interval"
	case c.High == nil:
		return "95%: " + Figure(c.Low) + " or more"
	}
	return "95%: " + Figure(c.Low) + " to " + Figure(*c.High)
}

func peakLine(r *analysis.Report, arm *analysis.Arm) string {
	m := arm.Peak
	if m == nil || !r.Kind.Grid() {
		return ""
	}
	interval := ""
	if m.Interval != nil {
		interval = " (95%: " + Figure(m.Interval.Low) + " to " + Figure(m.Interval.High) + ")"
	}
	return fmt.Sprintf("Goodput %s %s req/s%s at %s offered%s.", cmp.Or(when(m.AtLeast, "reaches"), "peaks at"), Figure(m.Value), interval, rateText(spec.Number(m.Rate))+when(hasSessions(r), " sessions/s"),
		cmp.Or(when(m.Growing, ", which is NOT SUSTAINABLE: the queue was still growing"), when(m.AtLeast, ", the edge of the swept range")))
}

// basisLine says why a study that chose its own rates stopped.
func basisLine(r *analysis.Report, c *analysis.Estimate) string {
	why := map[capacity.Reason]string{
		capacity.Precise:      "at the precision that was asked for",
		capacity.OutOfTime:    "at its time budget; more time would narrow the interval",
		capacity.RequestLimit: "at its limit of " + counted(r) + "; a larger --num-prompts lets it go on",
		capacity.AtCliff:      "where more would not narrow the interval",
		capacity.RateLimit:    "at --max-rate, which the engine still carried",
	}[c.Stopped]
	return when(why != "", "Stopped after "+commas(strconv.Itoa(c.Requests))+" "+counted(r)+", "+why+".")
}

func describePoint(a *page.Answer, r *analysis.Report, p analysis.Point) {
	a.Verb, a.Figure = "served", Figure(value(p.Throughput))+" req/s"
	a.Rest = join(", ", cmp.Or(when(p.Rate.IsInf(), "at an unbounded rate"), "of "+rateText(p.Rate)+when(p.Sessions != nil, " sessions/s")+" offered"),
		yieldText(r, p.OutputThroughput, cmp.Or(p.Work, &analysis.Work{}).Throughput),
		when(p.Goodput != nil, "with "+Share(p.Attainment)+" good")) + "."
	a.Lines = cells(when(p.Goodput != nil, fmt.Sprintf("Goodput is %s req/s over %s s, the drain included; %d of %d requests failed.",
		Figure(value(p.Goodput)), Figure(value(p.Seconds)), p.Failed, p.Offered)))
}
