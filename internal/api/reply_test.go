package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/transport"
)

const (
	ms     = time.Millisecond
	token  = `{"choices":[{"index":0,"text":"a","logprobs":null,"finish_reason":null}],"usage":null}`
	finish = `{"choices":[{"delta":{},"finish_reason":"stop"}]}`
	role   = `{"choices":[{"delta":{"role":"assistant","content":""}}]}`
)

func delta(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }

type said struct {
	ms   int
	data string
}

func follow(events ...said) (*Timeline, error) {
	var t Timeline
	t.Reset(Chat, 0, true)
	for _, event := range events {
		if _, err := t.Add(transport.Event{Data: []byte(event.data)}, time.Duration(event.ms)*ms); err != nil {
			return &t, err
		}
	}
	return &t, nil
}

func TestTimes(t *testing.T) {
	type times struct {
		First, Answer, End time.Duration
		Gaps               []uint32
	}
	for name, c := range map[string]struct {
		events []said
		want   times
	}{
		"a role is not content": {
			[]said{{5, role}, {6, delta(`"content":null,"tool_calls":[ ]`)}, {7, ""}, {200, delta(`"content":"a"`)}, {210, finish}},
			times{200, 200, 210, nil},
		},
		"reasoning, then the answer": {
			[]said{{100, delta(`"reasoning":"a"`)}, {500, delta(`"reasoning_content":"a"`)}, {900, delta(`"content":"b"`)}},
			times{100, 900, 900, []uint32{400_000, 400_000}},
		},
		"all reasoning": {[]said{{100, delta(`"reasoning":"a"`)}, {150, finish}}, times{100, 0, 150, nil}},
		"a tool call":   {[]said{{5, role}, {80, delta(`"tool_calls":[{"index":0}]`)}, {90, finish}}, times{80, 80, 90, nil}},
		"usage is not a chunk": {
			[]said{{500, token}, {510, token}, {520, token}, {900, `{"choices":[],"usage":{"completion_tokens":3}}`}, {950, "[DONE]"}},
			times{500, 500, 520, []uint32{10_000, 10_000}},
		},
		"an empty chunk does not split a gap": {
			[]said{{10, token}, {20, `{"choices":[{"text":"","finish_reason":""}]}`}, {30, token}, {45, finish}},
			times{10, 10, 45, []uint32{20_000}},
		},
		"no text at all": {
			[]said{{5, role}, {40, delta(`"content":""`)}, {60, finish}, {70, `{"usage":{"completion_tokens":4}}`}},
			times{40, 0, 60, nil},
		},
		"a stall": {
			[]said{{50, token}, {60, token}, {70, token}, {400, token}, {450, token}, {500, token}, {550, token}, {600, token}},
			times{50, 50, 600, []uint32{10_000, 10_000, 330_000, 50_000, 50_000, 50_000, 50_000}},
		},
	} {
		line, err := follow(c.events...)
		got := times{line.First / ms, line.Answer / ms, line.End / ms, append([]uint32(nil), line.Gaps...)}
		if err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, c.want)
		}
	}
}

func TestTokensComeOnlyFromWholeNumbersInUsage(t *testing.T) {
	for data, want := range map[string]Usage{
		`{"usage":{"prompt_tokens":9,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":3}}}`: {9, 7, 3},
		`{"timings":{"cache_n":5,"predicted_n":8},"usage":{"prompt_tokens_details":null}}`:                {-1, -1, 5},
		`{"usage":{"prompt_tokens":"9","completion_tokens":7.5}}`:                                         {-1, -1, -1},
		`{"usage":{"prompt_tokens":-2,"completion_tokens":99999999999999999999}}`:                         {-1, -1, -1},
		`{"usage":{"completion_tokens":true,"completion_tokens_details":{"completion_tokens":4}}}`:        {-1, -1, -1},
		`{"meta":{"usage":{"completion_tokens":4}},"error":null}`:                                         {-1, -1, -1},
		`{"\u0075sage":{"completion_tokens":0}}`:                                                          {-1, 0, -1},
	} {
		if line, err := follow(said{1, data}, said{2, token}); err != nil || line.Usage != want {
			t.Errorf("%s: got %+v, %v; want %+v", data, line.Usage, err, want)
		}
	}
}

