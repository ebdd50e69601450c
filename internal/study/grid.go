package study

import (
	"math"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/spec"
)

// bracket holds an arm's knee, between a rate that passes and one that fails. Either is 0 if none is known.
type bracket struct{ pass, fail, knee float64 }

// gridAround returns one ascending list of rates for all arms: close together around
// each knee, with a few far enough out to show the curve's rise and collapse.
func gridAround(brackets []bracket, highest float64) []spec.Number {
	var rates []spec.Number
	add := func(b bracket, apart float64, factors ...float64) {
		for _, factor := range factors {
			// Three significant digits can be read and typed.
			rate, _ := strconv.ParseFloat(strconv.FormatFloat(b.knee*factor, 'g', 3, 64), 64)
			rate = min(rate, highest)
			crowded := slices.ContainsFunc(rates, func(other spec.Number) bool { return math.Abs(math.Log(rate/float64(other))) < apart })
			if rate > 0 && !crowded {
				rates = append(rates, spec.Number(rate))
			}
		}
	}
	for _, b := range brackets {
		if b.pass > 0 && b.fail > 0 {
			// The rates straddle the knee, since one right on it would pass or fail by chance.
			// A search that was cut short leaves a wide bracket, and so needs wider steps, but never so wide as to skip the knee.
			half := min(max(1.02, math.Pow(b.fail/b.pass, 1.0/8)), 1.06)
			add(b, 0.025, 1/half, half, math.Pow(half, -3), math.Pow(half, 4), math.Pow(half, -6))
		}
	}
	for _, b := range brackets {
		switch {
		case b.pass > 0 && b.fail > 0:
			add(b, 0.09, 0.5, 0.75, 1.3)
		case b.pass > 0:
			add(b, 0.09, 1, 0.5, 1.25, 1.6)
		case b.fail > 0:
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
	if !slices.ContainsFunc(brackets, func(b bracket) bool { return b.pass == 0 || float64(rates[0]) > 0.6*b.knee }) {
		return 0
	}
	crowded, least := 0, math.Inf(1)
	for i := 1; i < len(rates)-1; i++ {
		// The last rate below a knee is the likeliest capacity.
		lastBelow := slices.ContainsFunc(brackets, func(b bracket) bool { return float64(rates[i]) <= b.knee && b.knee < float64(rates[i+1]) })
		if gap := float64(rates[i+1] / rates[i-1]); gap < least && !lastBelow {
			crowded, least = i, gap
		}
	}
	return crowded
}
