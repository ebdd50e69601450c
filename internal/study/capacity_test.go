package study

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// slowCapacity is the rate at which an M/D/1 queue of 40 ms keeps nine waits in ten within 160 ms, by Erlang's formula.
func slowCapacity() float64 {
	const service, wait = 0.04, 0.16
	within := func(rate float64) (share float64) {
		for k := 0.0; k*service <= wait; k++ {
			x := rate * (k*service - wait)
			share += math.Exp(-x) * math.Pow(x, k) / math.Gamma(k+1)
		}
		return share * (1 - rate*service)
	}
	return float64(sort.Search(2500, func(i int) bool { return within(float64(i)/100) < 0.9 })) / 100
}

func TestCapacityHoldsTheRateOfAKnownQueueAndSaysBeforeItOverloads(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		var said strings.Builder
		o.Progress = &said
		m.before = func(load fleet.Trial) {
			rate := float64(load.Slots.Len()) / load.Slots.Offset(load.Slots.Len()-1).Seconds()
			if rate > 25 && !strings.Contains(said.String(), "overload it on purpose") {
				t.Errorf("%s offers %.3g/s with no notice", load.ID, rate)
			}
		}
		ended := m.mustRun(t, ask(spec.Capacity, nil, "slow"), o)
		e, truth := ended.Report.Arms[0].Estimate, slowCapacity()
		if e == nil || e.Low > truth || *e.High < truth || *e.High-e.Low > 0.06*e.Rate || ended.Report.Plan.Arms[0].Stopped != "precision" {
			t.Fatalf("the estimate is %+v, and the truth %v\n%s", e, truth, &said)
		}
		loads := len(m.loads)
		if again := m.mustRun(t, ask(spec.Capacity, nil), o); again.Head != ended.Head || len(m.loads) > loads {
			t.Error("a finished estimate was taken up again")
		}
	})
}

func TestCapacityKeepsToItsRateAndItsBudgetAndResumes(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		r, began := ask(spec.Capacity, nil, "slow", "fast"), time.Now()
		r.Goal.MaxRate, o.TimeBudget = 40, 90*time.Second
		arms := m.mustRun(t, r, o).Report.Plan.Arms
		if took := time.Since(began); took > o.TimeBudget || arms[0].Stopped != "budget" || arms[1].Stopped != "max_rate" {
			t.Errorf("after %v the arms stopped for %q and %q", took, arms[0].Stopped, arms[1].Stopped)
		}
		o.TimeBudget = 0
		more := ask(spec.Capacity, nil, "slow")
		more.Goal.Precision = 0.05
		if arms = m.mustRun(t, more, o).Report.Plan.Arms; arms[0].Stopped != "precision" || arms[1].Stopped != "max_rate" {
			t.Errorf("after a resume the arms stopped for %q and %q", arms[0].Stopped, arms[1].Stopped)
		}
		for _, a := range opened(t, o.Dir).Attempts {
			if a.Rate > 40 {
				t.Errorf("%s was offered %v/s", a.Arm, a.Rate)
			}
		}
	})
}

func TestCapacityStaysBelowARateThatTheAgentsCannotKeep(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		m.before = func(load fleet.Trial) {
			if m.delay = 0; float64(load.Slots.Len()) > 40*load.Slots.Offset(load.Slots.Len()-1).Seconds() {
				m.delay = time.Second
			}
		}
		report := m.mustRun(t, ask(spec.Capacity, nil, "fast"), o).Report
		if e := report.Arms[0].Estimate; e == nil || e.High != nil || !strings.Contains(strings.Join(report.Warnings, "\n"), "could not keep") {
			t.Errorf("the estimate is %+v, with the warnings %q", e, report.Warnings)
		}
	})
}

func TestThePriceIsWithinAQuarterOfWhatRuns(t *testing.T) {
	for _, kind := range []spec.Kind{spec.Sweep, spec.Capacity} {
		inMemory(t, func(t *testing.T, m *memory, o Options) {
			r, began := ask(kind, nil, "slow"), time.Now()
			r.Load.Runs, r.Objectives.E2EL = 1, new(500.0)
			plan := spec.Default(kind)
			plan.Arms, plan.Objectives, plan.Load.Runs, plan.Load.NumPrompts = r.Arms, r.Objectives, 1, spec.DefaultWindow
			priced := price(plan, spec.Sizing{Throughput: 25, Latency: 40 * time.Millisecond})
			m.mustRun(t, r, o)
			took := time.Since(began)
			t.Logf("%s: priced at %v, took %v", kind, priced, took)
			// How soon an interval narrows is the engine's doing, so a capacity's promise is its upper bound.
			if ratio := float64(priced.Likely) / float64(took); kind.Grid() && math.Abs(ratio-1) > 0.25 || kind.Steered() && took > priced.Most {
				t.Errorf("%s was priced at %v, and took %v", kind, priced, took)
			}
		})
	}
}

func TestTheLengthsOfATraceHaveACapacity(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		var rows []byte
		for i := range 500 {
			rows = fmt.Appendf(rows, `{"timestamp": %d, "input_length": 8, "output_length": 1, "hash_ids": [%[1]d]}`+"\n", i)
		}
		r := ask(spec.Capacity, nil, "slow")
		r.Workload, r.Goal.Precision = loadcore.Workload{Path: filepath.Join(t.TempDir(), "trace.jsonl")}, 0.1
		if err := os.WriteFile(r.Workload.Path, rows, 0o600); err != nil {
			t.Fatal(err)
		}
		if e, truth := m.mustRun(t, r, o).Report.Arms[0].Estimate, slowCapacity(); e == nil || e.Low > truth || *e.High < truth {
			t.Errorf("the estimate is %+v, and the truth %v", e, truth)
		}
	})
}
