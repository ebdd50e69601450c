package analysis

import (
	"cmp"
	"math"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

// Decision is what a comparison with a baseline comes to.
type Decision string

// Undecided is never a pass.
const (
	Pass      Decision = "pass"
	Regressed Decision = "regressed"
	Undecided Decision = "undecided"
)

// Loss is how much worse a figure is than a baseline's, as a share of that; negative if it is better.
type Loss struct {
	Value float64
	// Each end holds with 95% confidence. It is infinite where nothing bounds that side.
	Low, High float64
	// Rate is the offered rate that it speaks of, or 0 for the whole.
	Rate spec.Number
	// shown says that there is some loss, with few enough false alarms for all the rates that were looked at.
	shown bool
	// suspect says that one rate may have lost too much, though the whole has not.
	suspect bool
}

// Decide passes a loss that is surely within the allowance, and calls one a regression if it is real and seems to exceed it.
// Otherwise it gives the times as much measuring, of both sides, that would decide it; 0 if no amount would.
func (l Loss) Decide(allowed float64) (d Decision, times float64) {
	switch {
	case l.shown && l.Value > allowed:
		return Regressed, 0
	case l.High <= allowed && !l.suspect:
		return Pass, 0
	case math.IsInf(l.High-l.Low, 0):
		return Undecided, 0
	}
	// An interval narrows as the square root. A loss right at the allowance is never decided, so the gap has a floor.
	needed := (l.High - l.Value) / max(allowed-l.Value, allowed/2)
	if l.Value > allowed {
		needed = (l.Value - l.Low) / l.Value
	}
	return Undecided, max(2, math.Ceil(needed*needed))
}

// CapacityLoss compares two estimates. now is nil where no rate was light enough.
func CapacityLoss(old, now *Estimate) Loss {
	if now == nil {
		return Loss{Value: 1, Low: 1, High: 1, shown: true}
	}
	// Both intervals are two-sided, and each end here is one-sided.
	narrow := stats.NormalQuantile(0.95) / stats.NormalQuantile(0.975)
	r := ratioOf(now, old)
	end := func(ratio float64) float64 { return 1 - r.Ratio*math.Pow(ratio/r.Ratio, narrow) }
	l := Loss{Value: 1 - r.Ratio, Low: end(*cmp.Or(r.High, new(math.Inf(1)))), High: end(r.Low)}
	if old.AtLeast {
		l.High = math.Inf(1)
	}
	l.shown = l.Low > 0
	return l
}

// Paired is one rate's runs of a baseline and of what is compared with it, by run.
type Paired struct {
	Rate     spec.Number
	Old, Now []float64
}

// PairedLoss averages the relative loss over rates, each with two runs or more. sign is 1
// where more is worse. It speaks of one rate instead where that alone lost more than is allowed.
func PairedLoss(rates []Paired, sign, allowed float64) Loss {
	k := float64(len(rates))
	var mean, variance, spread float64
	var worst Loss
	suspect := false
	for _, p := range rates {
		base, _ := stats.MeanVariance(p.Old)
		losses := make([]float64, len(p.Old))
		for i := range losses {
			losses[i] = sign * (p.Now[i] - p.Old[i]) / base
		}
		n := len(losses)
		m, v := stats.MeanVariance(losses)
		v /= float64(n)
		part := v / (k * k)
		mean, variance, spread = mean+m/k, variance+part, spread+part*part/float64(n-1)
		// Half of the false alarms go to the whole, and half are shared among the rates.
		one := lossOf(m, v, n-1, 0.025/k)
		if one.Rate = p.Rate; one.shown && one.Value > max(allowed, worst.Value) {
			worst = one
		}
		suspect = suspect || one.Low > 0 && one.Value > allowed
	}
	degrees := 1
	if spread > 0 {
		degrees = max(1, int(variance*variance/spread+1e-9)) // Satterthwaite
	}
	whole := lossOf(mean, variance, degrees, 0.025)
	if worst.shown && (!whole.shown || whole.Value <= allowed) {
		return worst
	}
	whole.suspect = suspect
	return whole
}

func lossOf(mean, variance float64, degrees int, falseAlarms float64) Loss {
	half := stats.StudentQuantile(0.95, degrees) * math.Sqrt(variance)
	return Loss{Value: mean, Low: mean - half, High: mean + half, shown: mean > stats.StudentQuantile(1-falseAlarms, degrees)*math.Sqrt(variance)}
}
