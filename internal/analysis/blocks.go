package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadline/loadline/stats"
)

// blocks holds figures of equal parts of a window, in order. How they vary shows
// what chance does to a run: single requests will not, since neighbours share a queue.
type blocks struct {
	logLatency, failedShare []float64
	medians                 map[stats.Metric][]float64 // in milliseconds
}

func blocksOf(t *tally) *blocks {
	b := &blocks{medians: map[stats.Metric][]float64{}}
	rows := slices.Collect(rowsOf(window, t))
	count := min(trendBlocks, len(rows))
	for i := range count {
		block := rows[i*len(rows)/count : (i+1)*len(rows)/count]
		var logs float64
		var ttfts, e2els times
		for _, r := range block {
			logs += math.Log(max(millis(r.ended)-millis(r.start), 1e-3))
			if r.ending == completed {
				ttfts.add(r.ttft)
				e2els.add(r.e2el)
			}
		}
		n := float64(len(block))
		b.logLatency, b.failedShare = append(b.logLatency, logs/n), append(b.failedShare, 1-float64(len(ttfts))/n)
		b.medians[stats.TTFT] = append(b.medians[stats.TTFT], median(ttfts))
		b.medians[stats.E2EL] = append(b.medians[stats.E2EL], median(e2els))
	}
	return b
}

// disagree reports whether the best and the worst of a point's runs differ by more than chance.
//
// Near the knee one run may meet a queue that another escapes, and attainment
// alone cannot tell that from a change in the engine. But a queue also wanders
// within a run, so the runs must lie far apart by the measure of their own blocks.
func disagree(trials []*Trial) bool {
	const leastGap, beyondCounting, beyondWander = 0.1, 3.5, 15
	byAttainment := func(a, b *Trial) int { return cmp.Compare(*a.Attainment, *b.Attainment) }
	worst, best := slices.MinFunc(trials, byAttainment), slices.MaxFunc(trials, byAttainment)
	gap, mean := *best.Attainment-*worst.Attainment, (*best.Attainment+*worst.Attainment)/2
	if gap < leastGap || gap < beyondCounting*math.Sqrt(mean*(1-mean)*(1/float64(best.Offered)+1/float64(worst.Offered))) {
		return false
	}
	x, y := worst.blocks, best.blocks
	return apart(x.logLatency, y.logLatency) > beyondWander || apart(x.failedShare, y.failedShare) > beyondWander/2 ||
		apart(logs(x.medians[stats.TTFT]), logs(y.medians[stats.TTFT])) > beyondWander
}

// apart is the distance between two means, in standard errors.
func apart(a, b []float64) float64 {
	meanA, varianceA := stats.MeanVariance(a)
	meanB, varianceB := stats.MeanVariance(b)
	return math.Abs(meanA-meanB) / math.Sqrt(varianceA/float64(len(a))+varianceB/float64(len(b)))
}

func logs(values []float64) (list []float64) {
	for _, value := range values {
		list = append(list, math.Log(value))
	}
	return list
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
