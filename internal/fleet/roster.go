package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

const (
	// lostAfter is past the lease, so a lost agent has stopped sending before the next attempt starts.
	lostAfter = wire.Lease + time.Second
	// quietAfter is when an agent is no longer given new work.
	quietAfter = 8 * wire.Heartbeat
)

// member is one agent's session.
type member struct {
	serial   uint64
	profile  result.Agent // what it said of itself
	policy   *wire.Policy
	features []string
	labels   []string

	heard       time.Time
	status      *pb.Status
	link        *link // nil while it has no control stream
	hungUp      bool  // its last control stream ended, and no other has begun
	calls       map[uint64]*call
	part        *part // nil outside an attempt
	team        *Team // nil unless it is reserved
	nearChecked bool  // its claims have been held against an arm
}

// link is one control stream.
type link struct {
	news   chan struct{} // the orders have changed
	hangUp context.CancelFunc
}

func (m *member) notify() {
	if m.link != nil {
		select {
		case m.link.news <- struct{}{}:
		default:
		}
	}
}

func (m *member) lost() bool { return time.Since(m.heard) > lostAfter }

func (m *member) present() bool {
	return m.link != nil && m.status.GetClock() != nil && time.Since(m.heard) < quietAfter
}

func (m *member) has(feature wire.Feature) bool { return slices.Contains(m.features, string(feature)) }

// require refuses an agent that is too old for what is about to be asked of it.
func (m *member) require(features ...wire.Feature) error {
	for _, feature := range features {
		if !m.has(feature) {
			return result.Errorf(result.Blocked, "agent %s runs an older loadline (%s) that cannot %s, which this study needs; install the coordinator's release on %s",
				m.profile.Name, m.profile.Build.Version, feature.Task(), m.profile.Host)
		}
	}
	return nil
}

func lostError(name string) error {
	return fmt.Errorf("agent %s was lost: nothing was heard from it for %v; see its log, and check the network and both hosts", name, lostAfter)
}

// orders is all that is wanted of m now. The caller holds the lock.
func (f *Fleet) orders(m *member) *pb.Orders {
	orders := &pb.Orders{Calls: slices.Sorted(maps.Keys(m.calls)), Dismissed: f.closed}
	if m.part != nil && !m.part.over {
		a := f.servedBy(m).attempt
		orders.Attempt, orders.Step, orders.StartNs = a.id, a.step, int64(a.start)
	}
	return orders
}

// present lists the agents that can take work, by name, and forgets the lost. The caller holds the lock.
func (f *Fleet) present() []*member {
	var present []*member
	for session, m := range f.members {
		switch {
		case m.present():
			present = append(present, m)
		case m.lost() && m.part == nil && len(m.calls) == 0:
			f.log.Info("agent is gone", "agent", m.profile.Name)
			delete(f.members, session)
			if m.link != nil {
				m.link.hangUp()
			}
		}
	}
	slices.SortFunc(present, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.profile.Name, b.profile.Name), cmp.Compare(a.serial, b.serial))
	})
	for _, t := range f.teams {
		t.reseat(present)
	}
	return slices.DeleteFunc(present, func(m *member) bool { return f.team != nil && m.team != f.team })
}

// Wait returns when at least n agents are present and synchronised, or with
// the error of ctx. joined, if not nil, hears each new count.
func (f *Fleet) Wait(ctx context.Context, n int, joined func(count int)) error {
	for last, count := -1, 0; last < n; last = count {
		err := f.await(ctx, func() bool {
			f.wanted, count = n, len(f.present())
			return count != last
		})
		if err != nil {
			return err
		}
		if joined != nil {
			joined(count)
		}
	}
	return nil
}

// quorum is the agents that are present, after a short wait for any that Wait
// saw and whose link has since dropped.
func (f *Fleet) quorum(ctx context.Context) ([]*member, error) {
	var present []*member
	wanted, deadline := 0, time.Now().Add(lostAfter)
	err := f.await(ctx, func() bool {
		present, wanted = f.present(), max(f.wanted, 1)
		return len(present) >= wanted || time.Now().After(deadline)
	})
	if err == nil && len(present) < wanted {
		err = fmt.Errorf("an agent was lost: %d of %d are present; see its log, and check its host and the network", len(present), wanted)
	}
	return present, err
}

// Can reports whether every agent that is present has a feature, for what a study can do without.
func (f *Fleet) Can(feature wire.Feature) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !slices.ContainsFunc(f.present(), func(m *member) bool { return !m.has(feature) })
}

// warnOfIdleClaims speaks once of each agent, since a mistyped --near would otherwise pass in silence. The caller holds the lock.
func (f *Fleet) warnOfIdleClaims(members []*member, endpoints []Endpoint) {
	for _, m := range members {
		near := m.policy.Near()
		if len(near) > 0 && !m.nearChecked && !slices.ContainsFunc(endpoints, func(e Endpoint) bool { return m.policy.Claims(e.Base) }) {
			f.log.Warn("an agent's --near names no endpoint of this arm, which is right only if it names another arm's",
				"agent", m.profile.Name, "near", near[0], "endpoint", endpoints[0].Base)
		}
		m.nearChecked = true
	}
}

// reaching picks the agents that should send to base: those that claim it,
// else those that claim nothing, else any that may.
func reaching(members []*member, base string) ([]*member, error) {
	var near, free, others []*member
	for _, m := range members {
		switch {
		case m.policy.Claims(base):
			near = append(near, m)
		case !m.policy.Allows(base):
		case len(m.policy.Near()) == 0:
			free = append(free, m)
		default:
			others = append(others, m)
		}
	}
	for _, chosen := range [][]*member{near, free, others} {
		if len(chosen) > 0 {
			return chosen, nil
		}
	}
	return nil, result.Errorf(result.Blocked, "no agent may send to %s; add it to an agent's --allow-target or --near", base)
}
