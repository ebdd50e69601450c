package api

import (
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// typed puts the type last, as vLLM does.
func typed(kind, fields string) string {
	return `{` + fields + `,"sequence_number":1,"type":"response.` + kind + `"}`
}

func block(fields string) string {
	return `{"type":"content_block_delta","index":0,"delta":{` + fields + `}}`
}

func stopped(reason, usage string) string {
	return `{"type":"message_delta","delta":{"stop_reason":` + reason + `},"usage":{` + usage + `}}`
}

func started(usage string) string {
	return `{"type":"message_start","message":{"id":"m","content":[],"stop_reason":null,"usage":{` + usage + `}}}`
}

const (
	created     = `{"type":"response.created","response":{"id":"m","status":"in_progress","error":null,"usage":null}}`
	messageStop = `{"type":"message_stop"}`
)

// play sends an event every 10 ms, from 10 ms on.
func play(api *API, events ...string) *Reply {
	var timed []said
	for i, data := range events {
		timed = append(timed, said{10 * (i + 1), data})
	}
	return followOn(api, timed...)
}

// One reply, in each API's words: 100 prompt tokens of which 96 were cached; then a thought, a word, and a tool's name and arguments.
func TestOneReplyHasTheSameFiguresOnEveryAPI(t *testing.T) {
	for api, events := range map[*API][]string{
		Chat: {
			`{"id":"m"}`, role, delta(`"reasoning":"hm"`), delta(`"content":" a"`), role,
			delta(`"tool_calls":[{"function":{"name":"f"}}]`), delta(`"tool_calls":[{"function":{"arguments":"{}"}}]`),
			`{"choices":[{"finish_reason":"length"}],"usage":{"prompt_tokens":100,"completion_tokens":4,"prompt_tokens_details":{"cached_tokens":96}}}`,
		},
		Responses: {
			created, typed("output_item.added", `"item":{"type":"reasoning"}`), typed("reasoning_text.delta", `"delta":"hm"`),
			typed("output_text.delta", `"delta":" a"`), typed("output_text.done", `"text":" a"`),
			typed("output_item.added", `"item":{"type":"function_call","name":"f"}`), typed("function_call_arguments.delta", `"delta":"{}"`),
			typed("incomplete", `"response":{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[{"text":" a"}],`+
				`"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":96},"output_tokens":4,"output_tokens_details":{"reasoning_tokens":1},"total_tokens":104}}`),
		},
		Messages: {
			started(`"input_tokens":100,"output_tokens":1`), `{"type":"content_block_start","content_block":{"type":"thinking","thinking":""}}`,
			block(`"type":"thinking_delta","thinking":"hm"`), block(`"type":"text_delta","text":" a"`), block(`"type":"signature_delta","signature":"abc"`),
			`{"type":"content_block_start","content_block":{"type":"tool_use","name":"f","input":{}}}`, block(`"type":"input_json_delta","partial_json":"{}"`),
			stopped(`"max_tokens"`, `"input_tokens":1,"cache_read_input_tokens":96,"cache_creation_input_tokens":3,"output_tokens":4`), messageStop,
		},
	} {
		r := play(api, events...)
		n := r.Tokens()
		if r.Outcome != Completed || r.First != 30*ms || r.Answer != 40*ms || r.End != 80*ms || r.Chunks != 4 ||
			n.Prompt != 100 || n.Cached != 96 || n.Output != 4 || n.Hidden != 0 || r.Spoken() != " a" || r.ID() != "m" {
			t.Errorf("%s: %+v with %+v and the text %q", api.Path, r.Summary, n, r.Spoken())
		}
	}
}

func TestHowResponsesAndMessagesEnd(t *testing.T) {
	word, text := typed("output_text.delta", `"delta":"a"`), block(`"text":"a"`)
	for _, c := range []struct {
		api    *API
		events []string
		want   Outcome
		says   string
	}{
		{Responses, []string{word, typed("completed", `"response":{"status":"completed"}`)}, Completed, ""},
		{Responses, []string{word, typed("completed", `"response":{}`)}, Completed, ""},
		{Responses, []string{word, typed("completed", `"response":{"status":"cancelled"}`)}, UnknownFinish, "cancelled"},
		{Responses, []string{word, typed("incomplete", `"response":{"incomplete_details":{"reason":"content_filter"}}`)}, StreamError, "content_filter"},
		{Responses, []string{word, typed("incomplete", `"response":{"incomplete_details":null}`)}, UnknownFinish, "incomplete"},
		{Responses, []string{word, typed("failed", `"response":{"error":{"message":"no memory"}}`)}, StreamError, "no memory"},
		{Responses, []string{word, `{"type":"error","code":"x","message":"lost"}`}, StreamError, "lost"},
		{Responses, []string{word, typed("output_text.done", `"text":"a"`)}, Truncated, "without a finish reason"},
		{Responses, []string{created, typed("audio.delta", `"delta":"AAAA"`), typed("completed", `"response":{}`)}, Empty, "neither"},
		{Responses, []string{typed("output_text.delta", `"delta":7`)}, Malformed, "not a string"},
		{Messages, []string{text, `{"type":"ping"}`, stopped(`"end_turn"`, ``), messageStop}, Completed, ""},
		{Messages, []string{text, stopped(`null`, `"output_tokens":1`), messageStop}, Truncated, "without a finish reason"}, // vLLM's abort
		{Messages, []string{text, stopped(`"refusal"`, ``), messageStop}, StreamError, "refusal"},
		{Messages, []string{text, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`}, StreamError, "Overloaded"},
		{Messages, []string{started(`"input_tokens":3,"output_tokens":1`), text}, Truncated, "without a finish reason"},
		{Messages, []string{started(`"input_tokens":3,"output_tokens":1`), stopped(`"end_turn"`, `"output_tokens":0`), messageStop}, Empty, "no tokens"},
	} {
		if r := play(c.api, c.events...); r.Outcome != c.want || !strings.Contains(r.Error, c.says) {
			t.Errorf("%s: got %s (%s), want %s", c.events, r.Outcome, r.Error, c.want)
		}
	}
}

func TestThePartsOfAPromptAreOverwrittenAndAddedUp(t *testing.T) {
	for _, c := range []struct {
		start, end     string
		prompt, cached int
	}{
		{`"cache_read_input_tokens":20,"input_tokens":1`, ``, 21, 20}, // llama.cpp
		{`"input_tokens":1`, `"cache_read_input_tokens":20`, 21, 20},
		{`"input_tokens":30`, `"input_tokens":21`, 21, NoCount},
		{`"input_tokens":0`, `"input_tokens":21,"cache_read_input_tokens":0`, 21, 0},
		{`"input_tokens":1,"cache_read_input_tokens":20`, `"input_tokens":0,"cache_read_input_tokens":0`, 21, 20},
		{``, ``, NoCount, NoCount},
	} {
		if n := play(Messages, started(c.start), block(`"text":"a"`), stopped(`"end_turn"`, c.end)).Tokens(); n.Prompt != c.prompt || n.Cached != c.cached {
			t.Errorf("%s then %s: %+v", c.start, c.end, n)
		}
	}
}

func TestMessagesCarriesItsKeyBothWaysAndForcesItsLength(t *testing.T) {
	given := http.Header{"Authorization": {"Bearer k"}, "anthropic-version": {"mine"}}
	if h := Messages.Header(given); h.Get("X-Api-Key") != "k" || h.Get("Authorization") != "Bearer k" || h.Get("Anthropic-Version") != "mine" || len(given) != 2 {
		t.Errorf("got %v", h)
	}
	form := Messages.Form(map[string]jsontext.Value{Messages.ForcingField(): jsontext.Value("true")}, nil)
	if got := string(form.Body("a", 7)); got != `{"messages":[{"role":"user","content":"a"}],"min_tokens":7,"max_tokens":7,"stream":true}` {
		t.Error(got)
	}
}

func TestChatMessagesAreConverted(t *testing.T) {
	const list = `[{"role":"system","content":"s"},{"role":"user","content":[{"type":"text","text":"u"},{"type":"image_url","image_url":{"url":"data:image/gif;base64,R0lGOA=="}}]}]`
	for api, want := range map[*API]string{
		Chat: `"messages":` + list,
		Responses: `"input":[{"role":"system","content":"s"},{"role":"user","content":[{"type":"input_text","text":"u"},` +
			`{"type":"input_image","detail":"auto","image_url":"data:image/gif;base64,R0lGOA=="}]}]`,
		Messages: `"system":"s","messages":[{"role":"user","content":[{"type":"text","text":"u"},` +
			`{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"R0lGOA=="}}]}]`,
	} {
		if got, err := api.Form(nil, nil).AppendMessages(nil, []byte(list)); string(got) != want {
			t.Errorf("%s: got %s, %v", api.Path, got, err)
		}
	}
	if _, err := Messages.Form(nil, nil).AppendMessages(nil, []byte(`[{"role":"tool","content":"x"}]`)); err == nil {
		t.Error("a tool's result was passed on in chat's shape")
	}
}
