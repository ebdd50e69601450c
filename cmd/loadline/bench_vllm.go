package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/loadline/loadline/coordinator"
	"github.com/loadline/loadline/internal/workload"
)

// foreignFlags are those of vllm bench serve that bench does not act on. The
// tag idle names the reason for a note, and refused the reason for a refusal.
type foreignFlags struct {
	Tokenizer         string `hidden:"" idle:"tokenizer"`
	TokenizerMode     string `hidden:"" idle:"tokenizer"`
	SkipTokenizerInit bool   `hidden:"" idle:"tokenizer"`
	TrustRemoteCode   bool   `hidden:"" idle:"tokenizer"`
	SkipChatTemplate  bool   `hidden:"" idle:"template"`
	NoStream          bool   `hidden:"" idle:"streaming"`

	PlotTimeline          bool   `hidden:"" idle:"timeline"`
	TimelineITLThresholds string `hidden:"" idle:"timeline" name:"timeline-itl-thresholds"`

	AsrMaxAudioLenSec            string `hidden:"" idle:"dataset"`
	AsrMinAudioLenSec            string `hidden:"" idle:"dataset"`
	BfclCategories               string `hidden:"" idle:"dataset"`
	BlazeditMaxDistance          string `hidden:"" idle:"dataset"`
	BlazeditMinDistance          string `hidden:"" idle:"dataset"`
	CustomEnsureClientSideData   bool   `hidden:"" idle:"dataset"`
	HfName                       string `hidden:"" idle:"dataset"`
	HfOutputLen                  string `hidden:"" idle:"dataset"`
	HfSplit                      string `hidden:"" idle:"dataset"`
	HfSubset                     string `hidden:"" idle:"dataset"`
	NoReranker                   bool   `hidden:"" idle:"dataset"`
	RandomBatchSize              int    `hidden:"" idle:"dataset" default:"1"`
	RandomMmBaseItemsPerRequest  string `hidden:"" idle:"dataset"`
	RandomMmBucketConfig         string `hidden:"" idle:"dataset"`
	RandomMmLimitMmPerPrompt     string `hidden:"" idle:"dataset"`
	RandomMmNumMmItemsRangeRatio string `hidden:"" idle:"dataset"`
	RandomMmVideoEncodeFps       string `hidden:"" idle:"dataset"`
	SonnetInputLen               string `hidden:"" idle:"dataset"`
	SonnetOutputLen              string `hidden:"" idle:"dataset"`
	SonnetPrefixLen              string `hidden:"" idle:"dataset"`
	SpecBenchCategory            string `hidden:"" idle:"dataset"`
	SpecBenchOutputLen           string `hidden:"" idle:"dataset"`
	SpeedBenchCategory           string `hidden:"" idle:"dataset"`
	SpeedBenchDatasetSubset      string `hidden:"" idle:"dataset"`
	SpeedBenchOutputLen          string `hidden:"" idle:"dataset"`

	Config               string `hidden:"" refused:"config"`
	EnableMultimodalChat bool   `hidden:"" refused:"media"`
	PlotDatasetStats     bool   `hidden:"" refused:"plot"`
	Profile              bool   `hidden:"" refused:"profile"`
	UseBeamSearch        bool   `hidden:"" refused:"beams"`
}

var foreignReasons = map[string]string{
	"tokenizer": "token counts come from the server",
	"template":  "only the server applies a chat template, and only to chat",
	"streaming": "files are always read as streams",
	"timeline":  "report.html in the result folder always has a timeline",
	"dataset":   "it belongs to a dataset that loadline does not have",

	"config":  "write the settings as flags",
	"media":   "loadline measures text generation only",
	"plot":    "loadline plan --trace describes the lengths in a trace",
	"profile": "post to the server's /start_profile and /stop_profile around the run yourself",
	"beams":   "beam search gives no stream of tokens to time",
}

// AfterApply notes which flags were given, for those that a run would otherwise pass over in silence.
func (cmd *benchCmd) AfterApply(parsed *kong.Context) error { //nolint:unparam // kong fixes the signature
	for _, step := range parsed.Path {
		if step.Flag != nil && !slices.Contains(cmd.given, step.Flag) {
			cmd.given = append(cmd.given, step.Flag)
		}
	}
	return nil
}

