package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadline/loadline/stats"
)

// blocks holds figures of equal parts of a trial, in order. How they vary shows
// what chance does to a run: single requests will not, since neighbours share a queue.
type blocks struct {
	// These cover the window and the later half of the lead-in, since a short window hides a queue's slow swings.
	logE2EL, logTTFT, failedShare []float64
	// medians cover the window, in milliseconds.
	medians map[stats.Metric][]float64
}

func blocksOf(t *tally) *blocks {
	scored, settled := blocksFrom(t, t.phases[leadIn]), blocksFrom(t, t.phases[leadIn]/2)
	b := &blocks{medians: map[stats.Metric][]float64{stats.TTFT: scored.medians(ttftOf), stats.E2EL: scored.medians(e2elOf)}}
	b.logTTFT, b.logE2EL = settled.medians(ttftOf), settled.medians(e2elOf)
	for i, c := range settled.counts {
		b.failedShare = append(b.failedShare, *ratio(c.offered-c.completed, c.offered))
		b.logTTFT[i], b.logE2EL[i] = math.Log(b.logTTFT[i]), math.Log(b.logE2EL[i])
	}
	return b
}

// blocksFrom cuts the lead-in and the window into blocks, less so many rows at the start.
func blocksFrom(t *tally, skip int) groups {
	n := t.phases[leadIn] + t.phases[window] - skip
	count := min(trendBlocks, n)
	return newGroups(count, func(yield func(int, *row) bool) {
		next := [...]int{leadIn: -skip, window: t.phases[leadIn] - skip}
		for r := range t.rows.all {
			if r.phase > window {
				continue
			}
			k := next[r.phase]
			if next[r.phase]++; k >= 0 && !yield(blockOf(k, n, count), r) {
				return
			}
		}
	})
}

// medians has NaN where no row has that time.
func (g groups) medians(of timeOf) (each []float64) {
	for _, d := range g.distributions(of) {
		each = append(each, cmp.Or(d, &Distribution{P50: math.NaN()}).P50)
	}
	return each
}

// compareRuns doubts a point whose best and worst runs differ by more than counting explains.
//
// Near the knee one run may meet a queue that another escapes. But a queue also
// wanders within a run, so runs that lie far apart by the measure of their own
// blocks met different engines, and that puts every rate in doubt.
func (p *Point) compareRuns() {
	const leastGap, hugeGap, beyondCounting, beyondWander = 0.1, 0.8, 3.5, 15
	byAttainment := func(a, b *Trial) int { return cmp.Compare(*a.Attainment, *b.Attainment) }
	worst, best := slices.MinFunc(p.Trials, byAttainment), slices.MaxFunc(p.Trials, byAttainment)
	gap, mean := *best.Attainment-*worst.Attainment, (*best.Attainment+*worst.Attainment)/2
	if gap < leastGap || gap < beyondCounting*math.Sqrt(mean*(1-mean)*(1/float64(best.Offered)+1/float64(worst.Offered))) {
		return
	}
	var shares []float64
	for _, t := range p.Trials {
		shares = append(shares, *t.Attainment)
	}
	switch x, y, v := worst.blocks, best.blocks, (Values{"rate": p.Rate, "attainments": shares}); {
	case apart(x.logE2EL, y.logE2EL) > beyondWander, apart(x.logTTFT, y.logTTFT) > beyondWander, apart(x.failedShare, y.failedShare) > beyondWander/2:
		p.Findings.doubt(0, "runs_disagree", v)
	case gap >= hugeGap:
		p.Findings.doubt(p.Rate, "runs_far_apart", v)
	default:
		return
	}
	p.Disagree = true
}

// apart is the distance between two means, in standard errors.
func apart(a, b []float64) float64 {
	meanA, varianceA := stats.MeanVariance(a)
	meanB, varianceB := stats.MeanVariance(b)
	return math.Abs(meanA-meanB) / math.Sqrt(varianceA/float64(len(a))+varianceB/float64(len(b)))
}

// addedLatency is b's median latency less a's. Its interval is Student's over
// the runs, and never narrower than over their blocks, since a few runs can agree by chance.
func addedLatency(a, b *Point, metric stats.Metric, of func(*Figures) *Distribution) Added {
	added := Added{Metric: metric, Rate: a.Rate, Median: tidy(of(&b.Figures).P50 - of(&a.Figures).P50)}
	var byRun, byBlock []float64
	for x, y := range sameRuns(a, b) {
		if x.Completed > 0 && y.Completed > 0 {
			byRun = append(byRun, of(&y.Figures).P50-of(&x.Figures).P50)
		}
		ofA, ofB := x.blocks.medians[metric], y.blocks.medians[metric]
		for i := range min(len(ofA), len(ofB)) {
			if gap := ofB[i] - ofA[i]; !math.IsNaN(gap) {
				byBlock = append(byBlock, gap)
			}
		}
	}
	if len(byBlock) > 1 {
		reach := max(halfWidth(byRun), halfWidth(byBlock))
		added.Interval = &Interval{tidy(added.Median - reach), tidy(added.Median + reach)}
	}
	return added
}

// halfWidth is that of the 95% interval of a mean; 0 for fewer than two values.
func halfWidth(values []float64) float64 {
	if len(values) < 2 {
		return 0
	}
	_, variance := stats.MeanVariance(values)
	return stats.StudentQuantile(0.975, len(values)-1) * math.Sqrt(variance/float64(len(values)))
}
