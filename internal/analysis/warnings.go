package analysis

import (
	"cmp"
	"fmt"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
)

func (t *Trial) warnOfFailures() {
	if t.Failed > 0 && !t.StoppedEarly {
		t.warn(topicFailures, "%s", failuresText(t))
	}
}

// failuresText adds up the failures of trials that have some between them.
func failuresText(trials ...*Trial) string {
	var failed, offered int
	var counts []failureCounts
	for _, t := range trials {
		failed, offered = failed+t.Failed, offered+t.Offered
		for _, f := range t.Failures {
			counts = append(counts, failureCounts{f.Kind: {Failure: f}})
		}
	}
	list := listFailures(counts...)
	return fmt.Sprintf("%d of %d requests failed and are not good: %s%s", failed, offered, kinds(list), quoted(list[0].Message))
}

// The report treats these topics apart from the rest.
const (
	topicOutage   = "outage"
	topicGrowing  = "growing"
	topicFailures = "failures"
)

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
	check := func(what string, l lengths, ifShort, ifLong string) {
		way, advice := "shorter", ifShort
		if l.over > l.under {
			way, advice = "longer", ifLong
		}
		if float64(max(l.under, l.over)) > tokenTolerance*float64(l.asked) {
			t.warn(what+way, "%s were %s than asked: %s tokens on average, not %s; %s",
				what, way, short(*ratio(l.got, l.requests)), short(*ratio(l.asked, l.requests)), advice)
		}
	}
	early := "pass --ignore-eos to hold their length"
	if from.plan.Workload.IgnoreEOS {
		early = "the engine did not honour ignore_eos, or ran out of context"
	}
	check("outputs", outputs, early, "the engine did not honour the token limit")
	check("prompts", prompts, "the engine truncates them, or counts tokens in another way", "the engine adds to them, or counts tokens in another way")
	if t.Textless > 0 {
		t.warn("textless", "%d of %d completed replies had usage but no text, so they are timed from their first event", t.Textless, t.Completed)
	}
}

// warnOfUnsteadiness checks, after the fact, that the lead-in and the tail did their jobs.
func (t *Trial) warnOfUnsteadiness(from *tally) {
	if t.Growing {
		t.warn(topicGrowing, "the queue was still growing, so a longer run would show worse latencies; the engine cannot sustain this rate, or had not settled")
		return
	}
	if !from.steady() || t.E2EL == nil || t.StoppedEarly {
		return
	}
	if lasts := t.E2EL.P50 / 1000; t.WindowStart < lasts && t.Good > 0 {
		t.warn("lead-in", "the lead-in of %s s was shorter than a request (%s s), so the window began on an idle engine, which flatters goodput and understates throughput; raise --refill-prompts",
			short(t.WindowStart), short(lasts))
	}
	var lastArrival time.Duration
	for i := range from.rows {
		if from.rows[i].phase != probe {
			lastArrival = max(lastArrival, from.rows[i].scheduled)
		}
	}
	unloaded := 0
	for r := range rowsOf(window, from) {
		unloaded += one(r.good && r.ended > lastArrival)
	}
	if unloaded > max(2, t.Offered/10) {
		t.warn("tail", "%d of %d good requests ended after the load had stopped, which may flatter them; raise --tail-prompts", unloaded, t.Good)
	}
}

func (t *Trial) warnOfCache(from *tally) {
	if t.Purpose == result.Repeat {
		return // it is meant to be warm
	}
	if t.Cache.State == result.CacheWarm {
		t.warn("warm", "STILL_WARM: the flush was accepted, yet canary prompts still hit the cache; %s", cacheAdvice(t.Cache))
	}
	if t.CachedShare == nil {
		return
	}
	// Every prompt starts with the same template, and an engine caches only whole blocks.
	const block = 16
	perToken := float64(t.Completed) / float64(*t.InputTokens)
	template := float64(max(from.plan.Fit.Lexicon.Overhead, 1)) * perToken
	shares := fmt.Sprintf("%s of prompt tokens came from the cache, where the workload was designed for %s",
		percent(*t.CachedShare), percent(t.DesignedCachedShare))
	switch excess := *t.CachedShare - t.DesignedCachedShare; {
	case excess > 0.05+template:
		t.warn("cached more", "%s, which flatters the engine; flush its cache or change --seed", shares)
	case excess < -0.15-block*perToken:
		t.warn("cached less", "%s; its prefix cache may be off or too small", shares)
	}
}

func cacheAdvice(cache result.Cache) string {
	return cmp.Or(cache.Advice, "turn the engine's prefix cache off, or restart it between trials")
}
