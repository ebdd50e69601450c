package loadcore_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/loadline/loadline/loadcore"
)

func mustArrive(t *testing.T, n int, rate, burstiness float64, seed uint64) []time.Duration {
	t.Helper()
	offsets, err := loadcore.Arrivals(n, rate, burstiness, seed)
	if err != nil {
		t.Fatal(err)
	}
	return offsets
}

func TestTheLastArrivalFallsAtExactlyNOverRate(t *testing.T) {
	for _, burstiness := range []float64{1e-9, 0.1, 1, 7, math.Inf(1)} {
		for seed := range uint64(20) {
			offsets := mustArrive(t, 300, 24, burstiness, seed)
			if last := offsets[299]; last != 12500*time.Millisecond {
				t.Errorf("burstiness %v, seed %d: last arrival at %v, want 12.5s", burstiness, seed, last)
			}
			if !slices.IsSorted(offsets) || offsets[0] < 0 {
				t.Errorf("burstiness %v, seed %d: offsets run backwards", burstiness, seed)
			}
		}
	}
}

func TestGapsHaveTheSpreadOfAGammaDistribution(t *testing.T) {
	for _, burstiness := range []float64{0.25, 1, 4} {
		offsets := mustArrive(t, 50_000, 100, burstiness, 1)
		gaps := make([]float64, len(offsets)-1)
		for i := range gaps {
			gaps[i] = (offsets[i+1] - offsets[i]).Seconds()
		}
		mean, deviation := stat.MeanStdDev(gaps, nil)
		if got, want := deviation/mean, 1/math.Sqrt(burstiness); math.Abs(got/want-1) > 0.03 {
			t.Errorf("burstiness %v: CV of the gaps is %.3f, want %.3f", burstiness, got, want)
		}
	}
}

func TestTheSeedDecidesTheSchedule(t *testing.T) {
	first := mustArrive(t, 50, 5, 1, 7)
	if !slices.Equal(first, mustArrive(t, 50, 5, 1, 7)) {
		t.Error("one seed gave two schedules")
	}
	if slices.Equal(first, mustArrive(t, 50, 5, 1, 8)) {
		t.Error("two seeds gave one schedule")
	}
}

func TestAnUnboundedRateSendsEverythingAtOnce(t *testing.T) {
	if got := mustArrive(t, 3, math.Inf(1), 1, 0); !slices.Equal(got, []time.Duration{0, 0, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestArrivalsRefusesNonsense(t *testing.T) {
	for _, c := range [][3]float64{{-1, 1, 1}, {1, 0, 1}, {1, -2, 1}, {1, math.NaN(), 1}, {1, 1, 0}, {1, 1, math.NaN()}, {10, 1e-12, 1}} {
		if _, err := loadcore.Arrivals(int(c[0]), c[1], c[2], 0); err == nil {
			t.Errorf("n, rate, burstiness = %v: no error", c)
		}
	}
}

func TestShardsAreDisjointWholeAndInProportionForOneTo64Agents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for agents := 1; agents <= 64; agents++ {
		slots := make([]loadcore.Slot, random.IntN(2000))
		claims := make([]loadcore.Claim, agents)
		total := 0.0
		for i := range claims {
			claims[i].Weight = 0.5 + 4*random.Float64()
			total += claims[i].Weight
		}
		shards, err := loadcore.Split(slots, claims)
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
	near := []loadcore.Claim{{Weight: 1, Endpoints: []int{0}}, {Weight: 1, Endpoints: []int{1}}}
	shards, err := loadcore.Split(slots, near)
	if got := fmt.Sprint(shards); err != nil || got != "[[1] [0 2 3]]" {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := loadcore.Split(slots, near[:1]); err == nil {
		t.Error("an endpoint that nobody claims gave no error")
	}
}

func ExampleArrivals() {
	even, _ := loadcore.Arrivals(4, 8, math.Inf(1), 0)
	fmt.Println(even)
	// Output: [125ms 250ms 375ms 500ms]
}
