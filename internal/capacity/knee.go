package capacity

import (
	"math"
	"slices"
)

// The engine at a rate is taken to miss a floor of its requests whatever the
// load, and of the rest as many as the twin does at a load of
//
//	slope · ln(rate / capacity)
//
// past its own knee. A twin that is right has no floor and a slope of 1. Neither
// is assumed: the interval is taken over all that the trials leave plausible.
var (
	// floors are shares of the misses that the target allows.
	floors      = []float64{0.003, 0.03, 0.15, 0.35, 0.6, 0.85}
	floorPriors = []float64{0.3, 0.2, 0.15, 0.15, 0.12, 0.08}
	slopes      = []float64{0.12, 0.2, 0.3, 0.42, 0.55, 0.7, 0.85, 1, 1.25, 1.7}
	slopePriors = []float64{0.02, 0.04, 0.08, 0.12, 0.15, 0.16, 0.15, 0.15, 0.09, 0.04}
)

// bend is the standard error of that line, as a share of a level's distance from the capacity.
// It grows with the distance: far past their knees all engines look alike, whatever their slopes.
const bend = 0.15

// knee is what the levels say of the capacity. Rates are logarithms.
type knee struct {
	mid, low, high float64
	// The likeliest curve.
	best, slope, floor float64
	// clump is how many requests are worth one independent request, once the twin has explained what it can.
	clump, degrees float64
	// twinError is the standard error that the finite simulation of the twin adds.
	twinError float64
	// bursty says that a burst or two, which the twin did not have, hold many of the misses.
	bursty bool
	// seen is the part of clump that the blocks showed.
	seen float64
	// episodes is the effective number of blocks in which requests missed.
	episodes float64
}

// prior is the density of the log capacity before any level is counted.
type prior struct {
	centre, scale, most float64
	// distrust is the least share of the noise that is taken to be unexplained.
	distrust float64
}

func (p prior) density(x float64) float64 {
	if x > p.most {
		return 0
	}
	bell := func(scale float64) float64 {
		v := 1 + (x-p.centre)*(x-p.centre)/(3*scale*scale)
		return 1 / (v * v * scale)
	}
	return 0.7*bell(p.scale) + 0.3*bell(max(0.25, p.scale))
}

// curve gives the load at which the twin misses a share of requests in steady state.
type curve func(share float64) (load float64)

// offset is the load at which an engine with that floor misses the share allowed.
func (c curve) offset(share, floor float64) float64 { return c((share - floor) / (1 - floor)) }

// findKnee alternates between the likeliest fit and the noise around it. clump is that of the twin's steady state.
func findKnee(levels []level, c curve, share float64, p prior, clump float64) knee {
	p.centre = min(p.centre, p.most)
	k := knee{mid: p.centre, low: p.centre - 0.3, high: p.centre + 0.3, slope: 1, clump: clump, degrees: 4}
	for round := range 3 {
		if round > 0 {
			k.measureNoise(levels, c, share, clump)
		}
		k.weigh(levels, c, share, p, max(k.clump/clump, p.distrust))
	}
	return k
}

// withoutTwin puts a plain logistic curve in the place of the replays.
func withoutTwin(levels []level, share float64) ([]level, curve) {
	const steepness = 14 // times slopes, from nearly flat to a single server's
	plain := func(b block) block {
		b.twinMissed = make([]float64, len(nodes))
		for i, load := range nodes {
			b.twinMissed[i] = b.n * logistic(logit(share)+steepness*load)
		}
		return b
	}
	levels = slices.Clone(levels)
	for i, v := range levels {
		levels[i].block, levels[i].blocks = plain(v.block), nil
		for _, b := range v.blocks {
			levels[i].blocks = append(levels[i].blocks, plain(b))
		}
	}
	return levels, func(missed float64) float64 { return (logit(missed) - logit(share)) / steepness }
}

// measureNoise compares the engine with the likeliest curve, block by block, near
// the knee. It adds one block's worth of the noise that there would be with no
// twin, so that a few blocks that happen to agree prove little.
func (k *knee) measureNoise(levels []level, c curve, share, clump float64) {
	var squares, fourths, variance, variances, worst, requests, blocks float64
	reach, offset := max(0.08, k.high-k.low), c.offset(share, k.floor)
	for _, v := range levels {
		distance := v.logRate - k.best
		weight := 1 / (1 + math.Pow(distance/reach, 4))
		for _, b := range v.blocks {
			expected, seen := b.expected(offset+k.slope*distance, k.floor), b.missed/b.n
			mean := (expected + seen) / 2
			binomial := weight * b.n * mean * (1 - mean)
			excess := b.n * (seen - expected)
			square := weight * excess * excess
			squares, fourths = squares+square, fourths+square*square
			if seen > 3*expected {
				worst = max(worst, weight*excess)
			}
			requests, blocks = requests+weight*b.n, blocks+weight
			variance, variances = variance+binomial, variances+binomial*binomial
		}
	}
	k.episodes = max(1, variance*variance/(variances+1e-12))
	// Normal residuals would give a third of the blocks here. Far fewer means that a stall or two made all the noise.
	bursts := max(1, squares*squares/(fourths+1e-12))
	k.bursty = blocks > 4 && bursts < 2 && worst > max(20, share*requests/10) && worst*worst > squares/3
	seen := squares / (variance + 1e-12)
	unseen := clamp(1.5*math.Sqrt(seen*clump), 0.35*clump, max(seen, clump)) / k.episodes
	k.seen, k.clump = seen, max(1, seen+unseen)
	k.degrees = max(3, k.clump*k.clump/(seen*seen/min(k.episodes, 3*bursts)+unseen*unseen/8))
}

