package api

import (
	"fmt"
	"slices"
	"strings"
)

// Outcome is how a reply ended. The values are those of loadcore.Outcome, which explains them.
type Outcome string

// The outcomes that a reply's own bytes can show.
const (
	Completed     Outcome = "completed"
	StreamError   Outcome = "stream_error"
	UnknownFinish Outcome = "unknown_finish"
	Runaway       Outcome = "runaway"
	Truncated     Outcome = "truncated"
	Empty         Outcome = "empty"
	Malformed     Outcome = "malformed"
)

// successes are the finish reasons of a reply that ran to its natural end or to a limit that was asked for.
var successes = []string{
	"stop", "length", "tool_calls", "function_call", // OpenAI's, and so every engine's
	"eos_token", "stop_sequence", // TGI
	"repetition",                                                          // vLLM, where the request asks it to stop at one
	"eos",                                                                 // Dynamo
	"end_turn", "max_tokens", "tool_use", "model_context_window_exceeded", // Anthropic's, which some gateways pass on
}

// failures are known, so that they are not reported as unknown. Nothing succeeds by being absent here.
var failures = []string{"abort", "error", "content_filter", "refusal"}

func among(reasons []string, reason string) bool {
	return slices.ContainsFunc(reasons, func(known string) bool { return strings.EqualFold(known, reason) })
}

// unsuccessful reports whether there is a finish reason, and it is not known to mean success.
func unsuccessful(finish string) bool { return finish != "" && !among(successes, finish) }

// judge is the one table of outcomes, for every API. The first row that fits
// decides, and only a row that names the evidence for it gives success.
func (r *Reply) judge() {
	end := func(outcome Outcome, message string) { r.Outcome, r.Error = outcome, message }
	switch {
	case r.engineError != "":
		end(StreamError, r.engineError)
	case r.badEvent != nil && r.closed:
		end(Truncated, fmt.Sprintf("the stream ended inside an event, after %d chunks", r.Chunks))
	case r.badEvent != nil:
		end(Malformed, r.badEvent.Error())
	case unsuccessful(r.Finish) && among(failures, r.Finish):
		end(StreamError, "the engine ended the stream with finish reason "+r.Finish)
	case unsuccessful(r.Finish):
		end(UnknownFinish, fmt.Sprintf("the stream ended with finish reason %.100q, which is not known to mean success", r.Finish))
	case r.overran():
		end(Runaway, fmt.Sprintf("the stream was cut off after %d events and %d bytes, as it asked for only %d tokens; "+
			"check that the server honours the output length", r.Events, r.bytes, r.asked))
	case !r.done && !r.closed: // it goes on
	case !r.done && r.Finish == "":
		end(Truncated, fmt.Sprintf("the stream ended after %d chunks, without a finish reason or [DONE]", r.Chunks))
	case r.Chunks == 0 && (!r.spoke || r.Tokens().Output == NoCount):
		end(Empty, "the stream ended with neither content nor usage")
	case r.Chunks == 0 && r.Tokens().Output == 0:
		end(Empty, "the stream ended with no content, and its usage counts no tokens")
	case among(successes, r.Finish), r.asked > 0 && r.Tokens().Output >= r.asked:
		end(Completed, "")
	default:
		end(Truncated, fmt.Sprintf("the stream stopped at [DONE] after %d chunks, without a finish reason", r.Chunks))
	}
}

// overran reports whether a reply is so far past the tokens asked for that it may never end.
// The margins let a server that ignores the length reach a default of its own,
// and let one reason at length where the limit covers only the answer.
func (r *Reply) overran() bool {
	const (
		spareEvents    = 1024
		spareReasoning = 32 << 10
		spareBytes     = 64 << 20
		bytesPerToken  = 16 << 10 // log probabilities make events large
		mostChoices    = 128
	)
	asked := r.asked * min(1+r.choices, mostChoices)
	return asked > 0 && (r.Events-min(r.reasoned, spareReasoning) > 4*asked+spareEvents || r.bytes > asked*bytesPerToken+spareBytes)
}
