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

// workloadFlags say which requests to send. A pointer is nil where its flag was not given.
type workloadFlags struct {
	DatasetName string `group:"Workload" placeholder:"NAME" help:"random (the default), prefix_repetition, sharegpt, custom, batch, text or trace."`
	DatasetPath string `group:"Workload" placeholder:"FILE" help:"File of prompts, or a trace. Its layout is detected."`
	Seed        int64  `group:"Workload" default:"0" help:"Seed of the prompts and the arrivals."`
	InputLen    *int   `group:"Workload" placeholder:"N" help:"Input length of whichever dataset is chosen."`
	OutputLen   *int   `group:"Workload" placeholder:"N" help:"Output length of whichever dataset is chosen."`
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

	SharegptOutputLen *int   `group:"Workload" placeholder:"N" help:"Output tokens, in place of the length of each reply."`
	CustomOutputLen   *int   `group:"Workload" placeholder:"N" help:"Output tokens, in place of each row's own (-1) or else 256."`
	DisableShuffle    bool   `group:"Workload" help:"Take a file's prompts in order."`
	NoOversample      bool   `group:"Workload" help:"Never use a row of the file twice in one trial."`
	ContextLimit      int    `group:"Workload" placeholder:"N" help:"Most tokens in a request, in place of what the server reports."`
	Overlong          string `group:"Workload" placeholder:"POLICY" help:"For rows longer than the context: clip (default for traces), skip (for prompts) or send."`
	TraceTimeUnit     string `group:"Workload" placeholder:"UNIT" help:"Unit of a trace's numeric times: s, ms, us or ns. Detected by default."`
	TraceBlockSize    int    `group:"Workload" placeholder:"N" help:"Tokens that each of a trace's hash_ids stands for. Detected by default."`

	Sampling samplingFlags `embed:"" group:"Request"`
}

// workload returns what the flags ask for. It reads no file.
func (f *workloadFlags) workload(chat bool) (loadcore.Workload, error) {
	w := loadcore.Workload{
		Dataset: f.dataset(), Path: f.DatasetPath, Chat: chat, Seed: f.Seed,
		TokenIDs: f.TokenIDs, IgnoreEOS: f.IgnoreEOS, InOrder: f.DisableShuffle, NoReuse: f.NoOversample,
		ContextLimit: f.ContextLimit, Overlong: f.Overlong, TimeUnit: f.TraceTimeUnit, BlockSize: f.TraceBlockSize,
		LoRAModules: f.Sampling.LoraModules, LoRARoundRobin: f.Sampling.LoraAssignment == "round-robin",
	}
	err := f.refuseStrays(w.Dataset)
	if err != nil {
		return w, err
	}
	switch w.Dataset {
	case workload.Random:
		w.InputLen = firstGiven(1024, f.InputLen, f.RandomInputLen)
		w.OutputLen = firstGiven(128, f.OutputLen, f.RandomOutputLen)
		w.PrefixLen = firstGiven(0, f.RandomPrefixLen)
		w.InputRangeRatio, w.OutputRangeRatio, err = parseRangeRatio(firstGiven("0", f.RandomRangeRatio))
	case workload.PrefixRepetition:
		w.InputLen = firstGiven(256, f.InputLen, f.PrefixRepetitionSuffixLen)
		w.OutputLen = firstGiven(128, f.OutputLen, f.PrefixRepetitionOutputLen)
		w.PrefixLen = firstGiven(256, f.PrefixRepetitionPrefixLen)
		w.NumPrefixes = firstGiven(10, f.PrefixRepetitionNumPrefixes)
	default:
		w.InputLen = firstGiven(0, f.InputLen)
		switch n := firstGiven(-1, f.OutputLen, f.SharegptOutputLen, f.CustomOutputLen); {
		case n > 0:
			w.OutputLen = n
		case n != -1:
			err = fmt.Errorf("the output length is %d; it must be at least 1, or -1 to take it from the file", n)
		}
	}
	if err != nil {
		return w, err
	}
	w.Fields, err = f.Sampling.fields(chat)
	return w, err
}

// dataset is empty where the file is to tell.
func (f *workloadFlags) dataset() string {
	switch {
	case f.DatasetName == "timed_trace" || f.DatasetName == "burstgpt":
		return workload.Trace
	case f.DatasetName == "" && f.DatasetPath == "":
		return workload.Random
	}
	return f.DatasetName
}

// refuseStrays keeps a flag of one dataset from being passed over in a run of another.
func (f *workloadFlags) refuseStrays(dataset string) error {
	random, repetition := dataset == workload.Random, dataset == workload.PrefixRepetition
	file := !random && !repetition
	for _, flag := range []struct {
		name           string
		given, applies bool
	}{
		{"random-input-len", f.RandomInputLen != nil, random},
		{"random-output-len", f.RandomOutputLen != nil, random},
		{"random-range-ratio", f.RandomRangeRatio != nil, random},
		{"random-prefix-len", f.RandomPrefixLen != nil, random},
		{"prefix-repetition-prefix-len", f.PrefixRepetitionPrefixLen != nil, repetition},
		{"prefix-repetition-suffix-len", f.PrefixRepetitionSuffixLen != nil, repetition},
		{"prefix-repetition-num-prefixes", f.PrefixRepetitionNumPrefixes != nil, repetition},
		{"prefix-repetition-output-len", f.PrefixRepetitionOutputLen != nil, repetition},
		{"sharegpt-output-len", f.SharegptOutputLen != nil, file},
		{"custom-output-len", f.CustomOutputLen != nil, file},
	} {
		if flag.given && !flag.applies {
			return fmt.Errorf("--%s does not apply to %s; drop it or change --dataset-name", flag.name, cmp.Or(dataset, "a file"))
		}
	}
	return nil
}

func firstGiven[T any](fallback T, flags ...*T) T {
	if given := cmp.Or(flags...); given != nil {
		return *given
	}
	return fallback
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
