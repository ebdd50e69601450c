package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/jsonio"
)

// vllmFlag is a flag of vllm bench serve with a value, and the flags that it needs beside it.
type vllmFlag struct{ line, beside string }

const (
	withFile    = "--dataset-path f --dataset-name "
	withPrefix  = "--dataset-name prefix_repetition"
	withRamp    = "--ramp-up-strategy linear --ramp-up-start-rps 1 --ramp-up-end-rps 9"
	withSaving  = "--save-result"
	withTimings = withFile + "timed_trace --timed-trace-sec-multiplier 1"
)

// These three tables hold every flag of vLLM 0.35.0.
var (
	honouredFlags = []vllmFlag{
		{"--append-result", ""}, {"--backend openai-chat", ""}, {"--base-url http://127.0.0.1:9", ""}, {"--burstiness 0.5", "--request-rate 1"},
		{`--chat-template-kwargs {"a":1}`, "--backend openai-chat"}, {withPrefix, ""}, {"--dataset-path f", ""},
		{"--disable-shuffle", withFile + "sharegpt"}, {"--disable-tqdm", ""}, {"--endpoint /generate", ""}, {`--extra-body {"a":1}`, ""},
		{"--goodput ttft:500 tpot:50", ""}, {"--header a=b c=d", ""}, {"--host ::1", ""}, {"--ignore-eos", withFile + "sharegpt"},
		{"--input-len 5", ""}, {"--insecure", ""}, {"--label a", withSaving}, {"--logprobs 2", ""},
		{"--lora-assignment round-robin", "--lora-modules a b"}, {"--lora-modules a b", ""}, {"--max-concurrency 4", ""},
		{"--metadata a=b c=d", ""}, {"--metric-percentiles 50,90", ""}, {"--model m", ""}, {"--no-oversample", withFile + "sharegpt"},
		{"--num-prompts 5", ""}, {"--num-warmups 5", ""}, {"--output-len 5", ""}, {"--percentile-metrics ttft,e2el", ""}, {"--port 9", ""},
		{"--probe-request-rate 1", ""}, {"--ramp-up-end-rps 5", withRamp}, {"--ramp-up-start-rps 5", withRamp},
		{"--ramp-up-strategy exponential", withRamp}, {"--ready-check-timeout-sec 5", ""}, {"--request-id-prefix a", ""},
		{"--request-rate 5", ""}, {"--result-dir d", withSaving}, {"--result-filename f", withSaving}, {"--save-detailed", withSaving},
		{withSaving, ""}, {"--seed 5", ""}, {"--self-timed", withFile + "burstgpt"}, {"--no-self-timed", withTimings},
		{"--served-model-name s", "--model m"}, {"--custom-output-len -1", withFile + "custom --backend openai-chat"},
		{"--sharegpt-output-len 5", withFile + "sharegpt"}, {"--timed-trace-chunk-hash-size 512", withTimings},
		{"--timed-trace-label-hash-ids a", withTimings}, {"--timed-trace-label-input-length a", withTimings},
		{"--timed-trace-label-output-length a", withTimings}, {"--timed-trace-label-timestamp a", withTimings},
		{"--timed-trace-sec-multiplier 0.001", withTimings}, {"--random-input-len 5", ""}, {"--random-output-len 5", ""},
		{"--random-prefix-len 5", ""}, {"--random-range-ratio 0.5", ""}, {"--prefix-repetition-num-prefixes 5", withPrefix},
		{"--prefix-repetition-output-len 5", withPrefix}, {"--prefix-repetition-prefix-len 5", withPrefix},
		{"--prefix-repetition-suffix-len 5", withPrefix}, {"--frequency-penalty 0", ""}, {"--min-p 0", ""}, {"--presence-penalty -1", ""},
		{"--repetition-penalty 1", ""}, {"--temperature 0", ""}, {"--top-k -1", ""}, {"--top-p 1", ""},
		{"--random-batch-size 4", "--backend openai-embeddings"},
	}
	notedFlags = []vllmFlag{
		{"--tokenizer t", ""}, {"--tokenizer-mode slow", ""}, {"--skip-tokenizer-init", ""}, {"--trust-remote-code", ""},
		{"--skip-chat-template", ""}, {"--no-stream", ""}, {"--plot-timeline", ""}, {"--timeline-itl-thresholds 25,50", ""},
		{"--custom-ensure-client-side-data", ""}, {"--spec-bench-category a", ""}, {"--spec-bench-output-len 5", ""},
		{"--blazedit-max-distance 1", ""}, {"--blazedit-min-distance 0", ""}, {"--asr-max-audio-len-sec 1", ""},
		{"--asr-min-audio-len-sec 0", ""}, {"--no-reranker", ""}, {"--enable-multimodal-chat", ""},
		{"--random-mm-base-items-per-request 1", ""}, {"--random-mm-bucket-config {}", ""}, {"--random-mm-limit-mm-per-prompt {}", ""},
		{"--random-mm-num-mm-items-range-ratio 0", ""}, {"--random-mm-video-encode-fps 1", ""}, {"--hf-name a", ""},
		{"--hf-output-len 5", ""}, {"--hf-split a", ""}, {"--hf-subset a", ""}, {"--bfcl-categories a", ""},
		{"--speed-bench-category a", ""}, {"--speed-bench-dataset-subset qualitative", ""}, {"--speed-bench-output-len 5", ""},
		// Honoured elsewhere, but idle beside these.
		{"--port 9", "--base-url http://127.0.0.1:9"}, {"--burstiness 2", ""}, {"--burstiness 2", withFile + "trace --request-rate 1"},
		{"--result-filename f", ""}, {"--save-detailed", ""}, {"--request-rate 5", withTimings}, {"--random-input-len 5", withFile + "sharegpt"},
	}
	refusedFlags = []vllmFlag{
		{"--profile", ""}, {"--use-beam-search", ""}, {"--plot-dataset-stats", ""},
		{"--random-batch-size 0", ""}, {"--config c.yaml", ""}, {"--backend infinity-embeddings", ""}, {"--self-timed", ""},
	}
)

