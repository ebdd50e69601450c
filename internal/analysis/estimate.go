package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
)

// Estimate is the highest rate that an arm carries in steady state, with its 95% interval.
type Estimate struct {
	Rate float64 `json:"rate"`
	Low  float64 `json:"low"`
	// High is nil, and AtLeast true, where no rate was too much for the engine. Rate is then Low.
	High    *float64 `json:"high"`
	AtLeast bool     `json:"at_least"`
	// OutputTokens is the tokens a second at Rate.
	OutputTokens *float64 `json:"output_tokens_s"`
	// Work takes its place on an API without a stream: the inputs, documents or seconds of audio a second at Rate.
	Work *float64 `json:"work_s,omitzero"`
	// Backlog is the throughput under backlog, which Rate never exceeds; nil if there was none.
	Backlog *float64 `json:"backlog_throughput"`
	// Requests counts the measured requests that it rests on.
	Requests int `json:"requests"`
	// Stopped says why a study that chose its own rates ended. It is empty for a sweep, and while it is unfinished.
	Stopped capacity.Reason `json:"stopped,omitempty"`
}

// Rank is an arm's place by its estimated capacity.
type Rank struct {
	Arm string `json:"arm"`
	// Place counts from 1. Arms that cannot be told apart share one, and are Tied.
	Place int  `json:"place"`
	Tied  bool `json:"tied"`
	// Ratio is its capacity over the first arm's. Low and High are its 95% interval; High is nil where it has no upper end.
	Ratio float64  `json:"ratio"`
	Low   float64  `json:"low"`
	High  *float64 `json:"high"`
}

// CapacityGoal is the capacity that a plan asks for.
func CapacityGoal(plan *spec.Spec) capacity.Goal {
	return capacity.Goal{
		Objectives: plan.Objectives, Classes: plan.ClassObjectives()[:len(plan.Classes)],
		Attainment: cmp.Or(plan.Attainment, spec.DefaultAttainment), Burstiness: float64(plan.Load.Burstiness),
	}
}

// estimateCapacity takes an arm's trials that count, in the order in which they ran.
func estimateCapacity(plan *spec.Spec, trials []*Trial) capacity.Result {
	if plan.Load.MaxConcurrency > 0 || workload.Timed(plan.Workload) && !plan.Kind.Steered() {
		return capacity.Result{} // a capacity is defined by open-loop Gamma arrivals
	}
	if plan.HasSessions() {
		return estimateSessions(trials, CapacityGoal(plan))
	}
	var inputs []capacity.Trial
	for _, t := range trials {
		if t.Observed != nil {
			inputs = append(inputs, *t.Observed)
		}
	}
	return capacity.Estimate(inputs, CapacityGoal(plan))
}

// NoCapacity is the finding of an arm that misses its objectives even under the lightest load.
const NoCapacity Code = "no_capacity"

// publish gives an arm the estimate that its trials led to, with its doubts.
func (b *builder) publish(arm *Arm, found capacity.Result, trials []*Trial) {
	arm.Weakest = cmp.Or(arm.Weakest, weakestOf(b.Plan, found))
	if found.Kind == capacity.None && arm.Capacity == nil {
		arm.Findings.warn(NoCapacity, nil)
	}
	if !(found.Rate > 0) {
		return
	}
	if found.Kind == capacity.AtLeast && found.Low == 0 {
		arm.Findings.doubt(0, "estimate_unbounded", nil)
		return
	}
	e := bareEstimate(found)
	e.Stopped = capacity.Reason(b.Plan.Arm(arm.Name).Stopped)
	if found.Backlog > 0 {
		e.Backlog = &found.Backlog
	}
	if most := arm.Saturation; most != nil {
		e.Rate, e.Low = min(e.Rate, *most), min(e.Low, *most)
	}
	if e.AtLeast {
		e.Rate = e.Low // the bound that holds at 95%
	}
	if each := yieldOf(trials, e.Rate); each != nil && trials[0].Work != nil {
		e.Work = new(tidy(e.Rate * *each))
	} else if each != nil {
		e.OutputTokens = new(tidy(e.Rate * turnsEach(trials) * *each))
	}
	arm.Estimate = e
	for _, doubt := range found.Doubts {
		if doubt == capacity.BacklogUnseen && e.AtLeast {
			continue // "at least" says so
		}
		arm.Findings.add(Finding{
			Code: Code("estimate_" + doubt), Doubt: escapesInterval(doubt, found), From: spec.Number(e.Low),
			Values: Values{"backlog": found.Backlog, "slower": found.Drift > 0, "drift": math.Abs(found.Drift)},
		})
	}
	arm.boundCapacity()
	if b.Plan.Kind.Steered() {
		arm.doubtIfOutrun(trials, CapacityGoal(b.Plan).Attainment)
	}
}

