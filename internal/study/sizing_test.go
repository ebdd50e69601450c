package study

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/spec"
)

// In these tests loadline chooses the phases or the rates. The engine serves 100 requests a second, one at a time.

func TestASizedLeadInKeepsAnOverloadedEngineFromLookingGood(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		r := ask(spec.Sweep, []spec.Number{120}, "fast")
		r.Load.Runs, r.Load.NumPrompts, r.Objectives.E2EL = 1, 200, new(100.0)
		arm := m.mustRun(t, r, o).Report.Arms[0]
		if point := arm.Points[0]; *point.Attainment > 0.05 || *point.Throughput > 101 || !strings.Contains(arm.CapacityText, "no rate passed") {
			t.Errorf("attainment %v, throughput %v, capacity %s", *point.Attainment, *point.Throughput, arm.CapacityText)
		}
	})
}

// evenSearch has arrivals that meet no queue up to 100 a second, and a growing one beyond.
func evenSearch() Request {
	r := ask(spec.Sweep, nil, "fast")
	r.Load.Burstiness, r.Objectives.E2EL = spec.Number(math.Inf(1)), new(100.0)
	return r
}

func TestTheSearchFindsTheKneeOfEvenArrivals(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		r := evenSearch()
		r.Load.Runs, r.Load.NumPrompts, r.Protocol.RefillPrompts, o.TimeBudget = 1, 150, new(100), time.Minute
		report := m.mustRun(t, r, o).Report
		if capacity := report.Arms[0].CapacityRate; len(report.Search) == 0 || capacity == nil || *capacity < 80 || *capacity > 104 {
			t.Errorf("%d search trials; %s", len(report.Search), report.Arms[0].CapacityText)
		}
	})
}

func TestATightTimeBudgetStillSearchesAndFinishesItsGrid(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		// With the default window and lead-in, one trial near the knee takes over 20 s.
		o.TimeBudget = 45 * time.Second
		report := m.mustRun(t, evenSearch(), o).Report
		if len(report.Search) < 2 || len(report.Missing) > 0 || len(report.Arms[0].Points) < 3 ||
			!strings.Contains(strings.Join(report.Warnings, "\n"), "--time-budget cut lead-ins") {
			t.Errorf("%d search trials, %d trials missing, %d points; %q", len(report.Search), len(report.Missing), len(report.Arms[0].Points), report.Warnings)
		}
	})
}

func TestABudgetThatHoldsNoTrialIsRefused(t *testing.T) {
	inMemory(t, func(t *testing.T, m *memory, o Options) {
		o.TimeBudget = 5 * time.Second
		if _, err := m.run(t.Context(), ask(spec.Sweep, []spec.Number{1}, "fast"), o); err == nil || !strings.Contains(err.Error(), "no trial fits") {
			t.Errorf("got %v", err)
		}
	})
}
