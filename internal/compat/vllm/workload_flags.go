package vllm

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// WorkloadFlags are loadline's own with those that vllm bench serve has for each dataset.
type WorkloadFlags struct {
	workload.Flags `embed:""`

	Lengths    lengthFlags     `embed:"" group:"Workload"`
	HF         hfFlags         `embed:"" group:"Files and traces"`
	Media      mediaFlags      `embed:"" group:"Embeddings, images and audio"`
	Trace      TimedTraceFlags `embed:""`
	InferenceX inferenceXFlags `embed:""`
}

// lengthFlags each apply only to the datasets in their tag "of". A dash stands for a file whose layout is yet to be detected.
type lengthFlags struct {
	RandomInputLen   *int    `name:"random-input-len" of:"random" placeholder:"1024" help:"Prompt tokens, as the server counts them."`
	RandomOutputLen  *int    `name:"random-output-len" of:"random" placeholder:"128" help:"Output tokens."`
	RandomRangeRatio *string `name:"random-range-ratio" of:"random" placeholder:"0" help:"Draw lengths from L(1-r) to L(1+r). Also {\"input\":r,\"output\":r}."`
	RangeStyle       *string `name:"range-style" of:"random" placeholder:"vllm" help:"What the range ratio means: vllm, or inferencex for lengths from rL to L."`
	RandomPrefixLen  *int    `name:"random-prefix-len" of:"random" placeholder:"0" help:"Tokens of one shared prefix, on top of the input length."`

	PrefixLen       *int `name:"prefix-repetition-prefix-len" of:"prefix_repetition" placeholder:"256" help:"Tokens of each shared prefix."`
	SuffixLen       *int `name:"prefix-repetition-suffix-len" of:"prefix_repetition" placeholder:"256" help:"Tokens after the prefix."`
	NumPrefixes     *int `name:"prefix-repetition-num-prefixes" of:"prefix_repetition" placeholder:"10" help:"Number of prefixes."`
	PrefixOutputLen *int `name:"prefix-repetition-output-len" of:"prefix_repetition" placeholder:"128" help:"Output tokens."`

	ShareGPTOutputLen *int `name:"sharegpt-output-len" of:"sharegpt -" placeholder:"N" help:"Output tokens, in place of the length of each answer."`
	CustomOutputLen   *int `name:"custom-output-len" of:"custom batch text -" placeholder:"256" help:"Output tokens; -1 takes each row's own."`
}

// Workload lays the flags over planned, or over the defaults if that is nil. It opens no file of rows, so Dataset is
// empty where the file is to tell. Scripts often pass the flags of several datasets, which get a note and no refusal.
func (f *WorkloadFlags) Workload(planned *loadcore.Workload, chat bool) (w loadcore.Workload, notes []string, err error) {
	w = f.base(planned)
	w.Chat = chat
	own := f.Flags
	lengths, idle := only(f.Lengths, w.Dataset)
	hf, idleHF := only(f.HF, f.DatasetName)
	if idle = append(idle, idleHF...); f.DatasetName == "hf" {
		err = hf.apply(&own)
	}
	notes, foreignErr := f.InferenceX.notes()
	own.OutputLen = cmp.Or(own.OutputLen, lengths.RandomOutputLen, lengths.PrefixOutputLen, lengths.CustomOutputLen, lengths.ShareGPTOutputLen)
	if err := errors.Join(err, foreignErr, lengths.apply(&w), f.Trace.Apply(&w), own.Apply(&w)); err != nil {
		return w, nil, err
	}
	if f.InputLen != nil && w.Dataset != workload.Random {
		idle = append(idle, "input-len")
	}
	if f.DisableShuffle && w.Path == "" {
		idle = append(idle, "disable-shuffle")
	}
	if f.NoOversample && w.Path == "" {
		idle = append(idle, "no-oversample")
	}
	for _, name := range idle {
		notes = append(notes, fmt.Sprintf("--%s has no effect on %s", name, cmp.Or(w.Path, "the "+w.Dataset+" dataset")))
	}
	if f.Sampling.LoraAssignment != "" && len(w.LoRAModules) == 0 {
		notes = append(notes, "--lora-assignment has no effect without --lora-modules")
	}
	return w, notes, nil
}

