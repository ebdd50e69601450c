package analysis

import (
	"github.com/loadline/loadline/internal/result"
)

func (b *builder) carryover(name string) Carryover {
	c := Carryover{Arm: name}
	var standing []*Trial
	stand := func(purpose result.Purpose) *Trial {
		want := result.Trial{Arm: name, Run: 1, Purpose: purpose}
		if rates := b.Plan.Load.Rates; len(rates) > 0 {
			want.Rate = rates[0]
		}
		switch trial, _ := b.firstStanding(want); {
		case trial == nil:
			c.Findings.reject(result.Blocked, "stage_not_run", Values{"purpose": purpose})
		case trial.State != measured:
			c.Findings.add(trial.placedReasons()...)
		default:
			standing = append(standing, trial)
			return trial
		}
		return nil
	}
	c.First, c.Repeat, c.Flushed = stand(result.First), stand(result.Repeat), stand(result.Flushed)
	c.Findings.add(gather(standing)...)
	if len(standing) == 3 && (c.First.WorkloadSHA256 != c.Repeat.WorkloadSHA256 || c.First.WorkloadSHA256 != c.Flushed.WorkloadSHA256) {
		c.Findings.reject(result.Invalid, "stages_differ", nil)
	}
	if c.State = c.Findings.state(); c.State == measured {
		c.bound()
	}
	return c
}

// bound sets the repeat against the flushed trial. Where the flush cannot be
// believed, that trial may be as warm as the repeat, and the first is the cold one.
func (c *Carryover) bound() {
	cold := c.Flushed
	if state := cold.Cache.State; state != result.CacheCold && state != result.CacheFlushed {
		cold = c.First
		c.Findings.warn("first_stands_for_cold", Values{"cache": state})
	}
	c.Baseline = cold.Purpose
	first, repeat, flushed, base := effectsOf(c.First), effectsOf(c.Repeat), effectsOf(c.Flushed), effectsOf(cold)
	for _, name := range []string{"goodput", "throughput", "attainment", "ttft_p50_ms", "ttft_p99_ms", "e2el_p50_ms", "cached_share"} {
		if first[name] != nil && repeat[name] != nil && flushed[name] != nil {
			e := Effect{Figure: name, First: *first[name], Repeat: *repeat[name], Flushed: *flushed[name], Difference: tidy(*repeat[name] - *base[name])}
			e.Relative = ratio(e.Difference, *base[name])
			c.Effects = append(c.Effects, e)
		}
	}
}

// effectsOf holds the figures that a warm cache may move.
func effectsOf(t *Trial) map[string]*float64 {
	figures := map[string]*float64{"goodput": t.Goodput, "throughput": t.Throughput, "attainment": t.Attainment, "cached_share": t.CachedShare}
	if t.Completed > 0 {
		figures["e2el_p50_ms"] = &t.E2EL.P50
	}
	if t.TTFT != nil {
		figures["ttft_p50_ms"], figures["ttft_p99_ms"] = &t.TTFT.P50, &t.TTFT.P99
	}
	return figures
}
