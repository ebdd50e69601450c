package result

import (
	"time"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// Purpose is why a trial ran. Only Measure trials reach a curve.
type Purpose string

// The carry-over diagnostic sends one load three times: First, Repeat, then Flushed.
const (
	Measure Purpose = "measure"
	Search  Purpose = "search"
	First   Purpose = "first"
	Repeat  Purpose = "repeat"
	Flushed Purpose = "flushed"
	// Estimate trials are the open-loop steps of a capacity.
	Estimate Purpose = "estimate"
	// Confirm trials measure the winner of a tune again, after it was chosen.
	Confirm Purpose = "confirm"
)

// Trial is one repeat of a point.
type Trial struct {
	Arm     string      `json:"arm"`
	Rate    spec.Number `json:"rate"`
	Run     int         `json:"run"` // from 1
	Purpose Purpose     `json:"purpose"`
	// Users is the requests that a closed-loop trial keeps in flight. Its Rate is then unbounded.
	Users int `json:"users,omitzero"`
}

// Level is the load that the trial offers.
func (t Trial) Level() spec.Level { return spec.Level{Rate: t.Rate, Users: t.Users} }

// Attempt is one try at a trial.
type Attempt struct {
	// Seq is its place in the folder, from 1. The store sets it.
	Seq int `json:"seq"`
	Trial
	Number  int       `json:"attempt"` // from 1, within its trial
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`

	// Salt seeds the prompts and the schedule.
	Salt string `json:"salt"`
	// Requests is the length of the schedule; 0 if the attempt ended before it had one.
	Requests int `json:"requests"`
	// A sweep's window is the half-open interval (WindowStart, WindowEnd].
	WindowStart time.Duration `json:"window_start_ns"`
	WindowEnd   time.Duration `json:"window_end_ns"`
	// WorkloadSHA256 covers every offset and body, less endpoints and the served model's name.
	WorkloadSHA256 string `json:"workload_sha256"`
	// DesignedCachedShare is the share of prompt tokens that the workload means to hit the prefix cache.
	DesignedCachedShare float64 `json:"designed_cached_share"`
	WarmupRequests      int     `json:"warmup_requests"`

	// IdleBefore and IdleAfter time one small request on the idle engine; 0 where none was timed.
	IdleBefore time.Duration `json:"idle_before_ns,omitzero"`
	IdleAfter  time.Duration `json:"idle_after_ns,omitzero"`

	Cache  Cache   `json:"cache"`
	Agents []Agent `json:"agents"`
	// GapsDropped says that records carry no raw gaps, so ITL comes from the merged histogram.
	GapsDropped bool `json:"gaps_dropped"`
	// StoppedEarly marks a search trial that was hopelessly overloaded. Only release 1 stopped any.
	StoppedEarly bool `json:"stopped_early"`
	// Faults are what spoiled the attempt and cannot be seen in its records.
	Faults []Fault `json:"faults"`

	// Verdict is the judgement under the plan's objectives.
	Verdict Verdict `json:"verdict"`
	// Method is the version of the analysis that gave the verdict. The store reads it from the receipt.
	Method int `json:"-"`
}

// Fault is one thing that kept an attempt or a run from being measured.
type Fault struct {
	State  State  `json:"state"`
	Reason string `json:"reason"`
	// Code is set for the faults that a headline names.
	Code string `json:"code,omitzero"`
}

// The codes of faults.
const (
	EngineChanged = "engine_changed" // its identity differed before or after the attempt
	EngineHung    = "engine_hung"    // it did not answer when idle, before or after the attempt
)

// Verdict is a state, with reasons that say what to do next. Warnings leave the state as it is.
type Verdict struct {
	State    State    `json:"state"`
	Reasons  []string `json:"reasons"`
	Warnings []string `json:"warnings"`
}

// Entry is one line of a stored schedule.
type Entry struct {
	loadcore.Slot
	BodySHA256 loadcore.Digest `json:"body_sha256"`
	// WorkSHA256 is the digest of the body less the served model's name.
	WorkSHA256 loadcore.Digest `json:"work_sha256"`
}

// Lost is the record of a request that has no other.
func Lost(s loadcore.Slot, why string) loadcore.Record {
	const none = loadcore.NoCount
	return loadcore.Record{
		Index: s.Index, Phase: s.Phase, Endpoint: s.Endpoint, Class: s.Class, Adapter: s.Adapter, Turn: s.Turn, Repeated: s.Repeated,
		Outcome: loadcore.Lost, Error: why, Scheduled: s.Offset, Start: s.Offset, Sent: s.Offset, Ended: s.Offset,
		PromptTokens: none, OutputTokens: none, CachedTokens: none, AskedPrompt: none,
	}
}

// CacheState is what is known of the prefix cache when an attempt starts.
type CacheState string

// Only CacheCold rests on cached-token counts.
const (
	CacheCold         CacheState = "VERIFIED_COLD" // flushed, and canaries proved it
	CacheFlushed      CacheState = "FLUSHED"       // the engine confirmed the flush; canaries could not check it
	CacheUnconfirmed  CacheState = "UNCONFIRMED"   // the engine's reply is the same for success and refusal
	CacheWarm         CacheState = "STILL_WARM"    // the flush was accepted, yet canaries hit
	CacheUncontrolled CacheState = "UNCONTROLLED"  // no flush was made
)

// Cache is the evidence of one attempt's flush.
type Cache struct {
	State    CacheState `json:"state"`
	Replies  []Reply    `json:"replies"`
	Canaries []Canary   `json:"canaries"`
	// Advice names the server setting to change when the state is not the best that the engine allows.
	Advice string `json:"advice,omitempty"`
}

// Reply is an engine's answer to one flush request.
type Reply struct {
	Endpoint int    `json:"endpoint"`
	Request  string `json:"request"` // such as "POST /reset_prefix_cache"
	Status   int    `json:"status"`
	Body     string `json:"body"`
}

// Canary is one prompt's cached-token counts on each side of a flush.
type Canary struct {
	Endpoint     int `json:"endpoint"`
	Rank         int `json:"rank,omitzero"` // the data-parallel rank that it was sent to
	PromptTokens int `json:"prompt_tokens"`
	CachedBefore int `json:"cached_before"`
	CachedAfter  int `json:"cached_after"`
}

// Agent is one agent's part in an attempt.
type Agent struct {
	Name   string     `json:"name"`
	Host   string     `json:"host"`
	Build  spec.Build `json:"build"`
	Cores  int        `json:"cores"`
	Weight float64    `json:"weight"`
	// Requests is the size of its shard, and MaxConcurrency its share of the cap.
	Requests       int `json:"requests"`
	MaxConcurrency int `json:"max_concurrency"`
	// StampSource is "kernel" or "user".
	StampSource string `json:"stamp_source"`
	Clock       Clock  `json:"clock"`
	// EndpointRoundTrips holds the fastest TCP connect to each endpoint; 0 for one that it did not use.
	EndpointRoundTrips []time.Duration `json:"endpoint_round_trips_ns"`
	// CPU is the cores that its process used, on average.
	CPU float64 `json:"cpu"`
	// LaxStreams marks an agent of release 1 under a later coordinator. It counts some failed streams as completed.
	LaxStreams bool `json:"lax_streams,omitzero"`
}

// Clock relates an agent's monotonic clock to the coordinator's.
type Clock struct {
	Offset time.Duration `json:"offset_ns"` // the agent's clock minus the coordinator's
	// Bound is the widest that the error of Offset was during the attempt.
	Bound     time.Duration `json:"bound_ns"`
	RoundTrip time.Duration `json:"round_trip_ns"`
	DriftPPM  float64       `json:"drift_ppm"`
}

// Interrupted is the reason of an attempt that an interrupt or the time budget cut short.
const Interrupted = "the run was interrupted"

// Sample is one reading of an engine's metrics or of a GPU.
type Sample struct {
	Offset time.Duration `json:"offset_ns"` // from the start of the trial; the first may be negative
	Agent  string        `json:"agent"`
	Source string        `json:"source"` // "engine" or "gpu"
	// Index is the endpoint's position, or the GPU's.
	Index int `json:"index"`
	// Name is the GPU's model.
	Name string `json:"name,omitempty"`
	// Values holds, where known: running, waiting, kv_usage, and the counters cache_hits,
	// cache_queries, preemptions, prompt_tokens and output_tokens; for a GPU,
	// sm_clock_mhz, memory_clock_mhz, temperature_c, power_w and utilization.
	Values map[string]float64 `json:"values"`
}
