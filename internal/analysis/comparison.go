package analysis

import (
	"slices"

	"github.com/loadline/loadline/internal/packed"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// tokenTolerance is how far two token counts may differ and still be the same work.
const tokenTolerance = 0.02

func compare(plan *spec.Spec, arms []Arm) *Comparison {
	if len(arms) < 2 {
		return nil
	}
	c := &Comparison{}
	var standing []*Arm
	for i := range arms {
		if arms[i].State == measured {
			standing = append(standing, &arms[i])
		}
	}
	for _, arm := range arms {
		if arm.State != measured {
			absent := Finding{Code: "not_compared", Values: Values{"arm": arm.Name}}
			if len(standing) < 2 {
				absent.State = arm.State
			}
			c.Findings.add(absent)
		}
	}
	var pairs []Pair
	for i, a := range standing {
		for _, b := range standing[i+1:] {
			if plan.Kind.Grid() { // otherwise each arm has rates of its own
				c.checkLoad(a, b)
			}
			if len(plan.Load.Rates) > 0 {
				pairs = append(pairs, pairOf(a, b))
			}
			c.checkTokens(a, b)
			c.checkSetUp(plan, a, b)
		}
	}
	if c.State = c.Findings.state(); c.State == measured {
		c.Pairs, c.Ranking = pairs, rank(standing)
	}
	return c
}

// checkLoad demands the same bytes at the same offsets, unless a retry recorded a salt of its own.
func (c *Comparison) checkLoad(a, b *Arm) {
	var differing, resalted []result.Trial
	for p, q := range sameRates(a, b) {
		for x, y := range sameRuns(p, q) {
			switch {
			case x.WorkloadSHA256 == y.WorkloadSHA256:
			case x.Salt != y.Salt && max(x.Attempt, y.Attempt) > 1:
				resalted = append(resalted, x.Trial)
			default:
				differing = append(differing, x.Trial)
			}
		}
	}
	if len(differing) > 0 {
		c.Findings.reject(result.Invalid, "unlike_load", Values{"a": a.Name, "b": b.Name, "trials": differing})
	}
	if len(resalted) > 0 {
		c.Findings.warn("resalted", Values{"a": a.Name, "b": b.Name, "trials": resalted})
	}
}

// checkTokens adds up the usage of the requests that both arms completed.
func (c *Comparison) checkTokens(a, b *Arm) {
	var prompts, outputs [2]int
	add := func(sums *[2]int, x, y int64) {
		if x != loadcore.NoCount && y != loadcore.NoCount {
			sums[0], sums[1] = sums[0]+int(x), sums[1]+int(y)
		}
	}
	for p, q := range sameRates(a, b) {
		for x, y := range sameRuns(p, q) {
			if x.WorkloadSHA256 != y.WorkloadSHA256 {
				continue
			}
			for i := range min(x.usage.Len(), y.usage.Len()) {
				var ofX, ofY [2]int64
				x.usage.Read(i, ofX[:])
				y.usage.Read(i, ofY[:])
				add(&prompts, ofX[0], ofY[0])
				add(&outputs, ofX[1], ofY[1])
			}
		}
	}
	check := func(what string, sums [2]int) {
		v := Values{"a": a.Name, "b": b.Name, "what": what, "tokens": sums, "tolerance": tokenTolerance}
		if least, most := slices.Min(sums[:]), slices.Max(sums[:]); most == 0 {
			c.Findings.warn("work_unchecked", v)
		} else if float64(most-least) > tokenTolerance*float64(least) {
			c.Findings.reject(result.Invalid, "unlike_work", v)
		}
	}
	check("prompt", prompts)
	check("output", outputs)
}

// checkSetUp names what, besides the engine, may explain a difference.
func (c *Comparison) checkSetUp(plan *spec.Spec, a, b *Arm) {
	x, y := *plan.Arm(a.Name), *plan.Arm(b.Name)
	check := func(code Code, ofA, ofB any) {
		if ofA != ofB {
			c.Findings.warn(code, Values{"a": a.Name, "b": b.Name, "of_a": ofA, "of_b": ofB})
		}
	}
	if x.Model != "" && y.Model != "" {
		check("unlike_models", x.Model, y.Model)
	}
	check("unlike_endpoints", len(x.Endpoints), len(y.Endpoints))
	check("one_simulated", simulated(x), simulated(y))
	check("one_unflushed", a.anyTrial(unflushed), b.anyTrial(unflushed))
}

func simulated(arm spec.Arm) bool {
	return slices.ContainsFunc(arm.Servers, func(s spec.Server) bool { return s.Simulated })
}

func unflushed(t *Trial) bool {
	return t.Cache.State == result.CacheUncontrolled || t.Cache.State == result.CacheWarm
}

func (a *Arm) anyTrial(is func(*Trial) bool) bool {
	return slices.ContainsFunc(a.Points, func(p Point) bool { return slices.ContainsFunc(p.Trials, is) })
}

// usageOf lists each request's token counts by index, with NoCount for one that did not complete.
func usageOf(t *tally) (list packed.Table) {
	for r := range t.rows.all {
		if r.ending != completed || r.phase == probe {
			r.tokens = tokens{loadcore.NoCount, loadcore.NoCount}
		}
		list.Append(int64(r.prompt), int64(r.output))
	}
	return list
}
