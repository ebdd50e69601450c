// Package manifest reads the declaration of a sweep: what is measured, under
// what load, and on which builds and hardware.
//
// A manifest is the operator's word. Loading one never fetches or runs
// anything, and proves nothing about what a server really loaded.
package manifest

import (
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Sweep is a manifest of the schema loadline.sweep/v1, with its defaults filled in.
// The file sweep.schema.json describes each field.
type Sweep struct {
	// SHA256 is the digest of the file's canonical JSON, so layout and key order do not change it.
	SHA256 string `json:"-"`

	Subject    Subject           `json:"subject"`
	Workload   loadcore.Workload `json:"workload"`
	Load       Traffic           `json:"load"`
	Protocol   Protocol          `json:"protocol"`
	Objectives Objectives        `json:"objectives"`
	Arms       []Arm             `json:"arms"`
	// Classes are those of a mix, whose Workload has the dataset "mix".
	Classes []Class `json:"classes,omitempty"`
}

// Class is a share of the traffic, with its own workload.
type Class struct {
	Name     string            `json:"name"`
	Share    float64           `json:"share"`
	Workload loadcore.Workload `json:"workload"`
	// Objectives are empty where the class takes those of the sweep.
	Objectives stats.Objectives `json:"objectives,omitzero"`
	// Headers names those that its requests add. The mix file gives their values.
	Headers []string `json:"headers,omitempty"`
}

// Subject is the model that every arm serves. A field that does not apply is empty.
type Subject struct {
	ModelID           string `json:"model_id"`
	ModelRevision     string `json:"model_revision"`
	WeightsSHA256     string `json:"weights_sha256"`
	TokenizerRevision string `json:"tokenizer_revision"`
	TokenizerSHA256   string `json:"tokenizer_sha256"`
	TemplateSHA256    string `json:"template_sha256"`
	AdapterSHA256     string `json:"adapter_sha256,omitzero"`
	Quantization      string `json:"quantization"`
	Precision         string `json:"precision"`
}

// Traffic is the load that every arm is offered.
type Traffic struct {
	// Rates are in requests a second. If there are none, a search chooses them.
	Rates      []float64 `json:"rates"`
	Runs       int       `json:"runs"`
	NumPrompts int       `json:"num_prompts"`
	// Users, in place of Rates, makes a sweep of closed loops.
	Users []int `json:"users,omitempty"`
	// Burstiness is 1 for Poisson arrivals and +Inf for even ones.
	Burstiness float64 `json:"burstiness"`
	// MaxConcurrency is 0 for an open loop.
	MaxConcurrency        int     `json:"max_concurrency,omitzero"`
	ProbeRate             float64 `json:"probe_rate,omitzero"`
	Routing               string  `json:"routing"`
	Path                  string  `json:"path"`
	RequestTimeoutSeconds float64 `json:"request_timeout_seconds"`
	SessionHeader         string  `json:"session_header,omitzero"`
	SessionTokenHeader    string  `json:"session_token_header,omitzero"`
}

// Protocol is what surrounds each measured window.
type Protocol struct {
	Flush     string `json:"flush"`
	OrderSeed int64  `json:"order_seed"`
	// A nil count is sized from the engines' measured capacity.
	WarmupPrompts *int `json:"warmup_prompts,omitzero"`
	RefillPrompts *int `json:"refill_prompts,omitzero"`
	TailPrompts   *int `json:"tail_prompts,omitzero"`
	// MaxLagMillis is 0 where the objectives decide the limit on client delay.
	MaxLagMillis float64 `json:"max_lag_ms,omitzero"`
}

// Objectives say which requests are good, and what share must be at the capacity.
type Objectives struct {
	stats.Objectives
	Attainment float64 `json:"attainment"`
}

// Arm is an engine under test.
type Arm struct {
	Name      string   `json:"name"`
	Endpoints []string `json:"endpoints"`
	// MetricsURL and FlushURL reach past a gateway. Each holds URLs with commas between them.
	MetricsURL string `json:"metrics_url,omitzero"`
	FlushURL   string `json:"flush_url,omitzero"`

	// These are checked against what each endpoint says of itself.
	Engine      string            `json:"engine"`
	Version     string            `json:"version,omitzero"`
	ServedModel string            `json:"served_model"`
	Settings    map[string]string `json:"settings,omitempty"`

	// These are the operator's word alone.
	Build         string `json:"build"`
	Configuration string `json:"configuration"`
	Hardware      string `json:"hardware"`
}

// SameHardware reports whether all arms declare the same hardware, each with as many endpoints.
// If not, the sweep compares systems and says nothing of the engines alone.
func (s *Sweep) SameHardware() bool {
	for _, arm := range s.Arms {
		if arm.Hardware != s.Arms[0].Hardware || len(arm.Endpoints) != len(s.Arms[0].Endpoints) {
			return false
		}
	}
	return true
}
