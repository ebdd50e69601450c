package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/sim"
)

// counting is a vLLM whose tokenize route counts words, and whose usage says what usage makes of that count.
func counting(t *testing.T, usage func(words int) int) *engine {
	return serve(t, http.NotFoundHandler(), func(w http.ResponseWriter, r seen) bool {
		words := len(strings.Fields(r.Prompt))
		switch r.path {
		case "/v1/models":
			fmt.Fprint(w, `{"data":[{"id":"m","owned_by":"vllm"}]}`)
		case "/tokenize":
			fmt.Fprintf(w, `{"count":%d}`, words)
		case "/v1/completions":
			events(w, token, finish, fmt.Sprintf(`{"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, usage(words), r.MaxTokens), "[DONE]")
		default:
			return false
		}
		return true
	})
}

func TestOnlyWhatAServerAddsToEveryPromptChangesItsLength(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		usage func(int) int
		words int
	}{
		"a template of 7 tokens": {func(words int) int { return words + 7 }, 33},
		"truncation at 25":       {func(words int) int { return min(words, 25) }, 40},
		"a constant count":       {func(int) int { return 100 }, 40},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := counting(t, c.usage)
			loadline(t, 0, "bench --base-url %s --num-prompts 3 %s --out %s", server.URL, small, folder(t))
			sent := server.requests(isLoad)
			if got := len(strings.Fields(sent[len(sent)-1].Prompt)); got != c.words {
				t.Errorf("a prompt of 40 tokens was sent as %d words, want %d", got, c.words)
			}
		})
	}
}

func TestPhasesAreSizedFromATypicalReplyAndNotTheFirst(t *testing.T) {
	t.Parallel()
	file := written(t, `{"prompt":"short","output_tokens":2}`+"\n"+strings.Repeat(`{"prompt":"long","output_tokens":4}`+"\n", 7))
	const long = 200 * time.Millisecond
	server := bare(t, func(w http.ResponseWriter, r seen) {
		if isLoad(r) {
			time.Sleep(long)
		}
		reply(w, r)
	})
	dir := folder(t)
	loadline(t, 0, "sweep --arm a=%s --dataset-name custom --dataset-path %s --custom-output-len -1 --disable-shuffle --rates 50 --runs 1 "+
		"--num-prompts 4 --warmup-prompts 0 --refill-prompts 0 --max-lag 20s --out %s", server.URL, file, dir)
	if got := open(t, dir).Plan.Protocol.Sizing[0].Latency; got < long {
		t.Errorf("phases were sized for requests of %v, though most take %v", got, long)
	}
}

func TestArmsThatShareAnUnflushedServerAreWarnedOf(t *testing.T) {
	t.Parallel()
	url := simulated(t, sim.Config{}).URL
	for flush, want := range map[string]bool{"off": true, "auto": false} {
		p := loadline(t, 0, "sweep --arm a=%s --arm b=%[1]s --flush %s --rates 50 --runs 1 %s --out %s", url, flush, quick, folder(t))
		if got := strings.Contains(p.Err(), "may find them cached"); got != want {
			t.Errorf("--flush %s: warned is %v\n%s", flush, got, p)
		}
	}
}
