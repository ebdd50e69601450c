package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// workloadFlags say which requests to send. None has a default here, so that
// one which was given can be told from one which was not.
type workloadFlags struct {
	DatasetName string `group:"Workload" placeholder:"NAME" help:"random (the default), prefix_repetition, sharegpt, custom, batch, text or trace."`
	DatasetPath string `group:"Workload" placeholder:"FILE" help:"File of prompts, or a trace. Its layout is detected."`
	Seed        *int64 `group:"Workload" placeholder:"0" help:"Seed of the prompts and the arrivals."`
	InputLen    *int   `group:"Workload" placeholder:"N" help:"Same as --random-input-len."`
	OutputLen   *int   `group:"Workload" placeholder:"N" help:"Output tokens, for any dataset; -1 takes them from the file."`
	IgnoreEOS   bool   `group:"Workload" name:"ignore-eos" help:"Generate to the output length. Made-up prompts and traces imply it."`
	TokenIDs    bool   `group:"Workload" name:"token-ids" help:"Send made-up prompts as token ids instead of text."`

	RandomInputLen   *int    `group:"Workload" placeholder:"1024" help:"Prompt tokens, as the server counts them."`
	RandomOutputLen  *int    `group:"Workload" placeholder:"128" help:"Output tokens."`
	RandomRangeRatio *string `group:"Workload" placeholder:"0" help:"Draw lengths from L(1-r) to L(1+r). Also {\"input\":r,\"output\":r}."`
	RandomPrefixLen  *int    `group:"Workload" placeholder:"0" help:"Tokens of one shared prefix, on top of the input length."`

	PrefixRepetitionPrefixLen   *int `group:"Workload" placeholder:"256" help:"Tokens of each shared prefix."`
	PrefixRepetitionSuffixLen   *int `group:"Workload" placeholder:"256" help:"Tokens after the prefix."`
	PrefixRepetitionNumPrefixes *int `group:"Workload" placeholder:"10" help:"Number of prefixes."`
	PrefixRepetitionOutputLen   *int `group:"Workload" placeholder:"128" help:"Output tokens."`

	SharegptOutputLen *int   `group:"Workload" placeholder:"N" help:"Output tokens, in place of the length of each answer."`
	CustomOutputLen   *int   `group:"Workload" placeholder:"256" help:"Output tokens; -1 takes each row's own."`
	DisableShuffle    bool   `group:"Workload" help:"Take a file's prompts in order."`
	NoOversample      bool   `group:"Workload" help:"Never use a row of the file twice: bench then sends fewer requests."`
	ContextLimit      int    `group:"Workload" placeholder:"N" help:"Most tokens in a request, in place of what the server reports."`
	Overlong          string `group:"Workload" placeholder:"POLICY" help:"For rows longer than the context: clip (default for traces), skip (for prompts) or send."`

	Trace    traceFlags    `embed:"" group:"Workload"`
	Sampling samplingFlags `embed:"" group:"Request"`
}

// workload returns what the flags ask for. It reads no file, so Dataset is empty where the file is to tell.
func (f *workloadFlags) workload(chat bool) (loadcore.Workload, error) {
	return f.over(f.defaults(), chat)
}

// defaults are vLLM's, for the dataset that the flags name.
func (f *workloadFlags) defaults() loadcore.Workload {
	switch name := f.DatasetName; {
	case name == workload.Random, name == "" && f.DatasetPath == "":
		return loadcore.Workload{Dataset: workload.Random, InputLen: 1024, OutputLen: 128}
	case name == workload.PrefixRepetition:
		return loadcore.Workload{Dataset: name, InputLen: 256, OutputLen: 128, PrefixLen: 256, NumPrefixes: 10}
	case name == workload.Custom:
		return loadcore.Workload{Dataset: name, OutputLen: 256}
	case name == "timed_trace":
		return loadcore.Workload{Dataset: workload.Trace, NoReuse: true}
	case name == "burstgpt":
		return loadcore.Workload{Dataset: workload.Trace, Untimed: true, TraceModel: "GPT-4"}
	default:
		return loadcore.Workload{Dataset: name}
	}
}

