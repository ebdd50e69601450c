package study

import (
	"math"
	"slices"
)

// gridAround returns one ascending list of rates for all arms: close together around
// each knee, with a few far enough out to show the curve's rise and collapse.
func gridAround(brackets []bracket) []float64 {
	var rates []float64
	add := func(b bracket, apart float64, factors ...float64) {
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

// spareRate returns the position of the rate that a grid of three or more can best do without. First
// goes one far below every knee, which takes longest and says least. Then goes the one whose
// neighbours are closest: short trials cannot tell those apart, and the ends must still bracket the knee.
func spareRate[R ~float64](rates []R, brackets []bracket) int {
	if !slices.ContainsFunc(brackets, func(b bracket) bool { return b.Pass == 0 || float64(rates[0]) > 0.6*b.Knee() }) {
		return 0
	}
	crowded, least := 0, math.Inf(1)
	for i := 1; i < len(rates)-1; i++ {
		// The last rate below a knee is the likeliest capacity.
		lastBelow := slices.ContainsFunc(brackets, func(b bracket) bool { return float64(rates[i]) <= b.Knee() && b.Knee() < float64(rates[i+1]) })
		if gap := float64(rates[i+1] / rates[i-1]); gap < least && !lastBelow {
			crowded, least = i, gap
		}
	}
	return crowded
}
