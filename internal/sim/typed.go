package sim

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// typedAPI is a route whose events have names. As in the engines, its request is turned into a chat.
type typedAPI interface {
	toChat(*dialect, *body) *refusal
	// begin comes before the first token, and end after the last.
	begin(*reply)
	end(*reply)
	// openBlock and closeBlock surround the tokens of one kind. Blocks are numbered from 0.
	openBlock(r *reply, block int, kind tokenKind)
	closeBlock(r *reply, block int, kind tokenKind)
	token(r *reply, block int, kind tokenKind, piece string)
	fail(*reply, *refusal)
	// whole is the answer without a stream.
	whole(*reply) object
}

// advanceTyped adds the events of the next token.
func (r *reply) advanceTyped() {
	i, kind := r.sent, r.kindOf(r.sent)
	block := min(r.thinking, 1)
	if kind == thoughtToken {
		block = 0
	}
	if i == 0 {
		r.typed.begin(r)
	}
	if r.kindOf(i-1) != kind {
		r.typed.openBlock(r, block, kind)
	}
	r.typed.token(r, block, kind, r.piece(i))
	if r.sent++; r.kindOf(i+1) != kind {
		r.typed.closeBlock(r, block, kind)
	}
}

func (r *reply) event(name string, fields object) {
	fields["type"] = name
	r.put("event: ", name, "\ndata: ", string(encode(fields)), "\n\n")
}

// prepend makes a field that holds a system prompt the first message.
func (b *body) prepend(field string) {
	var system any
	var messages []any
	if b.get(field, &system) && b.get("messages", &messages) {
		b.fields["messages"] = encode(slices.Insert(messages, 0, any(object{"role": "system", "content": system})))
	}
}

// responsesAPI is /v1/responses.
type responsesAPI struct{}

func (responsesAPI) toChat(d *dialect, b *body) *refusal {
	input := b.fields["input"]
	if input == nil {
		return refusef(http.StatusBadRequest, "input is required")
	} else if input.Kind() == '"' {
		input = encode([]object{{"role": "user", "content": input}})
	}
	b.fields["messages"], b.fields["max_tokens"] = input, b.fields["max_output_tokens"]
	b.prepend("instructions")
	if d.responsesUnforced {
		b.fields["ignore_eos"], b.fields["min_tokens"] = nil, nil
	}
	return nil
}

func (responsesAPI) id(r *reply) string { return "resp_" + strconv.FormatInt(r.number, 10) }

func (a responsesAPI) begin(r *reply) {
	r.event("response.created", object{"response": object{"id": a.id(r), "object": "response", "status": "in_progress", "usage": nil}})
}

var responsesEvents = [...]string{
	thoughtToken: "response.reasoning_text", textToken: "response.output_text", argumentToken: "response.function_call_arguments",
}

func (responsesAPI) item(r *reply, kind tokenKind, text jsontext.Value) object {
	switch kind {
	case thoughtToken:
		return object{"type": "reasoning", "content": []object{{"type": "reasoning_text", "text": text}}}
	case argumentToken:
		return object{"type": "function_call", "call_id": "call_1", "name": r.tool, "arguments": text}
	}
	return object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": text}}}
}

func (a responsesAPI) openBlock(r *reply, block int, kind tokenKind) {
	r.event("response.output_item.added", object{"output_index": block, "item": a.item(r, kind, jsontext.Value(`""`))})
}

func (responsesAPI) token(r *reply, block int, kind tokenKind, piece string) {
	name := responsesEvents[kind]
	r.put("event: ", name, ".delta\n", `data: {"delta":"`, piece, `","output_index":`, strconv.Itoa(block), `,"type":"`, name, `.delta"}`, "\n\n")
}

func (a responsesAPI) closeBlock(r *reply, block int, kind tokenKind) {
	text, field := jsontext.Value(r.all(kind)), "text"
	if kind == argumentToken {
		field = "arguments"
	}
	r.event(responsesEvents[kind]+".done", object{"output_index": block, field: text})
	r.event("response.output_item.done", object{"output_index": block, "item": a.item(r, kind, text)})
}

