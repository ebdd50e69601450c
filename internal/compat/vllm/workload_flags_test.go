package vllm

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/loadline/loadline/loadcore"
)

func parseWorkloadFlags(t *testing.T, line string) *WorkloadFlags {
	t.Helper()
	var flags WorkloadFlags
	list := kong.MapperFunc(func(ctx *kong.DecodeContext, target reflect.Value) error {
		target.Set(reflect.ValueOf(strings.Split(ctx.Scan.Pop().String(), ",")))
		return nil
	})
	parser := kong.Must(&flags, kong.NamedMapper("list", list), kong.NamedMapper("pairs", list), kong.WithHyphenPrefixedParameters(true))
	if _, err := parser.Parse(strings.Fields(line)); err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return &flags
}

func TestWorkloadFlags(t *testing.T) {
	for line, want := range map[string]loadcore.Workload{
		"": {Dataset: "random", InputLen: 1024, OutputLen: 128},
		`--input-len 5 --random-input-len 6 --random-output-len 7 --random-range-ratio {"input":0.1,"output":0.2} --random-prefix-len 8 --seed -3`: {
			Dataset: "random", InputLen: 5, OutputLen: 7, InputRangeRatio: 0.1, OutputRangeRatio: 0.2, PrefixLen: 8, Seed: -3,
		},
		"--dataset-name prefix_repetition --prefix-repetition-num-prefixes 3": {
			Dataset: "prefix_repetition", InputLen: 256, OutputLen: 128, PrefixLen: 256, NumPrefixes: 3,
		},
		"--range-style inferencex --random-range-ratio 0.8": {
			Dataset: "random", InputLen: 1024, OutputLen: 128, InputRangeRatio: 0.8, OutputRangeRatio: 0.8, RangeStyle: "inferencex",
		},
		"--range-style inferencex":               {Dataset: "random", InputLen: 1024, OutputLen: 128, InputRangeRatio: 1, OutputRangeRatio: 1, RangeStyle: "inferencex"},
		"--range-style vllm --best-of 1":         {Dataset: "random", InputLen: 1024, OutputLen: 128},
		"--dataset-path f":                       {Path: "f"},
		"--dataset-name custom --dataset-path f": {Dataset: "custom", Path: "f", OutputLen: 256},
		"--dataset-name custom --dataset-path f --custom-output-len -1 --disable-shuffle --no-oversample": {
			Dataset: "custom", Path: "f", InOrder: true, NoReuse: true,
		},
		"--dataset-name burstgpt --dataset-path f": {Dataset: "trace", Path: "f", Untimed: true, TraceModel: "GPT-4"},
		"--dataset-name timed_trace --dataset-path f --timed-trace-chunk-hash-size 512 --timed-trace-sec-multiplier 0.001 --timed-trace-label-timestamp at": {
			Dataset: "trace", Path: "f", NoReuse: true, BlockSize: 512, TimeUnit: "1ms", Columns: map[string]string{"time": "at"},
		},
		`--dataset-path f --temperature 0 --top-k -1 --top-p 0.5 --extra-body {"top_p":1,"seed":9007199254740993} --lora-modules a,b --lora-assignment round-robin`: {
			Path: "f", Fields: `{"seed":9007199254740993,"temperature":0,"top_k":-1,"top_p":1}`, LoRAModules: []string{"a", "b"}, LoRARoundRobin: true,
		},
	} {
		if got, _, err := parseWorkloadFlags(t, line).Workload(nil, false); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v, %v\nwant %+v", line, got, err, want)
		}
	}
}

func TestOnlyGivenWorkloadFlagsChangeAStoredWorkload(t *testing.T) {
	stored := loadcore.Workload{Dataset: "random", InputLen: 128, OutputLen: 8, Seed: 5, IgnoreEOS: true, Fields: `{"top_k":1}`}
	for line, change := range map[string]func(*loadcore.Workload){
		"":                                 func(*loadcore.Workload) {},
		"--dataset-name random --top-k 1":  func(*loadcore.Workload) {},
		"--random-input-len 1024 --seed 0": func(w *loadcore.Workload) { w.InputLen, w.Seed = 1024, 0 },
		"--min-p 0.5":                      func(w *loadcore.Workload) { w.Fields = `{"min_p":0.5,"top_k":1}` },
		"--dataset-path f":                 func(w *loadcore.Workload) { *w = loadcore.Workload{Path: "f", Seed: 5, Fields: w.Fields} },
	} {
		want := stored
		change(&want)
		if got, _, err := parseWorkloadFlags(t, line).Workload(&stored, false); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %+v, %v\nwant %+v", line, got, err, want)
		}
	}
}

func TestAFlagOfAnotherDatasetGetsANote(t *testing.T) {
	flags := parseWorkloadFlags(t, "--dataset-name prefix_repetition --random-input-len 9")
	if _, got, err := flags.Workload(nil, false); err != nil || !slices.Equal(got, []string{"--random-input-len has no effect on the prefix_repetition dataset"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadWorkloadFlagsAreRefusedByName(t *testing.T) {
	for line, want := range map[string]string{
		"--extra-body [1]":                   "--extra-body must be one JSON object",
		"--extra-body null":                  "--extra-body must be one JSON object",
		"--chat-template-kwargs {}":          "needs --backend openai-chat",
		`--random-range-ratio {"input":0.1}`: "--random-range-ratio must be",
		"--temperature NaN":                  "temperature must be a finite number",
		"--dataset-path f --output-len 0":    "the output length is 0",
		"--best-of 2":                        "--best-of",
		"--dsv4":                             "--dsv4 needs --use-chat-template",
		"--dataset-name hf":                  "needs --dataset-path",
		"--lora-assignment first":            "--lora-assignment",
	} {
		if _, _, err := parseWorkloadFlags(t, line).Workload(nil, false); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestNamingAStoredFileAgainKeepsItsDigestAndSoItsReading(t *testing.T) {
	stored := loadcore.Workload{Dataset: "custom", Path: "old", FileSHA256: "abc"}
	want := loadcore.Workload{Dataset: "custom", Path: "moved", FileSHA256: "abc"}
	for _, line := range []string{"--dataset-path moved", "--dataset-name custom --dataset-path moved"} {
		if got, _, err := parseWorkloadFlags(t, line).Workload(&stored, false); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", line, got, err)
		}
	}
}
