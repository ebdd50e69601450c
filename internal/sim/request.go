package sim

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// request is a completion or a chat, as the dialect understood it.
type request struct {
	chat, stream    bool
	usageWithFinish bool
	usageApart      bool
	continuousUsage bool
	model           string
	prompt          []token
	output          int
	thinking        int    // how many of those tokens are reasoning
	tool            string // the one that it calls, or ""
	finish          string
	alone, uncached bool
}

// body is a request's top-level fields. It keeps the first mistyped one that was asked for.
type body struct {
	fields   map[string]jsontext.Value
	mistyped *refusal
}

func lenient() json.Options {
	return json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func (s *Server) readBody(r *http.Request) (*body, *refusal) {
	if s.dialect.http10 && r.ContentLength < 0 {
		return nil, refusef(http.StatusLengthRequired, "Content-Length is required")
	}
	if s.dialect.demandsJSON && !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return nil, refusef(http.StatusBadRequest, "only application/json is accepted")
	}
	// Reading to the end also lets net/http notice a client that hangs up.
	data, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, refusef(http.StatusRequestEntityTooLarge, "the body is over %d MiB", maxBodyBytes>>20)
	}
	b := &body{}
	if err == nil {
		err = json.Unmarshal(data, &b.fields, lenient())
	}
	if err != nil {
		return nil, refusef(cmp.Or(s.dialect.badJSONStatus, http.StatusBadRequest), "the body is not a JSON object: %v", err)
	}
	return b, nil
}

// get decodes a field into target, and reports whether it was there and not null.
func (b *body) get(name string, target any) bool {
	value := b.fields[name]
	if value == nil || value.Kind() == 'n' {
		return false
	}
	if json.Unmarshal(value, target, lenient()) != nil {
		b.mistyped = cmp.Or(b.mistyped, refusef(http.StatusBadRequest, "%s has the wrong type", name))
		return false
	}
	return true
}

// parse reads a request. A refusal comes with as much of the request as was understood.
func (s *Server) parse(b *body, chat bool) (request, *refusal) {
	d := &s.dialect
	r := request{chat: chat, model: s.config.Names[0]}
	if d.onlyFields != nil {
		for _, name := range slices.Sorted(maps.Keys(b.fields)) {
			if !slices.Contains(d.onlyFields, name) {
				return r, refusef(http.StatusUnprocessableEntity, "Unexpected fields in the request: {'%s'}", name)
			}
		}
	}
	var options struct {
		IncludeUsage    bool `json:"include_usage"`
		ContinuousUsage bool `json:"continuous_usage_stats"`
	}
	b.get("stream", &r.stream)
	if b.get("stream_options", &options) && !r.stream && d.optionsNeedSSE {
		return r, refusef(http.StatusBadRequest, "stream_options needs stream to be true")
	}
	r.usageWithFinish = chat && d.chatUsageWithFinish || !chat && d.usageWithFinish
	r.usageApart = options.IncludeUsage && !r.usageWithFinish
	r.continuousUsage = options.IncludeUsage && options.ContinuousUsage && d.continuousUsage

	var model string
	b.get("model", &model)
	if refused := s.checkModel(model); refused != nil {
		return r, refused
	}
	r.alone = d.seedRunsAlone && b.get("seed", new(int64))
	var cachePrompt bool
	r.uncached = d.cachePromptField && b.get("cache_prompt", &cachePrompt) && !cachePrompt

	var refused *refusal
	if chat {
		r.prompt, refused = b.chatPrompt()
		if r.thinking = s.config.ReasoningTokens; s.config.ToolCalls {
			r.tool = b.firstTool()
		}
	} else {
		r.prompt, refused = b.prompt(d.tokenIDs)
	}
	r.output, r.finish = s.length(b, chat)

	if d.fragile && (b.mistyped != nil || b.fields["logprobs"].Kind() == 'n') {
		panic(http.ErrAbortHandler) // net/http's way to close without a response
	}
	return r, cmp.Or(b.mistyped, refused)
}

