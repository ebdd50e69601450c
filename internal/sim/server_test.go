package sim

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// shape reduces a stream to one word for each event, such as "role text text+length usage done".
func shape(t *testing.T, stream string) string {
	t.Helper()
	var events []string
	for event := range strings.SplitSeq(strings.TrimSuffix(stream, "\n\n"), "\n\n") {
		data, isData := strings.CutPrefix(event, "data: ")
		switch {
		case strings.HasPrefix(event, ":"):
			events = append(events, "comment")
		case data == "[DONE]":
			events = append(events, "done")
		case isData:
			events = append(events, eventShape(t, data))
		default:
			t.Fatalf("%q is not an event", event)
		}
	}
	return strings.Join(events, " ")
}

func eventShape(t *testing.T, data string) string {
	t.Helper()
	var event struct {
		Error, Usage any
		Choices      []struct {
			Text   string
			Delta  struct{ Role, Content string }
			Finish string `json:"finish_reason"`
		}
	}
	if err := json.Unmarshal([]byte(data), &event); err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	var parts []string
	note := func(present bool, part string) {
		if present {
			parts = append(parts, part)
		}
	}
	for _, c := range event.Choices {
		note(c.Delta.Role != "", "role")
		note(c.Text+c.Delta.Content != "", "text")
		note(c.Finish != "", c.Finish)
	}
	note(event.Usage != nil, "usage")
	note(event.Error != nil, "error")
	return strings.Join(parts, "+")
}

func TestStreamShapes(t *testing.T) {
	const (
		common = `"max_tokens":2,"stream":true`
		usage  = `,"stream_options":{"include_usage":true}}`
		prompt = `{"prompt":"hi",` + common
		chat   = `{"messages":[{"role":"user","content":[{"type":"text","text":"hi"}]}],` + common
	)
	for dialect, want := range map[string]struct{ unasked, completion, chat, failed string }{
		"vllm":         {"text text+length done", "text text+length usage done", "role text text+length usage done", "text error done"},
		"sglang":       {"text text+length done", "text text+length usage done", "role text text+length usage done", "text error done"},
		"llamacpp":     {"text text length+usage done", "text text length+usage done", "role text text length usage done", "text error"},
		"mlx":          {"comment text text length done", "comment text text length usage done", "comment role+text role+text role+length usage done", "comment text"},
		"tgi":          {"text text+length+usage done", "text text+length+usage done", "role+text role+text+length usage done", "text error done"},
		"transformers": {"text text length+usage", "text text length+usage", "role text text length+usage", "text error"},
	} {
		s := start(t, Config{Dialect: dialect, FailEvery: 4})
		for _, c := range [][3]string{
			{completions, prompt + "}", want.unasked}, {completions, prompt + usage, want.completion},
			{chats, chat + usage, want.chat}, {completions, prompt + usage, want.failed},
		} {
			if got := shape(t, call(t.Context(), s, c[0], c[1]).Body.String()); got != c[2] {
				t.Errorf("%s %s: got %q, want %q", dialect, c[1], got, c[2])
			}
		}
	}
}

