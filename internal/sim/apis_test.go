package sim

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
)

const (
	responses = "POST /v1/responses"
	messages  = "POST /v1/messages"
	// A 29 by 1 GIF, as far as its size.
	wideGIF = "R0lGODlhHQABAAAAAA=="
)

func TestTypedStreamsReasonAndThenCallATool(t *testing.T) {
	s := start(t, Config{ReasoningTokens: 1, ToolCalls: true})
	const rest = `[{"role":"user","content":"hi"}],"stream":true,"tools":[{"name":"f"}]}`
	for route, c := range map[string][2]string{
		responses: {`{"max_output_tokens":3,"input":` + rest, "created output_item.added reasoning_text.delta reasoning_text.done output_item.done output_item.added " +
			"function_call_arguments.delta function_call_arguments.delta function_call_arguments.done output_item.done completed"},
		messages: {`{"max_tokens":3,"messages":` + rest, "message_start start delta delta stop start delta delta stop message_delta message_stop"},
	} {
		var names []string
		for _, event := range regexp.MustCompile(`event: (.*)\ndata: (.*)\n\n`).FindAllStringSubmatch(call(t.Context(), s, route, c[0]).Body.String(), -1) {
			var data struct{ Type string }
			if err := json.Unmarshal([]byte(event[2]), &data); err != nil || data.Type != event[1] {
				t.Errorf("%s: %v", event[0], err)
			}
			names = append(names, strings.TrimPrefix(strings.TrimPrefix(event[1], "response."), "content_block_"))
		}
		if got := strings.Join(names, " "); got != c[1] {
			t.Errorf("%s: got %s", route, got)
		}
	}
}

func TestOtherAPIs(t *testing.T) {
	const hi, tool = `"messages":[{"role":"me","content":"hi"}]`, `,"tools":[{"function":{"name":"f"}}]}`
	picture := func(part string) string {
		return `{"max_tokens":1,"messages":[{"role":"me","content":[{"type":"text","text":"hi"},` + part + `]}]}`
	}
	for _, c := range []struct {
		dialect, route, body string
		status               int
		part                 string
	}{
		// The template makes 10 tokens of that message.
		{"vllm", messages, `{"max_tokens":2,` + hi + `}`, 200, `"input_tokens":10,`},
		{"vllm", messages, `{"max_tokens":2,"system":"a",` + hi + `}`, 200, `"input_tokens":15,`},
		{"vllm", messages, `{` + hi + `}`, 400, "max_tokens is required"},
		{"vllm", messages, `{"max_tokens":20,"ignore_eos":true,` + hi + `}`, 200, `"output_tokens":10`},
		{"vllm", messages, `{"max_tokens":20,"min_tokens":20,` + hi + `}`, 200, `"output_tokens":20`},
		{"vllm", messages, `{"max_tokens":3,` + hi + tool, 200, `"input":{"text":" sea was"},"name":"f"`},
		{"vllm", chats, `{"max_tokens":3,` + hi + tool, 200, `"reasoning":" the","tool_calls":[{"id":"call_1","type":"function","function":{"name":"f","arguments":"{\"text\":\" sea was\"}"`},
		{"sglang", chats, `{"max_tokens":3,"stream":true,` + hi + tool, 200, `"delta":{"reasoning_content":" the"}`},
		{"vllm", responses, `{"input":"hi","max_output_tokens":20,"ignore_eos":true}`, 200, `"reason":"max_output_tokens"`},
		{"sglang", responses, `{"input":"hi","max_output_tokens":20,"ignore_eos":true}`, 200, `"output_tokens":10`},
		{"llamacpp", responses, `{"input":"hi","max_output_tokens":2}`, 200, `"status":"completed"`},
		{"tgi", responses, `{}`, 404, ""},
		{"vllm", chats, picture(`{"type":"image_url","image_url":{"url":"data:image/gif;base64,` + wideGIF + `"}}`), 200, `"prompt_tokens":12`},
		{"vllm", messages, picture(`{"type":"image","source":{"data":"` + wideGIF + `"}}`), 200, `"input_tokens":12`},
		{"vllm", chats, picture(`{"type":"input_audio","input_audio":{"data":"` + wideGIF + `"}}`), 400, "WAV"},
		{"vllm", "POST /v1/embeddings", `{"input":["a b",[5,6]],"dimensions":4}`, 200, `[0.5,0.5,0.5,0.5],"index":1,"object":"embedding"}],"model":"simulated","object":"list","usage":{"prompt_tokens":5`},
		{"vllm", "POST /v1/embeddings", `{"input":"a","dimensions":1,"encoding_format":"base64"}`, 200, `"AACAPw=="`},
		{"vllm", "POST /v1/embeddings", `{"input":[]}`, 400, "inputs"},
		{"vllm", "POST /v1/rerank", `{"query":"a","documents":["b","c d"],"top_n":1}`, 200, `[{"index":1,"relevance_score":1}],"usage":{"prompt_tokens":9`},
		{"sglang", "POST /v1/rerank", `{"query":"a","documents":["b"]}`, 200, `[{"document":"b","index":0,"meta_info":{"prompt_tokens":4},"score":1}]`},
		{"vllm", "POST /v1/audio/transcriptions", `{}`, 400, "multipart"},
	} {
		got := call(t.Context(), start(t, Config{Dialect: c.dialect, StopAfter: 10, ReasoningTokens: 1, ToolCalls: true}), c.route, c.body)
		if got.Code != c.status || !strings.Contains(got.Body.String(), c.part) {
			t.Errorf("%s %s %s: got %d %s", c.dialect, c.route, c.body, got.Code, got.Body)
		}
	}
}
