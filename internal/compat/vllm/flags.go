// Package vllm holds the habits of vllm bench serve: its flags and their
// spellings, its summary, and its result file, which it writes and reads. It
// writes null where vLLM would write 0 for a figure that is unknown. Only the
// command line imports it, so no measurement can depend on those habits.
package vllm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/workload"
)

// Flags are those of vllm bench serve that only bench takes.
type Flags struct {
	RampUpStrategy  string  `group:"Load" placeholder:"KIND" help:"Raise the rate from request to request: linear or exponential."`
	RampUpStartRPS  float64 `group:"Load" name:"ramp-up-start-rps" placeholder:"R" help:"Rate of the first request."`
	RampUpEndRPS    float64 `group:"Load" name:"ramp-up-end-rps" placeholder:"R" help:"Rate of the last request."`
	SelfTimed       *bool   `group:"Load" negatable:"" help:"Keep a trace's own times, or with --no-self-timed take only its lengths."`
	RequestIDPrefix *string `group:"Request" name:"request-id-prefix" placeholder:"TEXT" help:"Send x-request-id as this and the request's index; by default bench-<random>-."`

	Output      Output `embed:"" group:"Output"`
	DisableTqdm bool   `group:"Output" help:"Print progress as plain lines, even on a terminal."`

	Foreign foreignFlags `embed:""`
	// given holds every flag of the command line, and not only these.
	given []*kong.Flag
}

// foreignFlags are those of vllm bench serve that bench does not act on. The
// tag idle names the reason for a note, and refused the reason for a refusal.
type foreignFlags struct {
	Tokenizer            string `hidden:"" idle:"tokenizer"`
	TokenizerMode        string `hidden:"" idle:"tokenizer"`
	SkipTokenizerInit    bool   `hidden:"" idle:"tokenizer"`
	TrustRemoteCode      bool   `hidden:"" idle:"tokenizer"`
	SkipChatTemplate     bool   `hidden:"" idle:"template"`
	EnableMultimodalChat bool   `hidden:"" idle:"media"`
	NoStream             bool   `hidden:"" idle:"streaming"`

	PlotTimeline          bool   `hidden:"" idle:"timeline"`
	TimelineITLThresholds string `hidden:"" idle:"timeline" name:"timeline-itl-thresholds"`

	AsrMaxAudioLenSec          string `hidden:"" idle:"dataset"`
	AsrMinAudioLenSec          string `hidden:"" idle:"dataset"`
	BfclCategories             string `hidden:"" idle:"dataset"`
	BlazeditMaxDistance        string `hidden:"" idle:"dataset"`
	BlazeditMinDistance        string `hidden:"" idle:"dataset"`
	CustomEnsureClientSideData bool   `hidden:"" idle:"dataset"`
	NoReranker                 bool   `hidden:"" idle:"rerank"`
	RandomMmVideoEncodeFps     string `hidden:"" idle:"dataset"`
	SonnetInputLen             string `hidden:"" idle:"dataset"`
	SonnetOutputLen            string `hidden:"" idle:"dataset"`
	SonnetPrefixLen            string `hidden:"" idle:"dataset"`
	SpecBenchCategory          string `hidden:"" idle:"dataset"`
	SpecBenchOutputLen         string `hidden:"" idle:"dataset"`
	SpeedBenchCategory         string `hidden:"" idle:"dataset"`
	SpeedBenchDatasetSubset    string `hidden:"" idle:"dataset"`
	SpeedBenchOutputLen        string `hidden:"" idle:"dataset"`

	Config           string `hidden:"" refused:"config"`
	PlotDatasetStats bool   `hidden:"" refused:"plot"`
	Profile          bool   `hidden:"" refused:"profile"`
	UseBeamSearch    bool   `hidden:"" refused:"beams"`
}

var foreignReasons = map[string]string{
	"tokenizer": "token counts come from the server",
	"template":  "only the server applies a chat template, and only to chat",
	"streaming": "files are always read as streams",
	"timeline":  "report.html in the result folder always has a timeline",
	"media":     "media are always sent as parts of a message",
	"rerank":    "every request of a rerank is a query with its documents",
	"dataset":   "it belongs to a dataset that loadline does not have",

	"config":  "write the settings as flags",
	"plot":    "loadline plan --trace describes the lengths in a trace",
	"profile": "post to the server's /start_profile and /stop_profile around the run yourself",
	"beams":   "beam search gives no stream of tokens to time",
}

// AfterApply notes which flags were given, for those that a run would otherwise pass over in silence.
func (f *Flags) AfterApply(parsed *kong.Context) error {
	for _, step := range parsed.Path {
		if step.Flag != nil && !slices.Contains(f.given, step.Flag) {
			f.given = append(f.given, step.Flag)
		}
	}
	o := &f.Output
	o.backend, o.model, o.tokenizer = f.text("backend"), f.text("model"), f.Foreign.Tokenizer
	return nil
}