// base is planned, unless the flags name another dataset. Then only what belongs to no dataset is kept of it.
func (f *WorkloadFlags) base(planned *loadcore.Workload) loadcore.Workload {
	w := workload.Default(f.DatasetName)
	if f.DatasetName == randomMM || f.DatasetName == randomRerank {
		w = workload.Default(workload.Random)
	}
	switch {
	case f.DatasetName == "" && f.DatasetPath == "":
		return *cmp.Or(planned, new(workload.Default(workload.Random)))
	case f.DatasetName == "hf":
		w.Dataset = ""
	case f.DatasetName == "timed_trace":
		w.Dataset, w.NoReuse = workload.Trace, true
	case f.DatasetName == "burstgpt":
		w.Dataset, w.Untimed, w.TraceModel = workload.Trace, true, "GPT-4"
	}
	switch {
	case planned == nil:
	case w.Dataset == "" && planned.Path != "", w.Dataset == planned.Dataset && (planned.Untimed || !w.Untimed):
		return *planned
	default:
		w.Seed, w.Fields, w.LoRAModules, w.LoRARoundRobin = planned.Seed, planned.Fields, planned.LoRAModules, planned.LoRARoundRobin
	}
	return w
}

// only returns the flags that, by their tag "of", apply to a dataset, and the names of the others that were given.
func only[Flags any](f Flags, dataset string) (_ Flags, idle []string) {
	for field, value := range reflect.ValueOf(&f).Elem().Fields() {
		if !value.IsZero() && !slices.Contains(strings.Fields(field.Tag.Get("of")), cmp.Or(dataset, "-")) {
			idle = append(idle, field.Tag.Get("name"))
			value.SetZero()
		}
	}
	return f, idle
}

func (f lengthFlags) apply(w *loadcore.Workload) (err error) {
	w.InputLen = *cmp.Or(f.RandomInputLen, f.SuffixLen, &w.InputLen)
	w.PrefixLen = *cmp.Or(f.RandomPrefixLen, f.PrefixLen, &w.PrefixLen)
	w.NumPrefixes = *cmp.Or(f.NumPrefixes, &w.NumPrefixes)
	if f.RangeStyle != nil {
		// vLLM's style is stored as none, and each style has its own ratio that fixes a length.
		style, fixed := *f.RangeStyle, 1.0
		if style == "vllm" {
			style, fixed = "", 0
		}
		if style != w.RangeStyle {
			w.RangeStyle, w.InputRangeRatio, w.OutputRangeRatio = style, fixed, fixed
		}
	}
	if f.RandomRangeRatio != nil {
		w.InputRangeRatio, w.OutputRangeRatio, err = parseRangeRatio(*f.RandomRangeRatio)
	}
	return err
}

func parseRangeRatio(text string) (input, output float64, err error) {
	if ratio, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
		return ratio, ratio, nil
	}
	var both struct {
		Input  *float64 `json:"input"`
		Output *float64 `json:"output"`
	}
	if json.Unmarshal([]byte(text), &both, json.RejectUnknownMembers(true)) != nil || both.Input == nil || both.Output == nil {
		return 0, 0, errors.New(`--random-range-ratio must be a number or {"input":0.2,"output":0.5}`)
	}
	return *both.Input, *both.Output, nil
}

// TimedTraceFlags are vLLM's names for workload.FileFlags.
type TimedTraceFlags struct {
	TimedTraceChunkHashSize     int      `hidden:""`
	TimedTraceSecMultiplier     *float64 `hidden:""`
	TimedTraceLabelTimestamp    string   `hidden:""`
	TimedTraceLabelInputLength  string   `hidden:""`
	TimedTraceLabelOutputLength string   `hidden:""`
	TimedTraceLabelHashIDs      string   `hidden:"" name:"timed-trace-label-hash-ids"`
}

// Apply lays the flags that were given over w.
func (f *TimedTraceFlags) Apply(w *loadcore.Workload) error {
	own := workload.FileFlags{TraceBlockSize: f.TimedTraceChunkHashSize}
	if m := f.TimedTraceSecMultiplier; m != nil {
		if !(*m >= 1e-9 && *m <= 86400) {
			return fmt.Errorf("--timed-trace-sec-multiplier is %v; it must be from 1e-9 to 86400", *m)
		}
		own.TraceTimeUnit = time.Duration(*m*1e9 + 0.5).String()
	}
	for role, name := range map[string]string{
		"time": f.TimedTraceLabelTimestamp, "input": f.TimedTraceLabelInputLength,
		"output": f.TimedTraceLabelOutputLength, "blocks": f.TimedTraceLabelHashIDs,
	} {
		if name != "" {
			own.TraceColumns = append(own.TraceColumns, role+"="+name)
		}
	}
	return own.Apply(w)
}
