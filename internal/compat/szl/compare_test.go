package szl_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/compat/szl"
)

const (
	word       = "data: {\"choices\":[{\"text\":\"a\"}],\"usage\":null}\n\n"
	done       = "data: [DONE]\n\n"
	goodStream = ": hello\n\ndata: {\"choices\":[{\"text\":\"\"}]}\n\n" + word + word + word + "data: {\"choices\":[],\"usage\":{\"completion_tokens\":12}}\n\n" + done
	prompt     = "naïve <b> & \"quoted\"\n😀"
)

// engine is a server that keeps the bodies that it was sent.
type engine struct {
	url    string
	mu     sync.Mutex
	bodies []string
}

func (e *engine) taken() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	bodies := e.bodies
	e.bodies = nil
	return bodies
}

func serve(t *testing.T, handler http.HandlerFunc) *engine {
	e := &engine{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e.mu.Lock()
		e.bodies = append(e.bodies, r.Method+" "+r.URL.Path+" "+r.Header.Get("Accept")+" "+string(body))
		e.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	e.url = server.URL
	return e
}

func streaming(stream string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		for _, event := range strings.SplitAfter(stream, "\n\n") {
			fmt.Fprint(w, event)
			w.(http.Flusher).Flush()
		}
	}
}

// cohort is two engines, and an invocation that fits their manifest.
type cohort struct {
	vllm, sglang *engine
	env          map[string]string
	manifest     string
	szl.Options
}

func newCohort(t *testing.T, sglang http.HandlerFunc) *cohort {
	c := &cohort{vllm: serve(t, streaming(goodStream)), sglang: serve(t, sglang)}
	c.env = map[string]string{"VLLM_ENDPOINT": c.vllm.url + "//", "SGLANG_ENDPOINT": c.sglang.url}
	template, err := os.ReadFile("../../../examples/comparison.manifest.json")
	if err != nil {
		t.Fatal(err)
	}
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	c.manifest = strings.NewReplacer(
		sum("http://127.0.0.1:18001"), sum(c.vllm.url), sum("http://127.0.0.1:18002"), sum(c.sglang.url),
		sum("Explain hash-chained receipts in one sentence."), sum(prompt),
	).Replace(string(template))
	c.Options = szl.Options{
		Model: "simulated", Prompt: prompt, Runs: 3, MaxTokens: 32, SLO: 60_000, TimeoutSeconds: 120, Engines: []string{"vllm", "sglang"},
		Manifest: filepath.Join(t.TempDir(), "manifest.json"), Getenv: func(name string) string { return c.env[name] },
	}
	return c
}

