package study

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// onLoad calls do as the nth scored load starts.
func (m *memory) onLoad(n int, do func()) {
	m.before = func(t fleet.Trial) {
		if t.Sample {
			if n--; n == 0 {
				do()
			}
		}
	}
}

func verdicts(t *testing.T, dir string) (all []string) {
	t.Helper()
	for _, a := range opened(t, dir).Attempts {
		words := []string{string(a.Verdict.State)}
		for _, fault := range a.Faults {
			words = append(words, fault.Code)
		}
		all = append(all, strings.Join(words, " "))
	}
	return all
}

func TestAnEngineThatChangesStopsTheStudyAndIsNamed(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		o.Retries = 2
		m.onLoad(2, func() { m.version = "2" })
		ended, err := m.run(t.Context(), short([]spec.Number{10, 20, 30}, "fast"), o)
		if ended.State != result.Invalid || !strings.Contains(fmt.Sprint(err), "version") {
			t.Errorf("%s: %v", ended.State, err)
		}
		if reasons := ended.Report.Reasons; strings.Count(strings.Join(reasons, "\n"), "the engine changed") != 1 {
			t.Errorf("the report gives the reasons %q", reasons)
		}
		if got, want := verdicts(t, o.Dir), []string{"MEASURED", "INVALID engine_changed"}; !slices.Equal(got, want) {
			t.Errorf("the attempts were %q, want %q", got, want)
		}
	})
}

func TestAResumeRepeatsWhatAHungEngineMissed(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		m.onLoad(2, func() { m.down = true })
		if ended := m.mustRun(t, short([]spec.Number{10, 20, 30}, "fast"), o); ended.State != result.Failed {
			t.Errorf("the sweep was %s", ended.State)
		}
		m.down = false
		ended := m.mustRun(t, ask(spec.Sweep, nil), o)
		want := []string{"MEASURED", "FAILED engine_hung", "FAILED engine_hung", "MEASURED", "MEASURED"}
		if got := verdicts(t, o.Dir); !slices.Equal(got, want) || ended.State != result.Measured {
			t.Errorf("%s, with the attempts %q, want %q", ended.State, got, want)
		}
		if a := opened(t, o.Dir).Attempts[0]; a.IdleBefore != 10*time.Millisecond || a.IdleAfter != 10*time.Millisecond {
			t.Errorf("the idle engine took %v and %v, want 10ms", a.IdleBefore, a.IdleAfter)
		}
	})
}

func TestRedoRepeatsTheChosenTrialAndErasesNothing(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		m.mustRun(t, short([]spec.Number{20, 50}, "slow"), o)
		again := ask(spec.Sweep, nil)
		again.Redo, m.service["http://slow"] = []string{"slow@50/1"}, 10*time.Millisecond
		ended := m.mustRun(t, again, o)
		if got := *ended.Report.Arms[0].Points[1].Goodput; got != 50 || len(opened(t, o.Dir).Attempts) != 3 || len(ended.Report.SetAside) != 1 {
			t.Errorf("goodput %v, with %d attempts set aside", got, len(ended.Report.SetAside))
		}
		again.Redo = []string{"slow@51"}
		if _, err := m.run(t.Context(), again, o); !strings.Contains(fmt.Sprint(err), "matches no stored trial") {
			t.Errorf("a rate that was never run gave %v", err)
		}
	})
}

func TestACommandThatAddsNothingChangesNothing(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		tooLong := short([]spec.Number{10}, "fast")
		o.TimeBudget = 2 * time.Second
		if ended, _ := m.run(t.Context(), tooLong, o); ended.State != result.Blocked {
			t.Errorf("a trial of 6 s in a budget of 2 s was %s", ended.State)
		}
		if _, err := os.Stat(o.Dir); err == nil {
			t.Error("a refused first run left a folder")
		}
		o.TimeBudget = 0
		head := m.mustRun(t, tooLong, o).Head
		m.mustRun(t, ask(spec.Sweep, nil), o)
		m.version = "2"
		if _, err := m.run(t.Context(), ask(spec.Sweep, []spec.Number{20}), o); err == nil {
			t.Error("another engine was taken for the stored one")
		}
		if opened(t, o.Dir).Head != head {
			t.Error("the head of the chain moved")
		}
	})
}

func TestEachArmGetsOnlyItsOwnKey(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		r, keys := short([]spec.Number{20}, "fast", "slow"), map[string]string{}
		o.Header, r.Headers = http.Header{"Authorization": {"Bearer shared-key-1"}}, map[string]http.Header{"slow": {"Authorization": {"Bearer own-key-2"}}}
		m.before = func(t fleet.Trial) { keys[t.Endpoints[0].Base] = t.Endpoints[0].Header.Get("Authorization") }
		m.mustRun(t, r, o)
		if keys["http://fast"] != "Bearer shared-key-1" || keys["http://slow"] != "Bearer own-key-2" {
			t.Errorf("the arms got %v", keys)
		}
	})
}

func TestAStudyPastALimitIsRefusedWithThatLimit(t *testing.T) {
	many := make([]spec.Number, 1000)
	for i := range many {
		many[i] = spec.Number(i + 1)
	}
	for want, load := range map[string]spec.Load{
		"30 days":           {Rates: []spec.Number{1e-9}},
		"at most 1000000":   {Rates: []spec.Number{1e9}},
		"limit is 10000":    {Rates: many, Runs: 1000},
		"1 to 2000000":      {Rates: []spec.Number{10}, NumPrompts: 20_000_000},
		"limit of 20000000": {Rates: []spec.Number{10}, NumPrompts: 1_000_000, Runs: 21},
	} {
		r := ask(spec.Sweep, nil, "fast")
		r.Load = load
		if err := DryRun(io.Discard, r, Options{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want a refusal with %q, got %v", want, err)
		}
	}
}

func TestProbesDoNotTakeAReplicasTurns(t *testing.T) {
	s := testSpec()
	s.plan.Arms[0].Endpoints, s.trial.phases, s.trial.window = make([]string, 3), spec.Phases{}, 60
	s.plan.Load = spec.Load{Routing: "round-robin", Burstiness: spec.Number(math.Inf(1)), ProbeRate: 10}
	var requests [3]int
	for _, slot := range build(t, s).slots.All() {
		if slot.Phase == loadcore.Window {
			requests[slot.Endpoint]++
		}
	}
	if requests != [3]int{20, 20, 20} {
		t.Errorf("the replicas got %v", requests)
	}
}

func TestRedoOfAWholeArmLeavesNothingOfTheOldEngineInItsEstimate(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		first := short(nil, "slow")
		first.Load.Burstiness = 1
		m.mustRun(t, first, o)
		again := ask(spec.Sweep, nil)
		again.Redo, m.service["http://slow"] = []string{"all"}, 10*time.Millisecond
		arm := m.mustRun(t, again, o).Report.Arms[0]
		if e := arm.Estimate; e == nil || !e.AtLeast || e.Requests != 40*len(arm.Points) {
			t.Errorf("after %d trials of 40 requests that were all good, the estimate is %+v", len(arm.Points), e)
		}
	})
}
