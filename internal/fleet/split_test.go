package fleet

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/loadline/loadline/loadcore"
)

func TestShardsAreDisjointWholeAndInProportionForOneTo64Agents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for agents := 1; agents <= 64; agents++ {
		slots := make([]loadcore.Slot, random.IntN(2000))
		claims := make([]claim, agents)
		total := 0.0
		for i := range claims {
			claims[i].Weight = 0.5 + 4*random.Float64()
			total += claims[i].Weight
		}
		shards, err := splitSlots(slots, claims)
		if err != nil {
			t.Fatal(err)
		}
		union := slices.Sorted(slices.Values(slices.Concat(shards...)))
		for position := range slots {
			if len(union) != len(slots) || union[position] != position {
				t.Fatalf("%d agents: slot %d is not in exactly one shard", agents, position)
			}
		}
		for i, shard := range shards {
			due := float64(len(slots)) * claims[i].Weight / total
			if !slices.IsSorted(shard) || math.Abs(float64(len(shard))-due) > 2 {
				t.Errorf("%d agents: shard %d has %d slots, want about %.1f, in order", agents, i, len(shard), due)
			}
		}
	}
}

func TestASlotGoesOnlyToAnAgentThatClaimsItsEndpoint(t *testing.T) {
	slots := []loadcore.Slot{{Endpoint: 1}, {Endpoint: 0}, {Endpoint: 1}, {Endpoint: 1}}
	near := []claim{{Weight: 1, Endpoints: []int{0}}, {Weight: 1, Endpoints: []int{1}}}
	shards, err := splitSlots(slots, near)
	if got := fmt.Sprint(shards); err != nil || got != "[[1] [0 2 3]]" {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := splitSlots(slots, near[:1]); err == nil {
		t.Error("an endpoint that nobody claims gave no error")
	}
}
