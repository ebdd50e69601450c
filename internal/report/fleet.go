package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
)

// cheapestFirst lists the arms that have a fleet.
func cheapestFirst(r *analysis.Report) []analysis.Arm {
	arms := slices.DeleteFunc(slices.Clone(r.Arms), func(a analysis.Arm) bool { return a.Fleet == nil })
	slices.SortStableFunc(arms, func(a, b analysis.Arm) int { return cmp.Compare(a.Fleet.CostPerHour, b.Fleet.CostPerHour) })
	return arms
}

// money has no currency, which is the user's own.
func money(v float64) string {
	if !(v >= 1) {
		return Figure(v)
	}
	units, cents, _ := strings.Cut(strconv.FormatFloat(v, 'f', 2, 64), ".")
	return commas(units) + "." + cents
}

func replicasOf(s *analysis.FleetSize) string { return commas(strconv.Itoa(s.Replicas)) }
func costOf(s *analysis.FleetSize) string     { return money(s.CostPerHour) }

// fleetRange is one figure at the two ends of the capacity's interval.
func fleetRange(f *analysis.Fleet, of func(*analysis.FleetSize) string) string {
	switch {
	case f.Most == nil:
		return unknown
	case f.Least == nil:
		return of(f.Most) + " or less"
	}
	return join(" to ", distinct(nil, of(f.Least), of(f.Most))...)
}

// fleetSection answers --demand.
func fleetSection(s Source) page.Section {
	r := s.Report
	arms := cheapestFirst(r)
	if len(arms) == 0 {
		return page.Section{}
	}
	columns := [][]page.Column{words("arm"), grouped("replicas", "needed", "95%"), grouped("", "GPUs"), grouped("cost an hour", "likely", "95%"), grouped("cost of 1M", "tokens out")}
	powered := slices.ContainsFunc(arms, func(a analysis.Arm) bool { return a.Fleet.Energy != nil })
	if powered {
		columns = append(columns, grouped("joules", "good req", "token"))
	}
	table := newTable(append(columns, words(""))...)
	for _, arm := range arms {
		f, atMost := arm.Fleet, when(arm.Fleet.AtMost, "≤ ")
		line := cells(atMost+replicasOf(&f.FleetSize), fleetRange(f, replicasOf), commas(strconv.Itoa(f.GPUs)),
			atMost+costOf(&f.FleetSize), fleetRange(f, costOf), money(value(f.CostPerMillion)))
		if e := cmp.Or(f.Energy, &analysis.Energy{JoulesPerGood: math.NaN()}); powered {
			line = append(line, cells(Figure(e.JoulesPerGood), Figure(value(e.JoulesPerToken)))...)
		}
		table.Add(page.Cell{}, slices.Concat([]page.Cell{armCell(r, arm.Name)}, line, []page.Cell{{Text: when(inDoubt(r, arm.Name), doubtful), Tone: page.Bad}})...)
	}
	return page.Section{
		Title:  "Fleet for " + Figure(arms[0].Fleet.Demand.Peak) + " " + loadUnit(r),
		Blocks: []page.Block{page.Cell{Text: fleetVerdict(r, arms), Tone: page.Strong}, table, page.Charts{Charts: []*page.Chart{costChart(r)}}, fleetNotes(s, arms)},
	}
}

// fleetVerdict calls an arm the cheapest only if it is so all through the intervals.
func fleetVerdict(r *analysis.Report, arms []analysis.Arm) string {
	best := arms[0].Fleet
	text := fmt.Sprintf("%s needs %s%s on %s, at %s an hour.", arms[0].Name, when(best.AtMost, "at most "),
		plain.Count(best.Replicas, "replica"), plain.Count(best.GPUs, "GPU"), costOf(&best.FleetSize))
	var rivals []string
	for _, arm := range arms[1:] {
		if f := arm.Fleet; f.AtMost || cmp.Or(f.Least, &f.FleetSize).CostPerHour <= cmp.Or(best.Most, &best.FleetSize).CostPerHour {
			rivals = append(rivals, arm.Name)
		}
	}
	switch {
	case len(arms) == 1:
		return text
	case r.Comparison != nil && len(r.Comparison.Reasons) > 0:
		return text + " The arms are not compared, so neither are their costs."
	case len(rivals) > 0:
		return text + " " + plain.Some(rivals, 3) + " may cost as little."
	}
	return text + " It is the cheapest."
}

func fleetNotes(s Source, arms []analysis.Arm) (notes page.Notes) {
	say := func(format string, args ...any) { notes = append(notes, page.Note{Text: fmt.Sprintf(format, args...)}) }
	d := arms[0].Fleet.Demand
	if t := s.trace; t != nil {
		say("the fleet is sized for the trace's busiest minute, and its cost is spread over the mean of %s req/s", Figure(d.Mean))
		input, output := arms[0].MeanLengths()
		if unlike := func(a, b float64) bool { return max(a, b) > 1.2*min(a, b) }; unlike(input, t.Input.Mean) || unlike(output, t.Output.Mean) {
			notes = append(notes, note(page.Bad, doubtful, fmt.Sprintf("the trace averages %s tokens in and %s out, but the capacity was measured with %s and %s; measure with the trace's lengths",
				thousands(t.Input.Mean), thousands(t.Output.Mean), thousands(input), thousands(output))))
		}
		for _, warning := range t.Warnings {
			say("%s", warning)
		}
	}
	if margins := join(" and ", when(d.Headroom > 0, "room for "+target(d.Headroom)+" more demand"), when(d.Spares > 0, plain.Count(d.Spares, "spare replica"))); margins != "" {
		say("this includes %s", margins)
	}
	for _, arm := range s.Report.Arms {
		f, endpoints := arm.Fleet, endpointsOf(s.Report, arm.Name)
		if f == nil {
			say("%s has no capacity, so no fleet of it carries the demand", arm.Name)
			continue
		}
		if f.AtMost {
			say("%s's capacity is only \"at least\", so a smaller fleet may do", arm.Name)
		}
		if endpoints > 1 {
			say("%s was measured on %d endpoints, so one replica carries %s %s", arm.Name, endpoints, Figure(f.Replica.Capacity), loadUnit(s.Report))
		}
		if e := f.Energy; e != nil {
			say("%s's joules are those of %s on the agents' hosts, at %s %s%s", arm.Name, plain.Count(e.PowerGPUs, "GPU"), Figure(e.PowerRate), loadUnit(s.Report),
				when(e.PowerGPUs != endpoints*f.Replica.GPUs, fmt.Sprintf("; it runs on %d, so they are not its own", endpoints*f.Replica.GPUs)))
		}
	}
	say("it assumes that replicas add up: each carries what one endpoint did here, on the same workload")
	return notes
}

func costChart(r *analysis.Report) *page.Chart {
	c := &page.Chart{Title: "Cost of the fleet", X: page.Axis{Name: "cost an hour"}}
	for _, arm := range cheapestFirst(r) {
		f := arm.Fleet
		c.Bars = append(c.Bars, page.Bar{
			Name: arm.Name, Color: armColor(r, arm.Name), Label: when(f.AtMost, "≤ ") + costOf(&f.FleetSize) + ", " + plain.Count(f.GPUs, "GPU"),
			Value: f.CostPerHour, Low: cmp.Or(f.Least, &f.FleetSize).CostPerHour, High: cmp.Or(f.Most, &f.FleetSize).CostPerHour,
		})
	}
	return c
}
