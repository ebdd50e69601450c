package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/store/storetest"
)

// Every key of these tests holds hush, which no way of escaping changes.
const (
	hush    = "HUSH"
	apiKey  = "sk-HUSH/0+1"
	armKey  = "arm-HUSH-2"
	inQuery = "/v1/completions?one=sk-HUSH%2F0%2B1&sig=query-HUSH-3"
)

// discreet runs loadline in home, and fails the test if a key is in its output or in any file there.
func discreet(t *testing.T, home string, code int, format string, args ...any) *Process {
	t.Helper()
	cmd := exec.Command(Binary(), strings.Fields("--log-level debug "+fmt.Sprintf(format, args...))...)
	cmd.Dir, cmd.Env = home, append(os.Environ(), "OPENAI_API_KEY="+apiKey, "OTHER="+armKey)
	p := StartCommand(t, cmd).Expect(code)
	texts := map[string]string{"the output": p.Out() + p.Err()}
	for _, name := range storetest.Files(t, home) {
		data := read(t, filepath.Join(home, name))
		if zip, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, _ = io.ReadAll(zip)
		}
		texts[name] = name + string(data)
	}
	for name, text := range texts {
		if at := strings.Index(text, hush); at >= 0 {
			t.Errorf("%s: %s holds a key: %.160s", format, name, text[max(at-80, 0):])
		}
	}
	return p
}

// indiscreet fails every fifth request of the load, quoting all that it was sent and all that it knows.
func indiscreet(t *testing.T) *engine {
	var served atomic.Int64
	return simulated(t, sim.Config{}, func(w http.ResponseWriter, r seen) bool {
		fails := isLoad(r) && served.Add(1)%5 == 0
		if fails {
			http.Error(w, fmt.Sprintf("%s %s %s", r.header.Get("Authorization"), inQuery, apiKey), http.StatusInternalServerError)
		}
		return fails
	})
}

func TestNoFlagTakesAKeyIntoAFileOrTheOutput(t *testing.T) {
	t.Parallel()
	server, home := indiscreet(t), t.TempDir()
	typed := fmt.Sprintf(`--endpoint %s --extra-body {"user":"%s"} --metadata note=%[2]s hf_token=hf_HUSH4 %s`, inQuery, apiKey, small)
	discreet(t, home, 0, "bench --base-url %s %s --num-prompts 10 --save-result --save-detailed --label %s --request-id-prefix %[3]s", server.URL, typed, apiKey)
	discreet(t, home, 0, "sweep --arm a=%s --rates 200 %s --dry-run", server.URL, typed)
	discreet(t, home, 2, "manifest init --arm a=%s --rates 200 --goodput ttft:500 %s --out draft.json", server.URL, typed)
	discreet(t, home, 2, "bench --base-url http://me:HUSH-5@%s --num-prompts 1", strings.TrimPrefix(server.URL, "http://"))
	discreet(t, home, 2, "bench --num-prompts %s", apiKey)
}

func TestTheSameCommandResumesWhenOnlyItsBodyOrItsManifestNamesAKey(t *testing.T) {
	t.Parallel()
	server, home := simulated(t, sim.Config{}), t.TempDir()
	for runs := 1; runs <= 2; runs++ {
		discreet(t, home, 0, `sweep --arm a=%s --rates 200 --runs %d %s --extra-body {"api_key":"body-HUSH-6"} --out out`, server.URL, runs, quick)
	}
	discreet(t, home, 0, "verify out")

	text := string(read(t, filepath.Join(release1, "manifest", "manifest.json")))
	declared := saved(t, "sweep.json", strings.NewReplacer("http://first.test", server.URL, "loadline sim", "sim --api-key sim-HUSH-7").Replace(text))
	for range 2 {
		discreet(t, home, 0, "sweep --manifest %s --out declared", declared)
	}
	says(t, discreet(t, home, 0, "verify declared").Out(), "a key was taken out")
}

func TestASweepWhosePlanHeldKeysResumesAndVerifies(t *testing.T) {
	t.Parallel()
	a, b, home := indiscreet(t), indiscreet(t), t.TempDir()
	discreet(t, home, 0, `sweep --arm a=%s --rates 200 --runs 1 %s --endpoint %s --extra-body {"user":"%s"} --metadata note=%s --arm-key a=OTHER --out out`,
		a.URL, quick, inQuery, apiKey, armKey)
	says(t, discreet(t, home, 2, "sweep --arm b=%s --out out", b.URL).Err(), "give the same key again")
	discreet(t, home, 0, "sweep --arm b=%s --endpoint %s --out out", b.URL, inQuery)
	if sent := b.requests(isLoad); len(sent) == 0 || !strings.Contains(sent[len(sent)-1].body, apiKey) {
		t.Error("the later arm was not sent the key that the stored body masks")
	}
	discreet(t, home, 0, "verify out")
	says(t, discreet(t, home, 0, "report out --format json").Out(), "REDACTED-", "[redacted]")
}
