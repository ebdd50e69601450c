package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
)

// mostParts is the number of rows past which a breakdown is closed.
const mostParts = 24

// partsSection breaks one rate down by endpoint and by agent.
func partsSection(r *analysis.Report, focus []row) page.Section {
	endpoints := newTable(words("endpoint"), grouped("requests", "offered", "done", "good"), grouped("TTFT ms", "p50", "p99"), grouped("E2EL ms", "p50", "p99"))
	agents := newTable(words("agent"), grouped("requests", "offered", "good"), grouped("p99 ms", "TTFT", "send lag", "client delay"),
		grouped("round trip ms", "engine", "control"), grouped("clock", "± ms"), grouped("CPU", "cores"))
	mostEndpoints, mostAgents := 0, 0
	for _, w := range focus {
		band := armCell(r, w.arm)
		band.Text = join(", ", w.arm, string(w.stage))
		for _, p := range w.Endpoints {
			if len(w.Endpoints) > 1 {
				endpoints.Add(band, partRow(p.URL, p.Part, strconv.Itoa(p.Completed), Share(p.Attainment), p50(p.TTFT), p99(p.TTFT), p50(p.E2EL), p99(p.E2EL))...)
			}
		}
		byName := func(a, b analysis.AgentPart) int { return plain.Compare(a.Agent.Name, b.Agent.Name) }
		for _, p := range slices.SortedFunc(slices.Values(w.Agents), byName) {
			a := p.Agent
			agents.Add(band, partRow(a.Name, p.Part, Share(p.Attainment), p99(p.TTFT), p99(p.SendLag), p99(p.ClientDelay),
				cmp.Or(extent(roundTrips(a), Figure), unknown), Figure(millis(a.Clock.RoundTrip)), Figure(millis(a.Clock.Bound)), fmt.Sprintf("%.2f", a.CPU))...)
		}
		mostEndpoints, mostAgents = mostEndpoints+len(w.Endpoints), mostAgents+len(w.Agents)
	}
	return page.Section{Title: "By " + when(len(endpoints.Bands) > 0, "endpoint and by ") + "agent" + atRate(r, focus), Blocks: []page.Block{
		fold("Endpoints", mostEndpoints <= mostParts, endpoints), fold("Agents", mostAgents <= mostParts, agents),
	}}
}

func partRow(name string, part analysis.Part, figures ...string) []page.Cell {
	first := page.Cell{Text: name + when(part.Outlier != "", " (outlier)"), Tone: when(part.Outlier != "", page.Warn)}
	return append([]page.Cell{first, {Text: strconv.Itoa(part.Offered)}}, cells(figures...)...)
}

// outliers names the endpoints and agents that stand out, at every rate.
func outliers(r *analysis.Report) (notes page.Notes) {
	for _, w := range rows(r) {
		add := func(name string, part analysis.Part) {
			if part.Outlier != "" {
				notes = append(notes, note(page.Warn, w.where(), name+" stands out: "+part.Outlier))
			}
		}
		for _, p := range w.Endpoints {
			add("endpoint "+p.URL, p.Part)
		}
		for _, p := range w.Agents {
			add("agent "+p.Agent.Name, p.Part)
		}
	}
	return notes
}

// roundTrips lists, in milliseconds, those to the endpoints that an agent used.
func roundTrips(agent result.Agent) []float64 {
	return slices.DeleteFunc(collect(agent.EndpointRoundTrips, millis), func(ms float64) bool { return ms <= 0 })
}

func attemptsSection(r *analysis.Report) page.Section {
	table := newTable(grouped("", "#"), words("arm"), levelColumn(r, "rate"), words("trial"), grouped("", "try"),
		grouped("goodput", "req/s"), grouped("good, of", "offered"), grouped("p99 delay", "ms"), words("cache"), words("state"))
	all := attempts(r)
	for _, t := range all {
		goodput, attainment, state := unknown, unknown, StateCell(t.State)
		if t.State == result.Measured && t.StoppedEarly {
			state = page.Cell{Text: "stopped early", Tone: page.Muted}
		} else if t.State == result.Measured {
			goodput, attainment, state.Tone = Figure(value(t.Goodput)), Share(t.Attainment), page.Muted
		}
		table.Add(page.Cell{}, append(cells(strconv.Itoa(t.Seq), page.Shorten(t.Arm, 40), levelText(t.Level()), runName(t), strconv.Itoa(t.Attempt),
			goodput, attainment, p99(t.ClientDelay), string(t.Cache.State)), state)...)
	}
	return page.Section{Title: "Attempts", Blocks: []page.Block{fold(plain.Count(len(all), "attempt")+", in the order that they ran", false, table)}}
}
