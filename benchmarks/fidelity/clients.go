//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// client says how to run one program, and where it leaves its figures.
type client struct {
	name string
	// arguments may write files to t.dir, where the program runs.
	arguments   func(t trial) ([]string, error)
	environment []string
	result      string
	// Paths into the result, joined by slashes. An empty one is a figure that it does not report.
	completed, ttft, itl string
	toMilliseconds       float64
	// ownSchedule says that it cannot space requests evenly, so that its arrivals cannot be checked.
	ownSchedule bool
}

var clients = []client{
	{name: "floor", result: "result.json", completed: "completed", ttft: "p99_ttft_ms", toMilliseconds: 1, arguments: func(t trial) ([]string, error) {
		return []string{"floor", t.loadJSON(), t.address, "result.json"}, nil
	}},
	likeVLLM("loadline", benchCommand),
	likeVLLM("baseline", benchCommand),
	// vLLM's Rust client, which its wheel holds. Token ids spare it the tokenizer.
	likeVLLM("vllm-rs", func(t trial) []string {
		return []string{"bench", "serve", "--tokenizer", t.tokenizer, "--prompt-token-ids", "--disable-tqdm", "--no-steady-state"}
	}),
	likeVLLM("vllm", func(t trial) []string {
		return []string{"bench", "serve", "--tokenizer", t.tokenizer, "--disable-tqdm", "--ready-check-timeout-sec", "0"}
	}),
	{
		name: "aiperf", result: "out/profile_export_aiperf.json", toMilliseconds: 1,
		completed: "request_count/avg", ttft: "time_to_first_token/p99", itl: "inter_chunk_latency/p99",
		environment: []string{"HF_HUB_OFFLINE="}, // offline, it takes no tokenizer from a folder
		// Its GPU telemetry would poll ports that are not this benchmark's.
		arguments: func(t trial) ([]string, error) {
			return append(words("profile --model reference --url %s --endpoint-type completions --streaming --arrival-pattern constant "+
				"--request-rate %v --request-count %d --isl %d --osl %d --use-server-token-count --workers-max 1 --record-processors 1 "+
				"--export-level summary --ui-type none --no-gpu-telemetry --no-server-metrics --artifact-dir out",
				t.url(), t.load.Rate, t.load.Requests, t.prompt, t.load.Tokens), "--tokenizer", t.tokenizer), nil
		},
	},
	{
		name: "guidellm", result: "benchmarks.json", toMilliseconds: 1, // its ITL is a mean for each request
		completed: "benchmarks/0/metrics/request_totals/successful", ttft: "benchmarks/0/metrics/time_to_first_token_ms/successful/percentiles/p99",
		arguments: func(t trial) ([]string, error) {
			return append(words("run --backend kind=openai_http,target=%s,model=reference,request_format=/v1/completions,http2=false "+
				"--profile kind=constant,rate=%v --constraint kind=max_requests,count=%d --data kind=synthetic_text,prompt_tokens=%d,output_tokens=%d "+
				"--output kind=json --disable-console",
				t.url(), t.load.Rate, t.load.Requests, t.prompt, t.load.Tokens), "--tokenizer", "kind=huggingface_auto,model="+t.tokenizer), nil
		},
	},
	{
		name: "inference-perf", result: "out/summary_lifecycle_metrics.json", toMilliseconds: 1000, ownSchedule: true,
		completed: "successes/count", ttft: "successes/latency/time_to_first_token/p99", itl: "successes/latency/inter_token_latency/p99",
		arguments: func(t trial) ([]string, error) {
			config := fmt.Sprintf(`
load: {type: constant, num_workers: 1, worker_max_concurrency: 10000, stages: [{rate: %v, duration: %v}]}
api: {type: completion, streaming: true}
server: {type: vllm, model_name: reference, base_url: %q}
tokenizer: {pretrained_model_name_or_path: %q}
data:
  type: random
  input_distribution: {min: %[5]d, max: %[5]d, mean: %[5]d, std_dev: 0}
  output_distribution: {min: %[6]d, max: %[6]d, mean: %[6]d, std_dev: 0}
report: {request_lifecycle: {per_stage: false, per_adapter: false, use_server_output_tokens: true}}
storage: {local_storage: {path: out}}
`, t.load.Rate, math.Round(float64(t.load.Requests)/t.load.Rate), t.url(), t.tokenizer, t.prompt, t.load.Tokens)
			return []string{"--config_file", "config.yml"}, os.WriteFile(filepath.Join(t.dir, "config.yml"), []byte(config), 0o600)
		},
	},
}

func benchCommand(trial) []string { return []string{"bench", "--out", "folder", "--insecure"} }

// peerEnvironment keeps the peers off the network. One worker suits one core.
var peerEnvironment = []string{
	"HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1", "VLLM_NO_USAGE_STATS=1", "DO_NOT_TRACK=1", "NO_PROXY=*", "no_proxy=*",
	"GUIDELLM__MAX_WORKER_PROCESSES=1", "TOKENIZERS_PARALLELISM=false",
}

func likeVLLM(name string, lead func(trial) []string) client {
	return client{
		name: name, result: "result.json", completed: "completed", ttft: "p99_ttft_ms", itl: "p99_itl_ms", toMilliseconds: 1,
		arguments: func(t trial) ([]string, error) {
			burstiness := "inf"
			if t.poisson {
				burstiness = "1"
			}
			return append(lead(t), words("--base-url %s --model reference --dataset-name random --random-input-len %d --random-output-len %d "+
				"--num-prompts %d --request-rate %v --burstiness %s --seed %d --save-result --result-filename result.json",
				t.url(), t.prompt, t.load.Tokens, t.load.Requests, t.load.Rate, burstiness, t.repeat)...), nil
		},
	}
}

func words(format string, values ...any) []string {
	return strings.Fields(fmt.Sprintf(format, values...))
}

// pythonNumbers are what Python writes for numbers that JSON cannot hold.
var pythonNumbers = regexp.MustCompile(`: (-?Infinity|NaN)`)

// read adds what the client reported to r, as differences from the server's figures.
func (c client) read(t trial, r *run, serverTTFT, serverITL float64) error {
	data, err := os.ReadFile(filepath.Join(t.dir, c.result))
	if err != nil {
		return err
	}
	var result any
	if err := json.Unmarshal(pythonNumbers.ReplaceAll(data, []byte(": null")), &result); err != nil {
		return err
	}
	r.State, _ = lookUp(result, "loadline/state").(string)
	if lag, ok := lookUp(result, "loadline/send_lag_ms/p99").(float64); ok {
		r.Figures[sendLag] = lag
	}
	if itl, ok := lookUp(result, c.itl).(float64); ok {
		r.Figures[itlError] = itl*c.toMilliseconds - serverITL
	}
	ttft, ok := lookUp(result, c.ttft).(float64)
	if !ok {
		return fmt.Errorf("its result has no %s", c.ttft)
	}
	r.Figures[ttftError] = ttft*c.toMilliseconds - serverTTFT
	// guidellm can leave its last request out of its count.
	if completed, _ := lookUp(result, c.completed).(float64); int(completed) < t.load.Requests-1 {
		return fmt.Errorf("it completed %v of %d requests", completed, t.load.Requests)
	}
	return nil
}

func lookUp(value any, path string) any {
	for key := range strings.SplitSeq(path, "/") {
		list, _ := value.([]any)
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			value = list[i]
		} else {
			object, _ := value.(map[string]any)
			value = object[key]
		}
	}
	return value
}
