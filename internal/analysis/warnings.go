package analysis

import (
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
)

func (t *Trial) warnOfFailures() {
	if t.Failed > 0 && !t.StoppedEarly {
		t.Findings.warn("failures", failuresOf(t))
	}
}

// failuresOf adds up the failures of trials.
func failuresOf(trials ...*Trial) Values {
	var failed, offered int
	var all []Failure
	for _, t := range trials {
		failed, offered, all = failed+t.Failed, offered+t.Offered, append(all, t.Failures...)
	}
	return Values{"failed": failed, "offered": offered, "failures": mergeFailures(all)}
}

// lengths compares token counts with what was asked for.
type lengths struct{ requests, asked, got, under, over int }

func (l *lengths) add(asked, got int32) {
	if asked > 0 && got != loadcore.NoCount {
		l.requests++
		l.asked += int(asked)
		l.got += int(got)
		l.under += int(max(asked-got, 0))
		l.over += int(max(got-asked, 0))
	}
}

func (t *Trial) warnOfLengths(from *tally) {
	var prompts, outputs lengths
	for r := range rowsOf(window, from) {
		if r.ending == completed {
			prompts.add(r.askedPrompt, r.prompt)
			outputs.add(r.askedOutput, r.output)
		}
	}
	check := func(l lengths, code, ifLong Code) {
		if l.over > l.under {
			code = ifLong
		}
		if float64(max(l.under, l.over)) > tokenTolerance*float64(l.asked) {
			v := Values{"got": ratio(l.got, l.requests), "asked": ratio(l.asked, l.requests)}
			if code == "outputs_cut" {
				t.Findings.doubt(t.Rate, code, v)
			} else {
				t.Findings.warn(code, v)
			}
		}
	}
	if from.plan.Workload.IgnoreEOS {
		check(outputs, "outputs_cut", "outputs_long")
	} else {
		check(outputs, "outputs_short", "outputs_long")
	}
	check(prompts, "prompts_short", "prompts_long")
	if t.Textless > 0 {
		t.Findings.warn("textless", Values{"count": t.Textless, "completed": t.Completed})
	}
}

// warnOfUnsteadiness checks, after the fact, that the lead-in and the tail did their jobs.
func (t *Trial) warnOfUnsteadiness(from *tally) {
	if t.Users > 0 {
		t.warnOfIdleUsers(from)
	}
	if t.Growing {
		t.Findings.warn("unsteady", nil)
		return
	}
	// The estimator allows for the start and the end of a trial that it planned.
	if !from.steady() || from.plan.Kind.Steered() || t.E2EL == nil || t.StoppedEarly {
		return
	}
	lasts := t.E2EL.P50 / 1000
	if t.Sessions != nil && t.Sessions.Time != nil {
		lasts = t.Sessions.Time.P50 / 1000
	}
	if t.WindowStart < lasts && t.Good > 0 {
		t.Findings.doubt(t.Rate, "short_lead_in", Values{"lead_in_s": t.WindowStart, "request_s": lasts})
	}
	var lastArrival time.Duration
	for r := range from.rows.all {
		if r.phase != probe && r.turn <= 1 {
			lastArrival = max(lastArrival, r.scheduled)
		}
	}
	unloaded := 0
	for r := range rowsOf(window, from) {
		unloaded += one(r.good && r.ended > lastArrival)
	}
	if unloaded > max(2, t.Offered/10) {
		t.Findings.doubt(t.Rate, "short_tail", Values{"count": unloaded, "good": t.Good})
	}
}

func (t *Trial) warnOfCache(from *tally) {
	if t.Purpose == result.Repeat {
		return // it is meant to be warm
	}
	if t.Cache.State == result.CacheWarm {
		t.Findings.doubt(t.Rate, "still_warm", Values{"advice": t.Cache.Advice})
	}
	if t.CachedShare == nil {
		return
	}
	// Every prompt starts with the same template, and an engine caches only whole blocks.
	const block = 16
	perToken := float64(t.Completed) / float64(*t.InputTokens)
	template := float64(max(from.plan.Fit.Lexicon.Overhead, 1)) * perToken
	if t.Sessions != nil {
		t.warnOfHits(template, block*perToken)
		return
	}
	shares := Values{"cached": *t.CachedShare, "designed": t.DesignedCachedShare}
	switch excess := *t.CachedShare - t.DesignedCachedShare; {
	case excess > 0.05+template:
		t.Findings.doubt(t.Rate, "cached_more", shares)
	case excess < -0.15-block*perToken:
		t.Findings.warn("cached_less", shares)
	}
}
