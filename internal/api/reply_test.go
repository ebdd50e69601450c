package api

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/redact"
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

func frame(data string) string {
	if strings.HasPrefix(data, "event:") || strings.HasPrefix(data, ":") {
		return data + "\n\n"
	}
	return "data: " + data + "\n\n"
}

// follow plays a reply to a request for 40 tokens, whose body then ends cleanly.
func follow(events ...said) *Reply { return followOn(Chat, events...) }

func followOn(api *API, events ...said) *Reply {
	var r Reply
	r.Reset(api, 40, true)
	for _, event := range events {
		if r.Feed([]byte(frame(event.data)), time.Duration(event.ms)*ms); r.Outcome != "" {
			return &r
		}
	}
	r.Close(time.Hour)
	return &r
}

// paced is n events, the first at from and then one every gap.
func paced(n, from, gap int, data string) (events []said) {
	for i := range n {
		events = append(events, said{from + i*gap, data})
	}
	return events
}

func words(n int) string { return delta(`"content":"` + strings.Repeat(" a", n) + `"`) }

func counts(fields string) string { return `{"choices":[],"usage":{` + fields + `}}` }

func endsWith(reason string) string { return `{"choices":[{"finish_reason":` + reason + `}]}` }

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
		line := follow(c.events...)
		got := times{line.First / ms, line.Answer / ms, line.End / ms, append([]uint32(nil), line.Gaps...)}
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestReasoningIsTimedWhereverItComes(t *testing.T) {
	for fields, want := range map[string]int{
		`"reasoning_details":[{"type":"reasoning.text","text":" hm"}]`:       100,
		`"reasoning_details":[{"type":"reasoning.summary","summary":" hm"}]`: 100,
		`"content":"","reasoning":null,"reasoning_details":[{"text":" hm"}]`: 100,
		`"reasoning":" hm","reasoning_details":[{"text":" hm"}]`:             100,
		`"thinking":" hm"`:       100,
		`"reasoning_text":" hm"`: 100,
		`"thinking_blocks":[{"type":"thinking","thinking":" hm"}]`:                  100,
		`"content":[{"type":"thinking","thinking":[{"type":"text","text":" hm"}]}]`: 100,
		// These hold no token.
		`"reasoning_details":[{"type":"reasoning.text","text":"","signature":"abc"}]`: 400,
		`"reasoning_details":[{"type":"reasoning.encrypted","data":"abc"}]`:           400,
		`"reasoning_details":[],"thinking":false`:                                     400,
		`"content":[{"type":"text","text":""}]`:                                       400,
	} {
		r := follow(said{100, delta(fields)}, said{400, token}, said{410, finish})
		text := map[int]string{100: " hma", 400: "a"}[want]
		if r.Outcome != Completed || r.First != time.Duration(want)*ms || r.Answer != 400*ms || r.Text() != text {
			t.Errorf("%s: got %+v with text %q", fields, r.Summary, r.Text())
		}
	}
}

func TestTheRequestIDIsTheFirstInTheStream(t *testing.T) {
	if r := follow(said{1, `{"id":""}`}, said{2, `{"id":"cmpl-\u0031"}`}, said{3, `{"id":"other"}`}); r.ID() != "cmpl-1" {
		t.Errorf("got %q", r.ID())
	}
}

func TestNoAllocationPerChunk(t *testing.T) {
	for _, api := range streamed {
		// Taken in turn, each is decoded in full, and its twin by template.
		var wire []byte
		for _, data := range samples[api] {
			wire = append(wire, frame(data)+frame(data)...)
		}
		var r Reply
		r.Reset(api, 4096, false)
		allocations := testing.AllocsPerRun(100, func() { r.Feed(wire, ms) })
		if allocations > 0 || r.Outcome != "" || r.Chunks == 0 || r.Chunks != 101*2*len(samples[api]) {
			t.Errorf("%s: %v allocations a round, for %d chunks in all (%s)", api.Path, allocations, r.Chunks, r.Error)
		}
	}
}

func TestTextIsKeptOnce(t *testing.T) {
	line := follow(said{1, delta(`"reasoning":"hm ","reasoning_content":"hm "`)}, said{2, delta(`"content":"\u00e9\n` + "\xe5" + `"`)})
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
