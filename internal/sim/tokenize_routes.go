package sim

import (
	"net/http"
)

// tokenizePromptOrChat is vLLM's and SGLang's route, which adds special tokens unless told not to.
func tokenizePromptOrChat(s *Server, _ *http.Request, b *body) (any, *refusal) {
	var tokens []token
	var refused *refusal
	if b.fields["messages"] != nil {
		tokens, refused = b.chatPrompt()
	} else if tokens, refused = b.prompt(false); refused == nil {
		if special := true; b.get("add_special_tokens", &special) && !special {
			tokens = tokens[1:]
		}
	}
	return object{"count": len(tokens), "tokens": tokens, "max_model_len": s.config.ContextTokens}, refused
}

// tokenizeContent is llama.cpp's route, which answers a body of another shape with an empty list.
func tokenizeContent(_ *Server, _ *http.Request, b *body) (any, *refusal) {
	var text string
	var special bool
	b.get("add_special", &special)
	present := b.get("content", &text)
	tokens := tokenizePrompt(text)
	if !present || !special {
		tokens = tokens[1:]
	}
	return object{"tokens": tokens}, nil
}

// tokenizeInputs is TGI's route, which answers with a bare array.
func tokenizeInputs(_ *Server, _ *http.Request, b *body) (any, *refusal) {
	var text string
	if !b.get("inputs", &text) {
		return nil, refusef(http.StatusUnprocessableEntity, "inputs is required")
	}
	var pieces []object
	start := 0
	for _, t := range tokenizePrompt(text) {
		piece := string(appendText(nil, t))
		pieces = append(pieces, object{"id": t, "text": piece, "start": start, "stop": start + len(piece)})
		start += len(piece)
	}
	return pieces, nil
}

func detokenize(key string) func(*Server, *http.Request, *body) (any, *refusal) {
	return func(_ *Server, _ *http.Request, b *body) (any, *refusal) {
		tokens, refused := b.tokenIDs("tokens")
		var text []byte
		for _, t := range tokens {
			text = appendText(text, t)
		}
		return object{key: string(text)}, refused
	}
}
