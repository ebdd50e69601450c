package sim

import (
	"net/http"
	"time"
)

type handler func(*Server, http.ResponseWriter, *http.Request)

// rolePolicy says how a chat stream names the speaker.
type rolePolicy int

const (
	roleWithFirstToken rolePolicy = iota // in an event of its own, just before the first token
	roleAtOnce                           // in an event of its own, before any token exists
	roleOnEveryDelta
)

// contextPolicy says what becomes of a request that does not fit the context.
type contextPolicy int

const (
	contextRefuses contextPolicy = iota
	contextClips                 // refuses only a prompt that is too long; the reply ends early
	contextIgnored
)

// dialect is how one engine differs from another on the wire.
type dialect struct {
	name        string
	headers     map[string]string
	routes      map[string]handler
	errorBody   func(*refusal) any
	streamError func(*refusal) any // nil: the socket just closes
	idleTimeout time.Duration
	http10      bool // replies end at close, and requests must state their length

	// Requests.
	onlyFields       []string // any other field is refused; nil accepts all
	tokenIDs         bool
	ignoreEOS        bool
	minTokens        bool
	lengthFields     []string // the first that is present wins
	chatLengthFields []string
	defaultLength    int
	wrongModelStatus int // 0 serves any name
	modelAlias       string
	badJSONStatus    int
	refusalStatus    int // replaces 400
	demandsJSON      bool
	optionsNeedSSE   bool // stream_options without stream is refused
	fragile          bool // a mistyped parameter closes the connection unanswered
	seedRunsAlone    bool
	cachePromptField bool // cache_prompt:false bypasses the cache
	context          contextPolicy
	maxRequests      int  // the excess is refused, not queued
	refusesInStream  bool // invalid and excess requests get 200 and an error event

	// Beyond completions and chat.
	otherAPIs         bool // Responses, Messages, embeddings, rerank and transcription
	responsesUnforced bool // Responses takes neither ignore_eos nor min_tokens
	responsesComplete bool // a response that reaches its length is completed, not incomplete
	messagesMinTokens bool
	bareRerank        bool // a rerank's answer is a list, without usage

	// Streams.
	shortReasoning      bool // reasoning is in "reasoning", not "reasoning_content"
	lateHeaders         bool // the status line waits for the first token
	prefillComment      bool
	role                rolePolicy
	roleDelta           string
	usageWithFinish     bool // completions always carry usage beside the finish reason, not apart and on request
	chatUsageWithFinish bool
	continuousUsage     bool
	cachedTokens        bool
	timings             bool
	finishApart         bool // the finish reason has an empty event of its own
	blankFinish         bool // completions carry "" for a null finish reason, and no id
	chatUsageObject     bool // a completion's usage event calls itself a chat completion
	noDone              bool
	doneAfterError      bool
	dropsAfterStream    bool // closes the connection that it promised to keep
	noCache             bool
}

// Dialects names the engines that a [Server] can imitate.
func Dialects() []string {
	var names []string
	for _, d := range dialects() {
		names = append(names, d.name)
	}
	return names
}

