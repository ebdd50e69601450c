package spec

import (
	"math"
	"testing"
	"time"
)

func sweepOf(arms ...Sizing) *Spec {
	return &Spec{Kind: Sweep, Load: Load{NumPrompts: 200}, Protocol: Protocol{Sizing: arms}}
}

func TestLeadIn(t *testing.T) {
	quick := Sizing{Throughput: 25, Latency: 40 * time.Millisecond}
	for _, c := range []struct {
		name string
		plan *Spec
		rate float64
		want int
	}{
		{"3 t_rel of 0.466 s", sweepOf(quick), 12.5, 18},
		{"3 t_rel of 15.19 s", sweepOf(quick), 22.5, 1026},
		{"rho 1 is held at 0.9", sweepOf(quick), 25, 1140},
		{"rho 1.04 is held at 1/0.9", sweepOf(quick), 26, 1067},
		{"3 t_rel of 4.39 s past saturation", sweepOf(quick), 30, 396},
		{"the slowest arm to settle", sweepOf(Sizing{Throughput: 100}, quick), 22.5, 1026},
		{"half again as long as a request of 16 s", sweepOf(Sizing{Throughput: 10, Latency: 10 * time.Second}), 5, 120},
		{"unknown throughput: one window", sweepOf(Sizing{Latency: time.Second}), 5, 200},
		{"unknown throughput, long requests", sweepOf(Sizing{Latency: time.Minute}), 5, 900},
		{"no sizing at all", sweepOf(), 5, 200},
		{"bounded", sweepOf(quick), 1e300, mostRequests},
		{"rate inf", sweepOf(quick), math.Inf(1), 0},
		{"bench", &Spec{Kind: Bench}, 5, 0},
	} {
		if got := c.plan.Phases(c.rate).LeadIn; got != c.want {
			t.Errorf("%s: the lead-in is %d, want %d", c.name, got, c.want)
		}
	}
}

func TestOverloadOutgrowsTheObjective(t *testing.T) {
	plan := sweepOf(Sizing{Throughput: 25})
	plan.Objectives.TTFT = new(5000.0)
	// At twice the throughput the wait grows by a second each second.
	if got := plan.Phases(50).LeadIn; got != 500 {
		t.Errorf("the lead-in is %d, want 10 s of requests", got)
	}
}

func TestGivenCountsWin(t *testing.T) {
	plan := sweepOf(Sizing{Throughput: 25, Latency: time.Second})
	plan.Protocol.WarmupPrompts, plan.Protocol.RefillPrompts = new(7), new(0)
	// A request lasts 1.6 s at half load, and three may be queued.
	if got, want := plan.Phases(12.5), (Phases{Warmup: 7, LeadIn: 0, Tail: 23}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWithoutAThroughputTheTailCoversAGoodRequestsWait(t *testing.T) {
	// A request is taken to run for twice its idle latency, which is 0.25 s here.
	plan := sweepOf(Sizing{Latency: 125 * time.Millisecond})
	for ttft, want := range map[float64]int{500: 15, 60_000: 25} {
		plan.Objectives.TTFT = &ttft
		if got := plan.Phases(20).Tail; got != want {
			t.Errorf("ttft:%v: the tail is %d, want %d", ttft, got, want)
		}
	}
}

func TestACutLeadInStillOutlastsARequest(t *testing.T) {
	for latency, want := range map[time.Duration]int{0: 100, 2 * time.Second: 300} {
		plan := sweepOf(Sizing{Throughput: 25, Latency: latency})
		plan.Protocol.MostLeadIn = 100
		if got := plan.Phases(25).LeadIn; got != want {
			t.Errorf("requests of %v: the lead-in is %d, want %d", latency, got, want)
		}
	}
}

func TestSweepTime(t *testing.T) {
	plan := sweepOf(Sizing{Arm: "a", Throughput: 20}, Sizing{Arm: "b", Throughput: 5})
	plan.Protocol.WarmupPrompts, plan.Protocol.RefillPrompts, plan.Protocol.TailPrompts = new(20), new(50), new(30)
	plan.Arms, plan.Load.Rates, plan.Load.Runs = []Arm{{Name: "a"}, {Name: "b"}}, []Number{10}, 3
	// 300 requests take a 30 s, and the overloaded b 60 s.
	if got, want := plan.GridTime(), 3*(90*time.Second+2*changeover); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
