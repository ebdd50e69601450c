package interop

import (
	"testing"
)

// The lengths that were asked for must be those that llama.cpp counts.
func TestEachAPIAgreesWithLlamaCppsCounts(t *testing.T) {
	const input, output, batch = 64, 6, 3
	const load = "--random-input-len 64 --num-prompts 4 --max-concurrency 1 --max-lag 30s --goodput e2el:60000"
	generating := startTinyLlama(t, "--cache-ram 0")
	for _, backend := range []string{"openai-responses", "anthropic-messages"} {
		folder := measure(t, "bench --base-url %s --backend %s %s --random-output-len %d --random-prefix-len 32 --flush require", generating, backend, load, output)
		all := sum(t, folder)
		all.checkPrompts(t, 32+input, 0)
		all.checkOutputs(t, output)
		// Three of the four prompts follow one with the same prefix. Messages leaves those tokens out of input_tokens.
		if cached := analyze(t, folder).Points[0].CachedShare; cached == nil || *cached < 0.75*32/(32+input) {
			t.Errorf("%s: the cached share is %v", backend, cached)
		}
	}
	for backend, arguments := range map[string]string{"openai-embeddings": "--embeddings --pooling mean", "vllm-rerank": "--reranking"} {
		folder := measure(t, "bench --base-url %s --backend %s %s --random-batch-size %d", startTinyLlama(t, arguments), backend, load, batch)
		sum(t, folder).checkPrompts(t, batch*input, 0)
		if work := analyze(t, folder).Points[0].Work; *work.Completed != 4*batch {
			t.Errorf("%s: %v %s", backend, *work.Completed, work.Unit)
		}
	}
}
