package spec

import (
	"cmp"
	"time"

	"github.com/loadline/loadline/internal/workload"
)

const (
	mostUsers = 50_000
	// rounds is the least requests that each user makes in a window.
	rounds = 10
	// DefaultUsersWindow is the least requests of a window, however few its users.
	DefaultUsersWindow = 20
)

// Levels are the steps of a grid: its rates, or its numbers of users.
func (l *Load) Levels() (levels []Level) {
	for _, rate := range l.Rates {
		levels = append(levels, Level{Rate: rate})
	}
	for _, users := range l.Users {
		levels = append(levels, ofUsers(users))
	}
	return levels
}

// Closed sizes a trial of so many users. Its window is whole rounds, so replies that end in waves cannot tilt
// it. The lead-in is one round that staggers the users and one that is whole. The tail must outlast the
// window's longest reply, and keep the load on while one agent of a fleet runs ahead of another.
func (p *Spec) Closed(users int) (phases Phases, window int) {
	window = users * max(rounds, (cmp.Or(p.Load.NumPrompts, DefaultUsersWindow)+users-1)/users)
	return p.Protocol.Given(Phases{Warmup: users, LeadIn: 2 * users, Tail: 2*users + window/20}), window
}

// ClosedTime estimates such a trial. Nothing is known of the engine under load, so its requests are taken to last twice as long as alone.
func (p *Spec) ClosedTime(users int) time.Duration {
	var idle time.Duration
	for _, arm := range p.Protocol.Sizing {
		idle = max(idle, arm.Latency)
	}
	phases, window := p.Closed(users)
	return changeover + seconds(2*idle.Seconds()*float64(phases.Warmup+phases.LeadIn+window+phases.Tail)/float64(users))
}

func (p *Spec) checkUsers(found *problems) {
	need, load := found.need, &p.Load
	if len(load.Users) == 0 {
		return
	}
	need(p.Kind.Grid(), "--users is for sweep; for one point, use bench --max-concurrency")
	need(len(load.Rates) == 0, "a sweep is over --rates or over --users, not both; give each a folder of its own")
	need(load.MaxConcurrency == 0, "--users is the concurrency, so leave --max-concurrency out")
	need(load.Burstiness == 1 && load.ProbeRate == 0 && p.Goal.MaxRate == 0,
		"users send as fast as the engine answers, so --users cannot take --burstiness, --probe-request-rate or --max-rate")
	need(!p.HasSessions(), "--users sends single requests, so it cannot take --turns or a trace of sessions; sweep sessions with --rates")
	need(workload.API(p.Workload).Streams(), "--users measures output tokens, and %s streams none; use --rates", workload.API(p.Workload).Path)
	requests := 0
	for _, users := range load.Users {
		if need(users >= 1 && users <= mostUsers, "--users must be from 1 to %d, not %d", mostUsers, users); users >= 1 && users <= mostUsers {
			_, window := p.Closed(users)
			requests += window
		}
	}
	need(float64(requests)*float64(len(p.Arms)*load.Runs) <= largestStudy, "the arms, users and runs make more than the limit of %d requests in one folder", largestStudy)
}
