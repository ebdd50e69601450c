package api

import "bytes"

// Responses is OpenAI's route for items. Nothing is stored, so a conversation sends its whole history.
var Responses = &API{
	Names: []string{"openai-responses"}, Path: "/v1/responses", PromptFields: []string{"input"},
	beforePrompt: `"input":[{"role":"user","content":`, afterPrompt: `}]`, beforeMessages: `"input":`,
	lengthKeys: []string{"max_output_tokens"}, defaults: map[string]string{"store": "false"}, decode: decodeResponses,
	parts: parts{text: "input_text", image: `{"type":"input_image","detail":"auto","image_url":"data:TYPE;base64,DATA"}`},
}

// decodeResponses acts only once it has seen the whole event, because its type may come last.
func decodeResponses(d *decoder) {
	var kind, delta, called span
	var response responseState
	for name := range d.members {
		switch string(name) {
		case "type":
			kind = d.span()
		case "delta":
			delta = d.span()
		case "item":
			called = d.spanOf("name")
		case "response":
			response = decodeResponse(d)
		case "error":
			d.failure()
		}
	}
	switch e, name := &d.event, d.word(kind); string(name) {
	case "response.output_text.delta", "response.refusal.delta":
		d.textAt(delta, answer)
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta", "response.reasoning.delta":
		d.textAt(delta, reasoning)
	case "response.function_call_arguments.delta", "response.custom_tool_call_input.delta",
		"response.mcp_call_arguments.delta", "response.code_interpreter_call_code.delta":
		d.toolCallAt(delta)
	case "response.output_item.added": // a tool's name is generated too, and chat counts it
		d.toolCallAt(called)
		e.opening = true
	case "response.completed", "response.incomplete":
		e.finish, e.last = response.finish(d, bytes.TrimPrefix(name, []byte("response."))), true
	case "response.failed", "error":
		e.failed = true
	default: // among them the ".done" events, which repeat what has been streamed
		e.opening = true
	}
}

type responseState struct{ status, reason span }

// finish goes by the status before the event's name: vLLM ends an aborted reply with response.completed.
func (r responseState) finish(d *decoder, named []byte) string {
	if status := d.word(r.status); len(status) > 0 {
		named = status
	}
	switch reason := string(d.word(r.reason)); {
	case string(named) == "completed":
		return "stop"
	case string(named) == "incomplete" && reason == "max_output_tokens":
		return "length"
	case string(named) == "incomplete" && reason != "":
		return reason
	}
	return string(named)
}

func decodeResponse(d *decoder) (r responseState) {
	for name := range d.members {
		switch string(name) {
		case "id":
			d.requestID()
		case "status":
			r.status = d.span()
		case "incomplete_details":
			r.reason = d.spanOf("reason")
		case "usage":
			decodeUsage(d)
		case "error":
			d.failure()
		}
	}
	return r
}
