package capacity

import (
	"math"

	"github.com/loadline/loadline/stats"
)

// drift returns the log of how much slower the engine decoded at the end of the
// trials near that rate than at their start. latest is that of how much slower
// it decoded in their last quarter than over all of them. Both are 0 if chance explains the change.
func (t *twin) drift(trials []Trial, rate float64) (whole, latest float64) {
	var near []Trial
	total := 0
	for _, trial := range trials {
		if math.Abs(math.Log(trial.rate/rate)) < 0.25 && 3*trial.good > 2*trial.measured {
			near, total = append(near, trial), total+trial.completed
		}
	}
	const blocks = 16
	if total < 30*blocks {
		return 0, 0
	}
	var took, expected [blocks]float64
	var rates [blocks]moments
	cost, i := terms{t.linger, t.step, t.crowd, t.stall}, 0
	for trial := range near {
		eachCompleted(near[trial:trial+1], func(r *Request, c *company, _ float64) {
			b := i * blocks / total
			if !c.stalled {
				took[b], expected[b] = took[b]+r.done-r.first, expected[b]+decodeTerms(r, c).dot(cost)
			}
			rates[b].add(math.Log(near[trial].rate))
			i++
		})
	}
	var slowness, when, load [blocks]float64
	for b := range blocks {
		slowness[b], when[b], load[b] = math.Log((took[b]+1e-9)/(expected[b]+1e-9)), float64(b)/(blocks-1), rates[b].mean
	}
	// Costs that misfit a fuller batch must not pass for drift when the rate moves.
	for _, series := range [][]float64{slowness[:], when[:]} {
		takeOut(series, load[:])
	}
	for _, slower := range slowness[blocks*3/4:] {
		latest += slower / (blocks / 4)
	}
	change := takeOut(slowness[:], when[:])
	standardError := math.Sqrt(dot(slowness[:], slowness[:]) / (blocks - 3) / dot(when[:], when[:]))
	// A speed that wanders stays off the line for several blocks together, and is no trend.
	together := clamp(dot(slowness[1:], slowness[:])/(dot(slowness[:], slowness[:])+1e-18), 0, 0.6)
	standardError *= math.Sqrt((1 + together) / (1 - together))
	if math.Abs(change) > max(0.005, stats.StudentQuantile(0.995, blocks-3)*standardError) {
		// Slower steps take in more of the others' prompts, which the costs then explain.
		return 1.2 * change, 1.2 * latest
	}
	return 0, 0
}

// takeOut leaves in y what a line in x does not explain, and returns the line's slope. It centres x.
func takeOut(y, x []float64) float64 {
	for _, series := range [][]float64{x, y} {
		var m moments
		for _, v := range series {
			m.add(v)
		}
		for i := range series {
			series[i] -= m.mean
		}
	}
	slope := dot(x, y) / (dot(x, x) + 1e-9)
	for i := range y {
		y[i] -= slope * x[i]
	}
	return slope
}

func dot(x, y []float64) (sum float64) {
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}
