package preflight

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/loadcore"
)

func TestAnUnknownFieldIsToldFromAWrongValue(t *testing.T) {
	const given = `{"top_p":95,"top_k":-5,"reasoning_effort":"extreme","reasoning":{"efort":"low"},"n":2}`
	fields := []string{"ignore_eos", "max_tokens", "n", "reasoning", "reasoning_effort", "stream_options", "top_k", "top_p"}
	for message, want := range map[string]string{
		"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.": "max_tokens",
		"Unknown parameter: 'stream_options'.":                                      "stream_options",
		"Unrecognized request argument supplied: top_k":                             "top_k",
		"Unexpected fields in the request: {'ignore_eos'}":                          "ignore_eos",
		"unknown field `top_p`, expected one of `model`, `n`, `max_tokens`":         "top_p",
		`Invalid JSON payload received. Unknown name "top_k": Cannot find field.`:   "top_k",
		"property 'top_k' is unsupported":                                           "top_k",
		"openai does not support parameters: ['reasoning_effort'], for model gpt-4": "reasoning_effort",
		"create() got an unexpected keyword argument 'top_k'":                       "top_k",
		"include_usage cannot be set here":                                          "stream_options",
		"ignore_eos=True is invalid":                                                "ignore_eos",
		`[{"loc":["body","top_p"],"msg":"Input should be at most 1","input":95},{"type":"extra_forbidden","loc":["body","top_k"]}]`: "top_k",

		"top_p must be in (0, 1], got 95.0.":                              "",
		"Unsupported value: 'top_p' does not support 95 with this model.": "",
		"top_k -5 is not supported":                                       "",
		"Unknown reasoning_effort: extreme":                               "",
		"Unknown parameter: 'reasoning.efort'.":                           "",
		"n > 1 is not supported":                                          "",
		"top_k is not supported together with top_p":                      "",
		"max_tokens is too large, which is not allowed":                   "",
		"bad top_p": "",
		"Unknown parameter: 'min_p'. Nothing was generated.":                     "",
		`{"msg":"Field required","input":{"ignore_eos":true,"max_tokens":4}}`:    "",
		"The model's context length is 4096 tokens; lower max_tokens and resend": "",
	} {
		record := loadcore.Record{Outcome: loadcore.HTTPError, Status: 400, Error: message}
		if got := unknownField(&record, fields, given); got != want {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}

// refusing is a gateway that fails any body that holds field.
func refusing(t *testing.T, field string, refusal http.Handler) string {
	behind := simulated(t, sim.Config{Dialect: "llamacpp"})
	return gateway(t, func(_ *http.Request, body string) http.Handler {
		if strings.Contains(body, `"`+field+`"`) {
			return refusal
		}
		return behind
	})
}

func TestAFieldThatOneArmDoesNotKnowIsLeftOutForAll(t *testing.T) {
	for _, field := range []string{"max_tokens", "stream_options", "ignore_eos", "top_k"} {
		strict := refusing(t, field, says(400, "Unknown parameter: "+field))
		// The first arm counts the tokens, by requests that it must take too.
		for _, c := range []Config{study(strict), study(refusing(t, "other", nil), strict)} {
			c.Spec.Workload.Fields = `{"top_k":5}`
			mustRun(t, c)
			if fit := c.Spec.Fit; !slices.Equal(fit.Omit, []string{field}) || fit.Lexicon.Guessed || len(c.Spec.Warnings) != 1 {
				t.Errorf("%s: left out %v, guessed %v, warned %q", field, fit.Omit, fit.Lexicon.Guessed, c.Spec.Warnings)
			}
			c.Frozen, c.Spec.Fit.Omit = true, nil
			_, err := run(t, c)
			wantError(t, err, result.Invalid, "which the stored arms were sent")
		}
	}
}

func TestAWrongValueStopsEvenABenchHoweverItIsRefused(t *testing.T) {
	const words = "top_p must be in (0, 1], got 95"
	inStream := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		says(200, `data: {"error":{"message":"`+words+`"}}`+"\n\ndata: [DONE]\n\n")(w, r)
	}
	for _, refusal := range []http.HandlerFunc{says(400, words), says(422, words), says(500, words), inStream} {
		c := study(refusing(t, "top_p", refusal))
		c.Spec.Kind, c.Spec.Workload.Fields = "bench", `{"top_p":95}`
		_, err := run(t, c)
		wantError(t, err, result.Failed, words)
	}
}

func TestA404SuggestsTheRouteThatAnswers(t *testing.T) {
	behind := simulated(t, sim.Config{})
	for _, c := range []struct{ prefix, serves, want string }{
		{"", "/v1/chat/completions", "/v1/chat/completions does answer, so use --backend openai-chat"},
		{"", "/openai/v1/completions", "use --endpoint /openai/v1/completions"},
		{"/beta", "/beta/chat/completions", "use --backend openai-chat and --endpoint /chat/completions"},
		{"/docs", "/v1/completions", "use the base URL http://127.0.0.1"},
		{"", "/elsewhere", "no usual route answers"},
	} {
		url := front(t, func(r *http.Request, _ string) http.Handler {
			if r.URL.Path != c.serves {
				return http.NotFoundHandler()
			}
			if r.URL.Path = "/v1/completions"; strings.Contains(c.serves, "chat") {
				r.URL.Path = "/v1/chat/completions"
			}
			return behind
		})
		_, err := run(t, study(url+c.prefix))
		wantError(t, err, result.Failed, c.want)
	}
	misspelt := study(listen(t, behind))
	misspelt.Spec.Arms[0].Model = "simulatd"
	_, err := run(t, misspelt)
	wantError(t, err, result.Failed, "pass --model with one of simulated")
}

func TestSeveralModelsAreAskedAboutUnlessTheyAreOneEnginesNames(t *testing.T) {
	for _, owner := range []string{"x", "llamacpp"} {
		c := study(listen(t, says(200, `{"data":[{"id":"embedder","owned_by":"`+owner+`"},{"id":"chat"}]}`)))
		_, err := run(t, c)
		wantError(t, err, result.Blocked, "pass --model with one of embedder, chat")
	}
	if got := mustRun(t, study(listen(t, simulated(t, sim.Config{Names: []string{"base", "adapter"}})))); got.Model != "base" {
		t.Errorf("vLLM with an adapter is measured as %q", got.Model)
	}
}