func (f vllmFlag) name() string { return strings.Fields(f.line)[0] }

// benchSettings returns all that a command line would hand on, and its notes. It sends nothing.
func benchSettings(line string) (settings, notes string, err error) {
	var stderr strings.Builder
	var commands commandLine
	c := &console{stdout: io.Discard, stderr: &stderr, getenv: func(string) string { return "" }}
	if _, err := parse(&commands, strings.Fields("bench "+line), c); err != nil {
		return "", "", err
	}
	e, o, err := commands.Bench.request(c)
	if err != nil {
		return "", "", err
	}
	prefix := regexp.MustCompile(`^bench-[0-9a-f]{8}-$`).ReplaceAllString(o.RequestIDPrefix, "random")
	given, err := jsonio.Marshal([]any{e.Spec, e.Engines})
	return fmt.Sprintf("%s %+v %v", given, commands.Bench.VLLM.Output,
		[]any{o.Header, o.Insecure, o.ReadyTimeout, prefix, o.Progress == c.stderr}), stderr.String(), err
}

func TestEveryVLLMFlagIsHonouredNotedOrRefused(t *testing.T) {
	for _, flag := range honouredFlags {
		without, _, errWithout := benchSettings(flag.beside)
		with, notes, err := benchSettings(flag.beside + " " + flag.line)
		if err = cmp.Or(errWithout, err); err != nil || with == without || notes != "" {
			t.Errorf("%s is not honoured: error %v, notes %q", flag.line, err, notes)
		}
	}
	for _, flag := range notedFlags {
		if _, notes, err := benchSettings(flag.beside + " " + flag.line); err != nil || !strings.Contains(notes, "note: "+flag.name()+" has no effect") {
			t.Errorf("%s is not accepted with a note: error %v, notes %q", flag.line, err, notes)
		}
	}
	for _, flag := range refusedFlags {
		if _, _, err := benchSettings(flag.beside + " " + flag.line); !strings.Contains(fmt.Sprint(err), flag.name()) {
			t.Errorf("%s is not refused by name: %v", flag.line, err)
		}
	}
}

func TestTheTablesHoldEveryFlagOfAnInstalledVLLM(t *testing.T) {
	vllm := os.Getenv("LOADLINE_VLLM")
	if vllm == "" {
		t.Skip("set LOADLINE_VLLM to the vllm program to check its flags")
	}
	command := exec.CommandContext(t.Context(), vllm, "bench", "serve", "--help=all")
	command.Env = append(os.Environ(), "VLLM_NO_USAGE_STATS=1")
	help, err := command.Output()
	names := regexp.MustCompile(`(?m)^  (--[a-z0-9-]+)`).FindAllSubmatch(help, -1)
	if err != nil || len(names) < 50 {
		t.Fatalf("found %d flags: %v", len(names), err)
	}
	known := slices.Concat(honouredFlags, notedFlags, refusedFlags)
	for _, name := range names {
		if !slices.ContainsFunc(known, func(f vllmFlag) bool { return f.name() == string(name[1]) }) {
			t.Errorf("%s is in no table", name[1])
		}
	}
}

func TestVLLMsSpellingsMeanTheSame(t *testing.T) {
	for theirs, ours := range map[string]string{
		"serve --num_prompts=5 --model a_b.c":                              "--num-prompts 5 --model a_b.c",
		"--num-prompt 5 --random-input 7":                                  "--num-prompts 5 --random-input-len 7",
		"--metadata --endpoint-type openai-chat":                           "--backend openai-chat",
		"--request-rate inf " + withRamp:                                   withRamp,
		"--request-rate 5 " + withTimings:                                  withTimings,
		"--extra-body.a_b.c=1 --extra_body.a_b.d x --extra-body.stop+ y,z": `--extra-body {"a_b":{"c":1,"d":"x"},"stop":["y","z"]}`,
		"--base-url http://127.0.0.1:9/v1 --endpoint /chat/completions":    "--base-url http://127.0.0.1:9/v1 --endpoint /v1/chat/completions",
		"--base-url http://127.0.0.1:9/v1/ --endpoint chat/completions":    "--base-url http://127.0.0.1:9/v1/ --endpoint /v1/chat/completions",
	} {
		got, _, errTheirs := benchSettings(theirs)
		want, _, errOurs := benchSettings(ours)
		if err := cmp.Or(errTheirs, errOurs); err != nil || got != want {
			t.Errorf("%s: error %v\n got %s\nwant %s", theirs, err, got, want)
		}
	}
	for line, want := range map[string]string{
		"--random 5":                       "unknown flag --random",
		"--extra-body.a":                   "a value after it",
		"--extra-body {} --extra-body.a 1": "use one form",
	} {
		if _, _, err := benchSettings(line); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestAResultFileInsideTheResultFolderIsRefusedBeforeAnyWork(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, flags := range []string{"--result-dir out", "--result-filename out/r.json"} {
		var stderr strings.Builder
		// --profile is refused next, so nothing would be sent even if this check failed.
		args := strings.Fields("bench --profile --out out --save-result " + flags)
		code := run(t.Context(), args, &console{stdout: io.Discard, stderr: &stderr, getenv: func(string) string { return "" }})
		if _, err := os.Stat("out"); code != exitInvalid || err == nil || !strings.Contains(stderr.String(), "inside the result folder") {
			t.Errorf("%s: exit code %d: %s", flags, code, &stderr)
		}
	}
}
