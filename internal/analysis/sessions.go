package analysis

import (
	"iter"
	"math/bits"
	"time"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// Sessions describe those that arrived in the window, with all their turns, whenever these ran.
type Sessions struct {
	Offered int `json:"offered"`
	// A session is completed, or good, if all its turns are.
	Completed  int      `json:"completed"`
	Good       int      `json:"good"`
	Attainment *float64 `json:"attainment"`
	// Goodput is good sessions a second.
	Goodput *float64 `json:"goodput"`
	// Time runs from a completed session's arrival to the end of its last reply, think times included.
	Time *Distribution `json:"time_ms"`
	CacheHits
	ByTurn []Turns `json:"by_turn"`
}

// CacheHits are shares of the prompt tokens of completed turns. They are nil without token counts.
type CacheHits struct {
	// Allowed is what one cache without a limit would hit, and Reported what the engine says that it hit.
	Allowed  *float64 `json:"allowed_cached_share"`
	Reported *float64 `json:"cached_share"`
}

// Turns are the figures of the turns From to To of all sessions. Those past the eighth are grouped.
type Turns struct {
	From    int           `json:"from_turn"`
	To      int           `json:"to_turn"`
	Offered int           `json:"offered"`
	Good    int           `json:"good"`
	TTFT    *Distribution `json:"ttft_ms"`
	CacheHits
}

// Gap is how much of the allowed share the engine did not hit, or 0 if that is unknown.
func (h CacheHits) Gap() float64 {
	if h.Allowed == nil || h.Reported == nil {
		return 0
	}
	return *h.Allowed - *h.Reported
}

// notableGap is more than whole blocks and a template's changes to a reply usually cost.
const notableGap = 0.1

// sessionsOf yields the rows of each session of the windows. Each is overwritten by the next.
func sessionsOf(tallies ...*tally) iter.Seq2[*tally, []row] {
	return func(yield func(*tally, []row) bool) {
		for _, t := range tallies {
			var turns []row
			for r := range t.rows.all {
				if r.turn <= 1 && len(turns) > 0 {
					if !yield(t, turns) {
						return
					}
					turns = turns[:0]
				}
				if len(turns) > 0 || r.turn == 1 && r.phase == window {
					turns = append(turns, *r)
				}
			}
			if len(turns) > 0 && !yield(t, turns) {
				return
			}
		}
	}
}

func summaryOf(turns []row) (s capacity.Session, whole bool) {
	s.Turns, whole = len(turns), true
	for i := range turns {
		r := &turns[i]
		s.Missed, whole = s.Missed+one(!r.good), whole && r.ending == completed
		s.Seconds = max(s.Seconds, (r.ended - turns[0].start).Seconds())
	}
	return s, whole
}

// hits sums the prompt tokens of completed turns.
type hits struct {
	prompt, allowed, cached float64
	reported                bool
}

// add takes turn k. What a turn repeats of a live history is no more than the turn before it had, whatever was planned.
func (h *hits) add(t *tally, turns []row, k int) {
	r := &turns[k]
	if r.ending != completed || r.prompt == loadcore.NoCount {
		return
	}
	allowed := float64(r.repeated) * float64(r.prompt)
	if k > 0 && t.mix[r.class].Workload.Dataset != workload.Trace {
		before := &turns[k-1]
		said := before.prompt
		if before.answer == before.ttft { // a history leaves reasoning out, and so parts from the reply at its start
			said += max(before.output, 0)
		}
		allowed = min(allowed, float64(said))
	}
	h.prompt, h.allowed, h.cached = h.prompt+float64(r.prompt), h.allowed+allowed, h.cached+float64(max(r.cached, 0))
	h.reported = h.reported || r.cached != loadcore.NoCount
}

// shares takes a reply without a count for a miss, if the engine gave one in any.
func (h *hits) shares(reported bool) (shares CacheHits) {
	if shares.Allowed = ratio(h.allowed, h.prompt); reported {
		shares.Reported = ratio(h.cached, h.prompt)
	}
	return shares
}

// poolSessions is nil where the windows hold none. seconds is the mean window.
func poolSessions(seconds *float64, tallies []*tally) *Sessions {
	type group struct {
		Turns
		hits
		ttfts times
	}
	var f Sessions
	var all hits
	var lengths times
	var groups []group
	for t, turns := range sessionsOf(tallies...) {
		s, whole := summaryOf(turns)
		if f.Offered, f.Good = f.Offered+1, f.Good+one(s.Missed == 0); whole {
			f.Completed++
			lengths.add(time.Duration(s.Seconds * float64(time.Second)))
		}
		for k := range turns {
			at := 4 + bits.Len(uint(k)) // turns 1 to 8 alone, then 9 to 16, 17 to 32 and so on
			if k < 8 {
				at = k
			}
			if at == len(groups) {
				groups = append(groups, group{Turns: Turns{From: k + 1}})
			}
			g := &groups[at]
			g.To, g.Offered, g.Good = max(g.To, k+1), g.Offered+1, g.Good+one(turns[k].good)
			if turns[k].ending == completed {
				g.ttfts.add(turns[k].ttft)
			}
			g.add(t, turns, k)
			all.add(t, turns, k)
		}
	}
	if f.Offered == 0 {
		return nil
	}
	if seconds != nil {
		f.Goodput = new(tidy(float64(f.Good) / *seconds / float64(len(tallies))))
	}
	f.Attainment, f.Time, f.CacheHits = ratio(f.Good, f.Offered), lengths.summary(), all.shares(all.reported)
	for _, g := range groups {
		g.TTFT, g.CacheHits = g.ttfts.summary(), g.shares(all.reported)
		f.ByTurn = append(f.ByTurn, g.Turns)
	}
	return &f
}

// observeSessions is what the estimator takes of a trial of sessions, or nil.
func observeSessions(t *tally) *capacity.SessionTrial {
	var sessions []capacity.Session
	for _, turns := range sessionsOf(t) {
		s, _ := summaryOf(turns)
		sessions = append(sessions, s)
	}
	if sessions == nil || len(t.mix) > 1 || !t.plan.Kind.Steady() || t.attempt.Rate.IsInf() {
		return nil
	}
	return new(capacity.NewSessionTrial(float64(t.attempt.Rate), sessions))
}

func estimateSessions(trials []*Trial, goal capacity.Goal) capacity.Result {
	var inputs []capacity.SessionTrial
	for _, t := range trials {
		if t.ObservedSessions != nil {
			inputs = append(inputs, *t.ObservedSessions)
		}
	}
	return capacity.EstimateSessions(inputs, goal)
}

// warnOfHits holds the engine's hits against those that the sessions allow. Only first turns
// can show a cache that was warm beforehand, since later ones are meant to hit nearly all.
func (t *Trial) warnOfHits(template, block float64) {
	s := t.Sessions
	if first := s.ByTurn[0].CacheHits; -first.Gap() > 0.05+template*float64(len(s.ByTurn)) {
		t.Findings.doubt(t.Rate, "cached_before", Values{"cached": *first.Reported, "designed": *first.Allowed})
	}
	if s.Gap() > notableGap+block {
		t.Findings.warn("cache_gap", Values{"cached": *s.Reported, "allowed": *s.Allowed})
	}
}

// allowForLostPrefixes blames the cache, or the router before it, if at the knee the engine reads at least half as
// much again as the sessions make it. Whatever else gives way then, the reading has crowded it.
func (d *diagnosis) allowForLostPrefixes(l *Limit) *Limit {
	var all hits
	for _, t := range d.near {
		if s := t.Sessions; s != nil && s.Allowed != nil && s.Reported != nil {
			n := float64(t.Completed)
			all.prompt, all.allowed, all.cached = all.prompt+n, all.allowed+n**s.Allowed, all.cached+n**s.Reported
		}
	}
	if h := all.shares(true); l.Cause != CauseClient && h.Gap() > notableGap && h.Gap() > (1-*h.Allowed)/2 {
		return limited(CauseKVCache, "prefixes_lost", Values{"cached": *h.Reported, "allowed": *h.Allowed})
	}
	return l
}

// turnsEach is the mean requests of an arrival in these trials, which is 1 without sessions.
func turnsEach(trials []*Trial) float64 {
	var requests, later int
	for _, t := range trials {
		if requests += t.Offered; t.Sessions != nil {
			for _, turns := range t.Sessions.ByTurn[1:] {
				later += turns.Offered
			}
		}
	}
	return 1 + float64(later)/float64(max(requests-later, 1))
}
