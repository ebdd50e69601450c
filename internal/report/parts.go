package report

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// mostParts is the number of rows past which a breakdown is folded.
const mostParts = 8

// partsSection breaks one rate down by endpoint and by agent, and names the outliers of every rate.
func partsSection(r *analysis.Report, rate spec.Number) page.Section {
	endpoints := page.Table{Columns: slices.Concat([]page.Column{{Name: "endpoint", Words: true}},
		grouped("requests", "offered", "done", "good"), grouped("TTFT ms", "p50", "p99"), grouped("E2EL ms", "p50", "p99"))}
	agents := page.Table{Columns: slices.Concat([]page.Column{{Name: "agent", Words: true}},
		grouped("requests", "offered", "good"), grouped("p99 ms", "TTFT", "send lag", "client delay"),
		grouped("round trip ms", "engine", "control"), grouped("clock", "± ms"), grouped("CPU", "cores"))}
	var outliers remarks
	fleet := false
	for _, w := range rows(r) {
		title := r.Arms[w.arm].Name
		if w.purpose != result.Measure {
			title = w.where(r)
		}
		byEndpoint, byAgent := page.Band{Title: title, Color: w.arm}, page.Band{Title: title, Color: w.arm}
		for _, part := range w.Endpoints {
			byEndpoint.Rows = append(byEndpoint.Rows, endpointRow(part))
			outliers.add(page.Warn, w.where(r), outlierText("endpoint "+part.URL, part.Part))
		}
		for _, part := range w.Agents {
			byAgent.Rows = append(byAgent.Rows, agentRow(part))
			outliers.add(page.Warn, w.where(r), outlierText("agent "+part.Agent.Name, part.Part))
		}
		if w.Rate != rate && r.Kind.Steady() {
			continue
		}
		if len(w.Endpoints) > 1 {
			endpoints.Bands = append(endpoints.Bands, byEndpoint)
		}
		agents.Bands, fleet = append(agents.Bands, byAgent), fleet || len(w.Agents) > 1
	}
	title := "By " + when(len(endpoints.Bands) > 0, "endpoint and by ") + "agent"
	if r.Kind.Steady() {
		title += ", at " + rateText(rate) + " req/s"
	}
	return page.Section{Title: title, Blocks: []page.Block{
		outliers.notes(), foldIfLong("Endpoints", endpoints, true), foldIfLong("Agents", agents, fleet),
	}}
}

func outlierText(name string, part analysis.Part) string {
	if part.Outlier == "" {
		return ""
	}
	return name + " stands out: " + part.Outlier
}

func foldIfLong(title string, table page.Table, wanted bool) page.Block {
	lines := 0
	for _, band := range table.Bands {
		lines += len(band.Rows)
	}
	if wanted && lines <= mostParts {
		return table
	}
	return page.Fold{Title: title, Open: lines <= 3*mostParts, Blocks: []page.Block{table}}
}

func partName(name string, part analysis.Part) page.Cell {
	if part.Outlier != "" {
		return page.Cell{Text: name + " (outlier)", Tone: page.Warn}
	}
	return page.Cell{Text: name}
}

func endpointRow(part analysis.EndpointPart) []page.Cell {
	ttft, _, _ := percentiles(part.TTFT)
	e2el, _, _ := percentiles(part.E2EL)
	return append([]page.Cell{partName(part.URL, part.Part)}, cells(strconv.Itoa(part.Offered), strconv.Itoa(part.Completed),
		Share(part.Attainment), figure(ttft), p99(part.TTFT), figure(e2el), p99(part.E2EL))...)
}

func agentRow(part analysis.AgentPart) []page.Cell {
	agent := part.Agent
	engine := unknown
	if trips := roundTrips(agent); len(trips) > 0 {
		engine = extent(trips, figure)
	}
	return append([]page.Cell{partName(agent.Name, part.Part)}, cells(strconv.Itoa(part.Offered), Share(part.Attainment),
		p99(part.TTFT), p99(part.SendLag), p99(part.ClientDelay),
		engine, millis(agent.Clock.RoundTrip), millis(agent.Clock.Bound), fmt.Sprintf("%.2f", agent.CPU))...)
}

// roundTrips lists, in milliseconds, those to the endpoints that an agent used.
func roundTrips(agent result.Agent) (trips []float64) {
	for _, trip := range agent.EndpointRoundTrips {
		if trip > 0 {
			trips = append(trips, float64(trip)/float64(time.Millisecond))
		}
	}
	return trips
}

func attemptsSection(r *analysis.Report) page.Section {
	table := page.Table{Columns: slices.Concat(
		[]page.Column{{Name: "#"}, {Name: "arm", Words: true}, {Group: "rate", Name: "req/s"}, {Name: "trial", Words: true}, {Name: "try"}},
		grouped("goodput", "req/s"), grouped("good, of", "offered"), grouped("p99 delay", "ms"),
		[]page.Column{{Name: "cache", Words: true}, {Name: "state", Words: true}})}
	var band page.Band
	for _, t := range attempts(r) {
		name := string(t.Purpose)
		if t.Purpose == result.Measure {
			name = "run " + strconv.Itoa(t.Run)
		}
		goodput, attainment, state := unknown, unknown, StateCell(t.State)
		if t.State == result.Measured {
			state.Tone = page.Muted
			if t.StoppedEarly {
				state.Text = "stopped early"
			} else {
				goodput, attainment = figure(value(t.Goodput)), Share(t.Attainment)
			}
		}
		band.Rows = append(band.Rows, append(cells(strconv.Itoa(t.Seq), page.Shorten(t.Arm, 40), rateText(t.Rate), name, strconv.Itoa(t.Attempt),
			goodput, attainment, p99(t.ClientDelay), string(t.Cache.State)), state))
	}
	table.Bands = []page.Band{band}
	return page.Section{Title: "Attempts", Blocks: []page.Block{
		page.Fold{Title: plain.Count(len(band.Rows), "attempt") + ", in the order that they ran", Blocks: []page.Block{table}},
	}}
}
