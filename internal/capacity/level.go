package capacity

import (
	"cmp"
	"math"
	"slices"
)

// nodes are the loads at which trials are replayed: logs of the rate over the twin's knee.
var nodes = []float64{-2, -0.9, -0.45, -0.24, -0.13, -0.07, -0.03, 0, 0.03, 0.07, 0.13, 0.24, 0.45, 0.9, 2}

// level is the trials at one rate, beside the twin's replays of them.
type level struct {
	logRate float64
	block   // the sum of blocks
	blocks  []block
}

// block is a run of consecutive requests.
type block struct {
	n, missed  float64
	twinMissed []float64 // at each node
}

// expected is the share of the block that misses, if the engine acts like the twin at that load, and misses a floor of the rest.
func (b *block) expected(load, floor float64) float64 {
	return floor + (1-floor)*interpolate(nodes, b.twinMissed, load)/b.n
}

// mostReplayed bounds the requests that an estimate replays.
const mostReplayed = 150_000

// replay groups the trials by rate, in blocks of about that length.
func (t *twin) replay(trials []Trial, sizes []job, knee float64, l *limits, length int) []level {
	var levels []level
	for i := range trials {
		trial := &trials[i]
		if trial.judged == 0 {
			continue
		}
		at := slices.IndexFunc(levels, func(v level) bool { return v.logRate == math.Log(trial.rate) })
		if at < 0 {
			at, levels = len(levels), append(levels, level{logRate: math.Log(trial.rate), block: block{twinMissed: make([]float64, len(nodes))}})
		}
		v := &levels[at]
		for _, b := range t.replayTrial(trial, sizes, knee, l, length) {
			v.n, v.missed, v.blocks = v.n+b.n, v.missed+b.missed, append(v.blocks, b)
			for node, missed := range b.twinMissed {
				v.twinMissed[node] += missed
			}
		}
	}
	return levels
}

func (t *twin) replayTrial(trial *Trial, sizes []job, knee float64, l *limits, length int) []block {
	jobs, missed := make([]job, len(trial.requests)), make([]bool, len(trial.requests))
	for i, r := range trial.requests {
		if jobs[i] = r.job(); !r.completed() { // its size is unknown
			jobs[i] = sizes[i%len(sizes)]
			jobs[i].at = r.sent
		}
		missed[i] = r.fate != good || t.impatient(jobs[i], r.done-r.sent, l)
	}
	blocks := make([]block, max(1, (trial.judged+length/2)/length))
	part := func(i int) []bool { return missed[i*trial.judged/len(blocks) : (i+1)*trial.judged/len(blocks)] }
	for i := range blocks {
		blocks[i] = block{float64(len(part(i))), float64(count(part(i))), make([]float64, len(nodes))}
	}
	// Once the twin misses nothing, lighter loads need no replay.
	for node, any := len(nodes)-1, true; node >= 0 && any; node-- {
		t.serve(jobs, trial.rate/knee/math.Exp(nodes[node]), l, missed)
		for i := range blocks {
			blocks[i].twinMissed[node] = float64(count(part(i)))
		}
		any = slices.Contains(missed, true)
	}
	return blocks
}

// nearest keeps, in their order, the trials nearest to the target attainment that fit the bound on replays.
// It takes every rate's first run before any rate's second.
func nearest(trials []Trial, target float64) []Trial {
	order, runs := make([]int, len(trials)), make([]int, len(trials))
	seen := map[float64]int{}
	for i := range trials {
		order[i], runs[i] = i, seen[trials[i].rate]
		seen[trials[i].rate]++
	}
	off := func(i int) float64 {
		return math.Abs(float64(trials[i].good)/float64(max(trials[i].measured, 1)) - target)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(runs[a]-runs[b], cmp.Compare(off(a), off(b))) })
	keep, total := make([]bool, len(trials)), 0
	for _, i := range order {
		keep[i], total = total < mostReplayed, total+len(trials[i].requests)
	}
	var kept []Trial
	for i := range trials {
		if keep[i] {
			kept = append(kept, trials[i])
		}
	}
	return kept
}