func (a responsesAPI) whole(r *reply) object {
	var output []object
	for _, kind := range r.kinds() {
		output = append(output, a.item(r, kind, jsontext.Value(r.all(kind))))
	}
	response := object{"id": a.id(r), "object": "response", "model": r.model, "status": "completed", "output": output, "usage": object{
		"input_tokens": len(r.prompt), "input_tokens_details": object{"cached_tokens": r.cached}, "total_tokens": len(r.prompt) + r.output,
		"output_tokens": r.output, "output_tokens_details": object{"reasoning_tokens": min(r.thinking, r.output)},
	}}
	if r.finish == "length" && !r.server.dialect.responsesComplete {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	return response
}

func (a responsesAPI) end(r *reply) {
	response := a.whole(r)
	r.event(fmt.Sprint("response.", response["status"]), object{"response": response})
}

func (a responsesAPI) fail(r *reply, cause *refusal) {
	r.event("response.failed", object{"response": object{"id": a.id(r), "status": "failed", "error": object{"code": "server_error", "message": cause.message}}})
}

// messagesAPI is /v1/messages.
type messagesAPI struct{}

func (messagesAPI) toChat(d *dialect, b *body) *refusal {
	if b.fields["max_tokens"] == nil {
		return refusef(http.StatusBadRequest, "max_tokens is required")
	}
	b.prepend("system")
	if b.fields["ignore_eos"] = nil; !d.messagesMinTokens {
		b.fields["min_tokens"] = nil
	}
	return nil
}

func (messagesAPI) message(r *reply, content []object, stop any, output int) object {
	return object{
		"id": "msg_" + strconv.FormatInt(r.number, 10), "type": "message", "role": "assistant", "model": r.model, "content": content, "stop_reason": stop,
		"usage": object{"input_tokens": len(r.prompt) - r.cached, "cache_read_input_tokens": r.cached, "output_tokens": output},
	}
}

func (a messagesAPI) begin(r *reply) {
	r.event("message_start", object{"message": a.message(r, nil, nil, 0)})
}

func (messagesAPI) block(r *reply, kind tokenKind, text string) object {
	switch kind {
	case thoughtToken:
		return object{"type": "thinking", "thinking": text}
	case argumentToken:
		input := object{}
		_ = json.Unmarshal([]byte(text), &input) // it is empty at the start of a stream's block
		return object{"type": "tool_use", "id": "call_1", "name": r.tool, "input": input}
	}
	return object{"type": "text", "text": text}
}

func (a messagesAPI) openBlock(r *reply, block int, kind tokenKind) {
	r.event("content_block_start", object{"index": block, "content_block": a.block(r, kind, "")})
}

var messagesDeltas = [...]string{
	thoughtToken: `"thinking_delta","thinking"`, textToken: `"text_delta","text"`, argumentToken: `"input_json_delta","partial_json"`,
}

func (messagesAPI) token(r *reply, block int, kind tokenKind, piece string) {
	r.put("event: content_block_delta\n", `data: {"type":"content_block_delta","index":`, strconv.Itoa(block),
		`,"delta":{"type":`, messagesDeltas[kind], `:"`, piece, `"}}`, "\n\n")
}

func (messagesAPI) closeBlock(r *reply, block int, kind tokenKind) {
	if kind == thoughtToken {
		r.event("content_block_delta", object{"index": block, "delta": object{"type": "signature_delta", "signature": "simulated"}})
	}
	r.event("content_block_stop", object{"index": block})
}

var stopReasons = map[string]string{"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}

func (messagesAPI) end(r *reply) {
	r.event("message_delta", object{"delta": object{"stop_reason": stopReasons[r.finish]}, "usage": object{"output_tokens": r.output}})
	r.event("message_stop", object{})
}

func (a messagesAPI) whole(r *reply) object {
	var content []object
	for _, kind := range r.kinds() {
		text, _ := jsontext.AppendUnquote(nil, r.all(kind)) // it is a JSON string
		content = append(content, a.block(r, kind, string(text)))
	}
	return a.message(r, content, stopReasons[r.finish], r.output)
}

func (messagesAPI) fail(r *reply, cause *refusal) {
	r.event("error", object{"error": object{"type": "api_error", "message": cause.message}})
}