func (c *cohort) save(t *testing.T) {
	t.Helper()
	if c.Manifest != "" {
		if err := os.WriteFile(c.Manifest, []byte(c.manifest), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// run returns the output, which must verify in every state.
func (c *cohort) run(ctx context.Context, t *testing.T) map[string]any {
	t.Helper()
	c.save(t)
	printed, _, err := szl.Run(ctx, c.Options)
	if err != nil {
		t.Fatal(err)
	}
	return verified(t, printed)
}

func verified(t *testing.T, printed []byte) map[string]any {
	t.Helper()
	tree, err := canon.Parse(printed)
	if err == nil {
		_, err = szl.Verify(tree.(map[string]any))
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	return tree.(map[string]any)
}

func at(tree any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(key); err == nil {
			tree = tree.([]any)[i]
		} else {
			tree = tree.(map[string]any)[key]
		}
	}
	return tree
}

func want(t *testing.T, output any, values map[string]string) {
	t.Helper()
	for path, text := range values {
		if got := string(canon.Encode(at(output, path))); !strings.Contains(got, text) {
			t.Errorf("%s is %s, want %s", path, got, text)
		}
	}
}

func TestADeclaredCohortIsMeasured(t *testing.T) {
	c := newCohort(t, streaming(word+word+"data: [DONE]"))
	output := c.run(t.Context(), t)
	body := `{"max_tokens":32,"model":"simulated","prompt":"naïve <b> & \"quoted\"\n😀","seed":7,"stream":true,"stream_options":{"include_usage":true},"temperature":0,"top_p":1.0}`
	want(t, output, map[string]string{
		"comparison.comparison_scope": "DECLARED_SAME_WORKLOAD_AND_HARDWARE", "comparison.runtime_identity": "NOT_ATTESTED",
		"comparison.engines.vllm.goodput_at_slo": "1.0", "receipt.signature": "UNSIGNED_HONEST",
		"results.0.chunks_per_run": "[3,3,3]", "results.0.completion_tokens_per_run": "[12,12,12]",
		"results.1.tok_per_s":                    `{"p50":null,"state":"UNAVAILABLE"}`,
		"results.1.run_samples.2.request_sha256": fmt.Sprintf("%x", sha256.Sum256([]byte(body))),
	})
	if sent := c.vllm.taken(); len(sent) != 3 || sent[2] != "POST /v1/completions text/event-stream "+body {
		t.Errorf("the engine got %q", sent)
	}
}

type refusal struct {
	change        func(*cohort)
	state, reason string
}

func refusals() map[string]refusal {
	edit := func(from, to string) func(*cohort) {
		return func(c *cohort) { c.manifest = strings.Replace(c.manifest, from, to, 1) }
	}
	return map[string]refusal{
		"no manifest":       {func(c *cohort) { c.Manifest = "" }, "BLOCKED", "pass --manifest"},
		"both modes":        {func(c *cohort) { c.Unbound = true }, "INVALID", "exclude each other"},
		"an engine twice":   {func(c *cohort) { c.Engines = append(c.Engines, "vllm") }, "INVALID", "twice"},
		"an extra engine":   {func(c *cohort) { c.Engines = append(c.Engines, "tgi") }, "INVALID", "--engines sglang vllm"},
		"a missing engine":  {func(c *cohort) { c.Engines = c.Engines[:1] }, "INVALID", "--engines sglang vllm"},
		"an unset endpoint": {func(c *cohort) { delete(c.env, "SGLANG_ENDPOINT") }, "BLOCKED", "SGLANG_ENDPOINT is not set"},
		"a moved endpoint":  {func(c *cohort) { c.env["SGLANG_ENDPOINT"] = c.vllm.url }, "INVALID", "SHA-256 of SGLANG_ENDPOINT"},
		"a query":           {func(c *cohort) { c.env["SGLANG_ENDPOINT"] += "?key=1" }, "INVALID", "no credentials, query"},
		"another model":     {func(c *cohort) { c.Model = "x" }, "INVALID", "--model is x"},
		"another prompt":    {func(c *cohort) { c.Prompt = "x" }, "INVALID", "--prompt"},
		"more runs":         {func(c *cohort) { c.Runs++ }, "INVALID", "--runs is 4"},
		"more tokens":       {func(c *cohort) { c.MaxTokens++ }, "INVALID", "--max-tokens is 33"},
		"another timeout":   {func(c *cohort) { c.TimeoutSeconds = 5 }, "INVALID", "--timeout-seconds is 5"},
		"other hardware":    {edit(`"hardware_sha256": "9`, `"hardware_sha256": "0`), "INVALID", "different hardware"},
		"a float for runs":  {edit(`"runs": 3`, `"runs": 3.0`), "INVALID", "$.workload.runs: must be an integer"},
		"concurrency":       {edit(`"concurrency": 1`, `"concurrency": 2`), "INVALID", "$.workload.concurrency"},
		"a branch":          {edit(strings.Repeat("1", 40), "main"), "INVALID", "$.subject.model_revision"},
		"a trailing break":  {edit(`2222"`, `2222\n"`), "INVALID", "$.subject.weights_sha256"},
		"a duplicate key":   {edit(`"runs": 3`, `"runs": 3, "runs": 3`), "INVALID", "duplicate key"},
		"too large":         {edit(`{`, "{"+strings.Repeat(" ", 65536)), "INVALID", "larger than 65536"},
	}
}

func TestARefusedCohortIsSentNothing(t *testing.T) {
	for name, refused := range refusals() {
		t.Run(name, func(t *testing.T) {
			c := newCohort(t, streaming(goodStream))
			refused.change(c)
			want(t, c.run(t.Context(), t), map[string]string{"comparison.state": refused.state, "comparison.reason": refused.reason})
			if sent := len(c.vllm.taken()) + len(c.sglang.taken()); sent > 0 {
				t.Errorf("%d requests were sent", sent)
			}
		})
	}
}

func TestABadStreamIsKeptAndBlocksTheCohort(t *testing.T) {
	with := func(event string) http.HandlerFunc { return streaming(word + word + event + "\n\n" + done) }
	for name, test := range map[string]struct {
		handler       http.HandlerFunc
		state, reason string
	}{
		"no end":           {streaming(word + word), "FAILED", "without [DONE]"},
		"an error":         {with(`data: {"error":{"message":"out of memory"}}`), "FAILED", "out of memory"},
		"another field":    {with("event: ping"), "FAILED", "neither blank"},
		"bad JSON":         {with("data: {"), "FAILED", "not strict JSON"},
		"a duplicate key":  {with(`data: {"a":1,"a":2}`), "FAILED", "duplicate key"},
		"null choices":     {with(`data: {"choices":null}`), "FAILED", "choices cannot be null"},
		"null text":        {with(`data: {"choices":[{"text":null}]}`), "FAILED", "text cannot be null"},
		"a list for usage": {with(`data: {"usage":[]}`), "FAILED", "usage is not an object"},
		"a float count":    {with(`data: {"usage":{"completion_tokens":2.0}}`), "INVALID", "not an integer"},
		"a negative count": {with(`data: {"usage":{"completion_tokens":-2}}`), "INVALID", "negative"},
		"one chunk":        {streaming(word + done), "INVALID", "at least two chunks"},
		"plain text":       {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, goodStream) }, "FAILED", "text/plain"},
		"a refusal":        {func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "busy \xff", http.StatusTooManyRequests) }, "FAILED", "HTTP 429: busy"},
		"a redirect":       {http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP, "FAILED", "redirects are refused"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCohort(t, test.handler)
			want(t, c.run(t.Context(), t), map[string]string{
				"results.0.state": "MEASURED", "results.1.state": test.state, "results.1.reason": test.reason,
				"results.1.binding.engine": "sglang", "comparison.state": "BLOCKED",
			})
			if sent := len(c.sglang.taken()); sent != 1 {
				t.Errorf("the engine got %d requests, want 1", sent)
			}
		})
	}
}

