// Package sizing is the arithmetic of planning a sweep: how long a queue takes
// to settle, how many requests surround a window, how many runs show an effect,
// and how long it will all take. It measures nothing and does no I/O.
package sizing

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"
)

// Relaxation is the time constant, in seconds, of an M/M/1 queue that serves mu
// requests a second at utilisation rho.
func Relaxation(mu, rho float64) float64 {
	gap := 1 - math.Sqrt(rho)
	return 1 / mu / (gap * gap)
}

// Settling is three relaxation times, which leave 5% of a transient.
func Settling(mu, rho float64) float64 { return 3 * Relaxation(mu, rho) }

// NormalEffect is the least relative difference between two arms that runs
// repeats of each can show, at 5% significance and 80% power, if cv is known.
func NormalEffect(cv float64, runs int) float64 { return 3.96 * cv / math.Sqrt(float64(runs)) }

// StudentEffect is NormalEffect where cv is estimated from those same runs, at least 2.
func StudentEffect(cv float64, runs int) float64 {
	return Detectable(float64(2*runs-2)) * cv * math.Sqrt(2/float64(runs))
}

// RunsNeeded is the fewest runs of each arm that show effect, by each formula.
// It is never below 2, since one run supports no claim.
func RunsNeeded(cv, effect float64) (normal, student int) {
	normal = max(2, RoundUp(math.Pow(NormalEffect(cv, 1)/effect, 2)))
	// Student's figure is the larger, by a few runs and by the rounding of 3.96.
	return normal, normal + sort.Search(normal+10, func(more int) bool { return StudentEffect(cv, normal+more) <= effect })
}

// Detectable is the least effect, in standard errors, that a two-sided t test
// at 5% finds four times in five.
func Detectable(degrees float64) float64 {
	t := distuv.StudentsT{Sigma: 1, Nu: degrees}
	return t.Quantile(0.975) + t.Quantile(0.8)
}

// RoundUp is a ceiling that a last-bit error cannot push to the next whole number.
func RoundUp(x float64) int { return int(math.Ceil(min(x, 1e15) * (1 - 1e-12))) }
