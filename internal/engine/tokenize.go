package engine

import (
	"context"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/jsonio"
)

// tokenizeKeys are an engine's names for the fields of a body for /tokenize; "" for one that it lacks.
type tokenizeKeys struct{ text, special, model string }

// CountTokens is the number of tokens that text takes as a whole completions
// prompt, with any BOS. It returns ErrUnsupported whenever the server answers
// without a count: the usage of a real request can then give one, or a better error.
func (c Client) CountTokens(ctx context.Context, model, text string) (int, error) {
	d, err := c.dialect(ctx)
	if err != nil {
		return 0, err
	}
	if d.tokenize.text == "" {
		return 0, fmt.Errorf("tokenize: %w", ErrUnsupported)
	}
	fields := map[string]any{d.tokenize.text: text, d.tokenize.special: true}
	if model != "" {
		fields[d.tokenize.model] = model
	}
	delete(fields, "")
	body, err := jsonio.Marshal(fields)
	if err != nil {
		return 0, err
	}
	answer, err := c.exchange(ctx, http.MethodPost, "/tokenize", body, slowTimeout)
	if err != nil {
		return 0, err
	}
	n, counted := tokensIn(answer)
	// llama.cpp answers a body in another engine's form with 200 and no tokens.
	if !counted || n == 0 && text != "" {
		return 0, fmt.Errorf("%s: %w", c.describe(answer), ErrUnsupported)
	}
	return n, nil
}

// tokensIn reads {"count": n}, {"tokens": [...]} or a bare list.
func tokensIn(answer reply) (n int, counted bool) {
	var list []jsontext.Value
	if answer.decode(&list) {
		return len(list), list != nil
	}
	var object struct {
		Count  int              `json:"count"`
		Tokens []jsontext.Value `json:"tokens"`
	}
	if !answer.decode(&object) {
		return 0, false
	}
	if object.Count > 0 {
		return object.Count, true
	}
	return len(object.Tokens), object.Tokens != nil
}