// weigh sums the posterior over floors and slopes, on a grid that is finest near the last estimate.
// unexplained is the share of the noise that the twin has left.
func (k *knee) weigh(levels []level, c curve, share float64, p prior, unexplained float64) {
	const points = 81
	grid, fine := make([]float64, points), clamp((k.high-k.low)/6, 0.004, 0.1)
	for i := range grid {
		grid[i] = k.mid + fine*math.Sinh(math.Asinh(3/fine)*(2*float64(i)/(points-1)-1))
	}
	misfit := make([]float64, len(floors)*len(slopes)*points)
	for f, floor := range floors {
		offset := c.offset(share, floor*share)
		for _, v := range levels {
			distance := math.Abs(v.logRate - k.mid)
			exact := v.misfit(floor*share, k.clump)
			cost := loosen(exact, k.slope*distance*min(bend+1.5*distance, 0.7))
			// However the line bends, a level above the capacity is past the knee, and one below it is not.
			split, _ := slices.BinarySearch(loads, offset)
			split = clamp(split, 1, len(loads)-1)
			ifAbove, ifBelow := slices.Min(exact[split-1:]), slices.Min(exact[:split+1])
			for g, slope := range slopes {
				row, at := misfit[(f*len(slopes)+g)*points:], len(loads)-2
				for i, x := range grid {
					load := clamp(offset+slope*(v.logRate-x), loads[0], loads[len(loads)-1])
					for load < loads[at] {
						at--
					}
					least := ifBelow
					if x < v.logRate {
						least = ifAbove
					}
					row[i] += max(least, cost[at]+(cost[at+1]-cost[at])*(load-loads[at])/(loads[at+1]-loads[at]))
				}
			}
		}
	}

	least, most := slices.Min(misfit), 0.0
	// Levels that no curve fits are noisier than their blocks showed.
	scale := k.degrees * max(1, (k.degrees+least)/(k.degrees+float64(len(levels))/2))
	// A twin that follows the engine through the swings of a trial answers to load as the engine does.
	plausible := slices.Clone(slopePriors)
	for g, slope := range slopes {
		plausible[g] *= math.Exp(-math.Pow(math.Log(slope), 2) / (2 * (0.05 + 3*unexplained)))
	}
	density := make([]float64, points)
	for i, x := range grid {
		before := p.density(x)
		for row := range len(floors) * len(slopes) {
			f, g := row/len(slopes), row%len(slopes)
			weight := before * floorPriors[f] * plausible[g] * math.Exp(-(k.degrees+2)/2*math.Log(1+(misfit[row*points+i]-least)/scale))
			if density[i] += weight; weight > most {
				most, k.best, k.slope, k.floor = weight, x, slopes[g], floors[f]*share
			}
		}
	}
	mass := make([]float64, points)
	for i := 1; i < points; i++ {
		mass[i] = mass[i-1] + (density[i-1]+density[i])/2*(grid[i]-grid[i-1])
	}
	quantile := func(q float64) float64 { return interpolate(mass, grid, q*mass[points-1]) }
	// Misses come in bursts, so most runs are a little luckier than the mean. The low end leaves less to chance.
	k.low, k.mid, k.high = quantile(0.01), quantile(0.5), quantile(0.975)
}

// loads divides the gaps between nodes.
var loads = func() (loads []float64) {
	const parts = 5
	for i, node := range nodes[1:] {
		for part := range parts {
			loads = append(loads, nodes[i]+(node-nodes[i])*float64(part)/parts)
		}
	}
	return append(loads, nodes[len(nodes)-1])
}()

// misfit is the level's deviance at each of loads.
func (v *level) misfit(floor, clump float64) []float64 {
	exact := make([]float64, len(loads))
	for i, load := range loads {
		exact[i] = deviance(v.missed, v.n, v.expected(load, floor)) / clump
	}
	return exact
}

// loosen lets the true load differ from each of loads, with a standard error of slack.
func loosen(exact []float64, slack float64) []float64 {
	loose, stiffness := slices.Clone(exact), 1/(slack*slack+1e-12)
	for i := range loads {
		for _, direction := range []int{-1, 1} {
			for j := i + direction; j >= 0 && j < len(loads); j += direction {
				cost := (loads[i] - loads[j]) * (loads[i] - loads[j]) * stiffness
				if cost >= loose[i] {
					break
				}
				if cost += exact[j]; cost < loose[i] {
					loose[i] = cost
				}
			}
		}
	}
	return loose
}
