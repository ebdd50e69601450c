package vllm

import (
	"errors"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/api"
)

// inferenceXFlags are those that InferenceX's benchmark_serving.py has beyond vLLM's.
type inferenceXFlags struct {
	UseChatTemplate  bool `group:"Workload" help:"Send prompts to the chat route, where the server applies its template."`
	DSV4             bool `hidden:"" name:"dsv4"`
	RandomNumWorkers *int `hidden:""`
	BestOf           *int `hidden:""`
}

// Route turns InferenceX's --backend and --endpoint into ours. It wraps prompts in the template
// itself and posts them as completions; with no tokenizer, we leave that to the server's chat route.
func (f *WorkloadFlags) Route(backend, endpoint string) (_, _ string) {
	if slices.Contains([]string{"sglang", "lmdeploy", "scalellm"}, backend) {
		backend = api.Completions.Names[0]
	}
	if !f.InferenceX.UseChatTemplate || backend != "" && !slices.Contains(api.Completions.Names, backend) {
		return backend, endpoint
	}
	if api.ForPath(endpoint) == api.Completions {
		endpoint = strings.Replace(endpoint, "/completions", "/chat/completions", 1)
	}
	return api.Chat.Names[0], endpoint
}

func (f inferenceXFlags) notes() (notes []string, err error) {
	switch {
	case f.BestOf != nil && *f.BestOf != 1:
		return nil, errors.New("--best-of is not supported above 1: several sequences give no one stream of tokens to time")
	case f.DSV4 && !f.UseChatTemplate:
		return nil, errors.New("--dsv4 needs --use-chat-template")
	}
	if f.UseChatTemplate {
		notes = append(notes, "--use-chat-template sends prompts to the chat route, where the server applies its template; a random input length includes it")
	}
	if f.DSV4 {
		notes = append(notes, "--dsv4 has no effect: the server must know DeepSeek-V4's template itself")
	}
	if f.RandomNumWorkers != nil {
		notes = append(notes, "--random-num-workers has no effect: prompts are made as they are needed")
	}
	return notes, nil
}
