package loadcore

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// gist is what a record says of a reply, apart from times.
type gist struct {
	Outcome                Outcome
	Chunks                 int
	Prompt, Output, Cached int
	Finish                 string
}

func gistOf(r Record) gist {
	return gist{r.Outcome, r.Chunks, r.PromptTokens, r.OutputTokens, r.CachedTokens, r.FinishReason}
}

// replay sends one request to a server that writes the pieces, one packet each, and closes.
func replay(t *testing.T, options Options, pieces ...string) Record {
	target := serveTCP(t, func(p peer) {
		if _, ok := p.request(); ok {
			for _, piece := range pieces {
				p.write(piece)
				time.Sleep(100 * time.Microsecond)
			}
		}
	})
	options.KeepText = true
	return run(t, options, target, evenly(1, 0))[0]
}

func capture(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name+".http"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

var captures = map[string]gist{
	"llamacpp_chat_stream_nousage":          {Completed, 2, NoCount, NoCount, 19, "length"},
	"llamacpp_chat_stream_usage":            {Completed, 3, 20, 3, 0, "length"},
	"llamacpp_completions_nonstream":        {Malformed, 0, NoCount, NoCount, NoCount, ""},
	"llamacpp_completions_stream_nousage":   {Completed, 2, 3, 2, 1, "length"},
	"llamacpp_completions_stream_usage":     {Completed, 4, 5, 4, 3, "length"},
	"llamacpp_context_runs_out":             {Completed, 5, 8187, 5, 1, "length"},
	"llamacpp_eos_forced":                   {Completed, 0, 2, 1, 1, "stop"},
	"llamacpp_error_bad_json":               {HTTPError, 0, NoCount, NoCount, NoCount, ""},
	"llamacpp_error_too_long":               {HTTPError, 0, NoCount, NoCount, NoCount, ""},
	"llamacpp_partial_utf8":                 {Completed, 0, 2, 4, 1, "length"},
	"transformers_chat_stream_usage":        {Completed, 3, 19, 3, NoCount, "length"},
	"transformers_completions_stream_usage": {Completed, 4, 3, 4, NoCount, "length"},
	"transformers_ignore_eos":               {HTTPError, 0, NoCount, NoCount, NoCount, ""},
	"transformers_max_tokens_zero":          {StreamError, 0, NoCount, NoCount, NoCount, ""},
}

func TestRecordedEngines(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		for name, want := range captures {
			r := replay(t, options, capture(t, name))
			if gistOf(r) != want || r.Textless != (want.Outcome == Completed && want.Chunks == 0) {
				t.Errorf("%s: got %+v (%s), want %+v", name, gistOf(r), r.Error, want)
			}
		}
	})
}

