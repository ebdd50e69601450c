package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/stats"
)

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
	return rescore(t, folder, analysis.Options{})
}

func rescore(t *testing.T, folder *store.Folder, options analysis.Options) analysis.Arm {
	t.Helper()
	figures, err := report.Analyze(folder, options)
	if err != nil || figures.State != result.Measured {
		t.Fatalf("%v, %+v", err, figures)
	}
	return figures.Arms[0]
}

// A host's speed changes between trials, so the objective is set afterwards, just inside the wait that the overload caused.
// The engine works off its whole lead-in before that window, and has hardly a queue at the other rates.
func TestSweepOfLlamaCppThroughTwoAgentsHasAPeak(t *testing.T) {
	const input, output = 128, 32
	base := startTinyLlama(t, "--cache-ram 0")
	workload := fmt.Sprintf("--random-input-len %d --random-output-len %d --goodput ttft:60000 --max-lag 20s", input, output)

	burst := measure(t, "bench --base-url %s %s --num-prompts 32 --max-concurrency 8", base, workload)
	capacity := *analyze(t, burst).Points[0].Throughput
	loads := []float64{0.2, 0.35, 20}
	const sizes = "--runs 1 --num-prompts 12 --warmup-prompts 2 --refill-prompts 32 --tail-prompts 2"
	var rates []string
	for _, load := range loads {
		rates = append(rates, fmt.Sprintf("%.3g", load*capacity))
	}

	dir := t.TempDir()
	sweep := loadline(t, fmt.Sprintf("sweep --arm llama=%s --listen 127.0.0.1:0 --agents 2 --flush require --burstiness inf %s %s --rates %s --out",
		base, workload, sizes, strings.Join(rates, ",")), dir)
	address := sweep.await(t, `--join (\S+:\d+)\s`)
	a, b := loadline(t, "agent --once --name a --join "+address), loadline(t, "agent --once --name b --join "+address)
	folder := measured(t, sweep, dir)
	a.wait(t)
	b.wait(t)

	all := sum(t, folder)
	all.checkPrompts(t, input, 0.01)
	all.checkOutputs(t, output)
	if len(all.agents) != 2 || min(all.agents["a"], all.agents["b"]) < all.requests/3 {
		t.Errorf("the agents sent %v", all.agents)
	}

	last := len(loads) - 1
	objective := 0.95 * analyze(t, folder).Points[last].TTFT.Min
	arm := rescore(t, folder, analysis.Options{Objectives: &stats.Objectives{TTFT: &objective}})
	lightest, heaviest := arm.Points[0], arm.Points[last]
	if arm.Peak == nil || arm.Peak.AtLeast || arm.Peak.Value <= *lightest.Goodput {
		t.Errorf("within %.0f ms, goodput goes from %.2f to %.2f with no peak between: %s", objective, *lightest.Goodput, *heaviest.Goodput, arm.PeakText)
	}
	if heaviest.Completed != heaviest.Offered || *heaviest.Goodput != 0 {
		t.Errorf("under overload, %d of %d completed, and goodput is %.2f", heaviest.Completed, heaviest.Offered, *heaviest.Goodput)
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
