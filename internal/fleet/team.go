package fleet

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
	"github.com/loadline/loadline/stats"
)

// Team is agents of a standing fleet that serve one run alone. Teams make their attempts side by side.
type Team struct {
	*Fleet
	owner string
	seats []*member
	// since is the last serial given out before it was formed.
	since uint64
}

// Agent is one agent at this moment.
type Agent struct {
	result.Agent
	ID     uint64
	Labels []string
	Policy *wire.Policy
	// Present says that it can take work, and Owner whose team it is in.
	Present  bool
	Owner    string
	Stage    pb.Stage
	InFlight int
	// Heard is how long ago it last spoke. Bound and DriftPPM are its clock's.
	Heard, Bound time.Duration
	DriftPPM     float64
}

// Agents lists all that have joined and are not lost, by name.
func (f *Fleet) Agents() (agents []Agent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.present()
	for _, m := range f.members {
		clock := m.status.GetClock()
		a := Agent{
			Agent: m.profile, ID: m.serial, Labels: m.labels, Policy: m.policy, Present: m.present(),
			Heard: time.Since(m.heard), Bound: time.Duration(clock.GetBoundNs()), DriftPPM: clock.GetDriftPpm(),
		}
		if m.team != nil {
			a.Owner = m.team.owner
		}
		if m.part != nil {
			a.Stage, a.InFlight = m.status.GetStage(), int(m.status.GetInFlight())
		}
		agents = append(agents, a)
	}
	slices.SortFunc(agents, func(a, b Agent) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return agents
}

// Reserve forms a team of those agents, or returns nil if one of them has gone or is in another.
func (f *Fleet) Reserve(owner string, ids []uint64) *Team {
	f.mu.Lock()
	defer f.mu.Unlock()
	seats := slices.DeleteFunc(f.present(), func(m *member) bool { return m.team != nil || !slices.Contains(ids, m.serial) })
	if len(seats) != len(ids) {
		return nil
	}
	t := &Team{Fleet: &Fleet{hub: f.hub}, owner: owner, seats: seats, since: f.serial}
	t.team, f.teams = t, append(f.teams, t)
	for _, m := range seats {
		m.team = t
	}
	return t
}

// Size is how many agents the team was formed with.
func (t *Team) Size() int { return len(t.seats) }

// Release frees the team's agents for the next run.
func (t *Team) Release() {
	t.update(func() {
		for _, m := range t.seats {
			m.team = nil
		}
		t.teams = slices.DeleteFunc(t.teams, func(other *Team) bool { return other == t })
	})
}

// reseat gives the place of an agent that has gone to one that has joined since under its name and host. The caller holds the lock.
func (t *Team) reseat(present []*member) {
	for i, old := range t.seats {
		if old.present() || old.part != nil {
			continue
		}
		if at := slices.IndexFunc(present, func(m *member) bool {
			return m.team == nil && m.serial > t.since && m.profile.Name == old.profile.Name && m.profile.Host == old.profile.Host
		}); at >= 0 {
			old.team, present[at].team, t.seats[i] = nil, t, present[at]
		}
	}
}

// Latencies are those of the window under way, or nil between attempts.
func (t *Team) Latencies() *stats.Histograms {
	t.mu.Lock()
	var encoded [][]byte
	if t.attempt != nil {
		encoded = t.attempt.encodedHistograms()
	}
	t.mu.Unlock()
	if len(encoded) == 0 {
		return nil
	}
	merged, _ := mergeHistograms(encoded) // the attempt will get a fault for it
	return merged
}

// Metrics are what MetricsListen would serve.
func (f *Fleet) Metrics() prometheus.Gatherer { return f.metrics.registry }

// servedBy is the fleet or the team whose attempts m takes part in. The caller holds the lock.
func (f *Fleet) servedBy(m *member) *Fleet {
	if m.team != nil {
		return m.team.Fleet
	}
	return f
}

// Reaching keeps the agents that an attempt on those endpoints would use.
func Reaching(agents []Agent, bases []string) []Agent {
	members, used := make([]*member, len(agents)), map[uint64]bool{}
	for i, a := range agents {
		members[i] = &member{serial: a.ID, policy: a.Policy}
	}
	for _, base := range bases {
		chosen, err := reaching(members, base)
		if err != nil {
			return nil
		}
		for _, m := range chosen {
			used[m.serial] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(agents), func(a Agent) bool { return !used[a.ID] })
}
