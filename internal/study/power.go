package study

import (
	"math"
	"sort"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/spec"
)

// normalEffect is the least relative difference between two arms that runs
// repeats of each can show, at 5% significance and 80% power, if cv is known.
func normalEffect(cv float64, runs int) float64 { return 3.96 * cv / math.Sqrt(float64(runs)) }

// studentEffect is normalEffect where cv is estimated from those same runs, at least 2.
func studentEffect(cv float64, runs int) float64 {
	return analysis.Detectable(2*runs-2) * cv * math.Sqrt(2/float64(runs))
}

// runsNeeded is the fewest runs of each arm that show effect, by each formula.
// It is never below 2, since one run supports no claim.
func runsNeeded(cv, effect float64) (normal, student int) {
	normal = max(2, spec.RoundUp(math.Pow(normalEffect(cv, 1)/effect, 2)))
	// Student's figure is the larger, by a few runs and by the rounding of 3.96.
	return normal, normal + sort.Search(normal+10, func(more int) bool { return studentEffect(cv, normal+more) <= effect })
}
