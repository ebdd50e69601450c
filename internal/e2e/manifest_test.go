package e2e

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/store/storetest"
)

func speaking(t *testing.T, dialect string) *engine {
	return simulated(t, sim.Config{Dialect: dialect})
}

// stoppable is a simulator that the test may take down. It keeps its port, which another test could otherwise take.
func stoppable(t *testing.T, dialect string) (_ *engine, stop func()) {
	var down atomic.Bool
	return simulated(t, sim.Config{Dialect: dialect}, func(http.ResponseWriter, seen) bool {
		if down.Load() {
			panic(http.ErrAbortHandler)
		}
		return false
	}), func() { down.Store(true) }
}

func saved(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	storetest.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func keyFiles(t *testing.T) (private, public string) {
	key := ed25519.NewKeyFromSeed(make([]byte, 32))
	secret, secretErr := x509.MarshalPKCS8PrivateKey(key)
	half, halfErr := x509.MarshalPKIXPublicKey(key.Public())
	storetest.Must(t, errors.Join(secretErr, halfErr))
	return saved(t, "sign.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))),
		saved(t, "sign.pub", string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: half})))
}

// declare drafts a manifest from the live servers, and fills it in.
func declare(t *testing.T, flags ...string) string {
	small := strings.Fields(`manifest init --rates 100 --runs 1 --num-prompts 5 --warmup-prompts 0 --refill-prompts 1 --tail-prompts 1 --flush off
		--random-input-len 16 --random-output-len 3 --temperature 0.5 --goodput ttft:5000 --max-lag 30s`)
	return strings.ReplaceAll(Run(t, 0, slices.Concat(small, flags)...).Out(), "TODO", strings.Repeat("a", 64))
}

func prints(t *testing.T, p *Process, phrase string) {
	t.Helper()
	says(t, p.Out()+p.Err(), phrase)
}

func TestADraftIsRefusedIfItWouldHoldAKey(t *testing.T) {
	t.Parallel()
	out := filepath.Join(t.TempDir(), "draft.json")
	p := Run(t, 2, "manifest", "init", "--arm", "a="+speaking(t, "vllm").URL, "--goodput", "ttft:500",
		"--endpoint", "/v1/completions?api_key=sk-0123456789abcdef", "--out", out)
	prints(t, p, "would hold a key")
	if _, err := os.Stat(out); err == nil || strings.Contains(p.Out()+p.Err(), "0123456789") {
		t.Errorf("the draft was written, or the key was printed:\n%s", p.Err())
	}
}

func TestASignedSweepRunsFromItsManifestAloneAndGrowsByAnother(t *testing.T) {
	t.Parallel()
	first, stopFirst := stoppable(t, "vllm")
	second := speaking(t, "tgi")
	private, public := keyFiles(t)
	one := saved(t, "one.json", declare(t, "--arm", "a="+first.URL))
	both := declare(t, "--arm", "a="+first.URL, "--arm", "b="+second.URL, "--metadata", "b.hardware=other")
	prints(t, Run(t, 0, "manifest", "check", saved(t, "both.json", both)), "a system comparison")

	dir := t.TempDir()
	sweep := func(code int, flags ...string) *Process {
		return Run(t, code, append([]string{"sweep", "--out", dir, "--sign-key", private}, flags...)...)
	}
	sweep(0, "--manifest", one)
	before := open(t, dir)
	Run(t, 0, "verify", dir, "--public-key", public, "--expect-head", before.Head)

	// The engines take turns, so the first is gone when the second runs.
	stopFirst()
	prints(t, sweep(2, "--arm", "b="+second.URL), "manifest")
	prints(t, sweep(2, "--manifest", saved(t, "other.json", strings.Replace(both, `"ttft_ms": 5000`, `"ttft_ms": 9000`, 1))), "$.objectives.ttft_ms")
	prints(t, sweep(0, "--manifest", saved(t, "both.json", both)), "system comparison")
	prints(t, Run(t, 0, "verify", dir, "--public-key", public), "the state of 2 attempts")
	prints(t, Run(t, 1, "verify", dir, "--expect-head", before.Head), "has grown")
	Run(t, 2, "verify", dir, "--expect-head", "")
}

