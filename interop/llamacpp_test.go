package interop

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
)

var full = flag.Bool("full", false, "sweep llama.cpp over more rates, requests and repeats")

// startTinyLlama starts llama-server on the tiny model, with further arguments.
func startTinyLlama(t *testing.T, more string) string {
	t.Helper()
	path, isURL := llamacpp.setting(t)
	if isURL {
		t.Skipf("%s is a URL; this test starts llama-server itself, and needs its path", llamacpp.variable)
	}
	return startServer(t, path, llamaArguments+" "+more, tinyModel(t), nil)
}

func analyze(t *testing.T, folder *store.Folder) analysis.Arm {
	t.Helper()
	figures, err := report.Analyze(folder, analysis.Options{})
	if err != nil || figures.State != result.Measured {
		t.Fatalf("%v, %+v", err, figures)
	}
	return figures.Arms[0]
}

func TestSweepOfLlamaCppThroughTwoAgentsHasAPeak(t *testing.T) {
	const input, output = 128, 64
	base := startTinyLlama(t, "--cache-ram 0")
	workload := fmt.Sprintf("--dataset-name random --random-input-len %d --random-output-len %d", input, output)

	// Rates and the objective follow this machine's speed, so that the knee is inside the range.
	burst := measure(t, "bench --base-url %s %s --num-prompts 32 --max-concurrency 8 --goodput ttft:60000", base, workload)
	capacity := *analyze(t, burst).Points[0].Throughput
	loads, sizes := []float64{0.25, 0.5, 5}, "--runs 1 --num-prompts 24 --warmup-prompts 4 --refill-prompts 44"
	if *full {
		loads, sizes = []float64{0.4, 0.65, 0.9, 1.2, 1.8}, "--runs 2 --num-prompts 80 --warmup-prompts 8 --refill-prompts 48"
	}
	var rates []string
	for _, load := range loads {
		rates = append(rates, fmt.Sprintf("%.3g", load*capacity))
	}
	const waitingRequests = 10 // the TTFT objective is the time to serve this many

	address := "127.0.0.1:" + freePort(t)
	agents := []*process{
		loadline(t, "agent --once --name a --join "+address),
		loadline(t, "agent --once --name b --join "+address),
	}
	folder := measure(t, "sweep --arm llama=%s --listen %s --agents 2 --flush require %s %s --rates %s --goodput ttft:%.0f",
		base, address, workload, sizes, strings.Join(rates, ","), 1000*waitingRequests/capacity)
	for _, agent := range agents {
		agent.wait(t)
	}

	all := sum(t, folder)
	all.checkPrompts(t, input, 0.01)
	all.checkOutputs(t, output)
	if len(all.agents) != 2 || min(all.agents["a"], all.agents["b"]) < all.requests/3 {
		t.Errorf("the agents sent %v", all.agents)
	}
	arm := analyze(t, folder)
	if arm.Peak == nil {
		t.Fatal(arm.PeakText)
	}
	lightest, heaviest := arm.Points[0], arm.Points[len(arm.Points)-1]
	if *lightest.Goodput >= arm.Peak.Value || *heaviest.Goodput > arm.Peak.Value/2 {
		t.Errorf("goodput goes from %.2f to %.2f with no peak between: %s", *lightest.Goodput, *heaviest.Goodput, arm.PeakText)
	}
	if *heaviest.Throughput <= *heaviest.Goodput {
		t.Errorf("under overload, throughput is %.2f and goodput %.2f", *heaviest.Throughput, *heaviest.Goodput)
	}
}

func TestTokenIDPromptsAreExactOnLlamaCpp(t *testing.T) {
	base := startTinyLlama(t, "--cache-ram 0")
	all := sum(t, measure(t, "bench --base-url %s --dataset-name random --token-ids --random-input-len 128 --random-output-len 8 "+
		"--num-prompts 8 --goodput ttft:60000", base))
	all.checkPrompts(t, 128, 0)
	all.checkOutputs(t, 8)
}

// llama.cpp confirms each erasure in both cases. Only cached-token counts tell them apart.
func TestCanariesExposeLlamaCppsHostCache(t *testing.T) {
	for name, c := range map[string]struct {
		arguments string
		want      result.CacheState
	}{
		"by default":    {"", result.CacheWarm},
		"--cache-ram 0": {"--cache-ram 0", result.CacheCold},
	} {
		t.Run(name, func(t *testing.T) {
			base := startTinyLlama(t, c.arguments)
			folder := measure(t, "bench --base-url %s --dataset-name random --random-input-len 64 --random-output-len 4 "+
				"--num-prompts 4 --goodput ttft:60000 --flush auto", base)
			cache := folder.Attempts[0].Cache
			t.Logf("%+v", cache)
			hit := slices.ContainsFunc(cache.Canaries, func(c result.Canary) bool { return c.CachedAfter > c.PromptTokens/2 })
			if cache.State != c.want || len(cache.Canaries) == 0 || hit != (c.want == result.CacheWarm) {
				t.Errorf("got %s; want %s", cache.State, c.want)
			}
			if hit && !strings.Contains(cache.Advice, "--cache-ram 0") {
				t.Errorf("the advice does not name the flag: %q", cache.Advice)
			}
		})
	}
}
