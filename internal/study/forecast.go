package study

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/stats"
)

// Question is what the operator knows or guesses. Its fields are flags of loadline plan.
type Question struct {
	Mu      *float64      `group:"Engine" placeholder:"RATE" help:"The engine's throughput when saturated, in requests a second."`
	Rhos    []float64     `group:"Engine" name:"rho" type:"list" default:"0.5,0.7,0.8,0.9,0.95" help:"Offered loads, as shares of --mu."`
	Latency time.Duration `group:"Engine" placeholder:"DURATION" help:"How long one request takes on the idle engine, such as 2.5s."`

	CV       float64 `group:"Experiment" name:"cv" default:"0.05" help:"Spread of goodput between runs, as a share of its mean."`
	Effect   float64 `group:"Experiment" name:"mde" default:"0.05" help:"The difference between arms to show, as a share."`
	Arms     int     `group:"Experiment" default:"1" help:"Engines to measure."`
	Runs     int     `group:"Experiment" default:"3" help:"Repeats of each point."`
	Requests int     `group:"Experiment" name:"num-prompts" default:"1000" help:"Requests in each window."`

	// Listed says that the sweep is to offer Rhos, and not search for loads of its own.
	Listed     bool             `kong:"-"`
	Objectives stats.Objectives `kong:"-"`
}

// Forecast is the answer, and the model of `plan --format json`.
type Forecast struct {
	Mu     *float64 `json:"mu"`
	Warmup []load   `json:"warmup"`
	// P99Completions leaves ten samples beyond a p99. Below P99Fewest, even the maximum does not bound it at 95%.
	P99Completions int `json:"p99_completions"`
	P99Fewest      int `json:"p99_fewest"`

	CV          float64  `json:"cv"`
	Effects     []effect `json:"mde"`
	Target      float64  `json:"mde_target"`
	RunsNeeded  int      `json:"runs_needed"`
	RunsNeededT int      `json:"runs_needed_t"`

	// Sweep is nil without Mu.
	Sweep *sweepCost `json:"sweep"`
	// Capacity is the time of the capacity command; nil without Mu.
	Capacity *capacityCost `json:"capacity"`
	// Goodput is the value for --goodput; "" without objectives.
	Goodput string                 `json:"goodput"`
	Trace   *workload.TraceSummary `json:"trace,omitzero"`
}

// load is one offered rate, taken as an M/M/1 queue.
type load struct {
	Rho          float64 `json:"rho"`
	Lambda       float64 `json:"lambda"`
	Relaxation   float64 `json:"t_rel_s"`
	Warm         float64 `json:"warm_s"`
	WarmRequests int     `json:"warm_requests"`
	// RefillRequests is the number in flight at steady state, by Little's law.
	RefillRequests int `json:"refill_requests"`
	// LeadInRequests and TrialSeconds are what a sweep would use.
	LeadInRequests int     `json:"lead_in_requests"`
	TrialSeconds   float64 `json:"trial_s"`
}

// effect is the least relative difference that so many runs of each arm can show.
type effect struct {
	Runs    int     `json:"runs"`
	Normal  float64 `json:"mde"`
	Student float64 `json:"mde_t"`
}

// sweepCost is the cost of measuring every load.
type sweepCost struct {
	Arms     int     `json:"arms"`
	Runs     int     `json:"runs"`
	Requests int     `json:"num_prompts"`
	Trials   int     `json:"trials"`
	Seconds  float64 `json:"time_s"`
	// Searched says that it is a sweep without --rates: a search, and then the grid that it lays.
	Searched bool `json:"searched"`
}

type capacityCost struct {
	Seconds     float64 `json:"time_s"`
	MostSeconds float64 `json:"most_time_s"`
}