func (cmd *benchCmd) refuseForeign() error {
	var refusals []error
	for _, flag := range cmd.given {
		if reason := flag.Tag.Get("refused"); reason != "" {
			refusals = append(refusals, fmt.Errorf("--%s is not supported: %s", flag.Name, foreignReasons[reason]))
		}
	}
	if cmd.Foreign.RandomBatchSize != 1 {
		refusals = append(refusals, errors.New("--random-batch-size is not supported: a request holds one prompt"))
	}
	return errors.Join(refusals...)
}

// keepsTraceTimes follows vLLM, whose timed_trace takes no notice of a rate.
func (cmd *benchCmd) keepsTraceTimes() bool {
	return firstGiven(cmd.Point.Load.Workload.DatasetName == "timed_trace", cmd.SelfTimed)
}

// applyTiming settles where the arrivals come from: a trace, a ramp or a rate.
func (cmd *benchCmd) applyTiming(e *coordinator.Experiment) error {
	w := e.Workload
	if cmd.SelfTimed != nil {
		if w.Path == "" || w.Dataset != "" && w.Dataset != workload.Trace {
			return errors.New("--self-timed and --no-self-timed need a trace; pass --dataset-name trace --dataset-path FILE")
		}
		w.Dataset, w.Untimed, w.InOrder = workload.Trace, !*cmd.SelfTimed, true
	}
	if ramp := (coordinator.Ramp{Strategy: cmd.RampUpStrategy, StartRPS: cmd.RampUpStartRPS, EndRPS: cmd.RampUpEndRPS}); ramp != (coordinator.Ramp{}) {
		if e.Ramp = &ramp; cmd.keepsTraceTimes() {
			return errors.New("--ramp-up-strategy would replace the trace's own times; pass --no-self-timed")
		}
	}
	// An explicit inf is vLLM's default, and so goes with a ramp.
	if cmd.keepsTraceTimes() || e.Ramp != nil && math.IsInf(float64(cmd.Point.RequestRate), 1) {
		e.Rates = nil
	}
	return nil
}

// notes names each flag that was given and changes nothing, and each place where vLLM would do otherwise.
func (cmd *benchCmd) notes(e *coordinator.Experiment) []string {
	point, w := &cmd.Point, e.Workload
	idle := map[string]string{}
	mark := func(holds bool, reason string, names ...string) {
		for _, name := range names {
			if holds {
				idle[name] = reason
			}
		}
	}
	unbounded := e.Ramp == nil && (len(e.Rates) == 0 || math.IsInf(e.Rates[0], 1))
	mark(point.BaseURL != "" || point.Arm != "", "a URL is given", "host", "port")
	mark(point.Arm != "", "--arm is given", "base-url")
	mark(!cmd.saving(), "no result file is written without --save-result", "save-detailed", "result-dir", "result-filename", "label")
	mark(unbounded, "there is no finite --request-rate", "burstiness")
	mark(w.Dataset == workload.Trace && !w.Untimed && e.Ramp == nil, "the trace gives the arrivals", "burstiness")
	mark(cmd.keepsTraceTimes(), "the trace keeps its own times; --dataset-name trace alone would scale them", "request-rate")

	var notes []string
	for _, flag := range cmd.given {
		reason, found := idle[flag.Name]
		if !found {
			reason, found = foreignReasons[flag.Tag.Get("idle")]
		}
		if found {
			notes = append(notes, fmt.Sprintf("--%s has no effect: %s", flag.Name, reason))
		}
	}
	switch name := point.Load.Workload.DatasetName; {
	case name == workload.Custom && !w.Chat && !cmd.Foreign.SkipChatTemplate:
		notes = append(notes, "unlike vllm bench serve, loadline wraps no prompt in a chat template; with --backend openai-chat the server does")
	case name == "timed_trace" && w.TimeUnit == "":
		notes = append(notes, "the unit of the trace's times is detected; vllm bench serve takes seconds, as --timed-trace-sec-multiplier 1 does")
	}
	return notes
}
