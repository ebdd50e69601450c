package api

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides both
	_ = flag.Set("rapid.checks", "5000")
	m.Run()
}

func TestOutcomes(t *testing.T) {
	const done = "[DONE]"
	three, forty, none := counts(`"completion_tokens":3`), counts(`"completion_tokens":40`), counts(`"completion_tokens":0`)
	for _, c := range []struct {
		events []string
		want   Outcome
		says   string
	}{
		{[]string{token, finish, done}, Completed, ""},
		{[]string{token, finish, three}, Completed, ""},
		{[]string{token, forty, done}, Completed, ""},
		{[]string{finish, three, done}, Completed, ""},
		{[]string{token, endsWith(`"null"`), endsWith(`""`), endsWith(`"eos_token"`), done}, Completed, ""},
		{[]string{token, endsWith(`"MAX_TOKENS"`), done}, Completed, ""},
		{[]string{`{"error":false}`, `{"error":""}`, `{"error":0}`, `{"error":{}}`, `{"error":[]}`, `{"error":null}`, token, finish}, Completed, ""},
		{[]string{`{"error":{"code":0,"message":"","param":null}}`, token, finish}, Completed, ""},

		{[]string{token, "event: error\n: worker lost", done}, StreamError, "with no message"},
		{[]string{token, finish, "event: server_error\ndata: lost", done}, StreamError, "lost"},
		{[]string{token, finish, forty, `{"error":{"message":"out of memory","code":500}}`, done}, StreamError, "out of memory"},
		{[]string{token, `{"error": "too "long""}`}, StreamError, `too "long"`},
		{[]string{token, `{"object":"error","message":"no"}`}, StreamError, "no"},
		{[]string{token, `{"type":"error","message":"no"}`}, StreamError, "no"},
		{[]string{token, `{"error":true}`, finish}, StreamError, "true"},
		{[]string{token, `{"error":{"code":503}}`, finish}, StreamError, "503"},
		{[]string{token, `{"choices":[{"finish_reason":"stop","error":{"message":"upstream"}}]}`}, StreamError, "upstream"},
		{[]string{token, endsWith(`"abort"`), forty, done}, StreamError, "finish reason abort"},
		{[]string{token, endsWith(`"content_filter"`), done}, StreamError, "content_filter"},

		{[]string{token, endsWith(`"cancelled"`), three, done}, UnknownFinish, `"cancelled"`},
		{[]string{token, endsWith(`"timeout"`), finish, forty, done}, UnknownFinish, `"timeout"`},
		{[]string{token, endsWith(`{"type":"abort"}`), done}, UnknownFinish, "abort"},
		{[]string{token, `{"choices":[{"finish_reason":"lost"},{"finish_reason":"stop"}]}`, done}, UnknownFinish, `"lost"`},

		{[]string{token, done}, Truncated, "without a finish reason"},
		{[]string{token, three, done}, Truncated, "without a finish reason"},
		{[]string{token, forty}, Truncated, "without a finish reason or [DONE]"},
		{nil, Truncated, "after 0 chunks"},

		{[]string{done}, Empty, "neither content nor usage"},
		{[]string{role, finish, done}, Empty, "neither content nor usage"},
		{[]string{finish, none, done}, Empty, "counts no tokens"},

		{[]string{token, `{"choices":[{"text":"a"}`, finish}, Malformed, "a bad event"},
		{[]string{`[1]`}, Malformed, "not a JSON object"},
		{[]string{`{} {}`}, Malformed, "text after"},
		{[]string{`{"choices":3}`}, Malformed, "not a list"},
		{[]string{`{"choices":[{"text":3}]}`}, Malformed, "not a string"},
	} {
		var events []said
		for i, data := range c.events {
			events = append(events, said{i, data})
		}
		if r := follow(events...); r.Outcome != c.want || !strings.Contains(r.Error, c.says) || (r.Error == "") != (c.says == "") {
			t.Errorf("%q: got %s (%s), want %s (%s)", c.events, r.Outcome, r.Error, c.want, c.says)
		}
	}
}

