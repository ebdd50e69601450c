package coordinator

import (
	"time"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Experiment says what to measure. A field left at its zero value takes the
// value of the manifest or of the stored plan, if there is one, or else its
// default. A field that contradicts either is refused.
type Experiment struct {
	// Arms are the engines to measure. Bench and Carryover take one.
	Arms []Arm
	// Workload defaults to random prompts of 1,024 tokens with replies of 128.
	Workload *loadcore.Workload
	// Objectives say which requests are good. With none, every completed one is.
	Objectives stats.Objectives
	// Attainment is the share of offered requests that must be good at the capacity (0.9).
	Attainment float64

	// Rates are in requests a second. Without them Sweep searches for the knee,
	// and Bench sends everything at once, or a trace at its own times.
	Rates []float64
	// Runs is the number of repeats of each point (3; always 1 for Bench).
	Runs int
	// NumPrompts is the number of requests in a window (1,000).
	NumPrompts int
	// Burstiness is the shape of the Gamma gaps (1, which is Poisson).
	Burstiness float64
	// MaxConcurrency caps the requests in flight, which makes the load closed loop.
	MaxConcurrency int
	// Ramp replaces the rate of Bench.
	Ramp *Ramp
	// ProbeRate adds one-token probes that bypass the cap and are reported apart.
	ProbeRate float64
	// Routing deals requests to an arm's endpoints: "random" (the default) or "round-robin".
	Routing string
	// Path is the route to post to; by default that of the workload's API,
	// which is chat for a file of chat messages.
	Path string
	// RequestTimeout defaults to 10 minutes.
	RequestTimeout time.Duration

	// Flush is "auto" (the default; for Bench, "off"), "require" or "off".
	Flush string
	// OrderSeed shuffles the trials.
	OrderSeed *int64
	// These count the requests of each trial's warm-up, lead-in and tail.
	// Sweep sizes them from each engine's measured capacity; Bench has none unless asked.
	WarmupPrompts, RefillPrompts, TailPrompts *int
	// MaxLag is the p99 client delay above which an attempt is INVALID: by
	// default 5% of the TTFT objective and at least 10 ms, or 25 ms without one.
	MaxLag time.Duration

	// ManifestFile names a sweep manifest to run from.
	ManifestFile string
	// Metadata goes into the provenance block. A key "ARM.key" speaks of one arm.
	Metadata map[string]string
}

// Arm is an engine under test.
type Arm struct {
	// Name tells it from the other arms, in reports and when a sweep is continued.
	Name string
	// Endpoints are the base URLs of its replicas.
	Endpoints []string
	// Model defaults to the one that the server lists.
	Model string
	// Engine overrides the detection of its dialect.
	Engine string
}

// Ramp raises the rate from request to request.
type Ramp struct {
	// Strategy is "linear" or "exponential".
	Strategy string
	// StartRPS and EndRPS are the rates of the first request and of the last.
	StartRPS, EndRPS float64
}

func (e *Experiment) request(kind spec.Kind) study.Request {
	r := study.Request{
		ManifestFile: e.ManifestFile, Engines: map[string]string{},
		WorkloadOver: func(*loadcore.Workload) (*loadcore.Workload, error) { return e.Workload, nil },
	}
	r.Kind, r.Objectives, r.Attainment, r.Metadata, r.OrderSeed = kind, e.Objectives, e.Attainment, e.Metadata, e.OrderSeed
	r.Load = spec.Load{
		Runs: e.Runs, NumPrompts: e.NumPrompts, Burstiness: spec.Number(e.Burstiness), MaxConcurrency: e.MaxConcurrency,
		Ramp: (*spec.Ramp)(e.Ramp), ProbeRate: e.ProbeRate, Routing: e.Routing, Path: e.Path, RequestTimeout: e.RequestTimeout,
	}
	r.Protocol = spec.Protocol{
		Flush: e.Flush, WarmupPrompts: e.WarmupPrompts, RefillPrompts: e.RefillPrompts, TailPrompts: e.TailPrompts, MaxLag: e.MaxLag,
	}
	for _, rate := range e.Rates {
		r.Load.Rates = append(r.Load.Rates, spec.Number(rate))
	}
	for _, arm := range e.Arms {
		r.Arms = append(r.Arms, spec.Arm{Name: arm.Name, Endpoints: arm.Endpoints, Model: arm.Model})
		r.Engines[arm.Name] = arm.Engine
	}
	return r
}
