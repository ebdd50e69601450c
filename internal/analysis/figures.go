package analysis

import (
	"time"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/packed"
	"github.com/loadline/loadline/internal/result"
)

// Figures describe the requests scheduled in the window of one trial, or in the
// windows of a point's trials, pooled.
type Figures struct {
	Offered   int `json:"offered"`
	Completed int `json:"completed"`
	Failed    int `json:"failed"` // Offered less Completed
	Good      int `json:"good"`
	Textless  int `json:"textless"`
	// Failures has the commonest kind first.
	Failures []Failure `json:"failures"`

	// Seconds is what rates divide by, as Report.Denominator names it; for a point, the mean over its trials.
	Seconds *float64 `json:"seconds"`
	Goodput *float64 `json:"goodput"`
	// Throughput counts, in a sweep, every request that finished inside the window, whenever it was scheduled.
	Throughput      *float64 `json:"throughput"`
	Attainment      *float64 `json:"attainment"` // Good / Offered
	GoodOfCompleted *float64 `json:"good_of_completed"`
	// ScheduledRate is that of the schedule, and AchievedRate that of the actual sends. Both are nil at rate inf.
	ScheduledRate *float64 `json:"scheduled_rate"`
	AchievedRate  *float64 `json:"achieved_rate"`

	// Token figures are nil unless every completed request reported usage.
	InputTokens  *int `json:"input_tokens"`
	OutputTokens *int `json:"output_tokens"`
	// Token throughputs are tokens a second, over the requests that Throughput counts.
	OutputThroughput     *float64 `json:"output_throughput"`
	TotalTokenThroughput *float64 `json:"total_token_throughput"`
	// CachedShare is the share of prompt tokens that the engine says it found in its cache.
	CachedShare *float64 `json:"cached_share"`

	// Work is only for an API without a stream.
	Work *Work `json:"work,omitzero"`

	// Latencies of completed requests, from the scheduled instant. Without a stream there is only E2EL.
	TTFT *Distribution `json:"ttft_ms"`
	TPOT *Distribution `json:"tpot_ms"`
	ITL  *Distribution `json:"itl_ms"`
	E2EL *Distribution `json:"e2el_ms"`
	// Answer runs to the first content that is not reasoning. It is nil unless some reply reasoned first.
	Answer *Distribution `json:"answer_ms"`
	// The same requests, timed from the actual send.
	TTFTFromSend *Distribution `json:"ttft_from_send_ms"`
	E2ELFromSend *Distribution `json:"e2el_from_send_ms"`

	// SendLag and ClientDelay cover every request that was sent.
	SendLag     *Distribution `json:"send_lag_ms"`
	ClientDelay *Distribution `json:"client_delay_ms"`
	// SlotWait covers completed requests, and is nil without a concurrency cap.
	SlotWait *Distribution `json:"slot_wait_ms"`
	// Connect covers the requests that used a new connection.
	Connect *Distribution `json:"connect_ms"`

	// Classes are those of a mix, and Adapters the LoRA modules that requests named.
	Classes  []Group `json:"classes,omitempty"`
	Adapters []Group `json:"adapters,omitempty"`

	// Sessions is nil without any. With them, the other figures count turns, but the scheduled and achieved rates count sessions.
	Sessions *Sessions `json:"sessions,omitzero"`

	// Probes is nil if none was sent. Probes are in no other figure.
	Probes *Probes `json:"probes"`
}

// Failure counts one kind of failure, such as "timeout" or "http_429".
type Failure struct {
	Kind  string `json:"kind"`
	Count int    `json:"count"`
	// Message is that of the earliest such request. It is outside text.
	Message string `json:"message"`
}

// Probes are the one-token requests that bypass any concurrency cap.
type Probes struct {
	Completed int           `json:"completed"`
	Failed    int           `json:"failed"`
	E2EL      *Distribution `json:"e2el_ms"`
}

