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
	// Misses grow ever faster with load, so a straight line between nodes would overstate them.
	i, _ := slices.BinarySearch(nodes, load)
	i = clamp(i, 1, len(nodes)-1)
	below, above := math.Sqrt(b.twinMissed[i-1]), math.Sqrt(b.twinMissed[i])
	root := below + (above-below)*clamp((load-nodes[i-1])/(nodes[i]-nodes[i-1]), 0, 1)
	return floor + (1-floor)*root*root/b.n
}

// mostReplayed bounds the requests that an estimate replays.
const mostReplayed = 150_000

// replay groups the trials by rate, in blocks of about that length. It leaves out the first requests
// of each trial, up to settle, since the engine's queue may be slower to build than the twin's.
func (t *twin) replay(trials []Trial, sizes []job, knee float64, l *limits, length, settle int) []level {
	var levels []level
	for i := range trials {
		trial := &trials[i]
		if trial.ownJudged().n == 0 {
			continue
		}
		at := slices.IndexFunc(levels, func(v level) bool { return v.logRate == math.Log(trial.rate) })
		if at < 0 {
			at, levels = len(levels), append(levels, level{logRate: math.Log(trial.rate), block: block{twinMissed: make([]float64, len(nodes))}})
		}
		v := &levels[at]
		for _, b := range t.replayTrial(trial, sizes, knee, l, length, settle) {
			v.n, v.missed, v.blocks = v.n+b.n, v.missed+b.missed, append(v.blocks, b)
			for node, missed := range b.twinMissed {
				v.twinMissed[node] += missed
			}
		}
	}
	return levels
}

func (t *twin) replayTrial(trial *Trial, sizes []job, knee float64, l *limits, length, settle int) []block {
	jobs, missed := make([]job, len(trial.requests)), make([]bool, len(trial.requests))
	for i, r := range trial.requests {
		if jobs[i] = t.job(&r, &trial.company[i]); !r.completed() { // its size is unknown
			jobs[i] = sizes[i%len(sizes)]
			jobs[i].at, jobs[i].aside = r.sent, r.aside
		}
		missed[i] = r.fate != good || t.impatient(jobs[i], r.done-r.sent, l)
	}
	for _, s := range trial.stalls {
		if i := slices.IndexFunc(trial.requests, func(r Request) bool { return r.first >= s.to }); i >= 0 {
			jobs[i].pause += float32(s.to - s.from)
		}
	}
	own := judgedOnly(jobs, missed[:trial.judged])
	scored := own[min(settle, len(own)/6):]
	blocks := make([]block, max(1, (len(scored)+length/2)/length))
	part := func(i int) []bool { return scored[i*len(scored)/len(blocks) : (i+1)*len(scored)/len(blocks)] }
	for i := range blocks {
		blocks[i] = block{float64(len(part(i))), float64(count(part(i))), make([]float64, len(nodes))}
	}
	seen := float64(count(scored)) / float64(len(scored))
	run := func(node int) (share float64) {
		t.serve(jobs, trial.rate/knee/math.Exp(nodes[node]), l, missed)
		judgedOnly(jobs, missed[:trial.judged])
		for i := range blocks {
			blocks[i].twinMissed[node] = float64(count(part(i)))
		}
		return float64(count(scored)) / float64(len(scored))
	}
	// Work outwards from the knee, until the twin misses nothing, or far more than the engine did.
	for node := len(nodes) / 2; node >= 0; node-- {
		if !(run(node) > 0) {
			break
		}
	}
	for node, share := len(nodes)/2+1, 0.0; node < len(nodes); node++ {
		if share < seen+0.6 {
			share = run(node)
			continue
		}
		for i := range blocks {
			blocks[i].twinMissed[node] = (blocks[i].twinMissed[node-1] + blocks[i].n) / 2
		}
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
		return math.Abs((trials[i].own.n-trials[i].own.missed)/max(trials[i].own.n, 1) - target)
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
