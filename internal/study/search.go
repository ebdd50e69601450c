package study

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// errClientLimit ends a search that has outrun the agents.
var errClientLimit = errors.New("the agents cannot keep the rate")

// errUntried stops the replay of a search at the first trial that has not run.
var errUntried = errors.New("the trial has not run")

// search finds each arm's knee, and then lays one grid of rates around them all.
func search(h history) step {
	plan := h.draft()
	if !plan.Protocol.Searched {
		plan.Protocol.Searched = true
		h.fitSearch(plan)
		return step{plan: plan}
	}
	var brackets []bracket
	outrun, kept := false, 0.0 // outrun: the agents gave out before some engine did
	for i, arm := range h.due {
		sized := slices.IndexFunc(plan.Protocol.Sizing, func(size spec.Sizing) bool { return size.Arm == arm })
		var next *trial
		b, err := findKnee(plan.Protocol.Sizing[max(sized, 0)].Throughput, plan.Attainment, plan.Load.NumPrompts, func(rate float64, requests int) (finding, error) {
			next = h.searchTrial(arm, rate, requests)
			return h.tried(next, searchShare*float64(i+1)/float64(len(h.due)))
		})
		switch {
		case errors.Is(err, errUntried):
			return step{trial: next}
		case errors.Is(err, errClientLimit) && b.Pass > 0:
			outrun = outrun || b.Fail == 0
			plan.Warnings = append(plan.Warnings, "the search for the knee of "+arm+" stopped where the agents could not keep the rate; add agents to go higher")
		case err != nil:
			return step{err: err}
		}
		if sized >= 0 {
			// A burst understates a server that chokes on many connections at once, which would shorten the lead-ins at its knee.
			plan.Protocol.Sizing[sized].Throughput = max(plan.Protocol.Sizing[sized].Throughput, b.Pass)
		}
		brackets, kept = append(brackets, b), max(kept, b.Pass, b.Fail)
	}
	for _, rate := range gridAround(brackets) {
		if !outrun || rate <= kept {
			plan.Load.Rates = append(plan.Load.Rates, spec.Number(rate))
		}
	}
	h.fitGrid(plan, brackets)
	rates := strings.Trim(fmt.Sprint(plan.Load.Rates), "[]")
	return step{plan: plan, say: []string{fmt.Sprintf("rates chosen: %s, with windows of %d requests", rates, plan.Load.NumPrompts)}}
}

func (h history) searchTrial(arm string, rate float64, requests int) *trial {
	t := h.trial(result.Trial{Arm: arm, Rate: spec.Number(rate), Run: 1, Purpose: result.Search}, fmt.Sprintf("search %d", len(those(h.now, "", result.Search))+1))
	t.window, t.takes = requests, h.plan.TrialTime(arm, rate, requests)
	t.hopeless = func(good, bad int) bool { return hopeless(requests, good, bad, h.plan.Attainment) }
	return t
}

// tried is what a search trial showed, in this command or in one that was interrupted.
func (h history) tried(t *trial, share float64) (finding, error) {
	standing := slices.DeleteFunc(slices.Clone(h.earlier), func(f finding) bool { return f.state != result.Measured })
	for _, f := range append(standing, h.now...) {
		switch {
		case f.Trial != t.Trial:
		case f.state == result.Measured:
			return f, nil
		case f.state == result.Failed && f.sent:
			// Overload may be what broke it. If it stays broken, the next readiness check ends the search.
			return finding{}, nil
		case f.clientLimited:
			return f, fmt.Errorf("searching %s at %v/s, %w: %s", t.Arm, t.Rate, errClientLimit, strings.Join(f.reasons, "; "))
		default:
			return f, result.Errorf(f.state, "searching %s at %v/s: %s", t.Arm, t.Rate, strings.Join(f.reasons, "; "))
		}
	}
	if !h.affords(t.takes, share) {
		return finding{}, errBudget
	}
	return finding{}, errUntried
}