func TestUnboundFiguresSaySo(t *testing.T) {
	c := newCohort(t, streaming(goodStream))
	c.Manifest, c.Unbound, c.Engines = "", true, nil
	c.env["SGLANG_ENDPOINT"] += "/v1/"
	want(t, c.run(t.Context(), t), map[string]string{
		"comparison.comparison_scope": "UNBOUND_METRICS_ONLY", "receipt.run.manifest_sha256": "null", "results.5.state": "BLOCKED",
	})
	if sent := c.sglang.taken(); !strings.HasPrefix(sent[0], "POST /v1/completions ") {
		t.Errorf("the engine got %q", sent[0])
	}
}

func TestSilenceTimesOut(t *testing.T) {
	c := newCohort(t, func(w http.ResponseWriter, r *http.Request) {
		streaming(word)(w, r)
		<-r.Context().Done()
	})
	c.Manifest, c.Unbound, c.Engines, c.TimeoutSeconds = "", true, []string{"sglang"}, 0.05
	want(t, c.run(t.Context(), t), map[string]string{"results.0.state": "FAILED", "results.0.reason": "nothing came for 50ms"})
}

func TestAnInterruptIsNotTheEnginesFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := newCohort(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	want(t, c.run(ctx, t), map[string]string{"results.0.state": "MEASURED", "results.1.state": "INVALID", "results.1.reason": "interrupted"})
}
