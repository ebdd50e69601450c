package fleet

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
)

func memberWith(weight float64, near ...string) *member {
	policy, _ := wire.ParsePolicy(near, []string{"http://a"})
	return &member{policy: policy, profile: result.Agent{Weight: weight}}
}

func TestShardsAreDisjointWholeAndInProportionForOneTo64Agents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for agents := 1; agents <= 64; agents++ {
		trial := &Trial{Endpoints: []Endpoint{{Base: "http://a"}}, Slots: new(loadcore.Schedule)}
		for i := range random.IntN(2000) {
			trial.Slots.Append(loadcore.Slot{Index: i})
		}
		var members []*member
		total := 0.0
		for i := range agents {
			members = append(members, memberWith([]float64{1, 3, 0.5 + 4*random.Float64()}[random.IntN(3)]))
			total += members[i].profile.Weight
		}
		parts, err := deal(trial, members)
		if err != nil {
			t.Fatal(err)
		}
		var union []int32
		for _, p := range parts {
			union = append(union, p.shard...)
			due := float64(trial.Slots.Len()) * p.member.profile.Weight / total
			if !slices.IsSorted(p.shard) || math.Abs(float64(len(p.shard))-due) > 2 {
				t.Errorf("%d agents: a shard has %d slots, want about %.1f, in order", agents, len(p.shard), due)
			}
		}
		slices.Sort(union)
		for index := range trial.Slots.Len() {
			if len(union) != trial.Slots.Len() || int(union[index]) != index {
				t.Fatalf("%d agents: slot %d is not in exactly one shard", agents, index)
			}
		}
	}
}

func TestASlotGoesOnlyToAnAgentThatClaimsItsEndpoint(t *testing.T) {
	trial := &Trial{
		Endpoints: []Endpoint{{Base: "http://a"}, {Base: "http://b"}},
		Slots:     loadcore.ScheduleOf([]loadcore.Slot{{Endpoint: 1}, {Index: 1}, {Index: 2, Endpoint: 1}, {Index: 3, Endpoint: 1}}...),
	}
	near := []*member{memberWith(1, "http://a"), memberWith(1, "http://b")}
	parts, err := deal(trial, near)
	if err != nil || fmt.Sprint(parts[0].shard, parts[1].shard) != "[1] [0 2 3]" {
		t.Errorf("got %v, %v", parts, err)
	}
	if _, err := deal(trial, near[:1]); err == nil {
		t.Error("an endpoint that nobody may reach gave no error")
	}
}
