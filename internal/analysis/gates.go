package analysis

import (
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
)

// applyGates finds every reason why the attempt does not stand.
func (t *Trial) applyGates(from *tally) {
	for _, fault := range from.attempt.Faults {
		t.Findings.add(reasonsOf(from.attempt, fault.State, fault.Reason)...)
	}
	if from.rows.len() == 0 && t.Findings.state() != measured {
		return // it ended before any load, and the fault says why
	}
	t.gateAccounts(from)
	t.gateOurOutcomes(from)
	t.gateClientDelay(from)
	t.gateClocks(from)
	t.gateUsage(from)
	if from.plan.Protocol.Flush == "require" && t.Cache.State == result.CacheWarm && t.Purpose != result.Repeat {
		t.invalid("flush_required", Values{"advice": t.Cache.Advice})
	}
	if t.Findings.state() == measured {
		t.gateNothingMeasured(from)
	}
}

// reasonsOf quotes an attempt's stored reasons, each with the code of the fault that gave it, if that has one.
func reasonsOf(a *result.Attempt, state result.State, sentences ...string) Findings {
	list := quote(state, sentences...)
	for i := range list {
		for _, fault := range a.Faults {
			if fault.Reason == list[i].Values["text"] && (fault.Code == result.EngineChanged || fault.Code == result.EngineHung) {
				list[i].Code = Code(fault.Code)
			}
		}
	}
	return list
}

func (t *Trial) invalid(code Code, v Values) { t.Findings.reject(result.Invalid, code, v) }

// gateAccounts demands exactly one record for each scheduled request.
func (t *Trial) gateAccounts(from *tally) {
	whole, next := from.rows.len() == from.attempt.Requests, int32(0)
	for r := range from.rows.all {
		whole, next = whole && r.index == next, next+1
	}
	switch {
	case !whole:
		t.invalid("unaccounted", Values{"records": from.rows.len(), "requests": from.attempt.Requests})
	case t.Offered == 0:
		t.invalid("empty_window", nil)
	}
}

// gateOurOutcomes looks at every phase: a hole in the lead-in or the tail lightens the window's load.
func (t *Trial) gateOurOutcomes(from *tally) {
	for _, f := range from.ourFaults.list() {
		t.ClientLimited = t.ClientLimited || loadcore.Outcome(f.Kind) == loadcore.ClientError
		t.invalid(Code(f.Kind), Values{"count": f.Count, "requests": from.rows.len(), "message": f.Message})
	}
}

// gateClientDelay tests the window alone, so that a long lead-in cannot dilute
// it, and then the whole schedule, because a stall outside the window bunches the load within.
func (t *Trial) gateClientDelay(from *tally) {
	delay, whole := t.ClientDelay, false
	if (delay == nil || delay.P99 <= t.MaxLag) && t.LeadInRequests+t.TailRequests > 0 {
		all := timesOf(from.rows.all, from.rows.len(), func(r *row) (time.Duration, bool) { return r.delay, r.wasSent && r.phase != probe })
		delay, whole = all.summary(), true
	}
	if delay != nil && delay.P99 > t.MaxLag {
		t.ClientLimited = true
		t.invalid("client_delay", Values{
			"p99_ms": delay.P99, "limit_ms": t.MaxLag, "whole_schedule": whole, "scheduled_rate": t.ScheduledRate, "achieved_rate": t.AchievedRate,
		})
	}
}

// gateClocks spares a lone agent, whose offset moves every arrival alike.
func (t *Trial) gateClocks(from *tally) {
	agents, limit := from.attempt.Agents, MaxClockBound(from.plan)
	var wide []Values
	for _, agent := range agents {
		if len(agents) > 1 && agent.Clock.Bound > limit {
			wide = append(wide, Values{"name": agent.Name, "bound_ms": millis(agent.Clock.Bound)})
		}
	}
	if len(wide) > 0 {
		t.invalid("clock_bound", Values{"limit_ms": millis(limit), "agents": wide})
	}
}

func (t *Trial) gateUsage(from *tally) {
	without := 0
	for r := range rowsOf(window, from) {
		without += one(r.ending == completed && r.output == loadcore.NoCount && !r.whole)
	}
	switch v := (Values{"count": without, "completed": t.Completed}); {
	case without == 0:
	case from.plan.Strictest().TPOT != nil:
		t.invalid("usage_needed", v)
	default:
		t.Findings.warn("no_usage", v)
	}
}

// gateNothingMeasured tells an overloaded engine, which is a result, from a broken one.
// Refusals show overload only if the engine served something in the trial.
func (t *Trial) gateNothingMeasured(from *tally) {
	if t.Completed > 0 {
		return
	}
	served := false
	for r := range from.rows.all {
		served = served || r.ending == completed
	}
	answered, overloaded := 0, 0
	for r := range rowsOf(window, from) {
		answered += one(r.ending != ours && r.ending != skipped)
		overloaded += one(r.ending == timedOut || r.ending == shed && served)
	}
	if 2*overloaded < answered {
		t.Findings.reject(result.Failed, "none_completed", Values{"failures": t.Failures})
	}
}
