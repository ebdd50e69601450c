package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/store"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

// outputTokens marks the workload's requests: canaries, probes and token counts ask for one token.
const outputTokens = 4

// small keeps a run short. Its lag limit is wide because these tests are not about a busy machine.
const small = "--random-input-len 40 --random-output-len 4 --max-lag 20s"

// quick is small with the phases of a sweep.
const quick = small + " --num-prompts 10 --warmup-prompts 2 --refill-prompts 3 --tail-prompts 2"

type seen struct {
	at        time.Time
	path      string
	header    http.Header
	body      string
	Prompt    string `json:"prompt"`
	MaxTokens int    `json:"max_tokens"`
}

// engine is a server that notes every request.
type engine struct {
	URL  string
	mu   sync.Mutex
	seen []seen
}

// An override answers a request itself, or returns false to let the server do so.
type override func(w http.ResponseWriter, r seen) bool

func serve(t *testing.T, server http.Handler, overrides ...override) *engine {
	e := &engine{}
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := seen{at: time.Now(), path: r.URL.Path, header: r.Header, body: string(body)}
		_ = json.Unmarshal(body, &request) // not every request has a body
		e.mu.Lock()
		e.seen = append(e.seen, request)
		e.mu.Unlock()
		for _, answer := range overrides {
			if answer(w, request) {
				return
			}
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		server.ServeHTTP(w, r)
	}))
	t.Cleanup(listening.Close)
	e.URL = listening.URL
	return e
}

// simulated is an engine that answers at once and has a prefix cache, unless config says otherwise.
func simulated(t *testing.T, config sim.Config, overrides ...override) *engine {
	if config.Model == (sim.Model{}) {
		config.CacheTokens = 1 << 20
	}
	server, err := sim.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return serve(t, server, overrides...)
}

// bare is a server with a completions route and no other.
func bare(t *testing.T, answer func(w http.ResponseWriter, r seen)) *engine {
	return serve(t, http.NotFoundHandler(), func(w http.ResponseWriter, r seen) bool {
		if r.path == "/v1/completions" {
			w.Header().Set("Content-Type", "text/event-stream")
			answer(w, r)
		}
		return r.path == "/v1/completions"
	})
}

func events(w http.ResponseWriter, data ...string) {
	for _, event := range data {
		fmt.Fprintf(w, "data: %s\n\n", event)
		w.(http.Flusher).Flush()
	}
}

const (
	token  = `{"choices":[{"text":" a"}]}`
	finish = `{"choices":[{"text":"","finish_reason":"length"}]}`
)

func reply(w http.ResponseWriter, r seen) {
	usage := fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, len(strings.Fields(r.Prompt)), r.MaxTokens)
	events(w, append(slices.Repeat([]string{token}, r.MaxTokens), finish, usage, "[DONE]")...)
}

func (e *engine) requests(keep func(seen) bool) []seen {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(e.seen), func(r seen) bool { return !keep(r) })
}

func isLoad(r seen) bool       { return r.MaxTokens == outputTokens }
func isGeneration(r seen) bool { return strings.HasSuffix(r.path, "completions") }
func anything(seen) bool       { return true }

// prompts are those of the workload's requests, sorted.
func (e *engine) prompts() []string {
	var prompts []string
	for _, r := range e.requests(isLoad) {
		prompts = append(prompts, r.Prompt)
	}
	slices.Sort(prompts)
	return prompts
}

func folder(t *testing.T) string { return filepath.Join(t.TempDir(), "out") }

func loadline(t *testing.T, code int, format string, args ...any) *Process {
	t.Helper()
	return Run(t, code, strings.Fields(fmt.Sprintf(format, args...))...)
}

// reportOf verifies a folder and returns its report.
func reportOf(t *testing.T, dir string) *analysis.Report {
	t.Helper()
	loadline(t, 0, "verify %s", dir)
	report := &analysis.Report{}
	if err := jsonio.Unmarshal(read(t, filepath.Join(dir, store.ReportJSON)), report); err != nil {
		t.Fatal(err)
	}
	return report
}

func open(t *testing.T, dir string) *store.Folder {
	t.Helper()
	f, err := store.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func says(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}
