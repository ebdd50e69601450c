package redact

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

func TestEverySpellingOfASecretIsReplaced(t *testing.T) {
	for _, c := range []struct{ name, value, text, want string }{
		{"Authorization", "Bearer sk-1/2", "bad key sk-1/2, or sk-1%2F2", "bad key [redacted], or [redacted]"},
		{"Authorization", "Basic bWU6aHVudGVyMg==", "me:hunter2", "me:[redacted]"},
		{"Ocp-Subscription", "0123456789", "no 0123456789", "no [redacted]"},
		{"Authorization", "Bearer t", "length", "length"},
	} {
		secrets := Of(http.Header{c.name: {c.value}})
		if whole, parts := secrets.Whole(c.text), secrets.Parts(c.text); whole != c.want || parts != c.want {
			t.Errorf("%s: got %q and %q, want %q", c.value, whole, parts, c.want)
		}
	}
}

func bearer(key string) Secrets { return Of(http.Header{"Authorization": {"Bearer " + key}}) }

func TestAKeyIsHiddenHoweverItIsEscapedAndCanBePutBack(t *testing.T) {
	secrets := bearer(`a/b+c&d"e`)
	for _, spelling := range []string{
		`a/b+c&d"e`, `a/b+c&d\"e`, `a\/b+c&d\"e`, `a/b+c\u0026d\"e`, `a\\/b+c&d\\\"e`, `a/b+c&amp;d&#34;e`,
		`a%2Fb%2Bc%26d%22e`, `a%2fb%2bc%26d%22e`, `a%252Fb%252Bc%2526d%2522e`, `YS9iK2MmZCJl`,
	} {
		text := "x" + spelling + "=" + spelling
		if got := secrets.Text(text); got != "x[redacted]=[redacted]" {
			t.Errorf("%s became %s", text, got)
		}
		masked := secrets.Mask(text)
		if !regexp.MustCompile(`^xREDACTED-\w{4}=REDACTED-\w{4}$`).MatchString(masked) || secrets.Unmask(masked) != text {
			t.Errorf("%s was masked as %s, and came back as %s", text, masked, secrets.Unmask(masked))
		}
		if other := bearer("another-key").Unmask(masked); other != masked {
			t.Errorf("another key made %s of it", other)
		}
	}
}

func TestPlaceholdersFiguresAndDigestsStay(t *testing.T) {
	for _, c := range []struct{ key, text, want string }{
		{"ollama", "ollama carries 20 req/s", "ollama carries 20 req/s"},
		{"1234", `"offered": 1234`, `"offered": 1234`},
		{"sk-1234", "note=sk-1234", "note=[redacted]"},
		{"00000000", "0.100000000 600000000000 0.00000000 key 00000000.", "0.100000000 600000000000 0.00000000 key [redacted]."},
		{"abc123", "9fabc123e0 abc123", "9fabc123e0 [redacted]"},
		{"sk-simulated-0123456789", "simulated, cut at sk-simulated-01234", "simulated, cut at [redacted]"},
	} {
		if got := bearer(c.key).Text(c.text); got != c.want {
			t.Errorf("%s: got %q, want %q", c.key, got, c.want)
		}
	}
}

func TestKeysAreFoundByTheirNames(t *testing.T) {
	for text, want := range map[string]string{
		"/v1/completions?api-version=2024-10-21&api_key=k3y%2Fone": "/v1/completions?api-version=2024-10-21&api_key=[redacted]",
		"a=http://h?key=first-key,http://i?code=word":              "a=http://h?key=[redacted],http://i?[redacted]",
		"https://me:p@ssw0rd@host/v1":                              "https://me:[redacted]@host/v1",
		`{"fields":"{\"apiKey\":\"k3y-one\"}"}`:                    `{"fields":"{\"apiKey\":\"[redacted]\"}"}`,
		"hf_token=hf_abcdef":                                       "hf_token=[redacted]",
		"configuration: vllm serve --api-key k3y-one --port 1":     "configuration: vllm serve --api-key [redacted] --port 1",
		"Authorization: Bearer k3y-one":                            "Authorization: Bearer [redacted]",

		`{"stop_token":"<|end_of_text|>","prompt_cache_key":"tenant-17","max_tokens":100000000}`: "",
		`{"password":{"type":"string"}} tokenizer=llama-3.1 --api-key $VLLM_API_KEY`:             "",
		"/v1/completions?key=REDACTED-3fa9":                                                      "",
	} {
		if got := (Secrets{}).With(text).Text(text); got != cmp.Or(want, text) {
			t.Errorf("got %s, want %s", got, cmp.Or(want, text))
		}
	}
}

func TestAWriterHidesItsKeysAndThoseInURLs(t *testing.T) {
	var out strings.Builder
	var filter Filter
	w := filter.Writer(&out)
	filter.Add(bearer("first-key"))
	filter.Add(bearer("second-key"))
	const line = `first-key second-key Post "http://h/v1?token=never-told": pass --api-key explicitly`
	n, err := w.Write([]byte(line))
	if want := `[redacted] [redacted] Post "http://h/v1?token=[redacted]": pass --api-key explicitly`; out.String() != want || n != len(line) || err != nil {
		t.Errorf("%d, %v: %s", n, err, &out)
	}
}

func TestCleanTextCostsNoAllocation(t *testing.T) {
	secrets := bearer("sk-0123456789abcdefghij")
	if n := testing.AllocsPerRun(10, func() { secrets.Parts(secrets.Text("a reply of some length, without any key")) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