func TestRequestQuirks(t *testing.T) {
	const hi = `"messages":[{"role":"me","content":"hi"}]`
	for _, c := range []struct {
		dialect, route, body string
		status               int
		part                 string
	}{
		{"vllm", completions, `{"prompt":[5,6,7],"max_tokens":2}`, 200, `"prompt_tokens":3,"completion_tokens":2`},
		{"vllm", completions, `{"prompt":[-1]}`, 400, "token ids"},
		{"vllm", completions, `{"prompt":"a","model":"other"}`, 404, "other"},
		{"vllm", completions, `{"prompt":"a","model":"adapter"}`, 200, "usage"},
		{"vllm", completions, `{"prompt":"a","stream_options":{}}`, 400, "stream_options"},
		{"vllm", completions, `{"prompt":"a","max_tokens":"many"}`, 400, "max_tokens has the wrong type"},
		{"vllm", completions, `{"prompt":"a","max_tokens":0}`, 400, "at least 1"},
		{"vllm", completions, `{"prompt":"a","max_tokens":20}`, 200, `"stop"}],"usage":{"prompt_tokens":2,"completion_tokens":10`},
		{"vllm", completions, `{"prompt":"a","max_tokens":20,"min_tokens":15}`, 200, `"completion_tokens":15`},
		{"vllm", completions, `{"prompt":"a","max_tokens":98,"ignore_eos":true}`, 200, `"completion_tokens":98`},
		{"vllm", completions, `{"prompt":"a","max_tokens":99,"ignore_eos":true}`, 400, "context length is 100"},
		{"vllm", completions, `{"prompt":"a","stream":true,"stream_options":{"include_usage":true,"continuous_usage_stats":true}}`, 200, `"completion_tokens":1,`},
		{"vllm", chats, `{` + hi + `,"max_completion_tokens":3}`, 200, `"content":" the sea was"`},
		{"vllm", chats, `null`, 400, "messages"},
		{"vllm", "POST /tokenize", `{"prompt":"a b"}`, 200, `"count":3`},
		{"vllm", "POST /tokenize", `{"prompt":"a b","add_special_tokens":false}`, 200, `"count":2`},
		{"vllm", "POST /detokenize", `{"tokens":[258,263]}`, 200, `"prompt":"a b"`},
		{"sglang", completions, `{`, 400, `"object":"error"`},
		{"sglang", "GET /server_info", ``, 200, `"api_key"`},
		{"llamacpp", completions, `{`, 500, "JSON"},
		{"llamacpp", completions, `{"prompt":"a","model":"other","n_predict":1,"max_tokens":5}`, 200, `"completion_tokens":1,`},
		{"llamacpp", completions, `{"prompt":"a","max_tokens":500,"ignore_eos":true}`, 200, `"completion_tokens":98`},
		{"llamacpp", completions, words("a", 100, 1), 400, "context length"},
		{"llamacpp", "POST /tokenize", `{"prompt":"a b"}`, 200, `{"tokens":[]}`},
		{"llamacpp", "POST /tokenize", `{"content":"a b"}`, 200, `{"tokens":[258,263]}`},
		{"mlx", completions, `{"prompt":[5]}`, 404, `{"error":"prompt must be a string."}`},
		{"mlx", completions, `{"prompt":"a","model":"default_model","ignore_eos":true}`, 200, `"completion_tokens":10`},
		{"mlx", "GET /metrics", ``, 404, "Not Found"},
		{"tgi", completions, words("a", 100, 1), 422, "context length"},
		{"tgi", "POST /tokenize", `{"inputs":"a b"}`, 200, `{"id":263,"start":1,"stop":3,"text":" b"}]`},
		{"transformers", completions, `{"prompt":"a","ignore_eos":true}`, 422, `{"detail":"Unexpected fields in the request: {'ignore_eos'}"}`},
		{"transformers", completions, `{"prompt":[5]}`, 400, `{"detail":"prompt must be a string."}`},
		{"transformers", completions, `{"prompt":"a","max_tokens":0,"stream":true}`, 200, `data: {"error":"max_tokens`},
		{"transformers", chats, `{` + hi + `,"max_completion_tokens":3}`, 200, `"completion_tokens":10`},
		{"transformers", "GET /v1/models", ``, 200, `"data":[]`},
	} {
		t.Run(c.dialect, func(t *testing.T) {
			s := start(t, Config{Dialect: c.dialect, Names: []string{"base", "adapter"}, ContextTokens: 100, StopAfter: 10})
			expect(t, call(t.Context(), s, c.route, c.body), c.status, c.part)
		})
	}
}

