package analysis

import (
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/plain"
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
	c := &Comparison{Verdict: result.Verdict{State: measured}}
	var standing []*Arm
	absent := result.Verdict{State: measured}
	for i := range arms {
		if arm := &arms[i]; arm.State == measured {
			standing = append(standing, arm)
		} else {
			worsen(&absent, arm.State, "%s has no measured point, so it is in no comparison", arm.Name)
		}
	}
	if len(standing) < 2 {
		c.Verdict = absent
		return c
	}
	c.Warnings = absent.Reasons
	var pairs []Pair
	for i, a := range standing {
		for _, b := range standing[i+1:] {
			c.checkLoad(a, b)
			c.checkTokens(a, b)
			c.checkSetUp(plan, a, b)
			pairs = append(pairs, pairOf(a, b))
		}
	}
	if c.State == measured {
		c.Pairs = pairs
	}
	return c
}

func (c *Comparison) warn(format string, args ...any) {
	c.Warnings = appendNew(c.Warnings, fmt.Sprintf(format, args...))
}

// checkLoad demands the same bytes at the same offsets, unless a retry recorded a salt of its own.
func (c *Comparison) checkLoad(a, b *Arm) {
	var differing, resalted []string
	for p, q := range sameRates(a, b) {
		for x, y := range sameRuns(p, q) {
			switch {
			case x.WorkloadSHA256 == y.WorkloadSHA256:
			case x.Salt != y.Salt && max(x.Attempt, y.Attempt) > 1:
				resalted = append(resalted, nameOf(x.Trial, false))
			default:
				differing = append(differing, nameOf(x.Trial, false))
			}
		}
	}
	if len(differing) > 0 {
		worsen(&c.Verdict, result.Invalid, "%s and %s did not get the same requests: workload_sha256 differs at %s; measure both again in a new folder",
			a.Name, b.Name, listed(differing))
	}
	if len(resalted) > 0 {
		c.warn("a retry drew new prompts at %s, so there %s and %s got loads that are alike but not identical", listed(resalted), a.Name, b.Name)
	}
}

// checkTokens adds up the usage of the requests that both arms completed.
func (c *Comparison) checkTokens(a, b *Arm) {
	var prompts, outputs [2]int
	add := func(sums *[2]int, x, y int32) {
		if x != loadcore.NoCount && y != loadcore.NoCount {
			sums[0], sums[1] = sums[0]+int(x), sums[1]+int(y)
		}
	}
	for p, q := range sameRates(a, b) {
		for x, y := range sameRuns(p, q) {
			if x.WorkloadSHA256 != y.WorkloadSHA256 {
				continue
			}
			for i := range min(len(x.usage), len(y.usage)) {
				add(&prompts, x.usage[i].prompt, y.usage[i].prompt)
				add(&outputs, x.usage[i].output, y.usage[i].output)
			}
		}
	}
	check := func(what string, sums [2]int, advice string) {
		least, most := min(sums[0], sums[1]), max(sums[0], sums[1])
		if most == 0 {
			c.warn("%s and %s have no %s token counts for the same requests, so it is unchecked that they did the same work", a.Name, b.Name, what)
		} else if float64(most-least) > tokenTolerance*float64(least) {
			worsen(&c.Verdict, result.Invalid, "%s and %s did different work: %d against %d %s tokens over the requests that both completed, more than %s apart; each curve stands alone; to compare them, %s",
				a.Name, b.Name, sums[0], sums[1], what, percent(tokenTolerance), advice)
		}
	}
	check("prompt", prompts, "give both the same tokenizer and chat template")
	check("output", outputs, "make both honour ignore_eos and the token limit")
}

// checkSetUp names what, besides the engine, may explain a difference.
func (c *Comparison) checkSetUp(plan *spec.Spec, a, b *Arm) {
	x, y := *plan.Arm(a.Name), *plan.Arm(b.Name)
	if x.Model != y.Model && x.Model != "" && y.Model != "" {
		c.warn("%s serves %q and %s serves %q; check that these are the same weights", a.Name, x.Model, b.Name, y.Model)
	}
	if len(x.Endpoints) != len(y.Endpoints) {
		c.warn("%s has %s and %s has %d", a.Name, plain.Count(len(x.Endpoints), "endpoint"), b.Name, len(y.Endpoints))
	}
	if simulated(x) != simulated(y) {
		c.warn("only one of %s and %s is a real engine", a.Name, b.Name)
	}
	if a.anyTrial(unflushed) != b.anyTrial(unflushed) {
		c.warn("the cache was flushed for only one of %s and %s", a.Name, b.Name)
	}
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
func usageOf(t *tally) []tokens {
	list := make([]tokens, len(t.rows))
	for i := range t.rows {
		list[i] = tokens{loadcore.NoCount, loadcore.NoCount}
		if r := &t.rows[i]; r.ending == completed && r.phase != probe {
			list[i] = r.tokens
		}
	}
	return list
}
