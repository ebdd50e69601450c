package api

import "strconv"

// Both ask with max_tokens while they may: some engines accept max_completion_tokens and ignore it.
var (
	// Completions is OpenAI's route for a plain prompt.
	Completions = &API{
		Names: []string{"openai", "vllm"}, Path: "/v1/completions",
		beforePrompt: `"prompt":`,
		lengthKeys:   openAILengths, defaults: openAIDefaults, decode: decodeOpenAI,
	}
	// Chat is OpenAI's route for messages.
	Chat = &API{
		Names: []string{"openai-chat"}, Path: "/v1/chat/completions",
		beforePrompt: `"messages":[{"role":"user","content":`, afterPrompt: `}]`, beforeMessages: `"messages":`,
		lengthKeys: openAILengths, defaults: openAIDefaults, decode: decodeOpenAI,
		parts: parts{
			text: "text", image: `{"type":"image_url","image_url":{"url":"data:TYPE;base64,DATA"}}`,
			audio: `{"type":"input_audio","input_audio":{"data":"DATA","format":"FORMAT"}}`,
		},
	}

	openAILengths  = []string{"max_tokens", "max_completion_tokens"}
	openAIDefaults = map[string]string{"stream_options": `{"include_usage":true}`}
)

// decodeOpenAI serves both routes, because engines answer either in the shape of the other.
func decodeOpenAI(d *decoder) {
	e := &d.event
	for name := range d.members {
		switch string(name) {
		case "id":
			d.requestID()
		case "choices":
			for range d.elements {
				decodeChoice(d)
			}
		case "usage":
			decodeUsage(d)
		case "timings": // llama.cpp's
			e.usage.cached = max(e.usage.cached, d.countOf("cache_n"))
		case "error":
			d.failure()
		case "object", "type":
			e.failed = string(d.value()) == `"error"` || e.failed
		}
	}
}

func decodeChoice(d *decoder) {
	for name := range d.members {
		switch string(name) {
		case "text":
			d.text(answer)
		case "delta":
			decodeDelta(d)
		case "finish_reason":
			d.finishReason()
		case "index":
			d.event.choice = max(d.event.choice, d.count())
		case "usage":
			decodeUsage(d)
		case "error":
			d.failure()
		}
	}
}

func decodeDelta(d *decoder) {
	for name := range d.members {
		switch string(name) {
		case "content", "refusal":
			d.text(answer)
		case "reasoning", "reasoning_content", "reasoning_details", "reasoning_text", "thinking", "thinking_blocks":
			if d.event.content&reasoning == 0 { // some servers send the same reasoning under two names
				d.text(reasoning)
			}
		case "tool_calls", "function_call":
			d.toolCall()
		case "role":
			d.event.opening = filled(d.value())
		}
	}
}

func decodeUsage(d *decoder) {
	usage := &d.event.usage
	for name := range d.members {
		switch string(name) {
		case "prompt_tokens":
			usage.prompt = d.count()
		case "completion_tokens":
			usage.output = d.count()
		case "input_tokens": // some gateways send both spellings, and leave this one at 0
			if n := d.count(); usage.prompt == NoCount {
				usage.prompt = n
			}
		case "output_tokens":
			if n := d.count(); usage.output == NoCount {
				usage.output = n
			}
		case "seconds":
			d.event.seconds, _ = strconv.ParseFloat(string(d.value()), 64) // 0 is unknown
		case "total_tokens":
			usage.total = d.count()
		case "reasoning_tokens": // SGLang's
			usage.reasoning = max(usage.reasoning, d.count())
		case "completion_tokens_details", "output_tokens_details":
			usage.reasoning = max(usage.reasoning, d.countOf("reasoning_tokens"))
		case "prompt_tokens_details", "input_tokens_details":
			usage.cached = max(usage.cached, d.countOf("cached_tokens"))
		}
	}
}
