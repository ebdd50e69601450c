package fleet

import (
	"fmt"
	"math"
	"slices"

	"github.com/loadline/loadline/loadcore"
)

// claim is what one agent offers to take of a schedule.
type claim struct {
	// Weight is its share, relative to the other agents that claim the same endpoint.
	Weight float64
	// Endpoints are those it may send to; nil means all.
	Endpoints []int
}

// splitSlots deals a schedule to agents and returns, for each claim, its positions
// in slots, ascending. The shards are disjoint and together hold every slot:
// who sends a request changes nothing about when or where it goes.
func splitSlots(slots []loadcore.Slot, claims []claim) ([][]int, error) {
	for _, claim := range claims {
		if !(claim.Weight > 0) || math.IsInf(claim.Weight, 1) {
			return nil, fmt.Errorf("an agent's weight must be a number above 0, not %v", claim.Weight)
		}
	}
	shards := make([][]int, len(claims))
	dealers := map[int]*dealer{}
	for position, slot := range slots {
		if dealers[slot.Endpoint] == nil {
			dealers[slot.Endpoint] = newDealer(slot.Endpoint, claims)
		}
		agent, ok := dealers[slot.Endpoint].next()
		if !ok {
			return nil, fmt.Errorf("no agent may send to endpoint %d", slot.Endpoint)
		}
		shards[agent] = append(shards[agent], position)
	}
	return shards, nil
}

// dealer is a smooth weighted round robin, which spreads every burst over the agents.
type dealer struct {
	accounts []account
	total    float64
}

type account struct {
	agent          int
	weight, credit float64
}

func newDealer(endpoint int, claims []claim) *dealer {
	d := &dealer{}
	for agent, claim := range claims {
		if claim.Endpoints == nil || slices.Contains(claim.Endpoints, endpoint) {
			d.accounts = append(d.accounts, account{agent: agent, weight: claim.Weight})
			d.total += claim.Weight
		}
	}
	return d
}

func (d *dealer) next() (agent int, ok bool) {
	if len(d.accounts) == 0 {
		return 0, false
	}
	richest := &d.accounts[0]
	for i := range d.accounts {
		h := &d.accounts[i]
		if h.credit += h.weight; h.credit > richest.credit {
			richest = h
		}
	}
	richest.credit -= d.total
	return richest.agent, true
}
