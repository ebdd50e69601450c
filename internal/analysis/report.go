package analysis

import (
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

// Report is all that a result folder shows. Its verdict decides the exit code, and
// its Findings gather those of the plan, the arms and the comparison.
type Report struct {
	Format int       `json:"format"`
	Kind   spec.Kind `json:"kind"`
	result.Verdict
	Findings Findings `json:"findings,omitempty"`
	// Standing is the word that heads the report: its state, but UNFINISHED in place of MEASURED while trials are left.
	Standing string  `json:"standing"`
	Labels   []Label `json:"labels"`
	// Missing names the planned trials that have no attempt that stands.
	Missing []result.Trial `json:"missing"`

	// Objectives and Attainment are those that the figures use. Plan keeps the original ones.
	Objectives stats.Objectives `json:"objectives"`
	Attainment float64          `json:"attainment_target"`
	// Classes are those of a mix, which has no Objectives of its own.
	Classes []Class `json:"classes,omitempty"`
	// Denominator is "window" (a sweep's steady state) or "duration" (until the last request ends).
	Denominator string `json:"denominator"`

	Arms []Arm `json:"arms"`
	// Comparison is nil with one arm.
	Comparison *Comparison `json:"comparison"`
	// Tuning is nil but for a tune.
	Tuning *Tuning `json:"tuning,omitzero"`
	// Carryover has one entry for each arm of a carry-over folder, whose arms have no points.
	Carryover []Carryover `json:"carryover"`
	// SetAside lists every attempt that is in no figure because it does not stand, or because its trial already counts.
	SetAside []*Trial `json:"set_aside"`
	// Search lists the trials that chose the rates. They are in no figure.
	Search []*Trial `json:"search"`

	Plan *spec.Spec `json:"plan"`
}

// Label is a fact about the whole run that a reader must know before any figure.
type Label struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
}

// The names of labels.
const (
	LabelSimulated        = "simulated"
	LabelClosedLoop       = "closed loop"
	LabelUnbound          = "unbound"
	LabelNotInterleaved   = "not interleaved"
	LabelSystemComparison = "system comparison"
	LabelNoObjectives     = "no objectives"
	LabelRescored         = "rescored"
	LabelUnfinished       = "unfinished"
	LabelSingleRun        = "single run"
	LabelRedone           = "redone"
	LabelUncontrolled     = "cache uncontrolled"
)

// Arm is one engine's curve. Only a grid of rates has a peak and a Capacity: a bench
// folder has one point, and a capacity folder has the Estimate and the points that led to it.
type Arm struct {
	Name string `json:"name"`
	result.Verdict
	Findings Findings `json:"findings,omitempty"`
	// Setting repeats that of the plan, in a tune.
	Setting *spec.Setting `json:"setting,omitzero"`
	// These repeat Peak.Value, Peak.Rate and Capacity.Value.
	PeakGoodput  *float64 `json:"peak_goodput"`
	PeakRate     *float64 `json:"peak_rate"`
	CapacityRate *float64 `json:"capacity_rate"`
	// Estimate is nil where no rate is light enough, and where arrivals were those of a trace or a closed loop.
	Estimate *Estimate `json:"capacity_estimate"`
	// Limit is nil where no load ran in steady state at a finite rate.
	Limit *Limit `json:"limit"`
	// Weakest is nil without classes, or where none missed the target.
	Weakest *Weakest `json:"fails_first,omitzero"`
	// Fleet is set only by SizeFleet.
	Fleet *Fleet `json:"fleet,omitzero"`
	// Saturation is the most that the engine serves under a backlog; nil unless a window was long enough to show it.
	Saturation *float64 `json:"saturation"`

	// Peak is nil where no request was good, and Capacity where no rate passed.
	Peak           *Mark `json:"peak"`
	Capacity       *Mark `json:"capacity"`
	ThroughputPeak *Mark `json:"throughput_peak"`
	// Headroom is the peak throughput less the peak goodput; nil unless the sweep passed the goodput peak.
	Headroom *float64 `json:"headroom"`
	// PeakText and CapacityText say each number with all that qualifies it, or why there is none. Print them as they are.
	PeakText     string `json:"peak_text"`
	CapacityText string `json:"capacity_text"`

	// Points ascend by rate. Every planned rate has one, whatever its state.
	Points []Point `json:"points"`
}

// Mark is a number read off a curve.
type Mark struct {
	// Value is a goodput or a throughput for a peak, and an offered rate for the capacity.
	Value float64 `json:"value"`
	// Rate is the grid rate where it was seen.
	Rate float64 `json:"rate"`
	// Interval covers Value at 95%. A peak has none with one run, and a capacity none without an Estimate.
	Interval *Interval `json:"interval"`
	// Ceiling is the most goodput that could lie between grid rates; nil unless that is well above a peak and its interval.
	Ceiling *float64 `json:"ceiling"`
	// RateBelow and RateAbove are the grid rates that bracket it; nil beyond the swept range.
	RateBelow *float64 `json:"rate_below"`
	RateAbove *float64 `json:"rate_above"`
	// AtLeast says that it lies at the edge of the swept range, so the true figure may be higher.
	AtLeast bool `json:"at_least"`
	// OpenEnded says that the interval reaches beyond the swept range, and is cut off at its edge.
	OpenEnded bool `json:"open_ended"`
	// Growing says that it rests on a point whose queue was still growing.
	Growing bool `json:"queue_growing"`
}