func dialects() []dialect {
	const idle = 5 * time.Second
	uvicorn := map[string]string{"Server": "uvicorn"}
	old := []string{"max_tokens"}
	either := []string{"max_completion_tokens", "max_tokens"}
	llama := []string{"n_predict", "max_completion_tokens", "max_tokens"}
	return []dialect{
		{
			name: "vllm", headers: uvicorn, routes: vllmRoutes(), errorBody: nestedError, streamError: nestedError, idleTimeout: idle,
			tokenIDs: true, ignoreEOS: true, minTokens: true, lengthFields: old, chatLengthFields: either, defaultLength: 16,
			wrongModelStatus: http.StatusNotFound, optionsNeedSSE: true,
			otherAPIs: true, messagesMinTokens: true, shortReasoning: true,
			roleDelta: `{"role":"assistant","content":""}`, continuousUsage: true, cachedTokens: true, doneAfterError: true,
		},
		{
			name: "sglang", headers: uvicorn, routes: sglangRoutes(), errorBody: flatError, streamError: nestedError, idleTimeout: idle,
			tokenIDs: true, ignoreEOS: true, minTokens: true, lengthFields: old, chatLengthFields: either, defaultLength: 16,
			demandsJSON: true, lateHeaders: true,
			otherAPIs: true, responsesUnforced: true, bareRerank: true,
			roleDelta: `{"role":"assistant","content":""}`, continuousUsage: true, cachedTokens: true, doneAfterError: true,
		},
		{
			name: "llamacpp", headers: map[string]string{"Server": "llama.cpp", "Keep-Alive": "timeout=5, max=100"},
			routes: llamacppRoutes(), errorBody: nestedError, streamError: nestedError, idleTimeout: idle,
			tokenIDs: true, ignoreEOS: true, lengthFields: llama, chatLengthFields: llama, defaultLength: 512,
			badJSONStatus: http.StatusInternalServerError, cachePromptField: true, context: contextClips,
			otherAPIs: true, responsesComplete: true,
			lateHeaders: true, roleDelta: `{"role":"assistant","content":null}`, usageWithFinish: true,
			cachedTokens: true, timings: true, finishApart: true, dropsAfterStream: true,
		},
		{
			name: "mlx", headers: map[string]string{
				"Server": "BaseHTTP/0.6 Python/3.11.7", "Access-Control-Allow-Methods": "*", "Access-Control-Allow-Headers": "*",
			},
			routes: mlxRoutes(), errorBody: textError, http10: true,
			lengthFields: either, chatLengthFields: either, defaultLength: 512,
			modelAlias: "default_model", wrongModelStatus: http.StatusNotFound, refusalStatus: http.StatusNotFound,
			fragile: true, seedRunsAlone: true, context: contextIgnored,
			prefillComment: true, role: roleOnEveryDelta, cachedTokens: true, finishApart: true, chatUsageObject: true,
		},
		{
			name: "tgi", routes: tgiRoutes(), errorBody: textError, streamError: tgiStreamError,
			lengthFields: old, chatLengthFields: either, defaultLength: 100,
			refusalStatus: http.StatusUnprocessableEntity, maxRequests: 128, refusesInStream: true,
			role: roleOnEveryDelta, usageWithFinish: true, blankFinish: true, doneAfterError: true,
		},
		{
			name: "transformers", headers: map[string]string{"Server": "uvicorn", "X-Request-Id": "simulated"},
			routes: transformersRoutes(), errorBody: detailError, streamError: textError, idleTimeout: idle,
			onlyFields: []string{
				"model", "prompt", "messages", "max_tokens", "max_completion_tokens", "stream", "stream_options",
				"temperature", "top_p", "seed", "stop", "n", "user", "frequency_penalty", "presence_penalty",
				"logit_bias", "logprobs", "tools", "generation_config", "chat_template_kwargs",
			},
			lengthFields: old, chatLengthFields: old, defaultLength: 1024,
			wrongModelStatus: http.StatusBadRequest, badJSONStatus: http.StatusUnprocessableEntity,
			context: contextIgnored, refusesInStream: true, role: roleAtOnce, roleDelta: `{"role":"assistant"}`,
			usageWithFinish: true, chatUsageWithFinish: true, finishApart: true, noDone: true, noCache: true,
		},
	}
}

func nestedError(r *refusal) any {
	return object{"error": object{"message": r.message, "type": http.StatusText(r.status), "param": nil, "code": r.status}}
}

func flatError(r *refusal) any {
	return object{"object": "error", "message": r.message, "type": http.StatusText(r.status), "param": nil, "code": r.status}
}

func textError(r *refusal) any   { return object{"error": r.message} }
func detailError(r *refusal) any { return object{"detail": r.message} }

// tgiStreamError gives every failure the same status, even an overload.
func tgiStreamError(r *refusal) any {
	return object{"error": object{"message": r.message, "http_status_code": http.StatusUnprocessableEntity}}
}