func (s *Server) checkModel(model string) *refusal {
	if d := &s.dialect; d.wrongModelStatus != 0 && model != "" && model != d.modelAlias && !slices.Contains(s.config.Names, model) {
		return refusef(d.wrongModelStatus, "the model %q is not served here", model)
	}
	return nil
}

// length decides how long the reply is, and why it ends.
func (s *Server) length(b *body, chat bool) (tokens int, finish string) {
	d := &s.dialect
	fields := d.lengthFields
	if chat {
		fields = d.chatLengthFields
	}
	tokens = d.defaultLength
	for _, name := range fields {
		if b.get(name, &tokens) {
			break
		}
	}
	var forced bool
	var least int
	if d.ignoreEOS {
		b.get("ignore_eos", &forced)
	}
	if d.minTokens {
		b.get("min_tokens", &least)
	}
	if natural := max(s.config.StopAfter, least); s.config.StopAfter > 0 && !forced && natural < tokens {
		return natural, "stop"
	}
	return tokens, "length"
}

// fit holds the reply's length to the context.
func (s *Server) fit(r *request) *refusal {
	limit := s.config.ContextTokens
	room := limit - len(r.prompt)
	switch policy := s.dialect.context; {
	case policy == contextClips && room > 0:
		r.output = max(1, min(r.output, room))
	case r.output < 1:
		return refusef(http.StatusBadRequest, "max_tokens must be at least 1, but is %d", r.output)
	case policy == contextIgnored:
		r.output = min(r.output, limit)
	case r.output > room:
		return refusef(http.StatusBadRequest, "the maximum context length is %d tokens, but the request has %d in the prompt and asks for %d more",
			limit, len(r.prompt), r.output)
	}
	return nil
}

func (b *body) prompt(acceptIDs bool) ([]token, *refusal) {
	if b.fields["prompt"].Kind() != '[' {
		var text string
		if !b.get("prompt", &text) {
			return nil, refusef(http.StatusBadRequest, "prompt is required")
		}
		return tokenizePrompt(text), nil
	}
	if !acceptIDs {
		return nil, refusef(http.StatusBadRequest, "prompt must be a string.")
	}
	return b.tokenIDs("prompt")
}

func (b *body) tokenIDs(name string) ([]token, *refusal) {
	var ids []token
	if !b.get(name, &ids) || len(ids) == 0 || slices.Min(ids) < 0 || slices.Max(ids) >= vocabulary {
		return nil, refusef(http.StatusBadRequest, "%s must hold token ids from 0 to %d", name, vocabulary-1)
	}
	return ids, nil
}

func tokenizePrompt(text string) []token {
	return tokenize(append(make([]token, 0, 1+len(text)/4), beginToken), text)
}

// chatPrompt applies the chat template: for each message a turn token, the
// role, a newline, the text, a newline and any media; then the opening of the assistant's turn.
func (b *body) chatPrompt() ([]token, *refusal) {
	var messages []struct {
		Role    string `json:"role"`
		Content any    `json:"content"`
	}
	if !b.get("messages", &messages) || len(messages) == 0 {
		return nil, refusef(http.StatusBadRequest, "messages is required")
	}
	tokens := []token{beginToken}
	for _, m := range messages {
		tokens = tokenize(append(tokens, turnToken), m.Role+"\n"+contentText(m.Content)+"\n")
		var refused *refusal
		if tokens, refused = appendMedia(tokens, m.Content); refused != nil {
			return nil, refused
		}
	}
	return tokenize(append(tokens, turnToken), "assistant\n"), nil
}

// contentText is a message's text, whether it is a string or a list of parts.
func contentText(content any) string {
	var text strings.Builder
	switch content := content.(type) {
	case string:
		return content
	case object:
		return contentText(content["text"])
	case []any:
		for _, part := range content {
			text.WriteString(contentText(part))
		}
	}
	return text.String()
}
