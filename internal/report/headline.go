package report

import (
	"cmp"
	"fmt"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
)

// reasons says, before any figure, why a run does not stand.
func reasons(r *analysis.Report) page.Notes {
	return collect(r.Reasons, func(reason string) page.Note { return page.Note{About: StateCell(r.State), Text: reason} })
}

func answers(r *analysis.Report) (all page.Answers) {
	for i, arm := range r.Arms {
		answer := page.Answer{Color: i, Arm: arm.Name, Verb: when(arm.State != result.Measured, string(arm.State))}
		switch {
		case len(measuredRates(r)) == 0:
			continue
		case r.Kind.Staged():
			answer.Lines = cells(r.Carryover[i].Summary)
		case r.Kind.Steady():
			answer.Lines = cells("Capacity: "+arm.CapacityText, "Peak goodput: "+arm.PeakText)
		default:
			p := arm.Points[0]
			answer.Lines = cells(
				fmt.Sprintf("Goodput: %s req/s, with %s of %d requests good", Figure(value(p.Goodput)), Share(p.Attainment), p.Offered),
				fmt.Sprintf("Throughput: %s req/s over %s s, the drain included", Figure(value(p.Throughput)), Figure(value(p.Seconds))))
		}
		all = append(all, answer)
	}
	return all
}

func comparison(r *analysis.Report) page.Notes {
	return collect(cmp.Or(r.Comparison, &analysis.Comparison{}).Pairs, func(pair analysis.Pair) page.Note { return page.Note{Text: pair.Summary} })
}
