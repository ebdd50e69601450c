package capacity

import "math"

// drift is the log of how much slower the engine decoded in the last third of
// the trials near that rate than in the first, load and sizes allowed for. It is
// 0 if chance explains the difference.
func (t *twin) drift(trials []Trial, rate float64) float64 {
	var near []Trial
	total := 0
	for _, trial := range trials {
		if math.Abs(math.Log(trial.rate/rate)) < 0.2 {
			near, total = append(near, trial), total+trial.completed
		}
	}
	const third = 5 // blocks
	if total < 3*third*20 {
		return 0
	}
	var took, expected [3 * third]float64
	cost, i := terms{t.linger, t.step, t.crowd, t.stall}, 0
	eachCompleted(near, func(r *Request, c *company, _ float64) {
		block := i * len(took) / total
		took[block], expected[block] = took[block]+r.done-r.first, expected[block]+decodeTerms(r, c).dot(cost)
		i++
	})
	var early, recent moments
	for block := range third {
		early.add(math.Log((took[block] + 1e-9) / (expected[block] + 1e-9)))
		recent.add(math.Log((took[2*third+block] + 1e-9) / (expected[2*third+block] + 1e-9)))
	}
	change := recent.mean - early.mean
	if math.Abs(change) < max(0.005, 3*math.Hypot(early.standardError(), recent.standardError())) {
		return 0
	}
	// Slower steps take in more of the others' prompts and tokens, which the costs then explain.
	return 1.5 * change
}
