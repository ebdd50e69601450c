package main

import (
	"fmt"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/capacity"
)

const gatesHeader = `| Engine | Unchanged: pass | undecided | regressed | A tenth lost: pass | undecided | regressed |
|---|---|---|---|---|---|---|`

// gates sets pairs of measurements against each other, as --require capacity-drop does. For a loss of a
// tenth, the second estimate is scaled: an engine, its objectives and its clock, all a tenth slower, give just that.
func (s score) gates(name string) string {
	row := []string{name}
	var estimates []*analysis.Estimate
	for _, o := range s {
		found := o.estimate
		e := &analysis.Estimate{Rate: found.Rate, Low: found.Low, AtLeast: found.Kind != capacity.Bounded}
		if !e.AtLeast {
			e.High = &found.High
		}
		estimates = append(estimates, e)
	}
	for _, scale := range []float64{1, 0.9} {
		answers, pairs := map[analysis.Decision]float64{}, 0.0
		for i, old := range estimates {
			for j, e := range estimates {
				if i == j {
					continue
				}
				now := analysis.Estimate{Rate: scale * e.Rate, Low: scale * e.Low, AtLeast: e.AtLeast}
				if e.High != nil {
					now.High = new(scale * *e.High)
				}
				decision, _ := analysis.CapacityLoss(old, &now).Decide(0.05)
				answers[decision]++
				pairs++
			}
		}
		row = append(row, fmt.Sprintf("%.1f | %.1f | %.1f", 100*answers[analysis.Pass]/pairs, 100*answers[analysis.Undecided]/pairs, 100*answers[analysis.Regressed]/pairs))
	}
	return "| " + strings.Join(row, " | ") + " |"
}
