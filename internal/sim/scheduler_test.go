package sim

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

func TestStepsCostWhatTheModelSays(t *testing.T) {
	costs := Model{StepCost: 10 * ms, DecodeCost: 2 * ms, PrefillCost: ms}
	with := func(change func(*Model)) Model {
		m := costs
		change(&m)
		return m
	}
	pair := []Arrival{{0, 5, 2}, {0, 5, 2}}
	inTurn := []Served{{15 * ms, 27 * ms}, {42 * ms, 54 * ms}}
	for _, c := range []struct {
		name     string
		model    Model
		arrivals []Arrival
		want     []Served
	}{
		{"alone", costs, []Arrival{{100 * ms, 5, 3}}, []Served{{115 * ms, 139 * ms}}},
		{"together", costs, pair, []Served{{20 * ms, 34 * ms}, {20 * ms, 34 * ms}}},
		// Steps end at 15, 32 (one decodes, one reads 5) and 46 (two decode).
		{"a latecomer joins at the next step", costs, []Arrival{{0, 5, 3}, {ms, 5, 2}}, []Served{{15 * ms, 46 * ms}, {32 * ms, 46 * ms}}},
		{"a full batch queues", with(func(m *Model) { m.MaxBatch = 1 }), pair, inTurn},
		{"full KV memory queues", with(func(m *Model) { m.KVTokens = 13 }), pair, inTurn},
		{"a request larger than KV memory runs alone", with(func(m *Model) { m.KVTokens = 1 }), pair, inTurn},
		{"a long prompt is read in parts", with(func(m *Model) { m.BatchTokens = 4 }), []Arrival{{0, 10, 1}}, []Served{{40 * ms, 40 * ms}}},
		{"unsorted", costs, []Arrival{{time.Second, 0, 1}, {-time.Second, 0, 0}}, []Served{{1010 * ms, 1010 * ms}, {-990 * ms, -990 * ms}}},
	} {
		if got := Simulate(c.model, c.arrivals); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func poisson(rate float64, span time.Duration, prompt, output int) []Arrival {
	random := rand.New(rand.NewPCG(1, 2))
	var arrivals []Arrival
	for at := time.Duration(0); at < span; at += time.Duration(random.ExpFloat64() / rate * 1e9) {
		arrivals = append(arrivals, Arrival{at, prompt, output})
	}
	return arrivals
}

func TestOneSlotIsAnMD1Queue(t *testing.T) {
	arrivals := poisson(50, 1000*time.Second, 0, 1)
	var waited time.Duration
	for i, s := range Simulate(Model{StepCost: 10 * ms, MaxBatch: 1}, arrivals) {
		waited += s.End - arrivals[i].At - 10*ms
	}
	// Pollaczek-Khinchine: rho*S / (2*(1-rho)) is 5 ms at rho 0.5.
	if mean := waited / time.Duration(len(arrivals)); mean < 4700*time.Microsecond || mean > 5300*time.Microsecond {
		t.Errorf("mean wait %v, want about 5ms", mean)
	}
}

// point is the steady state of a model at one rate.
type point struct {
	goodput, throughput float64
}

// measure offers the default model the default workload.
func measure(rate float64) point {
	const leadIn, window, ttft = 20 * time.Second, 60 * time.Second, 500 * ms
	arrivals := poisson(rate, leadIn+window, 1024, 128)
	var p point
	for i, s := range Simulate(DefaultModel(), arrivals) {
		at := arrivals[i].At
		if at > leadIn && s.First-at <= ttft {
			p.goodput += 1 / window.Seconds()
		}
		if s.End > leadIn && s.End <= leadIn+window {
			p.throughput += 1 / window.Seconds()
		}
	}
	return p
}

func TestGoodputCollapsesWhileThroughputStaysFlat(t *testing.T) {
	// With a full batch a request costs 1,024 x 15 us + 127 x 50 us + 128 x 5 ms / 64.
	const capacity = 1000 / (15.36 + 6.35 + 10)
	if p := measure(20); math.Abs(p.goodput-20) > 2 {
		t.Errorf("goodput %.1f at 20/s, want all of it", p.goodput)
	}
	for _, rate := range []float64{40, 60} {
		if p := measure(rate); p.goodput > 0 || math.Abs(p.throughput-capacity) > 1 {
			t.Errorf("at %v/s: %+v, want no goodput and a throughput of %.1f", rate, p, capacity)
		}
	}
}

func BenchmarkSimulate(b *testing.B) {
	arrivals := poisson(25, 40*time.Second, 1024, 128)
	for b.Loop() {
		Simulate(DefaultModel(), arrivals)
	}
}