func TestFailures(t *testing.T) {
	for data, want := range map[string]EngineError{
		`{"error":{"message":"out of memory","code":500}}`: "out of memory",
		`{"error": "too "long""}`:                          `{"error": "too "long""}`,
		`{"object":"error","message":"no"}`:                "no",
		`{"error":{}}`:                                     `{"error":{}}`,
		`{"choices":[{"finish_reason":"abort"}]}`:          "the engine ended the stream with finish reason abort",
		// Not the engine's words, but no event either.
		`{"choices":[{"text":"a"}`: "", `[1]`: "", `hello`: "", `{} {}`: "", `{"choices":3}`: "", `{"choices":[{"text":3}]}`: "",
	} {
		_, err := follow(said{1, token}, said{2, data})
		if got, _ := errors.AsType[EngineError](err); err == nil || got != want {
			t.Errorf("%s: got %v, want %q", data, err, want)
		}
	}
}

func TestTextIsKeptOnce(t *testing.T) {
	line, _ := follow(said{1, delta(`"reasoning":"hm ","reasoning_content":"hm "`)}, said{2, delta(`"content":"\u00e9\n` + "\xe5" + `"`)})
	if got := line.Text(); got != "hm é\n\uFFFD" {
		t.Errorf("got %q", got)
	}
}

func TestSecretsAreHiddenAndTextIsBounded(t *testing.T) {
	const key = "sk-0123456789/abcdefghijklmnop"
	secrets := redact.Of(http.Header{"Authorization": {"Bearer " + key}, "X-Api-Key": {"hunter2"}, "X-Team": {"blue"}})
	for text, want := range map[string]string{
		"bad key Bearer " + key + ".":             "bad key Bearer [redacted].",
		"starts with " + key[:12]:                 "starts with [redacted]",
		strings.ReplaceAll(key, "/", `\/`):        `[redacted]\[redacted]`,
		"blue hunter2":                            "blue [redacted]",
		strings.Repeat("x", MaxMessage-8) + key:   strings.Repeat("x", MaxMessage-8) + "[reda...",
		"\xff" + strings.Repeat("é", 1<<20) + key: "\uFFFD" + strings.Repeat("é", 253) + "...",
	} {
		if got := Clean(text, secrets); got != want {
			t.Errorf("%.60q: got %q, want %q", text, got, want)
		}
	}
}

// FuzzEvent checks the parser against encoding/json, after an event that it may take a short cut from.
func FuzzEvent(f *testing.F) {
	for _, data := range []string{token, finish, role, delta(`"reasoning":"\"a"`), `{"error":1}`, `{"usage":{"prompt_tokens":3}}`} {
		f.Add(token, data)
		f.Add(data, data)
	}
	f.Add(token, strings.Replace(token, `"a"`, `"a","finish_reason":"stop"`, 1))
	f.Fuzz(func(t *testing.T, earlier, data string) {
		fresh, used := decoder{keepText: true}, decoder{keepText: true}
		_, _ = used.decode(Chat, []byte(earlier))
		used.kept = nil
		want, wantErr := fresh.decode(Chat, []byte(data))
		got, err := used.decode(Chat, []byte(data))
		if (err == nil) != (wantErr == nil) || err == nil && (*got != *want || string(used.kept) != string(fresh.kept)) {
			t.Fatalf("alone it gives %+v, %v; after the other, %+v, %v", want, wantErr, got, err)
		}
		if err == nil && (!json.Valid([]byte(data)) || !utf8.Valid(used.kept)) {
			t.Fatal("accepted bad JSON, or kept bad text")
		}
	})
}

func BenchmarkEvent(b *testing.B) {
	const frame = `{"id":"cmpl-7d0c86f1b4582a","object":"text_completion","created":1798188528,"model":"meta-llama/Llama-3.1-8B",` +
		`"choices":[{"index":0,"text":"WORD","logprobs":null,"finish_reason":null,"stop_reason":null}],"usage":null}`
	events := [][]byte{[]byte(strings.Replace(frame, "WORD", " one", 1)), []byte(strings.Replace(frame, "WORD", " another", 1))}
	var p decoder
	for i := 0; b.Loop(); i++ {
		if _, err := p.decode(Chat, events[i%2]); err != nil {
			b.Fatal(err)
		}
	}
}