func TestALastEventWithoutItsBlankLine(t *testing.T) {
	for last, want := range map[string]Outcome{
		"data: [DONE]": Completed, "event: error\n": StreamError, `data: {"error":"lost"}`: StreamError, `data: {"usage":{"compl`: Truncated,
	} {
		var r Reply
		r.Reset(Chat, 0, false)
		r.Feed([]byte(frame(token)+frame(finish)+last), ms)
		if r.Close(ms); r.Outcome != want {
			t.Errorf("%q: got %s (%s), want %s", last, r.Outcome, r.Error, want)
		}
	}
}

func TestAStreamWithoutEndIsCutOff(t *testing.T) {
	// 40 tokens were asked for.
	for data, want := range map[string]int{
		token:                                  4*40 + 1024 + 1,
		`{"choices":[]}`:                       4*40 + 1024 + 1,
		`{"choices":[{"index":7,"text":"a"}]}`: 4*8*40 + 1024 + 1,
		delta(`"reasoning":"a"`):               32768 + 4*40 + 1024 + 1,
		":" + strings.Repeat("x", 1<<20):       0,
	} {
		if r := follow(paced(max(want, 65), 0, 1, data)...); r.Outcome != Runaway || r.Events != want {
			t.Errorf("%.50s: %s after %d events, want a cut after %d", data, r.Outcome, r.Events, want)
		}
	}
	// Transformers runs to 1,024 tokens when it ignores the length.
	if r := follow(append(paced(1024, 0, 1, token), said{2000, finish})...); r.Outcome != Completed {
		t.Errorf("got %s (%s)", r.Outcome, r.Error)
	}
}

// The rule is stated here apart from the table: among the events up to the first [DONE], no
// fault, a token, and either a good finish reason or [DONE] after usage that counts all that was asked.
func TestAnyOrderOfEventsSucceedsOnlyWithEvidence(t *testing.T) {
	wire := map[string]string{
		"role": role, "text": token, "thought": delta(`"reasoning":"a"`), "blank": delta(`"content":""`),
		"comment": ": alive", "ping": "event: ping\ndata: x", "no error": `{"error":false}`,
		"stop": finish, "done": "[DONE]",
		"usage 0": counts(`"completion_tokens":0`), "usage 9": counts(`"completion_tokens":9`), "usage 40": counts(`"completion_tokens":40`),
		"abort": endsWith(`"abort"`), "odd": endsWith(`"odd"`), "error": `{"error":"x"}`, "named": "event: error", "junk": "{",
	}
	faults := map[string]Outcome{"abort": StreamError, "odd": UnknownFinish, "error": StreamError, "named": StreamError, "junk": Malformed}
	// Healthy events are drawn more often, or few streams would be free of faults.
	kinds := append(slices.Repeat([]string{"text", "stop", "usage 9", "thought"}, 3), slices.Sorted(maps.Keys(wire))...)
	seen := map[Outcome]bool{}
	rapid.Check(t, func(t *rapid.T) {
		var events []said
		var fault Outcome
		var content []int
		had := map[string]bool{}
		for i, kind := range rapid.SliceOfN(rapid.SampledFrom(kinds), 0, 9).Draw(t, "events") {
			events = append(events, said{10 * (i + 1), wire[kind]})
			if had["done"] || fault != "" {
				continue
			}
			if had[kind], fault = true, faults[kind]; kind == "text" || kind == "thought" {
				content = append(content, 10*(i+1))
			}
		}
		r := follow(events...)
		seen[r.Outcome] = true
		tokens := len(content) > 0 || had["usage 9"] || had["usage 40"]
		ended := had["stop"] || had["done"] && had["usage 40"]
		if (r.Outcome == Completed) != (fault == "" && tokens && ended) || fault != "" && r.Outcome != fault || r.Chunks != len(content) {
			t.Fatalf("got %+v", r.Summary)
		}
		if r.End < r.First || len(content) > 0 && (r.First != time.Duration(content[0])*ms || r.End < time.Duration(slices.Max(content))*ms) {
			t.Fatalf("content came at %v, but got %+v", content, r.Summary)
		}
	})
	if !t.Failed() && len(seen) != 6 {
		t.Errorf("the draws reached only %v", seen)
	}
}
