package analysis

import (
	"maps"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/stats"
)

// timelineSteps bounds a timeline, whatever the length of its trial.
const timelineSteps = 60

func timelineOf(t *tally, samples []result.Sample) Timeline {
	line := Timeline{Series: seriesOf(samples)}
	var end time.Duration
	for r := range t.rows.all {
		if r.phase != probe {
			end = max(end, r.scheduled, r.ended)
		}
	}
	if end <= 0 {
		return line
	}
	step := roundStep(end/timelineSteps + 1)
	line.Step = step.Seconds()
	line.Bins = make([]Bin, end/step+1)
	binAt := func(at time.Duration) int { return int(min(max(at, 0), end) / step) }
	byBin := newGroups(len(line.Bins), func(yield func(int, *row) bool) {
		t.rows.all(func(r *row) bool { return r.phase == probe || yield(binAt(r.scheduled), r) })
	})
	for i, r := range byBin.rows {
		if !r.wasSent {
			continue
		}
		raise(&line.Bins[i].SendLagMax, millis(r.sendLag))
		raise(&line.Bins[i].ClientDelayMax, millis(r.delay))
		line.Bins[binAt(r.sent)].InFlight++
		line.Bins[binAt(max(r.sent, r.ended))].InFlight--
		if r.ending == completed {
			line.Bins[binAt(r.ended)].Finished++
		}
	}
	open := 0
	for i, ttft := range byBin.distributions(ttftOf) {
		bin, c := &line.Bins[i], byBin.counts[i]
		bin.Scheduled, bin.Good, bin.Failed = c.offered, c.good, c.offered-c.completed
		open += bin.InFlight
		bin.At, bin.InFlight = (time.Duration(i) * step).Seconds(), open
		if ttft != nil {
			bin.TTFTP50, bin.TTFTMax = new(ttft.P50), new(ttft.Max)
		}
	}
	return line
}

// roundStep is the first of 1, 2, 5, 10... milliseconds that is not below least.
func roundStep(least time.Duration) time.Duration {
	for decade := time.Millisecond; ; decade *= 10 {
		for _, step := range []time.Duration{decade, 2 * decade, 5 * decade} {
			if step >= least {
				return step
			}
		}
	}
}

func raise(most **float64, value float64) {
	if *most == nil || value > **most {
		*most = new(value)
	}
}

// mostInFlight sweeps over half-open intervals, so a request that starts as another ends does not overlap it.
func mostInFlight(t *tally) int {
	starts, ends := make([]time.Duration, 0, t.phases[window]), make([]time.Duration, 0, t.phases[window])
	for r := range rowsOf(window, t) {
		if r.ending == completed {
			starts, ends = append(starts, r.sent), append(ends, r.ended)
		}
	}
	slices.Sort(starts)
	slices.Sort(ends)
	most, ended := 0, 0
	for i, start := range starts {
		for ended < i && ends[ended] <= start {
			ended++
		}
		most = max(most, i+1-ended)
	}
	return most
}

func mostChunks(t *tally) *float64 {
	if t.attempt.GapsDropped || len(t.chunks) == 0 {
		return nil
	}
	return new(float64(slices.Max(slices.Collect(maps.Values(t.chunks)))))
}

// curvesOf reads merged histograms at percentiles that crowd towards the tail, four for each halving of it.
func curvesOf(tallies []*tally) []Curve {
	var merged stats.Histograms
	for _, t := range tallies {
		if t.histograms == nil || merged.Merge(t.histograms) != nil {
			return nil
		}
	}
	var curves []Curve
	for _, metric := range stats.Metrics() {
		count := float64(merged.Count(metric))
		if count == 0 {
			continue
		}
		curve := Curve{Metric: metric}
		for half := 1.0; half*count > 1; half /= 2 {
			for _, part := range []float64{1, 0.875, 0.75, 0.625} {
				if above := half * part; above*count >= 1 {
					p := tidy(100 * (1 - above))
					curve.Points = append(curve.Points, [2]float64{p, millis(merged.Percentile(metric, p))})
				}
			}
		}
		curve.Points = append(curve.Points, [2]float64{100, millis(merged.Max(metric))})
		curves = append(curves, curve)
	}
	return curves
}
