package analysis

import (
	"slices"

	"github.com/loadline/loadline/internal/result"
)

// checkIdleControls looks for a change in the time that the idle engine takes over
// one small request. trials are those that count, in the order in which they ran.
// A host may hiccup, so several controls in a row must be slow.
func (a *Arm) checkIdleControls(trials []*Trial) {
	var controls []float64
	var around []*Trial
	for _, t := range trials {
		for _, ms := range []float64{t.IdleBefore, t.IdleAfter} {
			if ms > 0 {
				controls, around = append(controls, ms), append(around, t)
			}
		}
	}
	inRow, factor, slack := min(3, len(controls)/2), 1.3, 10.0
	switch inRow {
	case 0:
		return
	case 1:
		factor, slack = 3, 100
	}
	// Each stretch is judged by the control in it that least supports a change.
	stretch := func(from int) []float64 { return controls[from : from+inRow] }
	quick := 0
	for i := range len(controls) - inRow + 1 {
		if slices.Max(stretch(i)) < slices.Max(stretch(quick)) {
			quick = i
		}
	}
	for i := range len(controls) - inRow + 1 {
		if slices.Min(stretch(i)) > factor*slices.Max(stretch(quick))+slack {
			a.Findings.doubt(0, "engine_speed", Values{
				"slowed": i > quick, "quick_ms": median(stretch(quick)), "slow_ms": median(stretch(i)), "trials": []result.Trial{around[i].Trial},
			})
			return
		}
	}
}

// checkReplaced names the engine's faults in attempts that a later one replaced.
// A retry after a failure under load keeps only the runs that the engine survived.
func (b *builder) checkReplaced(arm *Arm) {
	var underLoad []result.Trial
	for _, t := range b.report.SetAside {
		if t.Arm != arm.Name || slices.Contains(b.report.Missing, t.Trial) || slices.Contains(b.Plan.Redone, t.Seq) {
			continue
		}
		if t.State == result.Failed && t.Offered > 0 {
			underLoad = append(underLoad, t.Trial)
			continue
		}
		for _, f := range t.Findings {
			if f.Code == result.EngineChanged || f.Code == result.EngineHung {
				arm.Findings.add(Finding{Code: "earlier_fault", Trial: &t.Trial, Values: f.Values})
			}
		}
	}
	if len(underLoad) > 0 { // trials are set aside from the lowest rate up
		arm.Findings.doubt(underLoad[0].Rate, "survivors", Values{"trials": underLoad})
	}
}
