package analysis

import (
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// pool computes figures over the records of one or more attempts of one point.
func pool(tallies ...*tally) Figures {
	var f Figures
	f.count(tallies)
	f.divide(tallies)
	f.time(tallies)
	f.Work = workOf(&f, tallies)
	f.group(tallies)
	f.Probes, f.Sessions = probesOf(tallies), poolSessions(f.Seconds, tallies)
	return f
}

func (f *Figures) count(tallies []*tally) {
	var used usage
	cached, anyCached := 0, false
	for r := range rowsOf(window, tallies...) {
		f.Offered++
		if r.ending != completed {
			continue
		}
		f.Completed++
		f.Good += one(r.good)
		f.Textless += one(r.textless)
		used.add(r.tokens)
		// Some engines leave the count out when it is 0, so a reply without one is a miss.
		if r.cached != loadcore.NoCount {
			cached, anyCached = cached+int(r.cached), true
		}
	}
	f.Failed = f.Offered - f.Completed
	f.Attainment = ratio(f.Good, f.Offered)
	f.GoodOfCompleted = ratio(f.Good, f.Completed)
	if !used.noPrompt {
		f.InputTokens = &used.prompt
		if anyCached {
			f.CachedShare = ratio(cached, used.prompt)
		}
	}
	if !used.noOutput {
		f.OutputTokens = &used.output
	}
	for _, t := range tallies {
		f.Failures = mergeFailures(append(f.Failures, t.failures.list()...))
	}
}

// usage sums token counts, and remembers whether any was missing.
type usage struct {
	prompt, output     int
	noPrompt, noOutput bool
}

func (u *usage) add(t tokens) {
	u.prompt += int(t.prompt)
	u.output += int(t.output)
	u.noPrompt = u.noPrompt || t.prompt == loadcore.NoCount
	u.noOutput = u.noOutput || t.output == loadcore.NoCount
}

// divide fills in every figure that is a rate.
func (f *Figures) divide(tallies []*tally) {
	var length, scheduling, sending time.Duration
	var finished, arrivals, sent int
	var used usage
	for _, t := range tallies {
		if t.attempt.StoppedEarly {
			return // its window was never played out
		}
		from, to := t.from, t.to
		length += to - from
		lastDue, lastSent := from, from
		for r := range t.rows.all {
			if r.ending == completed && r.phase != probe && from < r.ended && r.ended <= to {
				finished++
				used.add(r.tokens)
			}
			if r.turn > 1 {
				continue
			}
			if r.phase == window {
				arrivals, lastDue = arrivals+1, max(lastDue, r.scheduled)
			}
			if r.phase == window && r.wasSent {
				sent, lastSent = sent+1, max(lastSent, r.sent)
			}
		}
		scheduling, sending = scheduling+lastDue-from, sending+lastSent-from
	}
	if f.Offered == 0 || length <= 0 {
		return
	}
	seconds := length.Seconds()
	f.Seconds = ratio(seconds, len(tallies))
	f.Goodput, f.Throughput = ratio(f.Good, seconds), ratio(finished, seconds)
	// A window is N/rate, stored to the nanosecond. That rounding must not put goodput a hair off the offered rate.
	if rate := float64(tallies[0].attempt.Rate); tallies[0].steady() && math.Abs(seconds-float64(f.Offered)/rate) < 1e-9*float64(len(tallies)) {
		f.Goodput, f.Throughput = new(tidy(rate*float64(f.Good)/float64(f.Offered))), new(tidy(rate*float64(finished)/float64(f.Offered)))
	}
	if scheduling > 0 {
		f.ScheduledRate, f.AchievedRate = ratio(arrivals, scheduling.Seconds()), ratio(sent, sending.Seconds())
	}
	if !used.noOutput && f.OutputTokens != nil {
		f.OutputThroughput = ratio(used.output, seconds)
		if !used.noPrompt && f.InputTokens != nil {
			f.TotalTokenThroughput = ratio(used.prompt+used.output, seconds)
		}
	}
}

// time fills in every distribution.
func (f *Figures) time(tallies []*tally) {
	rows, offered := rowsOf(window, tallies...), f.Offered
	distribution := func(of timeOf) *Distribution {
		d := timesOf(rows, offered, of).summary()
		if d != nil {
			d.samples = func() *ranked { return timesOf(rows, offered, of).ranked() }
		}
		return d
	}
	f.TTFT, f.TPOT, f.ITL, f.E2EL = distribution(ttftOf), distribution(tpotOf), itlOf(tallies), distribution(e2elOf)
	f.SendLag, f.ClientDelay = distribution(sendLagOf), distribution(delayOf)
	f.TTFTFromSend = distribution(func(r *row) (time.Duration, bool) {
		return r.ttft - (r.sent - r.start), r.ending == completed && !r.whole
	})
	f.E2ELFromSend = distribution(func(r *row) (time.Duration, bool) { return r.e2el - (r.sent - r.start), r.ending == completed })
	f.Connect = distribution(func(r *row) (time.Duration, bool) { return r.connect, r.connect > 0 })
	if tallies[0].plan.Load.MaxConcurrency > 0 {
		f.SlotWait = distribution(func(r *row) (time.Duration, bool) { return r.slotWait, r.ending == completed })
	}
	for r := range rows {
		if r.answer > r.ttft {
			f.Answer = distribution(func(r *row) (time.Duration, bool) { return r.answer, r.answer > 0 })
			break
		}
	}
}

func itlOf(tallies []*tally) *Distribution {
	gaps, rounded := gapCounts{}, false
	var longest time.Duration
	for _, t := range tallies {
		if !t.attempt.GapsDropped {
			for micros, count := range t.gaps {
				gaps[micros] += count
			}
			continue
		}
		if t.histograms == nil {
			return nil
		}
		rounded, longest = true, max(longest, t.histograms.Max(stats.ITL))
		for value, count := range t.histograms.Buckets(stats.ITL) {
			gaps[value.Microseconds()] += count
		}
	}
	itl := gaps.summary()
	if itl != nil {
		itl.FromHistogram, itl.Max = rounded, max(itl.Max, millis(longest))
	}
	return itl
}

func probesOf(tallies []*tally) *Probes {
	var p Probes
	rows := rowsOf(probe, tallies...)
	for r := range rows {
		p.Completed += one(r.ending == completed)
		p.Failed += one(r.ending != completed && r.ending != ours)
	}
	if p.Completed+p.Failed == 0 {
		return nil
	}
	p.E2EL = timesOf(rows, p.Completed, e2elOf).summary()
	return &p
}

// forgetSamples frees what Distribution.Percentile needs, which a sweep would keep for every trial.
func (f *Figures) forgetSamples() {
	for _, d := range []*Distribution{f.TTFT, f.TPOT, f.ITL, f.E2EL, f.Answer, f.TTFTFromSend, f.E2ELFromSend, f.SendLag, f.ClientDelay, f.SlotWait, f.Connect} {
		if d != nil {
			d.samples = nil
		}
	}
}

// ratio is nil where there is nothing to divide by.
func ratio[A, B int | float64](a A, b B) *float64 {
	if b == 0 {
		return nil
	}
	return new(float64(a) / float64(b))
}

func one(is bool) int {
	if is {
		return 1
	}
	return 0
}

func median(values []float64) float64 {
	return stats.Percentile(slices.Sorted(slices.Values(values)), 50)
}
