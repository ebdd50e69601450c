package analysis

import (
	"iter"
	"math"
	"slices"

	"github.com/loadline/loadline/stats"
)

// Differ is the goodput of b less that of a, two measured points at one rate. It
// pairs the runs that had the same number and salt, if there are at least two,
// and otherwise treats all runs as independent. It leaves Ahead empty.
func Differ(a, b *Point) Difference {
	var ofA, ofB []*Trial
	var gaps []float64
	for x, y := range sameRuns(a, b) {
		if x.Salt == y.Salt && x.Salt != "" && x.Goodput != nil && y.Goodput != nil {
			ofA, ofB, gaps = append(ofA, x), append(ofB, y), append(gaps, *y.Goodput-*x.Goodput)
		}
	}
	paired := len(gaps) > 1
	if !paired {
		ofA, ofB = a.Trials, b.Trials
	}
	x, y := goodputOf(ofA), goodputOf(ofB)
	d := Difference{Rate: a.Rate, Runs: min(x.runs, y.runs), Paired: paired, Mean: tidy(y.mean - x.mean)}
	if x.mean > 0 {
		d.Relative = new(tidy(d.Mean / x.mean))
	}
	if d.Runs < 2 {
		return d
	}
	standardError := math.Sqrt(x.sd*x.sd/float64(x.runs) + y.sd*y.sd/float64(y.runs))
	if paired {
		_, variance := stats.MeanVariance(gaps)
		standardError = math.Sqrt(variance / float64(d.Runs))
	}
	// Runs that differ by the same request or two have no spread, and prove nothing by that.
	counting := math.Hypot(x.countingError(), y.countingError())
	at := levelAt(0.975, d.Runs)
	reach := max(at.t*standardError, at.z*counting)
	d.Interval = &Interval{tidy(d.Mean - reach), tidy(d.Mean + reach)}
	d.Detectable = new(tidy(max(Detectable(d.Runs-1)*standardError, 2.8*counting)))
	d.Resolved = math.Abs(d.Mean) > *d.Detectable
	return d
}

// Detectable is the least effect, in standard errors, that a two-sided t test
// at 5% finds four times in five.
func Detectable(degrees int) float64 {
	return stats.StudentQuantile(0.975, degrees) + stats.StudentQuantile(0.8, degrees)
}

// sameRuns yields the measured trials of two points that have the same run number.
func sameRuns(a, b *Point) iter.Seq2[*Trial, *Trial] {
	return func(yield func(x, y *Trial) bool) {
		for _, x := range a.Trials {
			i := slices.IndexFunc(b.Trials, func(y *Trial) bool { return y.Run == x.Run && y.State == measured })
			if i >= 0 && x.State == measured && !yield(x, b.Trials[i]) {
				return
			}
		}
	}
}

// sameRates yields the measured points of two arms that have the same rate.
func sameRates(a, b *Arm) iter.Seq2[*Point, *Point] {
	return func(yield func(x, y *Point) bool) {
		for i := range a.Points {
			x := &a.Points[i]
			j := slices.IndexFunc(b.Points, func(y Point) bool { return y.Level() == x.Level() && y.State == measured })
			if j >= 0 && x.State == measured && !yield(x, &b.Points[j]) {
				return
			}
		}
	}
}

func pairOf(a, b *Arm) Pair {
	p := Pair{A: a.Name, B: b.Name}
	for x, y := range sameRates(a, b) {
		d := Differ(x, y)
		if d.Resolved {
			d.Ahead = a.Name
			if d.Mean > 0 {
				d.Ahead = b.Name
			}
		}
		p.Differences = append(p.Differences, d)
		if x.TTFT != nil && y.TTFT != nil {
			p.Added = append(p.Added, addedLatency(x, y, stats.TTFT, func(f *Figures) *Distribution { return f.TTFT }))
		}
		if x.Completed > 0 && y.Completed > 0 {
			p.Added = append(p.Added, addedLatency(x, y, stats.E2EL, func(f *Figures) *Distribution { return f.E2EL }))
		}
	}
	p.Crossings = crossings(p.Differences)
	return p
}

// crossings passes over differences that are not resolved: noise crosses back and forth.
func crossings(differences []Difference) []Crossing {
	var list []Crossing
	below := -1
	for above, d := range differences {
		if !d.Resolved || d.Rate.IsInf() {
			continue
		}
		if below >= 0 && differences[below].Ahead != d.Ahead {
			next := below + 1
			for differences[next].Mean*differences[below].Mean > 0 {
				next++
			}
			from, to := differences[next-1], differences[next]
			list = append(list, Crossing{
				Rate:      tidy(float64(from.Rate) + float64(to.Rate-from.Rate)*from.Mean/(from.Mean-to.Mean)),
				RateBelow: float64(differences[below].Rate), RateAbove: float64(d.Rate),
				AheadBelow: differences[below].Ahead, AheadAbove: d.Ahead,
			})
		}
		below = above
	}
	return list
}
