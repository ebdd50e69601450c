package study

import (
	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// SimulateTune follows the strategy of a tune with no agents and no folder, for
// benchmarks in virtual time. serve plays each trial; load names its traffic, which arms share.
func SimulateTune(plan *spec.Spec, serve func(arm, load string, trial capacity.Plan) capacity.Trial) error {
	h := history{plan: plan, estimates: map[evidence]capacity.Result{}}
	for {
		switch s := tune(h); {
		case s.plan != nil:
			*plan = *s.plan
		case s.trial != nil:
			t := s.trial
			observed := serve(t.Arm, t.name, capacity.Plan{Rate: float64(t.Rate), LeadIn: t.phases.LeadIn, Window: t.window, Tail: t.phases.Tail})
			h.now = append(h.now, finding{Trial: t.Trial, state: result.Measured, sent: true, observed: &observed})
		default:
			return s.err
		}
	}
}
