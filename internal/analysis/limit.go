package analysis

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/capacity"
	dialect "github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

// Limit says what keeps an arm from carrying more.
type Limit struct {
	Cause Cause `json:"cause"`
	// Objectives are those that break first. It is empty where requests fail, or the queue grows, before any does.
	Objectives []stats.Metric `json:"objectives"`
	// Sign names what was seen, and Values are its figures. Package report has a sentence for each sign.
	Sign   Code   `json:"sign"`
	Values Values `json:"values,omitempty"`
	// Evidence words the sign in one line, and Advice names what to try on this engine. Print them as they are.
	Evidence string `json:"evidence"`
	Advice   string `json:"advice"`
}

// Cause is what an engine, or loadline, runs out of.
type Cause string

// The causes.
const (
	CauseSlots   Cause = "slots"
	CauseKVCache Cause = "kv_cache"
	CausePrefill Cause = "prefill"
	CauseDecode  Cause = "decode"
	CauseErrors  Cause = "errors"
	CauseClient  Cause = "client"
	CauseUnknown Cause = "unknown"
)

// NothingBroke is the sign of an arm that carried all that it was offered.
const NothingBroke Code = "nothing_broke"

func limited(cause Cause, sign Code, v Values) *Limit {
	for name, value := range v {
		if figure, is := value.(float64); is {
			v[name] = tidy(figure)
		}
	}
	return &Limit{Cause: cause, Sign: sign, Values: v}
}

// limitOf takes an arm with its estimate, and its trials that count. It is nil without a trial at a finite rate.
func (b *builder) limitOf(arm *Arm, trials []*Trial) *Limit {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return t.strain == nil })
	slices.SortStableFunc(trials, func(x, y *Trial) int { return cmp.Compare(x.Rate, y.Rate) })
	rate := *cmp.Or(arm.CapacityRate, new(0.0))
	if arm.Estimate != nil {
		rate = arm.Estimate.Rate
	}
	near := atTheKnee(trials, rate, b.Plan.Attainment)
	if len(near) == 0 || arm.Estimate != nil && arm.Estimate.AtLeast {
		for _, t := range slices.Concat(b.report.SetAside, b.report.Search) {
			if t.Arm == arm.Name && t.ClientLimited && (len(trials) == 0 || t.Rate > trials[len(trials)-1].Rate) {
				return limited(CauseClient, "agents_behind", Values{"rate": t.Rate})
			}
		}
		if len(trials) == 0 {
			return nil
		}
		return limited(CauseUnknown, NothingBroke, Values{"rate": trials[len(trials)-1].Rate})
	}
	d := diagnosis{strain: poolStrain(near, trials), plan: b.Plan, arm: b.Plan.Arm(arm.Name), near: near}
	var all, keptUp, behind []capacity.Trial
	for _, t := range trials {
		all = append(all, *t.Observed)
	}
	for _, t := range near {
		if d.offered, d.missed = d.offered+t.Offered, d.missed+t.Offered-t.Good; t.Growing {
			behind = append(behind, *t.Observed)
		} else {
			keptUp = append(keptUp, *t.Observed)
		}
	}
	d.Delays = capacity.Explain(all, keptUp, behind)
	return d.limit()
}

// atTheKnee picks, of trials that ascend by rate, those about the capacity, and as many above it as it takes to
// see the engine give way. Far past the knee everything is full and every objective breaks, which tells nothing.
func atTheKnee(trials []*Trial, rate, attainment float64) (near []*Trial) {
	const below, above, fewestSlow = 0.8, 1.15, 10
	slow := 0
	for i, t := range trials {
		if slow >= fewestSlow && float64(t.Rate) > above*rate && t.Rate > trials[i-1].Rate {
			break
		}
		// Where it may pass, half of the misses that are allowed are enough to learn from.
		if share := t.weakest(); float64(t.Rate) >= below*rate && share < (1+attainment)/2 {
			near = append(near, t)
			slow += one(share < attainment) * (t.Offered - t.Good)
		}
	}
	if slow == 0 { // the objectives are so lax that no trial was long enough to break one
		return slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return !t.Growing || float64(t.Rate) < below*rate })
	}
	return near
}

