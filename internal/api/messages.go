package api

import (
	"net/http"
	"strings"
)

// Messages is Anthropic's route. No engine takes ignore_eos on it, and vLLM takes min_tokens.
var Messages = &API{
	Names: []string{"anthropic-messages"}, Path: "/v1/messages",
	beforePrompt: `"messages":[{"role":"user","content":`, afterPrompt: `}]`, beforeMessages: `"messages":`, systemField: "system",
	lengthKeys: []string{"max_tokens"}, leastKey: "min_tokens", decode: decodeMessages, headers: anthropicHeaders,
	parts: parts{text: "text", image: `{"type":"image","source":{"type":"base64","media_type":"TYPE","data":"DATA"}}`},
}

// anthropicHeaders gives the key both ways: Anthropic reads its own header, and the engines only Authorization.
func anthropicHeaders(given http.Header) map[string]string {
	headers := map[string]string{"Anthropic-Version": "2023-06-01"}
	if key, ok := strings.CutPrefix(given.Get("Authorization"), "Bearer "); ok {
		headers["X-Api-Key"] = key
	}
	return headers
}

func decodeMessages(d *decoder) {
	e := &d.event
	e.opening = true // unless it has content or a stop reason, which both override this
	for name := range d.members {
		switch string(name) {
		case "type":
			kind := string(d.value())
			e.last, e.failed = kind == `"message_stop"`, e.failed || kind == `"error"`
		case "message":
			decodeMessageStart(d)
		case "delta", "content_block":
			decodeBlock(d)
		case "usage":
			decodeSplitUsage(d)
		case "error":
			d.failure()
		}
	}
}

func decodeMessageStart(d *decoder) {
	for name := range d.members {
		switch string(name) {
		case "id":
			d.requestID()
		case "usage":
			decodeSplitUsage(d)
			d.event.usage.output = NoCount // it is a placeholder
		}
	}
}

// decodeBlock passes over a signature, which is not generated.
func decodeBlock(d *decoder) {
	for name := range d.members {
		switch string(name) {
		case "text":
			d.text(answer)
		case "thinking":
			d.text(reasoning)
		case "name", "partial_json":
			d.toolCall()
		case "stop_reason":
			d.finishReason()
		}
	}
}

func decodeSplitUsage(d *decoder) {
	usage := &d.event.usage
	for name := range d.members {
		switch string(name) {
		case "input_tokens":
			usage.split[uncached] = d.count()
		case "cache_read_input_tokens":
			usage.split[cacheRead] = d.count()
		case "cache_creation_input_tokens":
			usage.split[cacheWritten] = d.count()
		case "output_tokens":
			usage.output = d.count()
		}
	}
}