func TestSplittingAReplyChangesNothing(t *testing.T) {
	t.Parallel()
	names := []string{"llamacpp_chat_stream_usage", "llamacpp_error_too_long", "transformers_completions_stream_usage"}
	whole := map[string]Record{}
	for _, name := range names {
		whole[name] = replay(t, Options{}, capture(t, name))
	}
	rapid.Check(t, func(rt *rapid.T) {
		name := rapid.SampledFrom(names).Draw(rt, "capture")
		var pieces []string
		rest := capture(t, name)
		for range 4 {
			n := rapid.IntRange(0, len(rest)).Draw(rt, "cut")
			pieces, rest = append([]string{rest[len(rest)-n:]}, pieces...), rest[:len(rest)-n]
		}
		got, want := replay(t, Options{}, append([]string{rest}, pieces...)...), whole[name]
		if gistOf(got) != gistOf(want) || got.Text != want.Text || got.Error != want.Error {
			rt.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestStreamShapesOfOtherEngines(t *testing.T) {
	t.Parallel()
	const usage = `"usage":{"prompt_tokens":5,"completion_tokens":2}`
	for engine, events := range map[string][]string{
		"vllm": {
			`: keep-alive`, `data: {"choices":[{"delta":{"role":"assistant","content":""},"finish_reason":null}],"usage":null}`,
			`data: {"choices":[{"delta":{"reasoning":"a"}}]}`, `data: {"choices":[{"delta":{"content":"b"},"finish_reason":"stop"}]}`,
			`data: {"choices":[],` + usage + `}`, `data: [DONE]`,
		},
		"sglang": {
			`data: {"choices":[{"delta":{"role":"assistant","content":null,"reasoning_content":"a","tool_calls":null}}]}`, `data: {"choices":[]}`,
			`data: {"choices":[{"delta":{"content":"b"}}]}`, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`,
			`data: {"choices":[],` + usage + `}`, `data: [DONE]`,
		},
		"mlx": {
			`: keepalive 3/5`, `data: {"choices": [{"finish_reason": null, "delta": {"role": "assistant", "content": "a", "tool_calls": []}}]}`,
			`data: {"choices": [{"finish_reason": "stop", "delta": {"role": "assistant", "content": "b"}}]}`,
			`data: {"object": "chat.completion", "choices": [], ` + usage + `}`, `data: [DONE]`,
		},
		"tgi": {
			`:`, `data:{"id":"","choices":[{"text":"a","finish_reason":""}]}`,
			`data:{"id":"","choices":[{"text":"b","finish_reason":"stop"}],` + usage + `}`, `data:[DONE]`,
		},
	} {
		r := replay(t, Options{}, streamHead, strings.Join(events, "\n\n")+"\n\n")
		if want := (gist{Completed, 2, 5, 2, NoCount, "stop"}); gistOf(r) != want || r.Text != "ab" {
			t.Errorf("%s: got %+v with text %q (%s)", engine, gistOf(r), r.Text, r.Error)
		}
	}
}

func TestFailureIsNeverTakenForSuccess(t *testing.T) {
	const (
		done    = "data: [DONE]\n\n"
		chunked = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
		stop    = `data: {"choices":[{"finish_reason":"stop"}]}` + "\n\n"
	)
	cases := []struct {
		wire string
		want Outcome
		says string
	}{
		{streamHead + tokenEvent + `data: {"error":{"message":"out of memory"}}` + "\n\n" + done, StreamError, "out of memory"},
		{streamHead + tokenEvent + "event: error\ndata: overloaded\n\n" + done, StreamError, "overloaded"},
		{streamHead + tokenEvent + `data: {"choices":[{"finish_reason":"abort"}]}` + "\n\n" + done, StreamError, "abort"},
		{streamHead + done, Empty, "neither content nor usage"},
		{streamHead + stop + done, Empty, "neither content nor usage"},
		{streamHead, Truncated, "after 0 chunks"},
		{streamHead + tokenEvent, Truncated, "after 1 chunks"},
		{streamHead + tokenEvent + done, Truncated, "without a finish reason"},
		{streamHead + tokenEvent + "event: error\n: worker lost\n\n" + done, StreamError, "error event"},
		{streamHead + tokenEvent + `data: {"choices":[{"finish_reason":"cancelled"}]}` + "\n\n" + done, UnknownFinish, "cancelled"},
		{chunked + fmt.Sprintf("%x\r\n%s\r\n", len(tokenEvent+stop), tokenEvent+stop), Truncated, "was cut"},
		{"HTTP/1.1 200 OK\r\nContent-", Truncated, "headers"},
		{streamHead + "data: {oops\n\n" + done, Malformed, "{oops"},
		{streamHead + "data: " + strings.Repeat("x", 17<<20), Malformed, "16 MiB"},
		{"HTTP/1.1 200 OK\r\n" + strings.Repeat("X: "+strings.Repeat("x", 1000)+"\r\n", 1100), Malformed, "1 MiB"},
		{"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Log in", Malformed, "text/html"},
		{"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n", Malformed, "compressed"},
		{"SSH-2.0-OpenSSH\r\n", Malformed, "not HTTP"},
		{"HTTP/1.0 429 Too Many Requests\r\n\r\n" + `{"error":{"message":"slow down"}}`, HTTPError, "slow down"},
		{"HTTP/1.1 204 No Content\r\n\r\n", HTTPError, "No Content"},
		{"HTTP/1.0 307 Moved\r\nLocation: /elsewhere\r\n\r\n", HTTPError, "redirects are not followed"},
		{"", ConnectError, "before any reply"},
	}
	bothPaths(t, func(t *testing.T, options Options) {
		for _, c := range cases {
			if r := replay(t, options, c.wire); r.Outcome != c.want || !strings.Contains(r.Error, c.says) {
				t.Errorf("%.150q: got %s (%s), want %s (%s)", c.wire, r.Outcome, r.Error, c.want, c.says)
			}
		}
	})
}

func TestALargeEventIsRead(t *testing.T) {
	t.Parallel()
	text := strings.Repeat("x", 15<<20)
	if r := replay(t, Options{}, streamHead, `data: {"choices":[{"text":"`, text, "\"}]}\n\n", lastEvents); r.Text != text {
		t.Errorf("%s (%s), with %d bytes of text", r.Outcome, r.Error, len(r.Text))
	}
}

func TestAnEchoedKeyIsNotRecorded(t *testing.T) {
	t.Parallel()
	const key = "sk-0123456789abcdef"
	for _, form := range []string{
		"HTTP/1.0 401 No\r\n\r\n" + `{"error":"bad key KEY` + strings.Repeat("!", 1<<14) + `"}`,
		"HTTP/1.0 302 Go\r\nX-Request-Id: KEY\r\nLocation: /?KEY\r\n\r\n", "KEY\r\n", streamHead + "data: KEY\n\n",
		streamHead + `data: {"id":"KEY","choices":[{"text":"KEY","finish_reason":"KEY"}]}` + "\n\n" + `data: {"error":"KEY"}` + "\n\n",
	} {
		target := serveTCP(t, func(p peer) {
			if r, err := http.ReadRequest(p.in); err == nil {
				p.write(strings.ReplaceAll(form, "KEY", r.Header.Get("Authorization")))
			}
		})
		target.Header = http.Header{"Authorization": {"Bearer " + key}}
		r := Send(t.Context(), target, nil, time.Minute)
		if strings.Contains(fmt.Sprint(r), key[3:11]) || !strings.Contains(r.Error, "[redacted]") || len(r.Error) > 512 {
			t.Errorf("%.80q: got %+v", form, r)
		}
	}
}

func TestTimesComeFromTheRightEvents(t *testing.T) {
	bothPaths(t, func(t *testing.T, options Options) {
		target := serveHTTP(t, streamer(func(r *http.Request, write func(string)) {
			write(`data: {"choices":[{"delta":{"role":"assistant"}}]}` + "\n\n")
			time.Sleep(200 * ms)
			for range 9 {
				write(tokenEvent)
				time.Sleep(40 * ms)
			}
			write(strings.Replace(tokenEvent, "null", `"length"`, 1))
			time.Sleep(40 * ms)
			write(`data: {"choices":[],"usage":{"completion_tokens":40}}` + "\n\ndata: [DONE]\n\n")
			<-r.Context().Done() // the record must not wait for the end of the body
		}))
		r := run(t, options, target, evenly(1, 0))[0]
		var gaps time.Duration
		for _, gap := range r.Gaps {
			gaps += time.Duration(gap) * time.Microsecond
		}
		tpot, _ := r.TPOT()
		if r.TTFT < 200*ms || r.Chunks != 10 || len(r.Gaps) != 9 || r.OutputTokens != 40 ||
			gaps+r.ReadLag < 340*ms || (gaps-(r.E2EL-r.TTFT)).Abs() > time.Microsecond || tpot != (r.E2EL-r.TTFT)/39 {
			t.Errorf("got %+v", r)
		}
	})
}

func TestAStreamWithoutEndIsCutOffAndItsConnectionClosed(t *testing.T) {
	t.Parallel()
	target := serveHTTP(t, streamer(func(r *http.Request, write func(string)) {
		for r.Context().Err() == nil {
			write(tokenEvent)
		}
	}))
	if r := Send(t.Context(), target, []byte(`{"max_tokens":10}`), time.Minute); r.Outcome != Runaway || r.Chunks != 4*10+1024+1 {
		t.Errorf("%s after %d chunks: %s", r.Outcome, r.Chunks, r.Error)
	}
}

func TestEventsInOneWriteHaveNoTPOTOrITL(t *testing.T) {
	t.Parallel()
	r := replay(t, Options{}, streamHead+strings.Repeat(tokenEvent, 7)+lastEvents)
	if _, known := r.TPOT(); r.Outcome != Completed || r.Chunks != 7 || !r.Buffered || known || slices.Collect(r.ITL()) != nil {
		t.Errorf("got %+v", r)
	}
}

func TestTPOTAndITLOfARecord(t *testing.T) {
	r := Record{Outcome: Completed, TTFT: 100 * ms, E2EL: 130 * ms, OutputTokens: 31, Gaps: []uint32{0, 99, 29_901}}
	if tpot, _ := r.TPOT(); tpot != ms || !slices.Equal(slices.Collect(r.ITL()), r.Gaps) {
		t.Errorf("a record of release 1 has TPOT %v and ITL %v", tpot, slices.Collect(r.ITL()))
	}
	r.Bursts, r.HiddenTokens = 2, 27
	if tpot, _ := r.TPOT(); tpot != 10*ms || !slices.Equal(slices.Collect(r.ITL()), []uint32{29_901}) {
		t.Errorf("got TPOT %v and ITL %v", tpot, slices.Collect(r.ITL()))
	}
}

func TestTheServersRequestIDIsKept(t *testing.T) {
	t.Parallel()
	const named = `data: {"id":"cmpl-1"}` + "\n\n" + tokenEvent + lastEvents
	for wire, want := range map[string]string{
		streamHead + named: "cmpl-1",
		"HTTP/1.0 200 OK\r\nApim-Request-Id: b\r\nx-request-id: a\r\n\r\n" + named: "a",
		"HTTP/1.0 429 Slow down\r\nRequest-Id: req_1\r\n\r\n":                      "req_1",
		streamHead + tokenEvent + lastEvents:                                       "",
	} {
		if r := replay(t, Options{}, wire); r.RequestID != want {
			t.Errorf("%.60q: got %q, want %q", wire, r.RequestID, want)
		}
	}
}

func TestAQueryIsSentIntact(t *testing.T) {
	t.Parallel()
	const route = "/a%2Fb/chat/completions?b=1&api-version=2024-10-21&sig=x%2B/y+z..=&b"
	target := serveHTTP(t, streamer(func(r *http.Request, write func(string)) {
		if r.RequestURI != route {
			t.Errorf("got %s", r.RequestURI)
		}
		write(tokenEvent + lastEvents)
	}))
	target.URL += route
	expectAll(t, run(t, Options{}, target, evenly(1, 0)), Completed)
}
