package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// deal divides a schedule, and any concurrency cap, among agents. The shards are
// disjoint and hold every slot: who sends a request changes nothing about when
// or where it goes. Agents that get nothing are left out.
func deal(t *Trial, members []*member) ([]*part, error) {
	parts, err := candidates(t, members)
	if err == nil && t.MaxConcurrency > 0 && t.MaxConcurrency < len(parts) {
		parts, err = fewest(t, parts)
	}
	if err != nil {
		return nil, err
	}
	split(t, parts, false)
	if t.MaxConcurrency > 0 {
		// Shares of the cap are whole numbers. Shards must follow them, or the
		// agent with the larger share ends early and the rest runs under the cap.
		shareCap(t.MaxConcurrency, parts)
		for _, p := range parts {
			p.shard, p.weight = nil, float64(p.limit)
		}
		split(t, parts, false)
	}
	// Probes are dealt apart, since an agent sends them only while it has load.
	split(t, parts, true)
	for _, p := range parts {
		slices.Sort(p.shard)
	}
	return slices.DeleteFunc(parts, func(p *part) bool { return len(p.shard) == 0 }), nil
}

// candidates says which endpoints each agent should send to, and leaves out agents with none.
func candidates(t *Trial, members []*member) ([]*part, error) {
	endpoints := map[*member][]int{}
	for position, e := range t.Endpoints {
		chosen, err := reaching(members, e.Base)
		if err != nil {
			return nil, err
		}
		for _, m := range chosen {
			endpoints[m] = append(endpoints[m], position)
		}
	}
	var parts []*part
	for _, m := range members {
		if endpoints[m] != nil {
			parts = append(parts, &part{member: m, weight: m.profile.Weight, endpoints: endpoints[m]})
		}
	}
	return parts, nil
}

// fewest keeps as many agents as the cap has slots: first those needed to cover the endpoints, then the heaviest.
func fewest(t *Trial, parts []*part) ([]*part, error) {
	covered := map[int]bool{}
	uncovered := func(p *part) (n int) {
		for _, e := range p.endpoints {
			if !covered[e] {
				n++
			}
		}
		return n
	}
	var kept []*part
	for len(kept) < t.MaxConcurrency {
		best := slices.MaxFunc(parts, func(a, b *part) int {
			return cmp.Or(cmp.Compare(uncovered(a), uncovered(b)), cmp.Compare(a.weight, b.weight))
		})
		for _, e := range best.endpoints {
			covered[e] = true
		}
		kept = append(kept, best)
		parts = slices.DeleteFunc(parts, func(p *part) bool { return p == best })
	}
	if len(covered) < len(t.Endpoints) {
		return nil, result.Errorf(result.Blocked, "a concurrency cap of %d cannot be divided among the agents that claim the %d endpoints; "+
			"raise --max-concurrency to %[2]d or more, or start agents without --near", t.MaxConcurrency, len(t.Endpoints))
	}
	return kept, nil
}

// split adds the probes, or all other slots, to the shards. The agents of each
// endpoint take turns by smooth weighted round robin, which spreads every burst over them.
func split(t *Trial, parts []*part, probes bool) {
	// Agents of one weight share an account, and take its turns in order, so that a slot costs no more in a large fleet.
	type account struct {
		parts  []*part
		turns  int
		credit float64
	}
	byEndpoint := make([][]*account, len(t.Endpoints))
	for _, p := range parts {
		for _, e := range p.endpoints {
			at := slices.IndexFunc(byEndpoint[e], func(a *account) bool { return a.parts[0].weight == p.weight })
			if at < 0 {
				at, byEndpoint[e] = len(byEndpoint[e]), append(byEndpoint[e], &account{})
			}
			byEndpoint[e][at].parts = append(byEndpoint[e][at].parts, p)
		}
	}
	var owner *part
	for _, slot := range t.Slots.All() {
		if (slot.Phase == loadcore.Probe) != probes {
			continue
		}
		if slot.Turn <= 1 { // one agent owns a session
			next, total := byEndpoint[slot.Endpoint][0], 0.0
			for _, a := range byEndpoint[slot.Endpoint] {
				weight := a.parts[0].weight * float64(len(a.parts))
				if total, a.credit = total+weight, a.credit+weight; a.credit > next.credit {
					next = a
				}
			}
			owner, next.credit, next.turns = next.parts[next.turns%len(next.parts)], next.credit-total, next.turns+1
		}
		owner.shard = append(owner.shard, int32(slot.Index))
	}
}

// shareCap gives each agent one slot, and each further slot to the one with the most requests for each that it has.
func shareCap(limit int, parts []*part) {
	requests := 0
	for _, p := range parts {
		requests += len(p.shard)
	}
	spare := limit - len(parts)
	left := spare
	for _, p := range parts { // most of them at once, so that a huge cap takes no time
		p.limit = 1 + int(float64(max(spare-len(parts), 0))*float64(len(p.shard))/float64(max(requests, 1)))
		left -= p.limit - 1
	}
	for ; left > 0 && requests > 0; left-- {
		slices.MaxFunc(parts, func(a, b *part) int {
			return cmp.Compare(float64(len(a.shard))/float64(a.limit), float64(len(b.shard))/float64(b.limit))
		}).limit++
	}
}

// assign names each part's agent and writes its assignment. Each endpoint is sampled by one agent, and so is each host's GPUs.
func assign(t *Trial, parts []*part) {
	interval := min(max(t.Slots.Offset(t.Slots.Len()-1)/60, 250*time.Millisecond), 2*time.Second)
	if t.Unpaced {
		interval = time.Second // its length is unknown
	}
	names, hosts, sampled := map[string]bool{}, map[string]bool{}, map[int]bool{}
	for _, p := range parts {
		agent := p.member.profile
		for n := 2; names[agent.Name]; n++ {
			agent.Name = fmt.Sprintf("%s#%d", p.member.profile.Name, n)
		}
		agent.Requests, agent.MaxConcurrency = len(p.shard), p.limit
		assignment := &pb.Assignment{
			Requests: uint64(len(p.shard)), TimeoutNs: int64(t.Timeout), MaxConcurrency: uint32(min(p.limit, 1<<31-1)),
			Unpaced: t.Unpaced, KeepText: t.KeepText, DropGaps: t.DropGaps, RequestIdPrefix: t.RequestIDPrefix,
			SampleGpus: t.Sample && !hosts[agent.Host], SampleIntervalNs: int64(interval),
		}
		names[agent.Name], hosts[agent.Host] = true, true
		for position, e := range t.Endpoints {
			if !slices.Contains(p.endpoints, position) {
				assignment.Endpoints = append(assignment.Endpoints, &pb.Endpoint{})
				continue
			}
			assignment.Endpoints = append(assignment.Endpoints, e.encode())
			if t.Sample && !sampled[position] && !e.Copy {
				sampled[position] = true
				assignment.SampleEndpoints = append(assignment.SampleEndpoints, uint32(position))
			}
		}
		p.agent, p.assignment, p.advanced = agent, assignment, time.Now()
	}
}
