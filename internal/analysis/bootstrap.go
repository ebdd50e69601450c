package analysis

import (
	"math/rand/v2"
	"slices"

	"github.com/loadline/loadline/stats"
)

// resampler redraws whole curves for a parametric bootstrap. Each point is drawn
// from the distribution whose quantiles are its confidence limits. Drawing from
// the repeats themselves would not do: three of them rarely span the truth.
type resampler struct {
	levels map[int][]level // by the number of runs
}

const (
	redraws    = 2000
	levelCount = 400
)

// each calls visit with every redrawn curve. A point with one run stays where it is.
func (r *resampler) each(points []estimate, visit func(curve []float64)) {
	random := rand.NewPCG(1, 2)
	curve := make([]float64, len(points))
	for range redraws {
		for i, e := range points {
			curve[i] = e.mean
			if e.runs > 1 {
				curve[i] = e.limit(r.levelsFor(e.runs)[random.Uint64()%levelCount])
			}
		}
		visit(curve)
	}
}

func (r *resampler) levelsFor(runs int) []level {
	if r.levels[runs] == nil {
		levels := make([]level, levelCount)
		for i := range levelCount / 2 {
			at := levelAt((float64(i)+0.5)/levelCount, runs)
			levels[i], levels[levelCount-1-i] = at, level{-at.t, -at.z}
		}
		r.levels[runs] = levels
	}
	return r.levels[runs]
}

// peak is the interval of the highest mean, given the point that looked best.
//
// The maximum of noisy points overshoots, so redrawn maxima give only the upper
// limit. The lower is that of the best point alone, made stricter by as much as
// its being best was luck.
func (r *resampler) peak(points []estimate, best int) Interval {
	var peaks []float64
	wins := 1
	r.each(points, func(curve []float64) {
		peak := slices.Max(curve)
		peaks = append(peaks, peak)
		wins += one(curve[best] == peak)
	})
	slices.Sort(peaks)
	e := points[best]
	low := e.limit(levelAt(0.025*float64(wins)/(redraws+1), e.runs))
	return Interval{tidy(low), max(tidy(stats.Percentile(peaks, 97.5)), e.spread().High)}
}