// Trial is one attempt's figures and its verdict. The figures of an attempt
// that is not MEASURED serve only to explain it.
type Trial struct {
	Seq int `json:"seq"` // the attempt's place in the folder
	result.Trial
	Attempt int       `json:"attempt"`
	Started time.Time `json:"started"`
	result.Verdict
	Findings Findings `json:"findings,omitempty"`
	Figures

	WorkloadSHA256 string `json:"workload_sha256"`
	Salt           string `json:"salt"`
	// The window, in seconds from the start of the trial, and the requests around it.
	WindowStart    float64 `json:"window_start_s"`
	WindowEnd      float64 `json:"window_end_s"`
	WarmupRequests int     `json:"warmup_requests"`
	LeadInRequests int     `json:"lead_in_requests"`
	TailRequests   int     `json:"tail_requests"`
	StoppedEarly   bool    `json:"stopped_early"`

	// MaxLag is the limit on p99 client delay, and ClientLimited says that loadline's own delay or resources made it INVALID.
	MaxLag        float64 `json:"max_lag_ms"`
	ClientLimited bool    `json:"client_limited"`
	// Growing says that the queue was still growing, so the window was no steady state.
	Growing bool `json:"queue_growing"`
	// Outage says that an endpoint stopped answering during the trial.
	Outage bool `json:"outage"`

	// MaxInFlight is the most completed requests that were open at one instant.
	MaxInFlight int `json:"max_concurrent_requests"`
	// MaxChunkRate is the most content events in one whole second; nil without raw gaps.
	MaxChunkRate *float64 `json:"max_chunks_per_s"`

	// IdleBefore and IdleAfter time one small request on the idle engine; 0 where none was timed.
	IdleBefore float64 `json:"idle_before_ms,omitzero"`
	IdleAfter  float64 `json:"idle_after_ms,omitzero"`

	Cache               result.Cache `json:"cache"`
	DesignedCachedShare float64      `json:"designed_cached_share"`

	Agents    []AgentPart    `json:"agents"`
	Endpoints []EndpointPart `json:"endpoints"`
	Timeline  Timeline       `json:"timeline"`

	// Observed is what the estimator takes of a MEASURED trial in steady state, at a finite rate.
	Observed         *capacity.Trial        `json:"-"`
	ObservedSessions *capacity.SessionTrial `json:"-"`

	blocks *blocks
	strain *strain      // set with Observed
	usage  packed.Table // of each request's tokens, kept only for a comparison
}

// Part is the share of a window that one agent sent or one endpoint served.
type Part struct {
	Offered     int           `json:"offered"`
	Completed   int           `json:"completed"`
	Good        int           `json:"good"`
	Attainment  *float64      `json:"attainment"`
	TTFT        *Distribution `json:"ttft_ms"`
	E2EL        *Distribution `json:"e2el_ms"`
	SendLag     *Distribution `json:"send_lag_ms"`
	ClientDelay *Distribution `json:"client_delay_ms"`
	// Finding says how this part stands out from the others, if it does, and Outlier words it.
	Finding *Finding `json:"finding,omitzero"`
	Outlier string   `json:"outlier"`
}

// AgentPart is one agent's part. For a point, Agent holds the worst clock bound and CPU over its trials.
type AgentPart struct {
	Agent result.Agent `json:"agent"`
	Part
}

// EndpointPart is one endpoint's part.
type EndpointPart struct {
	URL string `json:"url"`
	Part
}

// Timeline is a whole trial, lead-in and tail included, in a bounded number of steps.
type Timeline struct {
	Step   float64  `json:"step_s"`
	Bins   []Bin    `json:"bins"`
	Series []Series `json:"series"`
}

// Bin is one step of a timeline. Probes are left out.
type Bin struct {
	At float64 `json:"at_s"` // when the step starts
	// Scheduled counts the requests due in the step. Good, Failed, TTFT and the lags describe those.
	Scheduled      int      `json:"scheduled"`
	Good           int      `json:"good"`
	Failed         int      `json:"failed"`
	TTFTP50        *float64 `json:"ttft_p50_ms"`
	TTFTMax        *float64 `json:"ttft_max_ms"`
	SendLagMax     *float64 `json:"send_lag_max_ms"`
	ClientDelayMax *float64 `json:"client_delay_max_ms"`
	// Finished counts completions in the step, and InFlight the requests open at its end.
	Finished int `json:"finished"`
	InFlight int `json:"in_flight"`
}

// Series is one metric of an engine or a GPU over a trial.
type Series struct {
	Source string `json:"source"` // "engine" or "gpu"
	Agent  string `json:"agent"`
	Index  int    `json:"index"`
	Name   string `json:"name"` // the GPU's model
	Key    string `json:"key"`  // as in result.Sample
	// Counter says that the values are the growth since the first sample.
	Counter bool `json:"counter"`
	// Min, Mean and Max are over every sample; Points may be fewer.
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	Max  float64 `json:"max"`
	// Points are pairs of seconds from the start and a value.
	Points [][2]float64 `json:"points"`
}