func TestASweepThatDepartsFromItsManifestLeavesOnlyAReceipt(t *testing.T) {
	t.Parallel()
	first := speaking(t, "vllm")
	second, stopSecond := stoppable(t, "tgi")
	declared := declare(t, "--arm", "a="+first.URL, "--arm", "b="+second.URL)
	refused := func(code int, manifest, want string) {
		dir := t.TempDir()
		prints(t, Run(t, code, "sweep", "--manifest", saved(t, "m.json", manifest), "--out", dir), want)
		prints(t, Run(t, 0, "verify", dir), "one outcome for each of 0 requests")
	}
	refused(2, strings.Replace(declared, `"tgi"`, `"sglang"`, 1), "$.arms[1].engine")
	prints(t, Run(t, 2, "sweep", "--manifest", saved(t, "m.json", declared), "--runs", "2"), "the manifest")
	stopSecond()
	refused(1, declared, "FAILED")
}

func TestCompareKeepsItsExitCodesAndItsOutputVerifies(t *testing.T) {
	t.Parallel()
	private, public := keyFiles(t)
	env := []string{"VLLM_ENDPOINT=" + speaking(t, "vllm").URL, "SGLANG_ENDPOINT=" + speaking(t, "sglang").URL}
	example, err := filepath.Abs("../../examples/comparison.manifest.json")
	storetest.Must(t, err)
	for _, c := range []struct {
		flags []string
		code  int
		state string
	}{
		{nil, 0, "BLOCKED"},
		{[]string{"--unbound-diagnostics"}, 0, "MEASURED"},
		{[]string{"--unbound-diagnostics", "--runs", "0"}, 0, "BLOCKED"},
		{[]string{"--manifest", example}, 2, "INVALID"},
	} {
		cmd := exec.Command(Binary(), append([]string{"compare", "--model", "simulated", "--sign-key", private}, c.flags...)...)
		cmd.Env = env
		output := StartCommand(t, cmd).Expect(c.code).Out()
		prints(t, Run(t, 0, "verify", saved(t, "output.json", output), "--public-key", public), c.state)
	}
}

// A draft spells out every setting. A manifest that a person wrote leaves out all that it may.
func TestAManifestThatLeavesOutItsDefaultsRunsAndVerifies(t *testing.T) {
	t.Parallel()
	const template = `{"schema": "loadline.sweep/v1", "claim_boundary": "OPERATOR_DECLARED_NOT_RUNTIME_ATTESTED",
		"subject": {"model_id": "m", "model_revision": null, "weights_sha256": "%[1]x", "tokenizer_revision": null,
			"tokenizer_sha256": "%[1]x", "template_sha256": null, "quantization": "none", "precision": "bf16"},
		"workload": {%[2]s, "fields": {"top_p": 1.0, "temperature": 0}},
		"load": {"rates": [100], "runs": 1, "num_prompts": 3},
		"protocol": {"flush": "off", "warmup_prompts": 0, "refill_prompts": 0, "tail_prompts": 0, "max_lag_ms": 30000},
		"objectives": {},
		"arms": [{"name": "a", "endpoints": ["%[3]s/v1/"], "engine": "vllm", "served_model": "simulated", "build": "1", "configuration": "c", "hardware": "h"}]}`
	url := speaking(t, "vllm").URL
	for workload, content := range map[string]string{
		`"dataset": "random", "input_len": 16, "output_len": 3`: "",
		`"dataset": "custom", "chat": true, "output_len": 3`:    strings.Repeat(`{"prompt": "hello there"}`+"\n", 4),
		`"dataset": "trace"`: "timestamp,input_length,output_length\n2024-01-01 00:00:00,40,3\n2024-01-01 00:00:01,40,3\n2024-01-01 00:00:03,40,3\n2024-01-01 00:00:04,40,3\n",
	} {
		data, digest := saved(t, "data", content), sha256.Sum256([]byte(content))
		if content != "" {
			workload += fmt.Sprintf(`, "path": "data", "file_sha256": "%x"`, digest)
		}
		manifest, dir := filepath.Join(filepath.Dir(data), "m.json"), t.TempDir()
		storetest.Must(t, os.WriteFile(manifest, fmt.Appendf(nil, template, digest, workload, url), 0o600))
		Run(t, 0, "sweep", "--manifest", manifest, "--out", dir)
		prints(t, Run(t, 0, "verify", dir), "the plan against its manifest")
	}
}