func TestEveryRouteIsMarkedAndGuarded(t *testing.T) {
	for _, d := range dialects() {
		s := start(t, Config{Dialect: d.name, APIKey: "secret"})
		routes := []string{completions, chats, "GET /absent"}
		for pattern := range d.routes {
			if strings.Contains(pattern, " ") && pattern != "GET /health" {
				routes = append(routes, pattern)
			}
		}
		for _, route := range routes {
			if w := call(t.Context(), s, route, "{}"); w.Code != http.StatusUnauthorized || w.Header().Get("X-Loadline-Simulated") != "1" {
				t.Errorf("%s %s: %d %v", d.name, route, w.Code, w.Header())
			}
		}
		r, w := httptest.NewRequest(http.MethodGet, "/v1/models", nil), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer secret")
		s.ServeHTTP(w, r)
		expect(t, w, http.StatusOK)
	}
}

func TestPrometheusReadsTheMetrics(t *testing.T) {
	for dialect, series := range map[string]string{
		"vllm": "vllm:generation_tokens_total", "sglang": "sglang:generation_tokens_total",
		"llamacpp": "llamacpp:tokens_predicted_total", "tgi": "tgi_request_generated_tokens_sum",
	} {
		s := start(t, Config{Dialect: dialect})
		call(t.Context(), s, completions, words("a", 2, 7))
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(call(t.Context(), s, "GET /metrics", "").Body)
		if err != nil || families[series].GetMetric()[0].GetCounter().GetValue() != 7 {
			t.Errorf("%s: %v, %v", dialect, families[series], err)
		}
	}
}

func TestBadConfigurationsAreRefused(t *testing.T) {
	for _, c := range []Config{{Dialect: "other"}, {Model: Model{StepCost: -1}}, {Model: Model{PrefillCost: time.Hour}}, {Model: Model{MaxBatch: -1}}, {ContextTokens: -1}} {
		if _, err := New(c); err == nil {
			t.Errorf("%+v was accepted", c)
		}
	}
}

// post serves c on a socket and sends it one request. Calling stop ends the server.
func post(t *testing.T, c Config, body string) (wire *bufio.Reader, stop func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := start(t, c)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- s.Serve(ctx, listener) }()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(conn.Close(), <-served); err != nil {
			t.Error(err)
		}
	})
	// Shorter than the idle timeout, which would close the connection too.
	if err := conn.SetDeadline(time.Now().Add(4 * time.Second)); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintf(conn, "POST /v1/completions HTTP/1.1\r\nHost: sim\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	return bufio.NewReader(conn), stop
}

func TestHowConnectionsEnd(t *testing.T) {
	const stream = `{"prompt":"a","max_tokens":1,"stream":true}`
	for _, c := range []struct{ dialect, body, prefix, suffix string }{
		{"mlx", stream, "HTTP/1.0 200", "[DONE]\n\n"},
		{"mlx", `{"prompt":"a","logprobs":null}`, "", ""},
		{"llamacpp", stream, "HTTP/1.1 200", "[DONE]\n\n\r\n0\r\n\r\n"},
	} {
		wire, _ := post(t, Config{Dialect: c.dialect}, c.body)
		data, err := io.ReadAll(wire)
		got := string(data)
		if err != nil || !strings.HasPrefix(got, c.prefix) || !strings.HasSuffix(got, c.suffix) || (got == "") != (c.prefix == "") {
			t.Errorf("%s %s: %q, %v", c.dialect, c.body, got, err)
		}
		if c.dialect == "llamacpp" && strings.Contains(got, "Connection: close") {
			t.Error("llamacpp announced that it would close")
		}
	}
}

func TestAStoppedEngineNeverFinishesAReply(t *testing.T) {
	wire, stop := post(t, Config{Model: Model{StepCost: time.Minute}}, `{"prompt":"a","stream":true}`)
	if _, err := wire.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	stop()
	// On a busy host the socket may close before the error event is written.
	if rest, err := io.ReadAll(wire); err != nil || strings.Contains(string(rest), "finish_reason") {
		t.Errorf("%q, %v", rest, err)
	}
}
