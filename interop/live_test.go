package interop

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestLiveEngines(t *testing.T) {
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) {
			base := e.open(t)
			t.Run("wire", func(t *testing.T) {
				through := base
				if *record {
					through = recorder(t, base, filepath.Join("testdata", e.name))
				}
				converse(t, e, through, keyHeader(engineKey()))
			})
			t.Run("bench", func(t *testing.T) {
				t.Run("completions", func(t *testing.T) {
					benchEngine(t, e, "--base-url "+base)
				})
				t.Run("chat", func(t *testing.T) {
					benchEngine(t, e, "--base-url "+base+"/v1 --backend openai-chat --endpoint /v1/chat/completions")
				})
			})
		})
	}
}

// benchEngine names neither the engine nor the model. Its objective suits a model on a CPU.
func benchEngine(t *testing.T, e product, target string) {
	const requests, input, output = 8, 100, 8
	folder := measure(t, "bench %s --dataset-name random --random-input-len %d --random-output-len %d "+
		"--num-prompts %d --request-rate 8 --goodput ttft:120000 --flush auto", target, input, output, requests)

	if server := folder.Plan.Arms[0].Servers[0]; server.Engine != e.dialect || server.Simulated {
		t.Errorf("detected %+v; want %s", server, e.dialect)
	}
	all := sum(t, folder)
	if all.requests != requests {
		t.Errorf("%d requests; asked for %d", all.requests, requests)
	}
	all.checkPrompts(t, input, 0.01)
	if e.forcesLength {
		all.checkOutputs(t, output)
	} else if all.outputTokens > requests*output {
		t.Errorf("%d output tokens; the limit was %d", all.outputTokens, requests*output)
	}

	warned := slices.ContainsFunc(folder.Plan.Warnings, func(w string) bool { return strings.Contains(w, "ignore_eos") })
	if warned == e.forcesLength {
		t.Errorf("the engine forces a length: %v; the preflight warned %q", e.forcesLength, folder.Plan.Warnings)
	}
	if e.refusesField && !slices.Contains(folder.Plan.Fit.Omit, "ignore_eos") {
		t.Errorf("left out %v, but not ignore_eos", folder.Plan.Fit.Omit)
	}
	if cache := folder.Attempts[0].Cache; cache.State != e.cache {
		t.Errorf("cache: %+v; want %s", cache, e.cache)
	}
}
