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
			// The rates straddle the knee, since one right on it would pass or fail by chance.
			// A search that was cut short leaves a wide bracket, and so needs wider steps.
			half := max(1.02, math.Pow(b.Fail/b.Pass, 1.0/8))
			add(b, 0.025, 1/half, half, math.Pow(half, -3), math.Pow(half, 4), math.Pow(half, -6))
		}
	}
	for _, b := range brackets {
		switch {
		case b.Pass > 0 && b.Fail > 0:
			add(b, 0.09, 0.5, 0.75, 1.3)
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
