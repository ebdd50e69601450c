package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/stats"
)

// unitOf is what the report's API counts its work in, or "" if it streams tokens.
func unitOf(r *analysis.Report) string {
	if r.Plan == nil {
		return ""
	}
	return workload.API(r.Plan.Workload).Unit
}

// latenciesOf lists those that the report's API has.
func latenciesOf(r *analysis.Report) []latency {
	return slices.DeleteFunc(slices.Clone(latencies), func(l latency) bool { return unitOf(r) != "" && l.metric != stats.E2EL })
}

// workColumns names the column of workCells, if there is one.
func workColumns(r *analysis.Report) []string {
	if unitOf(r) == "" {
		return nil
	}
	return []string{strings.Replace(unitOf(r), "seconds", "s", 1) + "/s"}
}

func workCells(r *analysis.Report, w row) []page.Cell {
	if unitOf(r) == "" {
		return nil
	}
	return cells(Figure(value(cmp.Or(w.Work, &analysis.Work{}).Throughput)))
}

func workTable(r *analysis.Report) *page.Table {
	return byRow(r, func(w row) []page.Cell {
		if w.Work == nil {
			return nil
		}
		return cells(Figure(value(w.Work.Completed)), Figure(value(w.Work.Throughput)), Figure(value(w.Work.Goodput)))
	}, grouped(unitOf(r), "done", "served/s", "good/s"))
}

// yieldText gives output tokens a second, or without a stream the work a second. It is "" if that is unknown.
func yieldText(r *analysis.Report, tokens, work *float64) string {
	if unit := unitOf(r); unit != "" {
		return when(work != nil, thousands(value(work))+" "+unit+"/s")
	}
	return when(tokens != nil, thousands(value(tokens))+" output tokens/s")
}