// doubtIfOutrun says so where a trial of some length passed well above an interval that the throughput under backlog holds down.
func (a *Arm) doubtIfOutrun(trials []*Trial, attainment float64) {
	e, passed := a.Estimate, 0.0
	for _, t := range trials {
		if t.Offered >= 100 && t.Attainment != nil && *t.Attainment >= attainment && !t.Growing {
			passed = max(passed, float64(t.Rate))
		}
	}
	if e.High != nil && e.Backlog != nil && *e.Backlog <= *e.High && passed > 1.1**e.High {
		a.Findings.doubt(spec.Number(e.Low), "estimate_outrun", Values{"rate": spec.Number(passed), "backlog": *e.Backlog})
	}
}

func bareEstimate(found capacity.Result) *Estimate {
	e := &Estimate{Rate: found.Rate, Low: found.Low, AtLeast: found.Kind == capacity.AtLeast, Requests: found.Requests}
	if !e.AtLeast {
		e.High = &found.High
	}
	return e
}

// escapesInterval tells the doubts that the interval cannot fully allow for.
func escapesInterval(doubt capacity.Doubt, found capacity.Result) bool {
	const notableDrift = 0.05
	switch doubt {
	case capacity.Collapse, capacity.Crowding, capacity.BacklogUnseen:
		return false
	case capacity.Drift:
		return math.Abs(found.Drift) >= notableDrift
	}
	return true
}

// yieldOf is the mean length of a reply, or without a stream its mean work, less the share of requests that fail at rates up to about that one.
func yieldOf(trials []*Trial, rate float64) *float64 {
	var sum float64
	var completed, offered, failed int
	for _, t := range trials {
		switch completed += t.Completed; {
		case t.Work != nil && t.Work.Completed != nil:
			sum += *t.Work.Completed
		case t.Work == nil && t.OutputTokens != nil:
			sum += float64(*t.OutputTokens)
		default:
			return nil
		}
		if float64(t.Rate) <= 1.05*rate && !t.StoppedEarly {
			offered, failed = offered+t.Offered, failed+t.Failed
		}
	}
	return ratio(sum*(1-float64(failed)/float64(max(offered, 1))), completed)
}

// boundCapacity gives the highest passing rate of a grid the estimate's interval, stretched to hold it.
func (a *Arm) boundCapacity() {
	m, e := a.Capacity, a.Estimate
	if m == nil {
		return
	}
	m.OpenEnded = e.AtLeast
	m.Interval = &Interval{min(e.Low, m.Value), max(*cmp.Or(e.High, &e.Rate), m.Value)}
	if e.High != nil && m.Value > *e.High {
		a.Findings.doubt(spec.Number(m.Value), "estimate_below_grid", Values{"rate": spec.Number(m.Value), "high": *e.High})
	}
}

// rank orders the arms that have an estimate, unless all are only lower bounds.
func rank(arms []*Arm) []Rank {
	arms = slices.DeleteFunc(slices.Clone(arms), func(a *Arm) bool { return a.Estimate == nil })
	if len(arms) < 2 || !slices.ContainsFunc(arms, func(a *Arm) bool { return !a.Estimate.AtLeast }) {
		return nil
	}
	slices.SortStableFunc(arms, func(a, b *Arm) int { return cmp.Compare(b.Estimate.Rate, a.Estimate.Rate) })
	return place(arms)
}

// place starts a new place only for an arm that is surely behind the first of the place before.
func place(arms []*Arm) []Rank {
	ranking := []Rank{{Arm: arms[0].Name, Place: 1, Ratio: 1, Low: 1, High: new(1.0)}}
	leader := 0
	for i := 1; i < len(arms); i++ {
		r := ratioOf(arms[i].Estimate, arms[0].Estimate)
		if high := ratioOf(arms[i].Estimate, arms[leader].Estimate).High; high != nil && *high < 1 {
			leader = i
		} else {
			r.Tied, ranking[leader].Tied = true, true
		}
		r.Arm, r.Place = arms[i].Name, leader+1
		ranking = append(ranking, r)
	}
	return ranking
}

// ratioOf combines two independent intervals on a log scale, each side apart, since they need not be even.
func ratioOf(a, b *Estimate) Rank {
	below := func(e *Estimate) float64 { return math.Log(e.Rate / e.Low) }
	above := func(e *Estimate) float64 { return math.Log(*cmp.Or(e.High, new(math.Inf(1))) / e.Rate) }
	ratio := a.Rate / b.Rate
	r := Rank{Ratio: tidy(ratio), Low: tidy(ratio / math.Exp(math.Hypot(below(a), above(b))))}
	if high := ratio * math.Exp(math.Hypot(above(a), below(b))); !math.IsInf(high, 1) {
		r.High = new(tidy(high))
	}
	return r
}
