package analysis

import (
	"maps"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/spec"
)

// Speeds are the two axes of a sweep over users. They are left out of any other point.
type Speeds struct {
	Users int `json:"users,omitzero"`
	// PerUser is 1 over the median TPOT, and Output the output tokens that finished in the window, a second.
	PerUser *float64 `json:"tokens_per_user_s,omitzero"`
	Output  *float64 `json:"output_tokens_s,omitzero"`
	// The intervals are over repeats, and nil with fewer than two.
	PerUserInterval *Interval `json:"tokens_per_user_interval,omitzero"`
	OutputInterval  *Interval `json:"output_tokens_interval,omitzero"`
	// OnFrontier says that no other point of its arm is as good on both axes and better on one. It is nil without both figures.
	OnFrontier *bool `json:"on_frontier,omitzero"`
}

// Level is the load that the point offers.
func (p *Point) Level() spec.Level { return spec.Level{Rate: p.Rate, Users: p.Users} }

// ByUsers reports whether the points are numbers of users in a closed loop, which show no capacity.
func (r *Report) ByUsers() bool { return r.Plan != nil && len(r.Plan.Load.Users) > 0 }

// closedSpan is the window of a closed loop, whose times no schedule can give. It opens when as many
// requests have been sent as the lead-in has, and closes when the window's have been too, or when the load falls.
func (t *tally) closedSpan() (from, to time.Duration) {
	sends := make([]time.Duration, 0, t.rows.len())
	var count [probe + 1]int
	for r := range t.rows.all {
		if r.wasSent {
			sends, count[r.phase] = append(sends, r.sent), count[r.phase]+1
		}
	}
	if count[window] == 0 {
		return 0, 0
	}
	slices.Sort(sends)
	from, to = sends[count[leadIn]], sends[min(count[leadIn]+count[window], len(sends)-1)]
	return from, max(from, min(to, t.loadFalls()))
}

// loadFalls is when the first agent has no request left to give a user.
func (t *tally) loadFalls() time.Duration {
	last := map[int32]time.Duration{}
	for r := range t.rows.all {
		last[r.agent] = max(last[r.agent], r.sent)
	}
	return slices.Min(slices.Collect(maps.Values(last)))
}

// warnOfIdleUsers checks that the window's requests ran among all the users.
func (t *Trial) warnOfIdleUsers(from *tally) {
	falls, unloaded := from.loadFalls(), 0
	for r := range rowsOf(window, from) {
		unloaded += one(r.ended > falls)
	}
	if t.Users > 1 && (t.LeadInRequests < t.Users || 10*unloaded > t.Offered) {
		t.Findings.doubt(0, "users_unsteady", Values{"lead_in": t.LeadInRequests, "users": t.Users, "count": unloaded, "offered": t.Offered})
	}
	// A quick failure frees its user at once, so the engine serves fewer than the level says.
	if 20*t.Failed > t.Offered {
		t.Findings.doubt(0, "users_failing", Values{"failed": t.Failed, "offered": t.Offered})
	}
}

func perUserOf(f *Figures) *float64 {
	if f.TPOT == nil {
		return nil
	}
	return ratio(1000, f.TPOT.P50)
}

// readSpeeds gives each point of a sweep over users its two figures, and finds the arm's frontier.
func (a *Arm) readSpeeds() {
	around := func(pooled *float64, runs estimate) *Interval {
		if s := runs.spread(); s != nil && pooled != nil {
			return &Interval{min(s.Low, *pooled), max(s.High, *pooled)}
		}
		return nil
	}
	var both []*Point
	for i := range a.Points {
		p := &a.Points[i]
		p.PerUser, p.Output = perUserOf(&p.Figures), p.OutputThroughput
		p.PerUserInterval = around(p.PerUser, estimateOf(p.Trials, func(t *Trial) *float64 { return perUserOf(&t.Figures) }))
		p.OutputInterval = around(p.Output, estimateOf(p.Trials, func(t *Trial) *float64 { return t.OutputThroughput }))
		if p.PerUser != nil && p.Output != nil {
			both = append(both, p)
		}
	}
	for _, p := range both {
		p.OnFrontier = new(!slices.ContainsFunc(both, func(q *Point) bool {
			return *q.PerUser >= *p.PerUser && *q.Output >= *p.Output && (*q.PerUser > *p.PerUser || *q.Output > *p.Output)
		}))
	}
}