// Plan answers the question. Its errors name the flag to change.
func Plan(q Question) (*Forecast, error) {
	if err := q.validate(); err != nil {
		return nil, err
	}
	f := &Forecast{
		Mu: q.Mu, CV: q.CV, Target: q.Effect, Goodput: q.Objectives.String(),
		P99Completions: 10 * 100, P99Fewest: spec.RoundUp(math.Log(0.05) / math.Log(0.99)),
	}
	f.RunsNeeded, f.RunsNeededT = runsNeeded(q.CV, q.Effect)
	for _, runs := range slices.Compact(slices.Sorted(slices.Values([]int{2, 3, 5, 10, 20, max(q.Runs, 2), f.RunsNeeded}))) {
		f.Effects = append(f.Effects, effect{runs, normalEffect(q.CV, runs), studentEffect(q.CV, runs)})
	}
	if q.Mu != nil {
		f.addLoads(q)
	}
	return f, nil
}

func (f *Forecast) addLoads(q Question) {
	mu := *q.Mu
	engine := spec.Sizing{Throughput: mu, Latency: q.Latency}
	plan := &spec.Spec{Kind: spec.Sweep, Objectives: q.Objectives, Protocol: spec.Protocol{Sizing: []spec.Sizing{engine}}}
	f.Sweep = &sweepCost{Arms: q.Arms, Runs: q.Runs, Requests: q.Requests, Trials: q.Arms * q.Runs * len(q.Rhos)}
	for _, rho := range q.Rhos {
		l := load{Rho: rho, Lambda: rho * mu, Relaxation: spec.Relaxation(mu, rho), Warm: spec.Settling(mu, rho)}
		l.WarmRequests = spec.RoundUp(l.Lambda * l.Warm)
		// The time in an M/M/1 system, unless a request is known to last longer.
		l.RefillRequests = spec.RoundUp(max(rho/(1-rho), l.Lambda*engine.Loaded(l.Lambda)))
		l.LeadInRequests = plan.Phases(l.Lambda).LeadIn
		l.TrialSeconds = plan.TrialTime("", l.Lambda, q.Requests).Seconds()
		f.Warmup = append(f.Warmup, l)
		f.Sweep.Seconds += float64(q.Arms*q.Runs) * l.TrialSeconds
	}
	study := func(kind spec.Kind) *spec.Spec {
		p := spec.Default(kind)
		p.Arms, p.Objectives, p.Load.Runs, p.Load.NumPrompts = make([]spec.Arm, 1), q.Objectives, q.Runs, q.Requests
		return p
	}
	arms, took := float64(q.Arms), price(study(spec.Capacity), engine)
	f.Capacity = &capacityCost{arms * took.Likely.Seconds(), arms * took.Most.Seconds()}
	if !q.Listed {
		searched := study(spec.Sweep)
		f.Sweep.Seconds, f.Sweep.Searched = arms*price(searched, engine).Likely.Seconds(), true
		f.Sweep.Trials = q.Arms * q.Runs * len(searched.Load.Rates)
	}
}

func (q Question) validate() error {
	if q.Mu != nil && !(*q.Mu >= 1e-6 && *q.Mu <= 1e9) {
		return fmt.Errorf("--mu is the engine's throughput in requests a second, from 0.000001 to a billion, not %v", *q.Mu)
	}
	for _, rho := range q.Rhos {
		if !(rho >= 1e-6 && rho <= 1-1e-6) {
			return fmt.Errorf("--rho is a share of --mu, above 0 and below 1, not %v: at 1 or more a queue never settles", rho)
		}
	}
	switch {
	case !(q.CV >= 0 && q.CV <= 1):
		return fmt.Errorf("--cv is a share from 0 to 1, not %v; write 5%% as 0.05", q.CV)
	case !(q.Effect >= 1e-4 && q.Effect <= 1):
		return fmt.Errorf("--mde is a share from 0.0001 to 1, not %v; write 4%% as 0.04", q.Effect)
	case q.Latency < 0:
		return fmt.Errorf("--latency cannot be negative: %v", q.Latency)
	case min(q.Arms, q.Runs, q.Requests) < 1 || max(q.Arms, q.Runs) > 10_000 || q.Requests > 1e9:
		return errors.New("--arms and --runs must be from 1 to 10000, and --num-prompts from 1 to a billion")
	}
	return nil
}
