package study

import (
	"slices"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

func gridHistory(rates ...spec.Number) history {
	plan := spec.Default(spec.Sweep)
	plan.Load.Rates, plan.Load.Runs, plan.Load.NumPrompts = rates, 1, 100
	plan.Protocol = spec.Protocol{WarmupPrompts: new(0), RefillPrompts: new(0), TailPrompts: new(0), Sizing: []spec.Sizing{{Arm: "a"}}}
	return history{plan: plan, due: []string{"a"}}
}

// play follows a strategy to its end, and gives each trial the state that answer says.
func play(next strategy, h history, answer func(*trial) result.State) (rates []spec.Number, end step) {
	for end = next(h); end.trial != nil; end = next(h) {
		rates, h.spent = append(rates, end.trial.Rate), h.spent+end.trial.takes
		h.now = append(h.now, finding{Trial: end.trial.Trial, state: answer(end.trial), sent: true})
	}
	return rates, end
}

func always(state result.State) func(*trial) result.State {
	return func(*trial) result.State { return state }
}

func TestTheGridRunsEachTrialOnceWhateverItsVerdict(t *testing.T) {
	for _, state := range []result.State{result.Measured, result.Invalid} {
		rates, end := play(sweep, gridHistory(1, 2, 3), always(state))
		if slices.Sort(rates); !slices.Equal(rates, []spec.Number{1, 2, 3}) || end.cutShort || end.err != nil {
			t.Errorf("%s: ran %v, and ended with %+v", state, rates, end)
		}
	}
}

func TestAnArmThatFailsTwiceRunningIsLeftForAResume(t *testing.T) {
	if rates, end := play(sweep, gridHistory(1, 2, 3, 4), always(result.Failed)); len(rates) != 2 || !end.cutShort {
		t.Errorf("ran %v, and ended with %+v", rates, end)
	}
}

func TestATimeBudgetLeavesOutWhatItCannotHold(t *testing.T) {
	h := gridHistory(1, 10, 20) // trials of 101, 11 and 6 s
	h.budget, h.plan.Protocol.Sizing[0].Throughput = time.Minute, 100
	rates, end := play(sweep, h, always(result.Measured))
	if slices.Sort(rates); !slices.Equal(rates, []spec.Number{10, 20}) || !end.cutShort {
		t.Errorf("ran %v, and ended with %+v", rates, end)
	}
	h.budget = time.Second
	if _, end := play(sweep, h, always(result.Measured)); result.StateOf(end.err) != result.Blocked {
		t.Errorf("with no time for any trial, it ended with %+v", end)
	}
}

func TestBurstsGrowUntilTheEngineIsFull(t *testing.T) {
	h := gridHistory(100)
	h.plan.Protocol = spec.Protocol{}
	var sizes []int
	s := size(h)
	// The engine serves batches of 32 in a second each.
	for ; s.trial != nil; s = size(h) {
		sizes = append(sizes, s.trial.window)
		h.now = append(h.now, finding{Trial: s.trial.Trial, completed: s.trial.window, took: time.Duration((s.trial.window+31)/32) * time.Second})
	}
	if !slices.Equal(sizes, []int{8, 32, 128}) || s.plan.Protocol.Sizing[0].Throughput != 32 || h.plan.Protocol.Sizing != nil {
		t.Errorf("bursts of %v gave %+v", sizes, s.plan.Protocol.Sizing)
	}
}

func TestASearchThatRunsOutOfTimeStillLaysItsGridNearTheKnee(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		o.TimeBudget = 10 * time.Second
		ended := m.mustRun(t, ask(spec.Sweep, nil, "fast"), o)
		// The engine serves 100 requests a second.
		if rates := ended.Report.Plan.Load.Rates; rates[0] > 100 || rates[len(rates)-1] < 100 || ended.State != result.Measured {
			t.Errorf("the sweep of %v is %s", rates, ended.State)
		}
	})
}
