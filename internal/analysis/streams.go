package analysis

import (
	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/loadcore"
)

// streams counts how the window's completed replies arrived.
type streams struct {
	buffered, hiding int
	// These cover the replies that have a TPOT and a count of their bursts.
	replies, tokens, bursts, inFirstBurst int
}

func (s *streams) add(r *loadcore.Record) {
	tokens := int(narrow(r.StreamedTokens()))
	s.buffered += one(r.Buffered && (tokens > api.FewTokens || tokens == loadcore.NoCount))
	s.hiding += one(r.HiddenTokens > 0)
	if _, timed := r.TPOT(); timed && r.Bursts > 0 {
		s.replies++
		s.tokens += tokens
		s.bursts += r.Bursts
		s.inFirstBurst += r.FirstBurstTokens
	}
}

func (t *Trial) warnOfStreams(from *tally) {
	s := from.streams
	// A few, which a stall can cause, matter only where they cost an objective.
	if 20*s.buffered > t.Completed || s.buffered > 0 && from.plan.Strictest().TPOT != nil {
		t.Findings.warn("buffered", Values{"count": s.buffered, "completed": t.Completed})
	}
	if s.hiding > 0 {
		t.Findings.warn("hidden_reasoning", Values{"count": s.hiding, "completed": t.Completed})
	}
	if s.bursts > 0 && s.tokens > s.replies {
		// TPOT takes the first burst for one token, so each further token in it is one that took no time.
		const notableBias = 0.05
		size, bias := *ratio(s.tokens, s.bursts), *ratio(s.inFirstBurst-s.replies, s.tokens-s.replies)
		switch v := (Values{"tokens": size, "bias": bias}); {
		case bias >= notableBias && from.plan.Strictest().TPOT != nil:
			t.Findings.doubt(t.Rate, "big_chunks", v)
		case bias >= notableBias || size >= 2:
			t.Findings.warn("big_chunks", v)
		}
	}
	var lax []string
	for _, agent := range from.attempt.Agents {
		if agent.LaxStreams {
			lax = append(lax, agent.Name)
		}
	}
	if len(lax) > 0 {
		t.Findings.doubt(t.Rate, "lax_agents", Values{"agents": lax})
	}
}
