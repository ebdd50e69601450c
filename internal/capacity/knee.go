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
	slopes      = []float64{0.12, 0.2, 0.3, 0.42, 0.56, 0.72, 0.9, 1.1, 1.4, 1.9}
	slopePriors = []float64{0.02, 0.04, 0.07, 0.1, 0.14, 0.17, 0.19, 0.15, 0.08, 0.04}
)

// bend is the standard error of that line, as a share of a level's distance from the capacity.
const bend = 0.2

// knee is what the levels say of the capacity. Rates are logarithms.
type knee struct {
	mid, low, high float64
	// The likeliest curve.
	best, slope, floor float64
	// clump is how many requests are worth one independent request, once the twin has explained what it can.
	clump, degrees float64
	// episodes is the effective number of blocks in which requests missed.
	episodes float64
}

// prior is the density of the log capacity before any level is counted.
type prior struct{ centre, scale float64 }

func (p prior) density(x float64) float64 {
	bell := func(scale float64) float64 {
		v := 1 + (x-p.centre)*(x-p.centre)/(3*scale*scale)
		return 1 / (v * v * scale)
	}
	return 0.6*bell(p.scale) + 0.4*bell(max(0.3, p.scale))
}

// findKnee alternates between the curve and the noise around it.
func findKnee(levels []level, s *steady, share float64, p prior, clump float64) knee {
	k := knee{mid: p.centre, low: p.centre - 0.3, high: p.centre + 0.3, best: p.centre, slope: 1, clump: clump, degrees: 4}
	for round := range 3 {
		if round > 0 {
			k.measureNoise(levels, s, share, clump)
		}
		k.weigh(levels, s, share, p)
	}
	return k
}

// offset is the load at which the twin, with that floor, misses the share allowed.
func (s *steady) offset(share, floor float64) float64 {
	return math.Log(s.rate((share-floor)/(1-floor)) / s.knee)
}

// measureNoise compares the engine with the likeliest curve, block by block, near
// the knee. It adds one block's worth of the noise that there would be with no
// twin, so that a few blocks that happen to agree prove little.
func (k *knee) measureNoise(levels []level, s *steady, share, clump float64) {
	var squares, variance, variances float64
	reach, offset := max(0.08, k.high-k.low), s.offset(share, k.floor)
	for _, v := range levels {
		distance := v.logRate - k.best
		weight := 1 / (1 + math.Pow(distance/reach, 4))
		for _, b := range v.blocks {
			expected, seen := b.expected(offset+k.slope*distance, k.floor), b.missed/b.n
			mean := (expected + seen) / 2
			binomial := weight * b.n * mean * (1 - mean)
			squares += weight * b.n * b.n * (seen - expected) * (seen - expected)
			variance, variances = variance+binomial, variances+binomial*binomial
		}
	}
	k.episodes = max(1, variance*variance/(variances+1e-12))
	seen, unseen := squares/(variance+1e-12), clump/k.episodes
	k.clump = max(1, seen+unseen)
	k.degrees = max(3, k.clump*k.clump/(seen*seen/k.episodes+unseen*unseen/8))
}

// weigh sums the posterior over floors and slopes, on a grid that is finest near the last estimate.
func (k *knee) weigh(levels []level, s *steady, share float64, p prior) {
	const points = 81
	grid, fine := make([]float64, points), clamp((k.high-k.low)/6, 0.004, 0.1)
	for i := range grid {
		grid[i] = k.mid + fine*math.Sinh(math.Asinh(3/fine)*(2*float64(i)/(points-1)-1))
	}
	misfit := make([]float64, len(floors)*len(slopes)*points)
	for f, floor := range floors {
		offset := s.offset(share, floor*share)
		for _, v := range levels {
			curve := v.misfit(floor*share, k.clump, bend*k.slope*math.Abs(v.logRate-k.mid))
			for g, slope := range slopes {
				row, at := misfit[(f*len(slopes)+g)*points:], len(loads)-2
				for i, x := range grid {
					load := clamp(offset+slope*(v.logRate-x), loads[0], loads[len(loads)-1])
					for load < loads[at] {
						at--
					}
					row[i] += curve[at] + (curve[at+1]-curve[at])*(load-loads[at])/(loads[at+1]-loads[at])
				}
			}
		}
	}

	least, most := slices.Min(misfit), 0.0
	// Levels that no curve fits are noisier than their blocks showed.
	scale := k.degrees * max(1, (k.degrees+least)/(k.degrees+float64(len(levels))/2))
	density := make([]float64, points)
	for i, x := range grid {
		before := p.density(x)
		for row := range len(floors) * len(slopes) {
			f, g := row/len(slopes), row%len(slopes)
			weight := before * floorPriors[f] * slopePriors[g] * math.Exp(-(k.degrees+2)/2*math.Log(1+(misfit[row*points+i]-least)/scale))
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
	k.low, k.mid, k.high = quantile(0.025), quantile(0.5), quantile(0.975)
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

// misfit is the level's deviance at each of loads, if its true load may differ from that with a standard error of slack.
func (v *level) misfit(floor, clump, slack float64) []float64 {
	exact := make([]float64, len(loads))
	for i, load := range loads {
		exact[i] = deviance(v.missed, v.n, v.expected(load, floor)) / clump
	}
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
