package engine

import (
	"errors"
	"net/http"
	"testing"
)

func TestCountTokensSpeaksEachForm(t *testing.T) {
	for engine, c := range map[string]struct {
		reply http.HandlerFunc
		body  string
		want  int
	}{
		"vllm":     {says(200, `{"count":3,"tokens":[1,2,3]}`), `{"add_special_tokens":true,"model":"m","prompt":"a b"}`, 3},
		"sglang":   {says(200, `{"tokens":[1,2],"count":2}`), `{"add_special_tokens":true,"model":"m","prompt":"a b"}`, 2},
		"llamacpp": {captured(t, "llamacpp/tokenize"), `{"add_special":true,"content":"a b","model":"m"}`, 5},
		"tgi":      {says(200, `[{"id":1,"text":"a"},{"id":2,"text":" b"}]`), `{"inputs":"a b"}`, 2},
	} {
		f := serve(t, engine, routes{"POST /tokenize": c.reply})
		got, err := f.CountTokens(t.Context(), "m", "a b")
		if _, bodies := f.requests(); err != nil || got != c.want || bodies[0] != c.body {
			t.Errorf("%s: sent %v, got %d, %v", engine, bodies, got, err)
		}
	}
}

func TestAnAnswerWithoutACountIsNeverZeroTokens(t *testing.T) {
	for name, reply := range map[string]http.HandlerFunc{
		"another engine's form": captured(t, "llamacpp/tokenize_vllm_shape"),
		"no route":              says(404, ""),
		"an error":              says(500, `{"count":3}`),
		"null":                  says(200, "null"),
		"a web page":            says(200, "<html>"),
		"a negative count":      says(200, `{"count":-3}`),
	} {
		got, err := serve(t, "vllm", routes{"*": reply}).CountTokens(t.Context(), "m", "a b")
		if !errors.Is(err, ErrUnsupported) {
			t.Errorf("%s: got %d, %v", name, got, err)
		}
	}
}

func TestAnUnrecognisedServerIsNotAskedToTokenize(t *testing.T) {
	f := serve(t, Generic, routes{})
	_, err := f.CountTokens(t.Context(), "m", "a b")
	if asked, _ := f.requests(); !errors.Is(err, ErrUnsupported) || len(asked) > 0 {
		t.Errorf("asked %v, got %v", asked, err)
	}
}
