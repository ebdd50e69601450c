// Package spec holds the one description of a study. Flags, a manifest and a
// stored folder all become a Spec, whose defaults and checks are here. It sends
// nothing, and knows nothing of trials' results.
package spec

import (
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Spec is everything decided before trials run. It holds no secret. A folder
// stores it as a plan; adding arms, rates or repeats stores a further, whole one.
//
// A field with a flag tag is a setting: Overlay takes it from what the user gave.
type Spec struct {
	Format  int       `json:"format"`
	Kind    Kind      `json:"kind"`
	Created time.Time `json:"created"`
	Build   Build     `json:"build"`

	Arms       []Arm             `json:"arms"`
	Workload   loadcore.Workload `json:"workload"`
	Fit        workload.Fit      `json:"fit"`
	Load       Load              `json:"load"`
	Protocol   Protocol          `json:"protocol"`
	Objectives stats.Objectives  `json:"objectives" flag:"--goodput"`
	// Classes are those of a mix, whose Workload holds only what they share. Mix gives those of any study.
	Classes []Class `json:"classes,omitempty"`
	// Attainment is the share of offered requests that must be good at the capacity.
	Attainment float64 `json:"attainment" flag:"--attainment"`
	// Goal never binds: a later command may ask for more precision, or push less hard.
	Goal Goal `json:"goal,omitzero"`
	// Redone lists the attempts, by Seq, that the user asked to have repeated. They stay stored, and reach no figure.
	Redone []int `json:"redone,omitempty"`

	// Binding is nil for a run without a manifest, which is labelled unbound.
	Binding *Binding `json:"binding,omitzero"`
	// Metadata is the operator's own words. A key "ARM.key" speaks of one arm.
	Metadata map[string]string `json:"metadata"`
	// Warnings come from the preflight and the workload: omitted fields, skipped rows.
	Warnings []string `json:"warnings"`
}

// Arm finds an arm by its name, or returns nil.
func (p *Spec) Arm(name string) *Arm {
	if i := slices.IndexFunc(p.Arms, func(arm Arm) bool { return arm.Name == name }); i >= 0 {
		return &p.Arms[i]
	}
	return nil
}

// Arm is an engine under test.
type Arm struct {
	Name string `json:"name"`
	// Endpoints are base URLs, without a trailing "/" or "/v1".
	Endpoints []string `json:"endpoints" flag:"--arm"`
	Model     string   `json:"model" flag:"--model"`
	// MetricsURL and FlushURL reach past a gateway.
	MetricsURL string `json:"metrics_url,omitzero" flag:"--metrics-url"`
	FlushURL   string `json:"flush_url,omitzero" flag:"--flush-url"`
	// Servers holds what each endpoint revealed, in the order of Endpoints. It is empty if none answered.
	Servers []Server `json:"servers"`
	// Stopped says why the estimate of its capacity ended; "" if it has not.
	Stopped string `json:"stopped,omitzero"`
	// Setting is empty but in a tune.
	Setting Setting `json:"setting,omitzero"`
	// Cohort counts the sweep commands that added arms before this one. Arms of different cohorts were not interleaved.
	Cohort int `json:"cohort"`
}

// Server is what an endpoint says of itself, through an allowlist of fields.
type Server struct {
	// Engine names a dialect: vllm, sglang, llamacpp, mlx, tgi, transformers or openai.
	Engine       string            `json:"engine"`
	Version      string            `json:"version"`
	Models       []string          `json:"models"`
	ContextLimit int               `json:"context_limit"` // 0 if unknown
	VocabSize    int               `json:"vocab_size"`    // 0 if unknown
	Simulated    bool              `json:"simulated"`
	Settings     map[string]string `json:"settings"`
	// Started marks the start of its process, in no fixed unit; "" if it shows none, or a balancer shows several.
	Started string `json:"process_start,omitzero"`
	// Processes, Ranks and Addresses are set where there are several: processes that
	// answer at its URL, data-parallel ranks in its metrics, and addresses of its name.
	Processes int      `json:"processes,omitzero"`
	Ranks     int      `json:"ranks,omitzero"`
	Addresses []string `json:"addresses,omitzero"`
}

// Load is the traffic that is offered to every arm.
type Load struct {
	// Rates are in requests a second. They are empty until a search has chosen them.
	Rates []Number `json:"rates" flag:"--rates"`
	// Users, in place of Rates, are the numbers of requests that closed loops keep in flight.
	Users []int `json:"users,omitempty" flag:"--users"`
	Runs  int   `json:"runs" flag:"--runs"`
	// NumPrompts is the number of requests in a window.
	NumPrompts int    `json:"num_prompts" flag:"--num-prompts"`
	Burstiness Number `json:"burstiness" flag:"--burstiness"`
	// MaxConcurrency is divided among the agents; 0 is open loop.
	MaxConcurrency int `json:"max_concurrency" flag:"--max-concurrency"`
	// SelfTimed replays a trace at its own times; Rates then holds its mean rate.
	SelfTimed bool    `json:"self_timed"`
	Ramp      *Ramp   `json:"ramp,omitzero" flag:"--ramp-up-strategy"`
	ProbeRate float64 `json:"probe_rate" flag:"--probe-request-rate"`
	// Routing deals requests to an arm's endpoints: random or round-robin. A session stays where it began, unless it is per-turn.
	Routing string `json:"routing" flag:"--routing"`
	// SessionHeader names each session to a router, and SessionTokenHeader is one that a router issues and sessions send back.
	SessionHeader      string `json:"session_header,omitzero" flag:"--session-header"`
	SessionTokenHeader string `json:"session_token_header,omitzero" flag:"--session-token-header"`
	// Path is the route that requests are posted to.
	Path           string        `json:"path" flag:"--endpoint"`
	RequestTimeout time.Duration `json:"request_timeout_ns" flag:"--request-timeout"`
}

// Goal says when an estimate of capacity is good enough, and how hard it may push.
type Goal struct {
	// Precision is the half-width of the interval, as a share of the estimate.
	Precision float64 `json:"precision" flag:"--precision"`
	// MaxRequests is the most measured requests for each arm.
	MaxRequests int `json:"max_requests" flag:"--num-prompts"`
	// MaxRate is the most requests a second that any trial offers; 0 sets no limit.
	MaxRate float64 `json:"max_rate" flag:"--max-rate"`
}

// Ramp raises the rate from request to request; Rates then holds the mean rate.
type Ramp struct {
	Strategy string  `json:"strategy"` // linear or exponential
	StartRPS float64 `json:"start_rps"`
	EndRPS   float64 `json:"end_rps"`
}

// Rate is that of request i of n. As in vLLM, a ramp advances by request, not by time.
func (r *Ramp) Rate(i, n int) float64 {
	progress := float64(i) / float64(max(n-1, 1))
	if r.Strategy == "exponential" {
		return r.StartRPS * math.Pow(r.EndRPS/r.StartRPS, progress)
	}
	return r.StartRPS + (r.EndRPS-r.StartRPS)*progress
}

// Protocol is what surrounds each window.
type Protocol struct {
	Flush     string `json:"flush" flag:"--flush"` // auto, require or off
	OrderSeed int64  `json:"order_seed"`
	// A count is nil where it is sized from Sizing.
	WarmupPrompts *int `json:"warmup_prompts" flag:"--warmup-prompts"`
	RefillPrompts *int `json:"refill_prompts" flag:"--refill-prompts"`
	TailPrompts   *int `json:"tail_prompts" flag:"--tail-prompts"`
	// MostLeadIn, unless 0, is the most requests that a time budget allows a sized lead-in for the queue to settle.
	MostLeadIn int `json:"most_lead_in,omitzero"`
	// Sizing is measured once, on the first cohort, and holds for all arms.
	Sizing []Sizing `json:"sizing"`
	// Searched says that a search chose the first rates.
	Searched bool `json:"searched"`
	// MaxLag is the limit on p99 client delay; 0 derives it from the objectives.
	MaxLag time.Duration `json:"max_lag_ns" flag:"--max-lag"`
}

// Sizing is a rough measure of one arm, good enough to size lead-ins.
type Sizing struct {
	Arm string `json:"arm"`
	// Throughput is in requests a second under a burst; 0 if no burst was needed.
	Throughput float64 `json:"throughput"`
	// Latency is that of one request on an idle engine.
	Latency time.Duration `json:"latency_ns"`
}

// Binding ties a plan to the manifest that it was run from.
type Binding struct {
	ManifestSHA256 string `json:"manifest_sha256"`
	// SameHardware is false for a system comparison.
	SameHardware bool `json:"same_hardware"`
	// Declared holds the manifest's identities by path, such as "subject.model" or "arms.vllm.hardware".
	Declared map[string]string `json:"declared"`
}
