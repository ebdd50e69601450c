package study

import (
	"crypto/sha256"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

func testSpec() *schedule {
	return &schedule{
		plan: &spec.Spec{
			Kind:     spec.Sweep,
			Arms:     []spec.Arm{{Model: "m", Endpoints: []string{"a"}}},
			Workload: loadcore.Workload{Dataset: "random", InputLen: 20, OutputLen: 100},
			Fit:      workload.Fit{Lexicon: workload.DefaultLexicon()},
			Load:     spec.Load{Burstiness: 1, Routing: "random"},
		},
		trial: &trial{Trial: result.Trial{Rate: 20}, name: "n", window: 100, phases: spec.Phases{LeadIn: 30, Tail: 10}},
		salt:  "n", scored: true,
	}
}

func build(t *testing.T, asked *schedule) *schedule {
	t.Helper()
	prompts, err := workload.Open(asked.plan.Workload)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { prompts.Close() })
	if err := asked.build(prompts); err != nil {
		t.Fatal(err)
	}
	return asked
}

func entries(t *testing.T, asked *schedule) []result.Entry {
	t.Helper()
	var all []result.Entry
	for i, slot := range build(t, asked).slots.All() {
		made, err := asked.request(i, nil)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, result.Entry{Slot: slot, BodySHA256: sha256.Sum256(made.Body), WorkSHA256: made.WorkSHA256})
	}
	return all
}

func digestOf(entries []result.Entry) string {
	var digest result.WorkloadDigest
	for i := range entries {
		digest.Add(&entries[i])
	}
	return digest.String()
}

func TestEachPhaseIsRescaledOnItsOwn(t *testing.T) {
	s := build(t, testSpec())
	if s.windowStart != 1500*time.Millisecond || s.windowEnd != 6500*time.Millisecond || s.slots.Offset(139) != 7*time.Second {
		t.Errorf("window (%v, %v], last request at %v", s.windowStart, s.windowEnd, s.slots.Offset(139))
	}
	for _, slot := range s.slots.All() {
		if inside := slot.Offset > s.windowStart && slot.Offset <= s.windowEnd; inside != (slot.Phase == loadcore.Window) {
			t.Errorf("%+v is on the wrong side of the window", slot)
		}
	}
}

func TestTheWorkloadDigestLeavesOutTheModelAndTheEndpoints(t *testing.T) {
	asked, other := testSpec(), testSpec()
	other.plan.Arms[0] = spec.Arm{Model: "another", Endpoints: []string{"x", "y", "z"}}
	a, b := entries(t, asked), entries(t, other)
	if digestOf(a) != digestOf(b) || a[0].BodySHA256 == b[0].BodySHA256 {
		t.Error("the arms differ in their work, or not in their bodies")
	}
}

func TestANewSaltChangesThePromptsAndKeepsTheTimes(t *testing.T) {
	retry := testSpec()
	retry.salt = "n/retry-2"
	first := entries(t, testSpec())
	for i, entry := range entries(t, retry) {
		if entry.Slot != first[i].Slot || entry.BodySHA256 == first[i].BodySHA256 {
			t.Fatalf("request %d: %+v, then %+v", i, first[i], entry)
		}
	}
}

func TestRandomRoutingKeepsEachReplicasArrivalsPoisson(t *testing.T) {
	// One in four of a Poisson stream is Poisson when chosen at random, and Erlang-4 when dealt in turn.
	for policy, want := range map[string]float64{"random": 1, "round-robin": 0.5} {
		asked := testSpec()
		asked.plan.Load.Routing, asked.trial.window, asked.plan.Arms[0].Endpoints = policy, 40_000, make([]string, 4)
		var last time.Duration
		var n, sum, squares float64
		for _, slot := range build(t, asked).slots.All() {
			if slot.Endpoint == 2 {
				gap := (slot.Offset - last).Seconds()
				n, sum, squares, last = n+1, sum+gap, squares+gap*gap, slot.Offset
			}
		}
		if cv := math.Sqrt(squares*n/(sum*sum) - 1); math.Abs(cv-want) > 0.04 || math.Abs(n/40_040-0.25) > 0.01 {
			t.Errorf("%s: %v requests with a CV of %.3f, want %v", policy, n, cv, want)
		}
	}
}

func TestARampAdvancesByRequest(t *testing.T) {
	for strategy, want := range map[string][]time.Duration{
		"linear":      {time.Second, 1400 * time.Millisecond, 1650 * time.Millisecond}, // rates of 1, 2.5 and 4
		"exponential": {time.Second, 1500 * time.Millisecond, 1750 * time.Millisecond}, // rates of 1, 2 and 4
	} {
		ramp := &spec.Ramp{Strategy: strategy, StartRPS: 1, EndRPS: 4}
		if got, err := ramped(ramp, 3, math.Inf(1), 0); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %v, %v", strategy, got, err)
		}
		if got := meanRate(ramp, 3); math.Abs(got-3/want[2].Seconds()) > 1e-9 {
			t.Errorf("%s: mean rate %v", strategy, got)
		}
		if got, err := ramped(ramp, 3, 1, 0); err != nil || got[2] != want[2] {
			t.Errorf("%s: Poisson arrivals at %v do not offer that mean rate: %v", strategy, got, err)
		}
	}
}

func TestARescaledTraceKeepsItsShape(t *testing.T) {
	got := rescale([]time.Duration{0, 0, 10 * time.Second, 30 * time.Second}, 1)
	if want := []time.Duration{time.Second, time.Second, 2 * time.Second, 4 * time.Second}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestProbesSpanTheWindow(t *testing.T) {
	asked := testSpec()
	asked.plan.Load.ProbeRate = 2
	probes := slices.DeleteFunc(entries(t, asked), func(s result.Entry) bool { return s.Phase != loadcore.Probe })
	if len(probes) != 10 || probes[0].Offset != 1500*time.Millisecond || probes[9].Offset != 6*time.Second {
		t.Errorf("got %v", probes)
	}
}

func TestGapsAreDroppedOnlyPastTheBudget(t *testing.T) {
	asked := testSpec()
	asked.plan.Workload.OutputLen, asked.trial.phases.LeadIn, asked.trial.phases.Tail = 1000, 0, 0
	for window, want := range map[int]bool{20_000: false, 20_001: true} {
		if asked.trial.window = window; build(t, asked).overGapBudget() != want {
			t.Errorf("%d requests of 1,000 tokens: want %v", window, want)
		}
	}
}
