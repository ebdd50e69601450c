package analysis

import (
	"math"

	"github.com/loadline/loadline/stats"
)

// estimate is the mean of a figure over repeats, with what is known of its error.
type estimate struct {
	runs     int
	mean, sd float64 // sd is NaN for one run
	// For a figure that is a share of requests times full, good and offered give
	// the share. offered is 0 for any other figure.
	good, offered int
	full          float64
}

func estimateOf(trials []*Trial, figure func(*Trial) *float64) estimate {
	var values []float64
	for _, t := range trials {
		if value := figure(t); value != nil && t.State == measured {
			values = append(values, *value)
		}
	}
	if len(values) == 0 {
		return estimate{}
	}
	mean, variance := stats.MeanVariance(values)
	return estimate{runs: len(values), mean: mean, sd: math.Sqrt(variance)}
}

func throughputOf(trials []*Trial) estimate {
	return estimateOf(trials, func(t *Trial) *float64 { return t.Throughput })
}

func attainmentOf(trials []*Trial) estimate {
	return estimateOf(trials, func(t *Trial) *float64 { return t.Attainment }).counting(trials, 1)
}

func goodputOf(trials []*Trial) estimate {
	offered := estimateOf(trials, func(t *Trial) *float64 {
		if t.Seconds == nil {
			return nil
		}
		return ratio(t.Offered, *t.Seconds)
	})
	return estimateOf(trials, func(t *Trial) *float64 { return t.Goodput }).counting(trials, offered.mean)
}

func (e estimate) counting(trials []*Trial, full float64) estimate {
	for _, t := range trials {
		if t.State == measured && full > 0 {
			e.good, e.offered, e.full = e.good+t.Good, e.offered+t.Offered, full
		}
	}
	return e
}

// level is one probability, as quantiles of Student's t and of the normal distribution.
type level struct{ t, z float64 }

func levelAt(p float64, runs int) level {
	return level{stats.StudentQuantile(p, runs-1), stats.NormalQuantile(p)}
}

// limit is the confidence limit at a level. It is Student's over the repeats,
// but never nearer than Wilson's over the requests: a few repeats can agree by
// chance, and three perfect ones do not prove that no request ever fails.
func (e estimate) limit(at level) float64 {
	shift := at.t * e.sd / math.Sqrt(float64(e.runs))
	if e.offered == 0 {
		return max(e.mean+shift, 0)
	}
	n := float64(e.offered)
	share, pull := float64(e.good)/n, at.z*at.z/n
	wilson := (share + pull/2 + at.z*math.Sqrt((share*(1-share)+pull/4)/n)) / (1 + pull)
	if least := (wilson - share) * e.full; math.Abs(least) > math.Abs(shift) {
		shift = least
	}
	return min(max(e.mean+shift, 0), max(e.full, e.mean))
}

// countingError is the standard error that independent requests alone would give.
func (e estimate) countingError() float64 {
	if e.offered == 0 {
		return 0
	}
	n := float64(e.offered + 2)
	share := float64(e.good+1) / n
	return e.full * math.Sqrt(share*(1-share)/n)
}

func (e estimate) spread() *Spread {
	if e.runs < 2 {
		return nil
	}
	s := &Spread{
		Mean:     tidy(e.mean),
		Interval: Interval{tidy(e.limit(levelAt(0.025, e.runs))), tidy(e.limit(levelAt(0.975, e.runs)))},
	}
	if e.mean > 0 {
		s.CV = new(tidy(e.sd / e.mean))
	}
	return s
}
