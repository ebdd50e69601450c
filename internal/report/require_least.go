package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/spec"
)

// least answers a gate that sets the least value of a figure.
func (g Gate) least(r *analysis.Report, arm *analysis.Arm) (met bool, detail string, err error) {
	scored := slices.DeleteFunc(slices.Clone(arm.Points), func(p analysis.Point) bool { return p.Goodput == nil || p.Attainment == nil })
	switch {
	case len(scored) == 0:
		return false, "", fmt.Errorf("%s has no goodput; measure it with --goodput", arm.Name)
	case g.name == capacityGate && !r.Kind.Steady():
		return false, "", errors.New("one load point has no capacity; require goodput or attainment, or run a sweep")
	case g.name == capacityGate:
		met, detail = g.capacity(r, arm)
	case g.name == attainmentGate:
		met, detail = g.attainment(arm, scored)
	default:
		met, detail = g.goodput(arm, scored)
	}
	return met, detail, nil
}

// capacity needs the whole of the estimate's interval, and on a grid also a rate that passed.
func (g Gate) capacity(r *analysis.Report, arm *analysis.Arm) (met bool, detail string) {
	e := arm.Estimate
	if e != nil {
		met, detail = e.Low >= g.limit, fmt.Sprintf("the 95%% interval of the capacity (%s/s) starts at %.4g/s", threeDigits(e.Rate), e.Low)
	}
	if !r.Kind.Grid() {
		if e == nil {
			return false, "no rate is light enough for the objectives"
		}
		return unlessDoubted(met, detail, arm, spec.Number(e.Rate))
	}
	at := slices.IndexFunc(arm.Points, func(p analysis.Point) bool { return p.Passes && !p.Rate.IsInf() && float64(p.Rate) >= g.limit })
	if at < 0 || e == nil {
		met, detail = at >= 0, "capacity: "+arm.CapacityText
	}
	return unlessDoubted(met, detail, arm, arm.Points[max(at, 0)].Rate)
}

func (g Gate) attainment(arm *analysis.Arm, scored []analysis.Point) (met bool, detail string) {
	worst := slices.MinFunc(scored, func(a, b analysis.Point) int {
		return cmp.Compare(value(a.WeakestClass().Attainment), value(b.WeakestClass().Attainment))
	})
	class := worst.WeakestClass()
	met = value(class.Attainment) >= g.limit-1e-12
	detail = fmt.Sprintf("%d good of %d offered%s at %v/s, the worst rate", class.Good, class.Offered, when(class.Name != "", " in the class "+class.Name), worst.Rate)
	if i := slices.IndexFunc(scored, func(p analysis.Point) bool { return !sustained(arm, p) }); met && i >= 0 {
		return false, fmt.Sprintf("%s, but the queue grows at %v/s, so that would not last", detail, scored[i].Rate)
	}
	return unlessDoubted(met, detail, arm, scored[len(scored)-1].Rate, aboutEstimate)
}

func (g Gate) goodput(arm *analysis.Arm, scored []analysis.Point) (met bool, detail string) {
	steady := slices.DeleteFunc(scored, func(p analysis.Point) bool { return !sustained(arm, p) })
	if len(steady) == 0 {
		return false, "the queue was still growing at every rate, so no goodput was sustained"
	}
	best := slices.MaxFunc(steady, func(a, b analysis.Point) int { return cmp.Compare(*a.Goodput, *b.Goodput) })
	detail = fmt.Sprintf("the best goodput without a growing queue is %.6g/s, at %v/s offered", *best.Goodput, best.Rate)
	at := slices.IndexFunc(steady, func(p analysis.Point) bool { return *p.Goodput >= g.limit })
	return unlessDoubted(at >= 0, detail, arm, steady[max(at, 0)].Rate, aboutEstimate)
}

// sustained reports whether a point's goodput would last.
func sustained(arm *analysis.Arm, p analysis.Point) bool {
	return !p.Growing && (arm.Saturation == nil || *p.Goodput <= *arm.Saturation)
}

// aboutEstimate starts the codes of the doubts that bear on the estimate of capacity alone.
const aboutEstimate = "estimate_"

// unlessDoubted fails a gate that was met at a rate whose figures the report doubts.
// It passes over the codes with those prefixes.
func unlessDoubted(met bool, detail string, arm *analysis.Arm, rate spec.Number, harmless ...string) (bool, string) {
	for _, f := range arm.Findings {
		spared := slices.ContainsFunc(harmless, func(prefix string) bool { return strings.HasPrefix(string(f.Code), prefix) })
		if met && f.Doubt && f.From <= rate && !spared {
			return false, detail + ", but that is in doubt: " + f.Text
		}
	}
	return met, detail
}