// Interval is a 95% interval.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Point is an arm at one rate. Its figures pool the records of its MEASURED trials, and are nil if it has none.
type Point struct {
	Rate spec.Number `json:"rate"`
	Speeds
	Runs int `json:"runs"` // trials that count
	result.Verdict
	Findings Findings `json:"findings,omitempty"`
	Figures
	// Spreads are over repeats, and nil with fewer than two.
	GoodputSpread    *Spread `json:"goodput_spread"`
	ThroughputSpread *Spread `json:"throughput_spread"`
	AttainmentSpread *Spread `json:"attainment_spread"`
	// Growing says that the queue was still growing. Passes says that the attainment was met in a steady state.
	Growing bool `json:"queue_growing"`
	Passes  bool `json:"passes"`
	// Shortfall says why a point with figures does not pass.
	Shortfall *Finding `json:"shortfall,omitzero"`
	// Drifting says that latency moved one way through the window, though no queue grew.
	Drifting bool `json:"latency_drifting"`
	// Disagree says that its runs differ so much that the pooled figures describe none of them.
	Disagree bool `json:"runs_disagree"`

	Curves    []Curve        `json:"percentile_curves"`
	Agents    []AgentPart    `json:"agents"`
	Endpoints []EndpointPart `json:"endpoints"`
	// Trials are the MEASURED ones, by run. In a bench folder its one attempt is here in every state.
	Trials []*Trial `json:"trials"`
}

// Spread is how a figure varies over repeats.
type Spread struct {
	Mean float64  `json:"mean"`
	CV   *float64 `json:"cv"` // nil at a mean of 0
	Interval
}

// Curve is one metric's merged HDR histogram.
type Curve struct {
	Metric stats.Metric `json:"metric"`
	// Points are pairs of a percentile and milliseconds. They stop where the samples run out, with the maximum at 100.
	Points [][2]float64 `json:"points"`
}

// Comparison sets arms side by side. Unless it is MEASURED it has no pairs and no ranking.
type Comparison struct {
	result.Verdict
	Findings Findings `json:"findings,omitempty"`
	Pairs    []Pair   `json:"pairs"`
	// Ranking has the arms with an Estimate, the highest first. It is empty if each is only "at least".
	Ranking []Rank `json:"ranking"`
}

// Pair compares two arms. Every difference is B less A.
type Pair struct {
	A string `json:"a"`
	B string `json:"b"`
	// Differences are of goodput, one for each rate that both arms measured.
	Differences []Difference `json:"differences"`
	Crossings   []Crossing   `json:"crossings"`
	// Added has TTFT and then E2EL for each such rate. The lowest rate best shows what a gateway adds.
	Added []Added `json:"added_latency"`
	// Summary says in a sentence where each arm is ahead. Print it as it is.
	Summary string `json:"summary"`
}

// Difference is the mean of paired differences: each run of B less the run of A that had the same load.
type Difference struct {
	Rate spec.Number `json:"rate"`
	Runs int         `json:"runs"`
	Mean float64     `json:"mean"`
	// Paired is false where fewer than two runs had the same load.
	Paired bool `json:"paired"`
	// Relative is Mean over A's goodput; nil where that is 0.
	Relative *float64 `json:"relative"`
	// Interval and Detectable, the least effect that these runs could show, are nil with one run.
	Interval   *Interval `json:"interval"`
	Detectable *float64  `json:"detectable"`
	Resolved   bool      `json:"resolved"`
	// Ahead names the arm with more goodput, and is "" when the difference is not resolved.
	Ahead string `json:"ahead"`
}

// Added is B's median latency less A's, at one rate.
type Added struct {
	Metric stats.Metric `json:"metric"`
	Rate   spec.Number  `json:"rate"`
	Median float64      `json:"median_ms"`
	// Interval is nil where too few requests completed.
	Interval *Interval `json:"interval"`
}

// Crossing is where two curves swap places: between two grid rates at which opposite differences are resolved.
type Crossing struct {
	Rate       float64 `json:"rate"` // by linear interpolation
	RateBelow  float64 `json:"rate_below"`
	RateAbove  float64 `json:"rate_above"`
	AheadBelow string  `json:"ahead_below"`
	AheadAbove string  `json:"ahead_above"`
}

// Carryover is one load sent cold, again without a flush, and again after one.
type Carryover struct {
	Arm string `json:"arm"`
	result.Verdict
	Findings Findings `json:"findings,omitempty"`
	// A trial is nil if it has no attempt that stands.
	First   *Trial `json:"first"`
	Repeat  *Trial `json:"repeat"`
	Flushed *Trial `json:"flushed"`
	// Baseline is the trial that stands for a cold cache: Flushed, or First where the flush cannot be believed.
	Baseline result.Purpose `json:"baseline"`
	// Effects bound the artefact, one for each figure that all three trials have.
	Effects []Effect `json:"effects"`
	// Summary states the bound in a sentence. Print it as it is.
	Summary string `json:"summary"`
}

// Effect is what a warm cache did to one figure.
type Effect struct {
	Figure  string  `json:"figure"` // such as "goodput" or "ttft_p50_ms"
	First   float64 `json:"first"`
	Repeat  float64 `json:"repeat"`
	Flushed float64 `json:"flushed"`
	// Difference is Repeat less the baseline, and Relative is that over the baseline.
	Difference float64  `json:"difference"`
	Relative   *float64 `json:"relative"`
}
