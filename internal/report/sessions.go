package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
)

func hasSessions(r *analysis.Report) bool { return r.Plan != nil && r.Plan.HasSessions() }

// loadUnit is that of offered rates and capacities. Goodput and throughput always count requests.
func loadUnit(r *analysis.Report) string {
	return cmp.Or(when(hasSessions(r), counted(r)+"/s"), "req/s")
}

// counted names what rates and counts are of.
func counted(r *analysis.Report) string {
	if hasSessions(r) && len(r.Plan.Classes) > 0 {
		return "arrivals"
	}
	return cmp.Or(when(hasSessions(r), "sessions"), "requests")
}

// sessionPoint is where an arm's sessions are described: a rate near its capacity with many of them, or its only one.
func sessionPoint(arm *analysis.Arm) (nearest *analysis.Point) {
	rate := cmp.Or(capacityOf(arm), &analysis.Estimate{}).Rate
	off := func(p *analysis.Point) float64 {
		return math.Abs(float64(p.Rate)-rate) + 2*rate/math.Sqrt(float64(p.Sessions.Offered))
	}
	for i := range arm.Points {
		p := &arm.Points[i]
		if p.Sessions != nil && (nearest == nil || off(p) < off(nearest)) {
			nearest = p
		}
	}
	return nearest
}

// sessionLine is the part of an answer that speaks of whole sessions and of the cache.
func sessionLine(r *analysis.Report, arm *analysis.Arm) string {
	p := sessionPoint(arm)
	if p == nil {
		return ""
	}
	s := p.Sessions
	line := fmt.Sprintf("%s of sessions were good in every turn%s", Share(s.Attainment), when(r.Kind.Steady(), " at "+rateText(p.Rate)+"/s"))
	if s.Time != nil {
		line += ", and the median one took " + Figure(s.Time.P50/1000) + " s"
	}
	return line + "." + when(s.Reported != nil, " The cache hit "+Share(s.Reported)+" of prompt tokens, where the sessions allow "+Share(s.Allowed)+".")
}

func sessionsSection(r *analysis.Report) page.Section {
	if !hasSessions(r) {
		return page.Section{}
	}
	seconds := func(d *analysis.Distribution) []page.Cell {
		if d == nil {
			return cells("", "")
		}
		return cells(Figure(d.P50/1000), Figure(d.P99/1000))
	}
	byRate := byRow(r, func(w row) []page.Cell {
		s := w.Sessions
		if s == nil {
			return nil
		}
		line := cells(strconv.Itoa(s.Offered), strconv.Itoa(s.Completed), strconv.Itoa(s.Good), Figure(value(s.Goodput)))
		return append(append(line, seconds(s.Time)...), cells(Share(s.Allowed), Share(s.Reported))...)
	}, grouped("sessions", "offered", "done", "good", "good/s"), grouped("session, s", "p50", "p99"), grouped("cache hits", "allowed", "reported"))
	byTurn := newTable(grouped("rate", loadUnit(r)), grouped("", "turn", "offered", "good"), grouped("TTFT, ms", "p50", "p99"), grouped("cache hits", "allowed", "reported"))
	for i := range r.Arms {
		p := sessionPoint(&r.Arms[i])
		if p == nil {
			continue
		}
		for _, t := range p.Sessions.ByTurn {
			byTurn.Add(armCell(r, r.Arms[i].Name),
				cells(rateText(p.Rate), TurnName(t), strconv.Itoa(t.Offered), strconv.Itoa(t.Good), p50(t.TTFT), p99(t.TTFT), Share(t.Allowed), Share(t.Reported))...)
		}
	}
	return page.Section{Title: "Sessions", Blocks: []page.Block{byRate, byTurn},
		Help: "A session is good if all its turns are, and its time includes think times. Allowed is the share of prompt tokens that one cache without a limit would hit. " +
			"An engine that reports much less has too small a cache, or a router that sends turns to replicas without their history."}
}

// TurnName is such as "3" or "9-16".
func TurnName(t analysis.Turns) string {
	return strconv.Itoa(t.From) + when(t.To > t.From, "-"+strconv.Itoa(t.To))
}
