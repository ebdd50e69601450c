package interop

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// prompt is longer than a 128-token cache block, and leaves a model with plenty more to say.
var prompt = "Count on: " + strings.Repeat("one two three four five six seven eight nine ten ", 14) + "one two"

const outputTokens = 6

// conversation asks an engine for everything that loadline ever does, below the command line.
// The same one is held with live engines and with their recordings.
type conversation struct {
	*testing.T
	engine product
	client engine.Client
	server spec.Server
}

func converse(t *testing.T, e product, base string, header http.Header) spec.Server {
	c := conversation{T: t, engine: e, client: engine.Client{Base: base, Header: header}}
	var err error
	if c.server, err = c.client.Inspect(t.Context()); err != nil || c.server.Engine != e.dialect {
		t.Fatalf("detected %q, %v; want %s", c.server.Engine, err, e.dialect)
	}
	t.Logf("%+v", c.server)
	c.client.Engine = c.server.Engine
	if err := c.client.Ready(t.Context()); err != nil {
		t.Fatal(err)
	}

	first := c.complete("/v1/completions", "prompt", prompt)
	c.checkTokenizer(first)
	c.checkCache()
	chat := c.complete("/v1/chat/completions", "messages", []any{map[string]any{"role": "user", "content": prompt}})
	if chat.PromptTokens < first.PromptTokens {
		t.Errorf("a chat prompt took %d tokens, and its bare text %d", chat.PromptTokens, first.PromptTokens)
	}
	c.checkIgnoreEOS()
	c.checkMetrics()
	return c.server
}

func (c conversation) send(route string, fields map[string]any) loadcore.Record {
	d, _ := engine.Lookup(c.server.Engine)
	if model := d.DefaultModel(c.server); model != "" {
		fields["model"] = model
	}
	fields["max_tokens"], fields["temperature"] = outputTokens, 0
	fields["stream"], fields["stream_options"] = true, map[string]any{"include_usage": true}
	body, err := jsonio.Marshal(fields)
	if err != nil {
		c.Fatal(err)
	}
	target := loadcore.Target{URL: c.client.Base + route, Header: c.client.Header}
	return loadcore.Send(c.Context(), target, body, 10*time.Minute)
}

// complete sends a request that must succeed, at its full length where that can be forced.
func (c conversation) complete(route, field string, value any) loadcore.Record {
	fields := map[string]any{field: value}
	if c.engine.forcesLength {
		fields["ignore_eos"] = true
	}
	r := c.send(route, fields)
	if r.Outcome != loadcore.Completed {
		c.Fatalf("%s: %s, status %d: %s", route, r.Outcome, r.Status, r.Error)
	}
	if r.OutputTokens != outputTokens && (c.engine.forcesLength || r.FinishReason != "stop") {
		c.Errorf("%s: %d output tokens, finish reason %q; asked for %d", route, r.OutputTokens, r.FinishReason, outputTokens)
	}
	if r.Chunks < 1 || r.Chunks > r.OutputTokens || len(r.Gaps) != r.Chunks-1 || r.TTFT <= 0 || r.E2EL < r.TTFT {
		c.Errorf("%s: %d chunks, %d gaps, TTFT %s, E2EL %s for %d tokens", route, r.Chunks, len(r.Gaps), r.TTFT, r.E2EL, r.OutputTokens)
	}
	return r
}

// checkTokenizer sets the engine's two counts of one prompt against each other.
func (c conversation) checkTokenizer(sent loadcore.Record) {
	d, _ := engine.Lookup(c.server.Engine)
	count, err := c.client.CountTokens(c.Context(), d.DefaultModel(c.server), prompt)
	if !c.engine.tokenizes {
		c.wantUnsupported("tokenize", err)
	} else if err != nil || count != sent.PromptTokens {
		c.Errorf("counted %d tokens, %v; usage says %d", count, err, sent.PromptTokens)
	}
}

// checkCache sends the prompt again on each side of a flush.
func (c conversation) checkCache() {
	if c.engine.cachedCounts {
		if r := c.complete("/v1/completions", "prompt", prompt); r.CachedTokens < r.PromptTokens/2 {
			c.Errorf("a repeated prompt had %d of %d tokens cached", r.CachedTokens, r.PromptTokens)
		}
	}
	flush, err := c.client.Flush(c.Context())
	// An engine may still be freeing the last request's blocks.
	for try := 0; flush.Verdict == engine.Refused && try < 10; try++ {
		time.Sleep(500 * time.Millisecond)
		flush, err = c.client.Flush(c.Context())
	}
	if err != nil || flush.Verdict != c.engine.flush {
		c.Fatalf("flush: %+v, %v; want %s", flush, err, c.engine.flush)
	}
	if flush.Verdict == engine.Confirmed {
		if r := c.complete("/v1/completions", "prompt", prompt); r.CachedTokens > 1 { // a BOS may hit
			c.Errorf("%d tokens were cached after the flush", r.CachedTokens)
		}
	}
}

// checkIgnoreEOS sets the table of dialects against the engine, with a question whose answer is short.
func (c conversation) checkIgnoreEOS() {
	question := []any{map[string]any{"role": "user", "content": "Answer with one word, yes or no: is ice cold?"}}
	r := c.send("/v1/chat/completions", map[string]any{"messages": question, "ignore_eos": true})
	d, _ := engine.Lookup(c.server.Engine)
	agrees := c.engine.forcesLength && r.Outcome == loadcore.Completed && r.OutputTokens == outputTokens
	switch {
	case slices.Contains(d.Refuses, "ignore_eos"):
		agrees = c.engine.refusesField && r.Outcome == loadcore.HTTPError && strings.Contains(r.Error, "ignore_eos")
	case slices.Contains(d.Ignores, "ignore_eos"):
		agrees = !c.engine.forcesLength && r.Outcome == loadcore.Completed
	}
	if !agrees {
		c.Errorf("the table has it refuse %v and ignore %v, and ignore_eos gave %+v", d.Refuses, d.Ignores, r)
	}
}

func (c conversation) checkMetrics() {
	values, err := c.client.Scrape(c.Context())
	c.Logf("metrics: %v", values)
	if !c.engine.hasMetrics {
		c.wantUnsupported("metrics", err)
		return
	}
	_, hasRunning := values["running"]
	_, hasWaiting := values["waiting"]
	if err != nil || !hasRunning || !hasWaiting || values["output_tokens"] < 2*outputTokens || values["prompt_tokens"] < 100 {
		c.Errorf("metrics: %v, %v", values, err)
	}
}

func (c conversation) wantUnsupported(what string, err error) {
	if !errors.Is(err, engine.ErrUnsupported) {
		c.Errorf("%s: got %v; want no such route", what, err)
	}
}

// The expected figures were read from the recordings with jq.
func TestRecordedEngines(t *testing.T) {
	want := map[string]string{
		"llamacpp":            `version "b1-3c585b3", context 2048`,
		"vllm":                `version "0.35.0", context 2048`,
		"sglang":              `version "1.0.1", context 2048`,
		"mlx":                 `version "", context 0`,
		"transformers":        `version "", context 0`,
		"llm-d-inference-sim": `version "", context 2048`,
	}
	for _, e := range engines {
		if want[e.name] == "" {
			continue
		}
		t.Run(e.name, func(t *testing.T) {
			server := converse(t, e, replay(t, filepath.Join("testdata", e.name)), nil)
			if got := fmt.Sprintf("version %q, context %d", server.Version, server.ContextLimit); got != want[e.name] {
				t.Errorf("got %s; want %s", got, want[e.name])
			}
		})
	}
}
