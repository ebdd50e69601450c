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

// hand is one agent's offer, and what it is dealt.
type hand struct {
	member *member
	claim
	limit int   // its share of the concurrency cap
	shard []int // indexes, in the order that they are due
}

// deal divides a schedule, and any concurrency cap, among agents. It leaves out those that get nothing.
func deal(t *Trial, members []*member) ([]*hand, error) {
	hands, err := offers(t, members)
	if err != nil {
		return nil, err
	}
	if t.MaxConcurrency > 0 && t.MaxConcurrency < len(hands) {
		if hands, err = fewest(t, hands); err != nil {
			return nil, err
		}
	}
	isProbe := func(s loadcore.Slot) bool { return s.Phase == loadcore.Probe }
	isLoad := func(s loadcore.Slot) bool { return !isProbe(s) }
	if err := split(t, hands, isLoad); err != nil {
		return nil, err
	}
	if t.MaxConcurrency > 0 {
		// Shares of the cap are whole numbers. Shards must follow them, or the
		// agent with the larger share ends early and the rest runs under the cap.
		shareCap(t.MaxConcurrency, hands)
		for _, h := range hands {
			h.shard, h.Weight = nil, float64(h.limit)
		}
		if err := split(t, hands, isLoad); err != nil {
			return nil, err
		}
	}
	// Probes are dealt apart, since an agent sends them only while it has load.
	if err := split(t, hands, isProbe); err != nil {
		return nil, err
	}
	for _, h := range hands {
		slices.SortFunc(h.shard, func(a, b int) int {
			return cmp.Or(cmp.Compare(t.Slots[a].Offset, t.Slots[b].Offset), cmp.Compare(a, b))
		})
	}
	return slices.DeleteFunc(hands, func(h *hand) bool { return len(h.shard) == 0 }), nil
}

// offers says which endpoints each agent should send to, and leaves out agents with none.
func offers(t *Trial, members []*member) ([]*hand, error) {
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
	var hands []*hand
	for _, m := range members {
		if endpoints[m] != nil {
			hands = append(hands, &hand{member: m, claim: claim{Weight: m.profile.Weight, Endpoints: endpoints[m]}})
		}
	}
	return hands, nil
}

// fewest keeps as many agents as the cap has slots: first those needed to cover the endpoints, then the heaviest.
func fewest(t *Trial, hands []*hand) ([]*hand, error) {
	covered := map[int]bool{}
	uncovered := func(h *hand) (n int) {
		for _, e := range h.Endpoints {
			if !covered[e] {
				n++
			}
		}
		return n
	}
	var kept []*hand
	for len(kept) < t.MaxConcurrency {
		best := slices.MaxFunc(hands, func(a, b *hand) int {
			return cmp.Or(cmp.Compare(uncovered(a), uncovered(b)), cmp.Compare(a.Weight, b.Weight))
		})
		for _, e := range best.Endpoints {
			covered[e] = true
		}
		kept = append(kept, best)
		hands = slices.DeleteFunc(hands, func(h *hand) bool { return h == best })
	}
	if len(covered) < len(t.Endpoints) {
		return nil, result.Errorf(result.Blocked, "a concurrency cap of %d cannot be divided among the agents that claim the %d endpoints; "+
			"raise --max-concurrency to %[2]d or more, or start agents without --near", t.MaxConcurrency, len(t.Endpoints))
	}
	return kept, nil
}

// split adds the wanted slots to the shards.
func split(t *Trial, hands []*hand, wanted func(loadcore.Slot) bool) error {
	var slots []loadcore.Slot
	for _, slot := range t.Slots {
		if wanted(slot) {
			slots = append(slots, slot)
		}
	}
	claims := make([]claim, len(hands))
	for i, h := range hands {
		claims[i] = h.claim
	}
	shards, err := splitSlots(slots, claims)
	for i, positions := range shards {
		for _, position := range positions {
			hands[i].shard = append(hands[i].shard, slots[position].Index)
		}
	}
	return err
}

// shareCap gives each agent one slot, and each further slot to the one with the most requests for each that it has.
func shareCap(limit int, hands []*hand) {
	requests := 0
	for _, h := range hands {
		requests += len(h.shard)
	}
	spare := limit - len(hands)
	left := spare
	for _, h := range hands { // most of them at once, so that a huge cap takes no time
		h.limit = 1 + int(float64(max(spare-len(hands), 0))*float64(len(h.shard))/float64(max(requests, 1)))
		left -= h.limit - 1
	}
	for ; left > 0 && requests > 0; left-- {
		slices.MaxFunc(hands, func(a, b *hand) int {
			return cmp.Compare(float64(len(a.shard))/float64(a.limit), float64(len(b.shard))/float64(b.limit))
		}).limit++
	}
}

// assign turns hands into parts. Each endpoint is sampled by one agent, and so is each host's GPUs.
func assign(t *Trial, hands []*hand) []*part {
	var span time.Duration
	for _, slot := range t.Slots {
		span = max(span, slot.Offset)
	}
	interval := min(max(span/60, 250*time.Millisecond), 2*time.Second)
	if t.Unpaced {
		interval = time.Second // its length is unknown
	}
	names, hosts, sampled := map[string]bool{}, map[string]bool{}, map[int]bool{}
	var parts []*part
	for _, h := range hands {
		agent := h.member.profile
		for n := 2; names[agent.Name]; n++ {
			agent.Name = fmt.Sprintf("%s#%d", h.member.profile.Name, n)
		}
		agent.Requests, agent.MaxConcurrency = len(h.shard), h.limit
		assignment := &pb.Assignment{
			Requests: uint64(len(h.shard)), TimeoutNs: int64(t.Timeout), MaxConcurrency: uint32(min(h.limit, 1<<31-1)),
			Unpaced: t.Unpaced, KeepText: t.KeepText, DropGaps: t.DropGaps, RequestIdPrefix: t.RequestIDPrefix,
			SampleGpus: t.Sample && !hosts[agent.Host], SampleIntervalNs: int64(interval),
		}
		names[agent.Name], hosts[agent.Host] = true, true
		for position, e := range t.Endpoints {
			if !slices.Contains(h.Endpoints, position) {
				assignment.Endpoints = append(assignment.Endpoints, &pb.Endpoint{})
				continue
			}
			assignment.Endpoints = append(assignment.Endpoints, e.encode())
			if t.Sample && !sampled[position] {
				sampled[position] = true
				assignment.SampleEndpoints = append(assignment.SampleEndpoints, uint32(position))
			}
		}
		parts = append(parts, &part{member: h.member, agent: agent, shard: h.shard, assignment: assignment, advanced: time.Now()})
	}
	return parts
}
