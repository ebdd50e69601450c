package study

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store/storetest"
)

// short is a sweep of evenly spaced requests whose phases are all given.
func short(rates []spec.Number, arms ...string) Request {
	r := ask(spec.Sweep, rates, arms...)
	r.Load.Runs, r.Load.NumPrompts, r.Load.Burstiness = 1, 40, spec.Number(math.Inf(1))
	r.Protocol = spec.Protocol{WarmupPrompts: new(2), RefillPrompts: new(20), TailPrompts: new(5)}
	return r
}

func TestASweepWarmsFlushesAndMeasuresEachTrial(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		ended := m.mustRun(t, short([]spec.Number{20, 50}, "slow"), o)
		// At 50/s each request waits 20 ms longer than the last, so the lead-in has used up the objective.
		if points := ended.Report.Arms[0].Points; *points[0].Goodput != 20 || *points[1].Goodput != 0 {
			t.Errorf("goodput %v and %v, want 20 and 0", *points[0].Goodput, *points[1].Goodput)
		}
		i := slices.Index(m.loads, "slow/measure/20/1/1")
		if i < 2 || !slices.Equal(m.loads[i-2:i], []string{"slow/warm-up/measure/20/1/1", "flush"}) {
			t.Errorf("the order was %q", m.loads)
		}
	})
}

func TestCarryoverSkipsOnlyTheSecondFlush(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		r := ask(spec.Carryover, []spec.Number{10}, "fast")
		r.Load.NumPrompts = 10
		m.mustRun(t, r, o)
		const load = "fast/carryover/1"
		if want := []string{"flush", load, load, "flush", load}; !slices.Equal(m.loads[len(m.loads)-5:], want) {
			t.Errorf("sent %q, want it to end with %q", m.loads, want)
		}
	})
}

func TestOnlyASteadyStudyRetriesAnInvalidAttempt(t *testing.T) {
	for kind, want := range map[spec.Kind]int{spec.Bench: 1, spec.Sweep: 3} {
		inMemory(t, func(t *testing.T, m *memory, o Options) {
			r := short([]spec.Number{20}, "fast")
			r.Kind, m.delay, o.Retries = kind, time.Second, 2
			if ended := m.mustRun(t, r, o); ended.State != result.Invalid || len(opened(t, o.Dir).Attempts) != want {
				t.Errorf("%s: %s after %d attempts, want INVALID after %d", kind, ended.State, len(opened(t, o.Dir).Attempts), want)
			}
		})
	}
}

func TestAnInterruptedSweepResumesWithWhatIsMissing(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		// Each trial takes over 6 s.
		ctx, interrupt := context.WithCancel(t.Context())
		time.AfterFunc(10*time.Second, interrupt)
		if _, err := m.run(ctx, short([]spec.Number{9, 10, 11}, "fast"), o); !errors.Is(err, context.Canceled) {
			t.Fatalf("the interrupt gave %v", err)
		}
		m.mustRun(t, ask(spec.Sweep, nil), o)
		var states []result.State
		for _, a := range opened(t, o.Dir).Attempts {
			states = append(states, a.Verdict.State)
		}
		if want := []result.State{result.Measured, result.Invalid, result.Measured, result.Measured}; !slices.Equal(states, want) {
			t.Errorf("the attempts were %v, want %v", states, want)
		}
	})
}

func TestALaterArmReplaysTheStoredScheduleAndDoesNotDrawItAgain(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		first := short([]spec.Number{20}, "fast")
		first.Load.Burstiness = 1
		m.mustRun(t, first, o)
		// Another build would draw other times and size other phases.
		if _, err := run(t.Context(), ask(spec.Sweep, nil, "slow"), o, func(r *runner) {
			r.agents, r.plan.Load.Burstiness, r.plan.Protocol.RefillPrompts = m, 3, new(7)
		}); err != nil {
			t.Fatal(err)
		}
		if a := opened(t, o.Dir).Attempts; len(a) != 2 || a[1].Arm != "slow" || a[0].WorkloadSHA256 != a[1].WorkloadSHA256 {
			t.Errorf("the attempts were %+v", a)
		}
	})
}

func TestBodiesThatDifferFromTheStoredOnesAreRefused(t *testing.T) {
	same, other := storetest.NewLoad("a", 3), storetest.NewLoad("a", 3)
	other.Entries[2].WorkSHA256[0]++
	if stored := (&replay{digest: digestOf(same.Entries)}); stored.check(other.Schedule) == nil || stored.check(same.Schedule) != nil {
		t.Error("the check does not follow the digests")
	}
}

func TestASearchedSweepBracketsTheKneeWithinItsBudget(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		began := time.Now()
		o.TimeBudget = 3 * time.Minute
		r := ask(spec.Sweep, nil, "slow")
		r.Protocol.RefillPrompts = new(200) // which would take 100 s at the search's first rate
		ended := m.mustRun(t, r, o)
		// M/D/1 at 25/s keeps nine waits in ten under 160 ms up to about 19.5/s.
		rates := ended.Report.Plan.Load.Rates
		if rates[0] > 18 || rates[len(rates)-1] < 21 || len(ended.Report.Missing) > 0 || time.Since(began) > o.TimeBudget {
			t.Errorf("rates %v, %d trials missing, after %v", rates, len(ended.Report.Missing), time.Since(began))
		}
	})
}

func TestABudgetThatRunsOutIsNamedWhereTheAgentsWereAlreadyThere(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		o.TimeBudget = time.Minute
		m.onLoad(1, func() { m.service["http://fast"] = time.Hour })
		if _, err := m.run(t.Context(), short([]spec.Number{10}, "fast"), o); !errors.Is(err, errOverBudget) {
			t.Errorf("it gives %v", err)
		}
	})
}
