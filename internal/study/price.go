package study

import (
	"cmp"
	"math"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/spec"
)

// usualKnee is the share of its throughput under backlog at which an engine's capacity is taken to lie, until it is measured.
const usualKnee = 0.9

// price is how long all of a study is likely to take, and the most that it may. Where the
// plan has not measured its arms, each is taken to be like guess. It also fills in the plan's rates and sizing.
func price(plan *spec.Spec, guess spec.Sizing) capacity.Forecast {
	var total capacity.Forecast
	sized, searched := len(plan.Protocol.Sizing) > 0, len(plan.Load.Levels()) == 0
	limits := capacity.Limits{Precision: plan.Goal.Precision, Requests: plan.Goal.MaxRequests, MaxRate: plan.Goal.MaxRate}
	if plan.Kind.Grid() {
		limits = searchLimits(plan)
	}
	for _, arm := range plan.Arms {
		if guess.Arm = arm.Name; !sized {
			plan.Protocol.Sizing = append(plan.Protocol.Sizing, guess)
		}
		if searched && arm.Stopped == "" {
			one := capacity.Price(guess.Throughput, guess.Latency, limits)
			total.Likely, total.Most = total.Likely+one.Likely, total.Most+one.Most
		}
	}
	if knee := usualKnee * guess.Throughput; searched && plan.Kind.Grid() {
		plan.Load.Rates = gridAround([]bracket{{knee * (1 - limits.Precision), knee * (1 + limits.Precision), knee}}, cmp.Or(plan.Goal.MaxRate, math.Inf(1)))
	}
	return capacity.Forecast{Likely: total.Likely + plan.GridTime(), Most: total.Most + plan.GridTime()}
}