// weakest is the attainment that decides whether a trial passes.
func (t *Trial) weakest() float64 { return *cmp.Or(t.WeakestClass().Attainment, t.Attainment) }

// diagnosis is the evidence of the trials at the knee.
type diagnosis struct {
	*strain
	capacity.Delays
	plan            *spec.Spec
	arm             *spec.Arm
	near            []*Trial
	offered, missed int
}

func (d *diagnosis) limit() *Limit {
	// Misses that are within what is allowed limit nothing: the queue is what gave way.
	fails := slices.ContainsFunc(d.near, func(t *Trial) bool { return t.weakest() < d.plan.Attainment })
	if fails && 2*d.failed >= d.missed {
		var failures []Failure
		for _, t := range d.near {
			failures = append(failures, t.Failures...)
		}
		return limited(CauseErrors, "failing", Values{"share": *ratio(d.failed, d.offered), "failures": mergeFailures(failures)})
	}
	most := max(d.broke[stats.TTFT], d.broke[stats.TPOT], d.broke[stats.E2EL])
	first := slices.DeleteFunc([]stats.Metric{stats.TTFT, stats.TPOT, stats.E2EL}, func(m stats.Metric) bool {
		return !fails || d.broke[m] == 0 || 3*d.broke[m] < 2*most
	})
	l := d.allowForLostPrefixes(d.explain(first))
	l.Objectives = first
	return l
}

func (d *diagnosis) explain(first []stats.Metric) *Limit {
	waits, decodes := slices.Contains(first, stats.TTFT), slices.Contains(first, stats.TPOT)
	switch {
	case len(first) > 0 && 2*d.ours >= d.missed:
		return limited(CauseClient, "held_back", Values{"share": *ratio(d.ours, d.missed), "cap": d.plan.Load.MaxConcurrency})
	case d.Wait == 0:
		return limited(CauseUnknown, "unfinished", nil)
	case d.near[0].Work != nil: // every sign below rests on the time of the first token
		return limited(CauseUnknown, "no_stream", nil)
	case d.Wait+d.Decode < 1.1*(d.Unqueued+d.Alone) && d.Wait < 1.5*d.Unqueued && 2*d.missed > d.offered:
		return d.whenIdle(waits || !decodes && d.Wait > d.Decode, decodes)
	case d.preemptions >= max(3, float64(d.offered)/100):
		return limited(CauseKVCache, "preempted", Values{"preemptions": d.preemptions, "requests": d.offered})
	case waits && decodes:
		before, after := d.beforeFirstToken(), d.afterFirstToken()
		if before.Cause != after.Cause {
			return limited(CauseUnknown, "together", Values{"rate": d.near[len(d.near)-1].Rate})
		}
		return after
	case waits || len(first) == 0 || !decodes && d.Wait-d.Unqueued > d.Decode-d.Alone:
		return d.beforeFirstToken()
	}
	return d.afterFirstToken()
}

// whenIdle explains misses that owe nothing to load. A slow first token is
// the prompt's doing only if the idle control, which has next to none, was much quicker.
func (d *diagnosis) whenIdle(waits, decodes bool) *Limit {
	v := Values{"wait_ms": 1000 * d.Wait, "control_ms": d.near[0].IdleBefore, "step_ms": 1000 * d.Step, "whole_ms": 1000 * (d.Wait + d.Decode)}
	switch control := d.near[0].IdleBefore / 1000; {
	case !waits || decodes:
		return limited(CauseDecode, "slow_alone", v)
	case control > 0 && d.Wait > 2*control:
		return limited(CausePrefill, "long_prompt", v)
	}
	return limited(CauseUnknown, "late_alone", v)
}

