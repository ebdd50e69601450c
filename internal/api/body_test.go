package api

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func TestBodies(t *testing.T) {
	const usage = `"stream_options":{"include_usage":true}`
	both := map[string]jsontext.Value{"max_completion_tokens": jsontext.Value("7"), "top_p": jsontext.Value("1")}
	for want, form := range map[string]Form{
		`{"prompt":"a\n","max_tokens":7,"stream":true,` + usage + `}`:                      Completions.Form(nil, nil),
		`{"messages":[{"role":"user","content":"a\n"}],"max_tokens":7,"stream":true}`:      Chat.Form(nil, []string{"stream_options"}),
		`{"prompt":"a\n","max_completion_tokens":7,"stream":true,` + usage + `,"top_p":1}`: Completions.Form(both, []string{"max_tokens"}),
	} {
		if got := form.Body("a\n", 7); string(got) != want || form.api.Asked(got) != 7 {
			t.Errorf("got %s, which asks for %d; want %s", got, form.api.Asked(got), want)
		}
	}
}

func TestAPathNamesItsAPI(t *testing.T) {
	for path, want := range map[string]*API{
		"/v1/completions/": Completions,
		"/openai/deployments/m/chat/completions?api-version=2024-10-21": Chat,
		"/invoke?route=/chat/completions":                               nil,
	} {
		if got := ForPath(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
