package analysis

import (
	"fmt"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
)

// applyGates decides the state. Every gate that trips gives its reason.
func (t *Trial) applyGates(from *tally) {
	for _, fault := range from.attempt.Faults {
		worsen(&t.Verdict, fault.State, "%s", fault.Reason)
	}
	if len(from.rows) == 0 && t.State != measured {
		return // it ended before any load, and the fault says why
	}
	t.gateAccounts(from)
	t.gateOurOutcomes(from)
	t.gateClientDelay(from)
	t.gateClocks(from)
	t.gateUsage(from)
	if from.plan.Protocol.Flush == "require" && t.Cache.State == result.CacheWarm && t.Purpose != result.Repeat {
		t.invalid("a flush is required, but canary prompts still hit the cache after it; %s", cacheAdvice(t.Cache))
	}
	if t.State == measured {
		t.gateNothingMeasured(from)
	}
}

func (t *Trial) invalid(format string, args ...any) {
	worsen(&t.Verdict, result.Invalid, format, args...)
}

// gateAccounts demands exactly one record for each scheduled request.
func (t *Trial) gateAccounts(from *tally) {
	whole := len(from.rows) == from.attempt.Requests
	for i := range from.rows {
		whole = whole && int(from.rows[i].index) == i
	}
	switch {
	case !whole:
		t.invalid("the %d records are not one for each of the %d scheduled requests; run the trial again",
			len(from.rows), from.attempt.Requests)
	case t.Offered == 0:
		t.invalid("no request was scheduled in the window; raise --num-prompts")
	}
}

// gateOurOutcomes looks at every phase: a hole in the lead-in or the tail lightens the window's load.
func (t *Trial) gateOurOutcomes(from *tally) {
	for _, f := range listFailures(from.ourFaults) {
		share := fmt.Sprintf("%d of %d requests", f.Count, len(from.rows))
		switch loadcore.Outcome(f.Kind) {
		case loadcore.ClientError:
			t.ClientLimited = true
			t.invalid("client-limited: %s failed on the load generator's own host%s; raise its limits or add agents", share, quoted(f.Message))
		case loadcore.Lost:
			t.invalid("%s were never reported by their agent; check the agent and run the trial again", share)
		case loadcore.Cancelled:
			t.invalid("%s were cancelled by loadline before they ended; run the trial again", share)
		default:
			t.invalid("%s were not sent, because sending had stopped; run the trial again", share)
		}
	}
}

// gateClientDelay tests the window alone, so that a long lead-in cannot dilute
// it, and then the whole schedule, because a stall outside the window bunches the load within.
func (t *Trial) gateClientDelay(from *tally) {
	delay, where := t.ClientDelay, ""
	if (delay == nil || delay.P99 <= t.MaxLag) && t.LeadInRequests+t.TailRequests > 0 {
		var all times
		for i := range from.rows {
			if r := &from.rows[i]; r.wasSent && r.phase != probe {
				all.add(r.delay)
			}
		}
		delay, where = all.summary(), " over the lead-in, window and tail"
	}
	if delay == nil || delay.P99 <= t.MaxLag {
		return
	}
	rates := ""
	if t.ScheduledRate != nil && t.AchievedRate != nil {
		rates = fmt.Sprintf(" (scheduled %s/s, achieved %s/s)", short(*t.ScheduledRate), short(*t.AchievedRate))
	}
	t.ClientLimited = true
	t.invalid("client-limited: p99 client delay%s was %s ms, above the --max-lag of %s ms%s; add agents or give loadline cores of its own",
		where, short(delay.P99), short(t.MaxLag), rates)
}

// gateClocks spares a lone agent, whose offset moves every arrival alike.
func (t *Trial) gateClocks(from *tally) {
	agents, limit := from.attempt.Agents, MaxClockBound(from.plan)
	var wide []string
	for _, agent := range agents {
		if len(agents) > 1 && agent.Clock.Bound > limit {
			wide = append(wide, fmt.Sprintf("%s (%s ms)", agent.Name, short(millis(agent.Clock.Bound))))
		}
	}
	if len(wide) > 0 {
		t.invalid("the clock bound is above %s ms for %s; move the coordinator nearer to the agents, or raise --max-lag",
			short(millis(limit)), listed(wide))
	}
}

func (t *Trial) gateUsage(from *tally) {
	without := 0
	for r := range rowsOf(window, from) {
		without += one(r.ending == completed && r.output == loadcore.NoCount)
	}
	switch {
	case without == 0:
	case from.plan.Objectives.TPOT != nil:
		t.invalid("the tpot objective needs token counts, but %d of %d completed requests had no usage; drop that objective or make the server report usage",
			without, t.Completed)
	default:
		t.warn("usage", "%d of %d completed requests had no usage, so token figures and their TPOT are UNAVAILABLE", without, t.Completed)
	}
}

// gateNothingMeasured tells an overloaded engine, which is a result, from a broken one.
// Refusals show overload only if the engine served something in the trial.
func (t *Trial) gateNothingMeasured(from *tally) {
	if t.Completed > 0 {
		return
	}
	served := false
	for i := range from.rows {
		served = served || from.rows[i].ending == completed
	}
	answered, overloaded := 0, 0
	for r := range rowsOf(window, from) {
		answered += one(r.ending != ours)
		overloaded += one(r.ending == timedOut || r.ending == shed && served)
	}
	if 2*overloaded < answered {
		worsen(&t.Verdict, result.Failed, "no request completed: %s%s; check the endpoint and the engine's log",
			kinds(t.Failures), quoted(t.Failures[0].Message))
	}
}
