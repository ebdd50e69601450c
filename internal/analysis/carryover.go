package analysis

import (
	"fmt"
	"math"
	"strings"

	"github.com/loadline/loadline/internal/result"
)

func (b *builder) carryover(name string) Carryover {
	c := Carryover{Arm: name, Verdict: result.Verdict{State: measured}}
	var standing []*Trial
	stand := func(purpose result.Purpose) *Trial {
		want := result.Trial{Arm: name, Run: 1, Purpose: purpose}
		if rates := b.plan.Load.Rates; len(rates) > 0 {
			want.Rate = rates[0]
		}
		trial, _ := b.firstStanding(want, func(t result.Trial) bool { return t.Arm == name && t.Purpose == purpose })
		switch {
		case trial == nil:
			worsen(&c.Verdict, result.Blocked, "the %s trial has not run; run carryover again", purpose)
		case trial.State != measured:
			worsen(&c.Verdict, trial.State, "the %s trial: %s", purpose, strings.Join(trial.Reasons, "; "))
		default:
			standing = append(standing, trial)
			return trial
		}
		return nil
	}
	c.First, c.Repeat, c.Flushed = stand(result.First), stand(result.Repeat), stand(result.Flushed)
	c.Warnings = gather(standing)
	if c.State == measured && (c.First.WorkloadSHA256 != c.Repeat.WorkloadSHA256 || c.First.WorkloadSHA256 != c.Flushed.WorkloadSHA256) {
		worsen(&c.Verdict, result.Invalid, "the three trials did not get the same requests; run carryover again in a new folder")
	}
	if c.State != measured {
		c.Summary = "The carry-over was not measured."
		return c
	}
	c.bound()
	return c
}

// bound sets the repeat against the flushed trial. Where the flush cannot be
// believed, that trial may be as warm as the repeat, and the first is the cold one.
func (c *Carryover) bound() {
	cold := c.Flushed
	if state := cold.Cache.State; state != result.CacheCold && state != result.CacheFlushed {
		cold = c.First
		c.Warnings = append(c.Warnings, fmt.Sprintf("the cache was %s before the last trial, so the first trial stands for a cold cache", state))
	}
	c.Baseline = cold.Purpose
	at := func(d *Distribution, p99 bool) *float64 {
		switch {
		case d == nil:
			return nil
		case p99:
			return &d.P99
		}
		return &d.P50
	}
	var headlines []string
	for _, figure := range []struct {
		name, headline, unit string
		of                   func(*Trial) *float64
	}{
		{"goodput", "goodput", "/s", func(t *Trial) *float64 { return t.Goodput }},
		{"throughput", "", "", func(t *Trial) *float64 { return t.Throughput }},
		{"attainment", "", "", func(t *Trial) *float64 { return t.Attainment }},
		{"ttft_p50_ms", "median TTFT", " ms", func(t *Trial) *float64 { return at(t.TTFT, false) }},
		{"ttft_p99_ms", "", "", func(t *Trial) *float64 { return at(t.TTFT, true) }},
		{"e2el_p50_ms", "", "", func(t *Trial) *float64 { return at(t.E2EL, false) }},
		{"cached_share", "", "", func(t *Trial) *float64 { return t.CachedShare }},
	} {
		first, repeat, flushed := figure.of(c.First), figure.of(c.Repeat), figure.of(c.Flushed)
		if first == nil || repeat == nil || flushed == nil {
			continue
		}
		base := *figure.of(cold)
		e := Effect{Figure: figure.name, First: *first, Repeat: *repeat, Flushed: *flushed, Difference: tidy(*repeat - base)}
		e.Relative = ratio(e.Difference, base)
		c.Effects = append(c.Effects, e)
		if figure.headline != "" {
			text := fmt.Sprintf("%s from %s to %s%s", figure.headline, short(base), short(*repeat), figure.unit)
			if e.Relative != nil {
				text += fmt.Sprintf(" (%+.1f%%)", math.Round(1000**e.Relative)/10+0)
			}
			headlines = append(headlines, text)
		}
	}
	c.Summary = fmt.Sprintf("Repeating the load without a flush moved %s. That bounds what a warm cache can explain; it is one run of each, so it includes noise.",
		strings.Join(headlines, ", and "))
}