// over returns a stored workload with the flags that were given laid over it.
func (f *workloadFlags) over(w loadcore.Workload, chat bool) (loadcore.Workload, error) {
	if fresh := f.defaults(); f.DatasetName != "" && (fresh.Dataset != w.Dataset || fresh.Untimed && !w.Untimed) ||
		f.DatasetName == "" && f.DatasetPath != "" && w.Path == "" {
		fresh.Seed, fresh.Fields, fresh.LoRAModules, fresh.LoRARoundRobin = w.Seed, w.Fields, w.LoRAModules, w.LoRARoundRobin
		w = fresh
	}
	if f.DatasetPath != "" {
		w.Path, w.FileSHA256 = f.DatasetPath, ""
	}
	w.Chat, w.Seed = chat, firstGiven(w.Seed, f.Seed)
	w.TokenIDs, w.IgnoreEOS = w.TokenIDs || f.TokenIDs, w.IgnoreEOS || f.IgnoreEOS
	w.InOrder, w.NoReuse = w.InOrder || f.DisableShuffle, w.NoReuse || f.NoOversample
	w.ContextLimit, w.Overlong = cmp.Or(f.ContextLimit, w.ContextLimit), cmp.Or(f.Overlong, w.Overlong)
	err := errors.Join(f.applyLengths(&w), f.Trace.apply(&w), f.Sampling.apply(&w))
	return w, err
}

func (f *workloadFlags) applyLengths(w *loadcore.Workload) (err error) {
	switch w.Dataset {
	case workload.Random:
		w.InputLen = firstGiven(w.InputLen, f.InputLen, f.RandomInputLen)
		w.OutputLen = firstGiven(w.OutputLen, f.OutputLen, f.RandomOutputLen)
		w.PrefixLen = firstGiven(w.PrefixLen, f.RandomPrefixLen)
		if f.RandomRangeRatio != nil {
			w.InputRangeRatio, w.OutputRangeRatio, err = parseRangeRatio(*f.RandomRangeRatio)
		}
	case workload.PrefixRepetition:
		w.InputLen = firstGiven(w.InputLen, f.PrefixRepetitionSuffixLen)
		w.OutputLen = firstGiven(w.OutputLen, f.OutputLen, f.PrefixRepetitionOutputLen)
		w.PrefixLen = firstGiven(w.PrefixLen, f.PrefixRepetitionPrefixLen)
		w.NumPrefixes = firstGiven(w.NumPrefixes, f.PrefixRepetitionNumPrefixes)
	default:
		own := cmp.Or(f.CustomOutputLen, f.SharegptOutputLen)
		switch w.Dataset {
		case workload.ShareGPT:
			own = f.SharegptOutputLen
		case workload.Custom, workload.OpenAIBatch, workload.Text:
			own = f.CustomOutputLen
		case workload.Trace:
			own = nil
		}
		if n := cmp.Or(f.OutputLen, own); n != nil {
			if w.OutputLen = max(0, *n); *n < 1 && *n != -1 {
				err = fmt.Errorf("the output length is %d; it must be at least 1, or -1 to take it from the file", *n)
			}
		}
	}
	return err
}

// strays names the flags that were given but belong to another dataset. Scripts
// written for vLLM often pass those of several, so they get a note and no refusal.
func (f *workloadFlags) strays(w loadcore.Workload) []string {
	random, repetition, file := w.Dataset == workload.Random, w.Dataset == workload.PrefixRepetition, w.Path != ""
	var notes []string
	for _, flag := range []struct {
		name           string
		given, applies bool
	}{
		{"input-len", f.InputLen != nil, random},
		{"random-input-len", f.RandomInputLen != nil, random},
		{"random-output-len", f.RandomOutputLen != nil, random},
		{"random-range-ratio", f.RandomRangeRatio != nil, random},
		{"random-prefix-len", f.RandomPrefixLen != nil, random},
		{"prefix-repetition-prefix-len", f.PrefixRepetitionPrefixLen != nil, repetition},
		{"prefix-repetition-suffix-len", f.PrefixRepetitionSuffixLen != nil, repetition},
		{"prefix-repetition-num-prefixes", f.PrefixRepetitionNumPrefixes != nil, repetition},
		{"prefix-repetition-output-len", f.PrefixRepetitionOutputLen != nil, repetition},
		{"sharegpt-output-len", f.SharegptOutputLen != nil, w.Dataset == "" || w.Dataset == workload.ShareGPT},
		{"custom-output-len", f.CustomOutputLen != nil, file && w.Dataset != workload.ShareGPT && w.Dataset != workload.Trace},
		{"disable-shuffle", f.DisableShuffle, file},
		{"no-oversample", f.NoOversample, file},
	} {
		if flag.given && !flag.applies {
			notes = append(notes, fmt.Sprintf("--%s has no effect on %s", flag.name, cmp.Or(w.Path, "the "+w.Dataset+" dataset")))
		}
	}
	if f.Sampling.LoraAssignment != "" && len(w.LoRAModules) == 0 {
		notes = append(notes, "--lora-assignment has no effect without --lora-modules")
	}
	return notes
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
