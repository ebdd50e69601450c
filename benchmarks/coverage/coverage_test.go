package main

import (
	"math"
	"slices"
	"testing"
)

func named(name string) model {
	all := slices.Concat(tuned(), heldOut())
	return all[slices.IndexFunc(all, func(m model) bool { return m.name == name })]
}

// The seeds are fixed. A 95% interval misses more than once in six runs on about 3% of seeds.
func TestASliceOfTheBenchmark(t *testing.T) {
	for _, c := range []struct {
		engine, mode string
		// widest bounds the median half-width, and worst the 95th percentile of the error.
		widest, worst float64
	}{
		{"mm1", "capacity", 0.03, 0.03},
		{"mm1", "minute", 0.3, 0.15},
		{"mm1", "listed", 0.12, 0.06},
		{"mm32", "minute", 0.5, 0.2},
		{"batch", "minute", 0.4, 0.15},
		{"kv", "capacity", 0.08, 0.06},
		{"gateway", "capacity", 0.15, 0.1},
	} {
		t.Run(c.engine+" "+c.mode, func(t *testing.T) {
			t.Parallel()
			m := named(c.engine)
			s := m.score(c.mode, m.truth(50_000), 1, 6)
			half, wrong := s.percentile(50, func(o outcome) float64 { return o.half }), s.percentile(95, func(o outcome) float64 { return o.wrong })
			if s.coverage() < 80 || half > c.widest || wrong > c.worst {
				t.Errorf("\n%s\n%s", header, s.row(m.name, m.about, ""))
			}
		})
	}
}

func TestLongRunsFindWhatTheFormulaGives(t *testing.T) {
	m := named("mm1")
	formula := m.truth(0)
	m.missed = nil
	// By hand: 22.79/25 · exp(22.79 − 25) = 0.1.
	if long := m.truth(300_000); math.Abs(formula-22.79) > 0.005 || math.Abs(long/formula-1) > 0.015 {
		t.Errorf("the formula gives %v and long runs %v, want 22.79", formula, long)
	}
}
