// Package sizing is the arithmetic of planning a sweep: how long a queue takes
// to settle, how many requests surround a window, how many runs show an effect,
// and how long it will all take. It measures nothing and does no I/O.
package sizing

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// relaxations is how many relaxation times leave 5% of a transient.
const relaxations = 3

// Relaxation is the time constant, in seconds, of an M/M/1 queue that serves mu
// requests a second at utilisation rho.
func Relaxation(mu, rho float64) float64 {
	gap := 1 - math.Sqrt(rho)
	return 1 / mu / (gap * gap)
}

// NormalEffect is the least relative difference between two arms that runs
// repeats of each can show, at 5% significance and 80% power, if cv is known.
func NormalEffect(cv float64, runs int) float64 { return 3.96 * cv / math.Sqrt(float64(runs)) }

// StudentEffect is NormalEffect where cv is estimated from those same runs, at least 2.
func StudentEffect(cv float64, runs int) float64 {
	return Detectable(float64(2*runs-2)) * cv * math.Sqrt(2/float64(runs))
}

// Detectable is the least effect, in standard errors, that a two-sided t test
// at 5% finds four times in five.
func Detectable(degrees float64) float64 {
	t := distuv.StudentsT{Sigma: 1, Nu: degrees}
	return t.Quantile(0.975) + t.Quantile(0.8)
}

// roundUp is a ceiling that a last-bit error cannot push to the next whole number.
func roundUp(x float64) int { return int(math.Ceil(min(x, 1e15) * (1 - 1e-12))) }