// text is the value of a flag of the command line, or "" if it was not given.
func (f *Flags) text(name string) string {
	if i := slices.IndexFunc(f.given, func(flag *kong.Flag) bool { return flag.Name == name }); i >= 0 {
		return f.given[i].Target.String()
	}
	return ""
}

// Apply adds these flags to a request. Its notes are for standard error.
func (f *Flags) Apply(e *study.Request, o *study.Options) (notes []string, err error) {
	if err := errors.Join(f.refuseForeign(), f.applyTiming(e)); err != nil {
		return nil, err
	}
	o.KeepText = f.Output.SaveDetailed && f.Output.saving()
	o.RequestIDPrefix = *cmp.Or(f.RequestIDPrefix, new(fmt.Sprintf("bench-%08x-", rand.Uint32())))
	if f.DisableTqdm {
		// What is not seen to be a terminal gets plain lines.
		o.Progress = struct{ io.Writer }{o.Progress}
	}
	return f.notes(e), nil
}

func (f *Flags) refuseForeign() error {
	var refusals []error
	for _, flag := range f.given {
		if reason := flag.Tag.Get("refused"); reason != "" {
			refusals = append(refusals, fmt.Errorf("--%s is not supported: %s", flag.Name, foreignReasons[reason]))
		}
	}
	return errors.Join(refusals...)
}

// keepsTraceTimes follows vLLM, whose timed_trace takes no notice of a rate.
func (f *Flags) keepsTraceTimes() bool {
	return *cmp.Or(f.SelfTimed, new(f.text("dataset-name") == "timed_trace"))
}

// applyTiming settles where the arrivals come from: a trace, a ramp or a rate.
func (f *Flags) applyTiming(e *study.Request) error {
	w := &e.Workload
	if f.SelfTimed != nil {
		if w.Path == "" || w.Dataset != "" && w.Dataset != workload.Trace {
			return errors.New("--self-timed and --no-self-timed need a trace; pass --dataset-name trace --dataset-path FILE")
		}
		w.Dataset, w.Untimed, w.InOrder = workload.Trace, !*f.SelfTimed, true
	}
	if ramp := (spec.Ramp{Strategy: f.RampUpStrategy, StartRPS: f.RampUpStartRPS, EndRPS: f.RampUpEndRPS}); ramp != (spec.Ramp{}) {
		if e.Load.Ramp = &ramp; f.keepsTraceTimes() {
			return errors.New("--ramp-up-strategy would replace the trace's own times; pass --no-self-timed")
		}
	}
	// An explicit inf is vLLM's default, and so goes with a ramp.
	if f.keepsTraceTimes() || e.Load.Ramp != nil && slices.ContainsFunc(e.Load.Rates, spec.Number.IsInf) {
		e.Load.Rates = nil
	}
	return nil
}

// notes names each flag that was given and changes nothing, and each place where vLLM would do otherwise.
func (f *Flags) notes(e *study.Request) []string {
	w := &e.Workload
	idle := map[string]string{}
	mark := func(holds bool, reason string, names ...string) {
		for _, name := range names {
			if holds {
				idle[name] = reason
			}
		}
	}
	unbounded := e.Load.Ramp == nil && (len(e.Load.Rates) == 0 || e.Load.Rates[0].IsInf())
	mark(f.text("base-url") != "" || f.text("arm") != "", "a URL is given", "host", "port")
	mark(f.text("arm") != "", "--arm is given", "base-url")
	mark(!f.Output.saving(), "no result file is written without --save-result", "save-detailed", "result-dir", "result-filename", "label")
	mark(unbounded, "there is no finite --request-rate", "burstiness")
	mark(workload.Timed(*w) && e.Load.Ramp == nil, "the trace gives the arrivals", "burstiness")
	mark(f.keepsTraceTimes(), "the trace keeps its own times; --dataset-name trace alone would scale them", "request-rate")

	var notes []string
	for _, flag := range f.given {
		reason, found := idle[flag.Name]
		if !found {
			reason, found = foreignReasons[flag.Tag.Get("idle")]
		}
		if found {
			notes = append(notes, fmt.Sprintf("--%s has no effect: %s", flag.Name, reason))
		}
	}
	if w.BatchSize > 1 && e.Load.NumPrompts > 0 {
		notes = append(notes, fmt.Sprintf("--num-prompts counts requests, each of %d prompts; vllm bench serve counts the prompts", w.BatchSize))
	}
	switch name := f.text("dataset-name"); {
	case (name == workload.Custom || name == "hf") && !w.Chat && !f.Foreign.SkipChatTemplate:
		notes = append(notes, "unlike vllm bench serve, loadline wraps no prompt in a chat template; with --backend openai-chat the server does")
	case name == "timed_trace" && w.TimeUnit == "":
		notes = append(notes, "the unit of the trace's times is detected; vllm bench serve takes seconds, as --timed-trace-sec-multiplier 1 does")
	}
	return notes
}
