package search

import (
	"math"
	"slices"
)

// Grid returns one ascending list of rates for all arms: close together around
// each knee, with a few far enough out to show the curve's rise and collapse.
func Grid(brackets []Bracket) []float64 {
	var rates []float64
	add := func(b Bracket, apart float64, factors ...float64) {
		for _, factor := range factors {
			rate := round(b.Knee() * factor)
			crowded := slices.ContainsFunc(rates, func(other float64) bool { return math.Abs(math.Log(rate/other)) < apart })
			if rate > 0 && !crowded {
				rates = append(rates, rate)
			}
		}
	}
	for _, b := range brackets {
		if b.Pass > 0 && b.Fail > 0 {
			// A search that was cut short leaves a wide bracket, and so needs wider steps.
			step := max(1.05, math.Pow(b.Fail/b.Pass, 0.25))
			add(b, 0.03, 1, 1/step, step, 1/(step*step))
		}
	}
	for _, b := range brackets {
		switch {
		case b.Pass > 0 && b.Fail > 0:
			add(b, 0.09, 0.5, 0.75, 1.25)
		case b.Pass > 0:
			add(b, 0.09, 1, 0.5, 1.25, 1.6)
		case b.Fail > 0:
			add(b, 0.09, 1, 0.5, 2)
		default:
			add(b, 0.09, 1, 0.25, 0.5, 0.75, 1.25)
		}
	}
	slices.Sort(rates)
	return rates
}
