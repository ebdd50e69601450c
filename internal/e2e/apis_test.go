package e2e

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/store/storetest"
)

func TestTokensMeanTheSameOnEveryStreamedAPI(t *testing.T) {
	t.Parallel()
	// A 56 by 84 image is 6 patches, a second of audio 25 tokens, and the template adds 8 tokens that a request with media does not allow for.
	const image = " --dataset-name random-mm --random-mm-bucket-config {(56,84,1):1}"
	for flags, prompt := range map[string]int{
		"openai-responses": 40, "anthropic-messages": 40,
		"openai-responses" + image: 48 + 6, "anthropic-messages" + image: 48 + 6, "openai-chat --audio-seconds 1" + image: 48 + 6 + 25,
	} {
		// Its replies would end after two tokens, were their length not forced.
		engine := simulated(t, sim.Config{ReasoningTokens: 1, StopAfter: 2})
		run := bench(t, 0, engine.URL, "--num-prompts 3 --flush require --backend "+flags)
		trial := reportOf(t, run.dir).Arms[0].Points[0].Trials[0]
		if run.Completed != 3 || *run.InputTokens != 3*prompt || *run.OutputTokens != 3*outputTokens || trial.Cache.State != result.CacheCold {
			t.Errorf("%s: the cache is %s, and\n%s", flags, trial.Cache.State, run.printed)
		}
	}
}

func TestAnAPIWithoutAStreamIsSweptInItsOwnUnits(t *testing.T) {
	t.Parallel()
	first, second := simulated(t, sim.Config{}), simulated(t, sim.Config{Dialect: "sglang"})
	for flags, want := range map[string]struct {
		unit          string
		each          float64
		tokensOfTrial int
	}{
		"openai-embeddings --random-batch-size 3": {"inputs", 3, 10 * 3 * 40},
		"vllm-rerank --random-batch-size 5":       {"documents", 5, 10 * 5 * 40},
		"openai-audio --audio-seconds 0.25":       {"audio seconds", 0.25, 0},
	} {
		dir := folder(t)
		loadline(t, 0, "sweep --arm a=%s --arm b=%s %s --rates 200 --runs 1 --probe-request-rate 50 --goodput e2el:60000 --out %s --backend %s", first.URL, second.URL, quick, dir, flags)
		for _, arm := range reportOf(t, dir).Arms {
			p := arm.Points[0]
			if w := p.Work; p.Good != 10 || w.Unit != want.unit || *w.Completed != 10*want.each || math.Abs(*w.Goodput-200*want.each) > 1e-3 ||
				math.Abs(*w.Throughput-*p.Throughput*want.each) > 1e-3 || p.Probes.Failed > 0 {
				t.Errorf("%s: %+v with %+v", flags, p.Figures, w)
			}
			if p.TTFT != nil || p.TPOT != nil || p.E2EL == nil || (p.InputTokens == nil) != (want.tokensOfTrial == 0) || p.InputTokens != nil && *p.InputTokens != want.tokensOfTrial {
				t.Errorf("%s: %+v", flags, p.Figures)
			}
		}
		prints(t, loadline(t, 2, "report %s --goodput ttft:5", dir), "cannot be judged by ttft:5")
	}
	prints(t, loadline(t, 2, "capacity --arm a=%s --backend vllm-rerank --goodput tpot:5 e2el:9 --out %s", first.URL, folder(t)), "cannot be judged by tpot:5;")
}

func TestAReplyThatLacksARowHasFailed(t *testing.T) {
	t.Parallel()
	run := bench(t, 0, simulated(t, sim.Config{FailEvery: 4}).URL, "--num-prompts 8 --backend openai-embeddings --random-batch-size 3")
	if says(t, run.printed, "2 of the 3 results"); run.Completed != 6 {
		t.Error(run.printed)
	}
}

func TestAManifestCarriesItsAudioFiles(t *testing.T) {
	t.Parallel()
	engine, home := simulated(t, sim.Config{}), t.TempDir()
	clip, manifest, dir := filepath.Join(home, "clip.wav"), filepath.Join(home, "sweep.json"), folder(t)
	storetest.Must(t, os.WriteFile(clip, api.Audio(0.5, 1).Data, 0o600))
	draft := loadline(t, 0, "manifest init --arm a=%s %s --rates 200 --runs 1 --goodput e2el:60000 --backend openai-audio --media-path %s", engine.URL, quick, clip).Out()
	draft = strings.NewReplacer("TODO", strings.Repeat("a", 64), strings.ReplaceAll(clip, `\`, `\\`), "clip.wav").Replace(draft)
	storetest.Must(t, os.WriteFile(manifest, []byte(draft), 0o600))
	loadline(t, 0, "sweep --manifest %s --out %s", manifest, dir)
	if work := reportOf(t, dir).Arms[0].Points[0].Work; *work.Completed != 5 {
		t.Errorf("ten clips of half a second made %v", *work.Completed)
	}
	storetest.Must(t, os.WriteFile(clip, api.Audio(0.5, 2).Data, 0o600))
	prints(t, loadline(t, 2, "sweep --manifest %s --out %s", manifest, folder(t)), "has changed")
}
