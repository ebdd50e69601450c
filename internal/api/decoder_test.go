package api

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

var streamed = slices.DeleteFunc(slices.Clone(all), func(a *API) bool { return !a.Streams() })

// samples are events that carry tokens. Every API that streams needs some.
var samples = map[*API][]string{
	Completions: {token, `{"id":"cmpl-1","choices":[{"text":"\u00e9\n"}],"error":false,"usage":{"completion_tokens":1}}`},
	Chat: {
		words(1), delta(`"reasoning":"\"a"`), delta(`"reasoning_details":[{"type":"reasoning.text","text":"a"}]`),
		delta(`"tool_calls":[{"function":{"arguments":"a"}}]`),
	},
	Responses: {
		typed("output_text.delta", `"delta":"a"`), typed("reasoning_text.delta", `"delta":"a"`), typed("function_call_arguments.delta", `"delta":"a"`),
	},
	Messages: {block(`"type":"text_delta","text":"a"`), block(`"thinking":"a"`), block(`"partial_json":"a"`)},
}

// FuzzEvent checks each API's decoder against encoding/json, after an event that it may take a short cut from.
func FuzzEvent(f *testing.F) {
	for _, api := range all {
		for _, data := range append([]string{finish, role, `{"error":1}`, counts(`"prompt_tokens":3`)}, samples[api]...) {
			f.Add(token, data)
			f.Add(data, data)
			for _, end := range []string{`\n"`, `\\"`, `\"`, `\""`, `\x"`} {
				f.Add(data, strings.Replace(data, `a"`, end, 1))
			}
			f.Add(data, strings.Replace(data, `a"`, `longer"`, 1))
		}
	}
	f.Add(token, strings.Replace(token, `"a"`, `"a","finish_reason":"stop"`, 1))
	f.Fuzz(func(t *testing.T, earlier, data string) {
		for _, api := range all {
			fresh, used := decoder{keepText: true}, decoder{keepText: true}
			_, _ = used.decode(api, []byte(earlier))
			used.kept = nil
			want, wantErr := fresh.decode(api, []byte(data))
			got, err := used.decode(api, []byte(data))
			if (err == nil) != (wantErr == nil) || err == nil && (*got != *want || string(used.kept) != string(fresh.kept)) {
				t.Fatalf("%s: alone it gives %+v, %v; after the other, %+v, %v", api.Path, want, wantErr, got, err)
			}
			if err == nil && (!json.Valid([]byte(data)) || !utf8.Valid(used.kept)) {
				t.Fatalf("%s accepted bad JSON, or kept bad text", api.Path)
			}
		}
	})
}

// FuzzReply checks that any body has one outcome on each API, however it is split, and that success has its evidence.
func FuzzReply(f *testing.F) {
	for _, last := range []string{"[DONE]", "event: error", counts(`"prompt_tokens":1,"completion_tokens":2,"total_tokens":9`), "{"} {
		f.Add(frame(role)+frame(token)+frame(finish)+frame(last), uint(70))
	}
	f.Add(frame(created)+frame(samples[Responses][0])+frame(typed("completed", `"response":{"usage":{"output_tokens":1}}`)), uint(70))
	f.Add(frame(started(`"input_tokens":1`))+frame(samples[Messages][0])+frame(stopped(`"end_turn"`, `"output_tokens":1`))+frame(messageStop), uint(70))
	f.Fuzz(func(t *testing.T, body string, cut uint) {
		cut %= uint(len(body) + 1)
		for _, api := range streamed {
			read := func(pieces ...string) *Reply {
				var r Reply
				r.Reset(api, 40, true)
				for _, piece := range pieces {
					r.Feed([]byte(piece), ms)
				}
				if r.Outcome == "" {
					r.Close(ms)
				}
				return &r
			}
			whole, split := read(body), read(body[:cut], body[cut:])
			tokens := whole.Tokens()
			if whole.Outcome == "" || whole.Outcome != split.Outcome || tokens != split.Tokens() || whole.Text() != split.Text() {
				t.Fatalf("%s: whole it gives %+v, and split %+v", api.Path, whole.Summary, split.Summary)
			}
			shown := (whole.Chunks > 0 || tokens.Output > 0) && (among(successes, whole.Finish) || tokens.Output >= 40)
			if whole.Outcome == Completed && !shown || tokens.Hidden > max(tokens.Output, 0) {
				t.Fatalf("%s: %+v with %+v", api.Path, whole.Summary, tokens)
			}
		}
	})
}

// BenchmarkChunk is all that a chunk costs between the socket and the record, but for its HTTP framing.
func BenchmarkChunk(b *testing.B) {
	const event = `{"id":"cmpl-7d0c86f1b4582a","object":"text_completion","created":1798188528,"model":"meta-llama/Llama-3.1-8B",` +
		`"choices":[{"index":0,"text":"WORD","logprobs":null,"finish_reason":null,"stop_reason":null}],"usage":null}`
	for name, word := range map[string]string{"alike": " another", "escaped": `\n`, "unlike": `a","n":"`} {
		b.Run(name, func(b *testing.B) {
			chunks := [][]byte{[]byte(frame(strings.Replace(event, "WORD", " one", 1))), []byte(frame(strings.Replace(event, "WORD", word, 1)))}
			var r Reply
			for i := 0; b.Loop(); i++ {
				if i%1000 == 0 {
					r.Reset(Completions, 1000, false)
				}
				if timed, _ := r.Feed(chunks[i%2], time.Duration(i)*ms); !timed {
					b.Fatal(r.Error)
				}
			}
		})
	}
}