// afterFirstToken explains slow decoding.
func (d *diagnosis) afterFirstToken() *Limit {
	v := Values{"stalls": d.Stalls / d.Decode, "crowd": d.Crowd / d.Decode, "step_ms": 1000 * d.Step, "whole_ms": 1000 * (d.Unqueued + d.Alone)}
	switch {
	case d.Stalls+d.Crowd < 0.6*(d.Decode-d.Alone) || d.Decode <= d.Alone:
		return limited(CauseUnknown, "unexplained", nil)
	case d.Stalls > clearly*d.Crowd:
		return limited(CausePrefill, "prompts_stall", v)
	case d.Crowd > clearly*d.Stalls:
		return limited(CauseDecode, "crowded", v)
	}
	return limited(CauseUnknown, "stalled_and_crowded", v)
}

// clearly is how much one cost must outweigh another to be named alone.
const clearly = 1.3

// beforeFirstToken explains a queue. A full batch is the cause only if a larger one would serve more:
// an engine that is short of compute fills any batch.
func (d *diagnosis) beforeFirstToken() *Limit {
	const explains, noGain = 0.75, 0.8
	shares := Values{"reading": min(d.Reading, 1), "making": min(d.Making, 1)}
	switch {
	case d.Prompts >= explains*d.Wait:
		return limited(CausePrefill, "prompts_queue", Values{"share": min(d.Prompts/d.Wait, 1), "wait_ms": 1000 * d.Wait})
	case d.Prompts >= explains/2*d.Wait && d.pace.mean() > 0.8*d.pace.most:
		return limited(CausePrefill, "prompts_paced", Values{"tokens_s": d.pace.mean()})
	case d.Decode == 0 && !d.full():
		return limited(CauseUnknown, "one_piece", nil)
	case !d.full():
		return limited(CauseUnknown, "unexplained", nil)
	case d.Reading+d.Making < noGain:
		return d.outOfRoom()
	case d.Reading > clearly*d.Making:
		return limited(CausePrefill, "busy_reading", shares)
	case d.Making > clearly*d.Reading:
		return limited(CauseDecode, "busy_making", shares)
	}
	return limited(CauseUnknown, "busy", shares)
}

// outOfRoom tells a limit on requests from one on tokens. Records can do so only where lengths vary.
func (d *diagnosis) outOfRoom() *Limit {
	const fewestToCompare = 50
	most, running, usage := d.requests.most, d.gauge("running"), d.gauge("kv_usage")
	if running > 0 {
		most = d.mostRunning
	}
	v := Values{"requests": most, "tokens": d.tokens.most}
	if !math.IsNaN(usage) {
		v["kv_usage"] = usage
	}
	switch {
	case d.gauge("waiting") == 0 && !slices.ContainsFunc(d.readings, func(g map[string]float64) bool { return g["waiting"] > 0 }):
		return limited(CauseUnknown, "queue_elsewhere", v)
	case most == statedSlots(d.arm):
		return limited(CauseSlots, "slots_stated", v)
	case d.cacheFull():
		return limited(CauseKVCache, "kv_full", v)
	case usage*(1+2/running) < 0.9 && running >= 0.9*most:
		return limited(CauseSlots, "slots_full", v)
	case d.shrinks() < 0.1 && d.missed >= fewestToCompare:
		return limited(CauseSlots, "requests_flat", v)
	case d.shrinks() > 0.5 && d.missed >= fewestToCompare:
		return limited(CauseKVCache, "tokens_flat", v)
	}
	return limited(CauseUnknown, "batch_full", v)
}

// statedSlots is the most requests that an engine says it runs at once; NaN if it does not say.
func statedSlots(arm *spec.Arm) float64 {
	for _, server := range arm.Servers {
		known, _ := dialect.Lookup(server.Engine)
		if slots, err := strconv.ParseFloat(server.Settings[known.SlotsSetting], 64); err == nil {
			return slots
		}
	}
	return math.NaN()
}
