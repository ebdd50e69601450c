package workload

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/loadline/loadline/loadcore"
)

// played is a turn with the body that an agent makes of it, when every reply is "R".
type played struct {
	Item
	body struct {
		Prompt   string `json:"prompt"`
		Messages []struct {
			Role    string `json:"role"`
			Content string `json:"content"`
		} `json:"messages"`
		Tools []any `json:"tools"`
	}
}

func (p played) chat() (said []string) {
	for _, m := range p.body.Messages {
		said = append(said, m.Role[:1]+":"+m.Content)
	}
	return said
}

func play(t *testing.T, b *Batch, session int) (turns []played) {
	t.Helper()
	var texts []string // the whole text of each
	for k := range b.Repeated(session) {
		p := played{Item: must(b.Turn(session, k+1, []byte("before")))}
		plan, past := p.Turn, ""
		if plan.Shared > 0 {
			past = texts[plan.Base-1][:plan.Shared]
		}
		for _, said := range turns[k-plan.History:] {
			past += string(said.Body[said.Turn.From:said.Turn.To]) + said.Turn.BeforeReply + map[bool]string{true: "R"}[said.Turn.Quoted] + said.Turn.AfterReply
		}
		whole := string(p.Body[:plan.From]) + past + string(p.Body[plan.From:])
		if err := json.Unmarshal([]byte(whole), &p.body); err != nil {
			t.Fatalf("turn %d: %v: %s", k+1, err, whole)
		}
		turns, texts = append(turns, p), append(texts, past+string(p.Body[plan.From:plan.To]))
	}
	return turns
}

func drawSessions(t *testing.T, w loadcore.Workload, count int) *Batch {
	t.Helper()
	return must(open(t, w).Draw(wordFit(), Draw{Count: count, Verbatim: true}))
}

func wantEach(t *testing.T, turns []played, of func(played) any, want string) {
	t.Helper()
	var got []any
	for _, p := range turns {
		got = append(got, of(p))
	}
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func chatOf(p played) any  { return p.chat() }
func wordsOf(p played) any { return len(strings.Fields(p.body.Prompt)) }
func waitOf(p played) any  { return fmt.Sprint(p.Turn.After, p.Turn.Think) }

func TestMadeUpSessionsShareOnlyTheirSystemPrompt(t *testing.T) {
	b := drawSessions(t, loadcore.Workload{Dataset: Random, Chat: true, InputLen: 10, OutputLen: 5, PrefixLen: 20, Turns: "3", ThinkTime: "2s"}, 2)
	one, other := play(t, b, 0), play(t, b, 1)
	wantEach(t, one, waitOf, "[[] 0s [1] 2s [2] 2s]")
	last, first := one[2].chat(), other[0].chat()
	if len(last) != 6 || last[2] != "a:R" || !slices.Equal(last[:4], one[1].chat()) || last[0] != first[0] || last[1] == first[1] || last[1] == last[3] {
		t.Errorf("the third turn is %q, and another session's first %q", last, first)
	}
	// Prompts of 30, 45 and 60 tokens repeat 20, 35 and 50, but for the very first.
	if got := b.DesignedCachedShare(); got != (85+105)/270.0 {
		t.Errorf("a cache could hit %v", got)
	}
}

func TestTurnsAndPausesAreDrawn(t *testing.T) {
	for think, want := range map[string]time.Duration{"1s-3s": 2 * time.Second, "exp:500ms": 500 * time.Millisecond} {
		b := drawSessions(t, loadcore.Workload{Dataset: Random, InputLen: 1, OutputLen: 1, Turns: "2-4", ThinkTime: think}, 2000)
		var total time.Duration
		pauses := 0
		for i := range 2000 {
			total, pauses = total+b.Lasts(i, 0), pauses+len(b.Repeated(i))-1
		}
		if mean := total / time.Duration(pauses); (mean-want).Abs() > want/20 || pauses < 3850 || pauses > 4150 {
			t.Errorf("%s: %d pauses of %v on average", think, pauses, mean)
		}
	}
}

func TestAHistoryThatOutgrowsTheContext(t *testing.T) {
	w := loadcore.Workload{Dataset: Random, InputLen: 10, OutputLen: 5, PrefixLen: 4, Turns: "4", ContextLimit: 40}
	if _, err := open(t, w).Draw(wordFit(), Draw{Count: 1}); err == nil || !strings.Contains(err.Error(), "turn 3 of a session has a prompt of 44 tokens") {
		t.Errorf("by default: %v", err)
	}
	for policy, want := range map[string]string{clip: "[14 24 24 24]", skip: "[14 24]", send: "[14 24 34 44]"} {
		w.Overlong = policy
		wantEach(t, play(t, drawSessions(t, w, 1), 0), wordsOf, want)
	}
}

func TestConversationsKeepTheirTurnsAndToolCalls(t *testing.T) {
	const tools = `{"tools":[{"type":"function"}],"messages":[{"role":"system","content":"S"},{"role":"user","content":"a"},` +
		`{"role":"assistant","content":"calling","tool_calls":[{"id":"1"}]},{"role":"tool","tool_call_id":"1","content":"b"},` +
		`{"role":"assistant","content":"so"},{"role":"user","content":"c"}]}`
	for file, want := range map[string]string{
		tools:                 "[[s:S u:a] [s:S u:a a:calling t:b] [s:S u:a a:calling t:b a:R u:c]]",
		`{"turns":["a","b"]}`: "[[u:a] [u:a a:R u:b]]",
		`[{"conversations":[{"from":"gpt","value":"Hi"},{"from":"human","value":"a"},{"from":"gpt","value":"x"},{"from":"human","value":"b"},{"from":"gpt","value":"y"}]}]`: "[[u:a] [u:a a:R u:b]]",
	} {
		b := drawSessions(t, loadcore.Workload{Path: write(t, file), Chat: true, Turns: allTurns}, 2)
		turns := play(t, b, 0)
		wantEach(t, turns, chatOf, want)
		if again := play(t, b, 1); again[1].chat()[0] == turns[1].chat()[0] || (len(again[1].body.Tools) == 1) != (file == tools) {
			t.Errorf("a second pass has no salt, or the wrong tools: %s", again[1].Body)
		}
	}
	wantEach(t, play(t, drawSessions(t, loadcore.Workload{Path: write(t, tools), Chat: true, Turns: "1"}, 1), 0), chatOf, "[[s:S u:a]]")
}

// Two sub-agents start at 13 s. Their markers bear the times when they finished.
const agentTrace = `{"id":"a","block_size":4,"hash_id_scope":"local","requests":[
{"t":0,"type":"s","in":9,"out":3,"hash_ids":[1,2],"think_time":0},
{"t":10,"type":"s","in":13,"out":3,"hash_ids":[1,2,3],"api_time":2,"think_time":7},
{"t":20,"type":"subagent","duration_ms":7000,"requests":[
 {"t":0,"type":"n","in":4,"out":1,"hash_ids":[7],"api_time":1,"think_time":0},{"t":5,"type":"n","in":8,"out":1,"hash_ids":[7,8],"api_time":2,"think_time":4}]},
{"t":30,"type":"subagent","duration_ms":17000,"requests":[{"t":0,"type":"n","in":8,"out":1,"hash_ids":[7,9],"api_time":17}]},
{"t":33,"type":"s","in":16,"out":3,"hash_ids":[1,2,4,5],"think_time":21}]}`

func TestSubagentsRunSideBySideAndAreJoined(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"a.json", "b.json"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(agentTrace), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	b := drawSessions(t, loadcore.Workload{Path: folder}, 3)
	turns := play(t, b, 0)
	wantEach(t, turns, waitOf, "[[] 0s [1] 7s [2] 1s [3] 4s [2] 1s [2 4 5] 3s]")
	wantEach(t, turns, wordsOf, "[9 13 4 8 8 16]")
	block := func(p played, n int) string { return strings.Join(strings.Fields(p.body.Prompt)[4*n:4*n+4], " ") }
	if block(turns[5], 1) != block(turns[0], 1) || block(turns[5], 2) == block(turns[1], 2) || block(turns[4], 0) != block(turns[2], 0) {
		t.Error("text is not shared as the ids are")
	}
	if block(turns[0], 0) == block(play(t, b, 1)[0], 0) || block(turns[0], 0) == block(play(t, b, 2)[0], 0) {
		t.Error("another file, or another replay, shares a block")
	}
	if got := b.DesignedCachedShare(); got != 24/58.0 {
		t.Errorf("a cache could hit %v", got)
	}
	if got := drawSessions(t, loadcore.Workload{Path: folder, MaxThinkTime: "2s"}, 1).Lasts(0, 0); got != 7*time.Second {
		t.Errorf("with pauses of at most 2s it lasts %v", got)
	}
}

func TestAFolderOrASessionThatWouldBeMisreadIsRefused(t *testing.T) {
	for _, c := range []struct{ dataset, content, want string }{
		{"", "one prompt\nand another\n", "this is a folder"},
		{"", `{"prompt":"a"}`, "this is a folder"},
		{Text, agentTrace, "this is a folder"},
		{"", strings.Replace(agentTrace, `"t":10,`, "", 1), "a request has no time t"},
		{"", strings.Replace(agentTrace, `"t":5,`, `"t":null,`, 1), "a request has no time t"},
	} {
		folder := t.TempDir()
		if err := os.WriteFile(filepath.Join(folder, "a.json"), []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(loadcore.Workload{Path: folder, Dataset: c.dataset}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q gives %v, want %q", c.content, err, c.want)
		}
	}
}

func TestIndentingAFileDoesNotLengthenItsToolCalls(t *testing.T) {
	// Without spaces the call has 12 bytes, which are 3 tokens.
	for _, calls := range []string{`[{"id":"1"}]`, "[\n    {\n      \"id\": \"1\"\n    }\n  ]"} {
		file := `[{"messages":[{"role":"user","content":"a"},{"role":"assistant","tool_calls":` + calls + `},{"role":"tool","content":"b"}]}]`
		if got := play(t, drawSessions(t, loadcore.Workload{Path: write(t, file), Chat: true, Turns: "all"}, 1), 0)[0].AskedOutput; got != 3 {
			t.Errorf("%s asks for %d tokens", calls, got)
		}
	}
}

func TestTracesAreLinkedByParentOrBySession(t *testing.T) {
	qwen := write(t, `{"chat_id":1,"parent_chat_id":-1,"timestamp":1,"input_length":16,"output_length":2,"hash_ids":[1]}
{"chat_id":2,"parent_chat_id":99,"timestamp":3,"input_length":16,"output_length":2,"hash_ids":[1]}
{"chat_id":3,"parent_chat_id":1,"timestamp":5,"input_length":32,"output_length":2,"hash_ids":[1,2]}
{"chat_id":4,"parent_chat_id":1,"timestamp":8,"input_length":30,"output_length":2,"hash_ids":[1,3]}`)
	b := drawSessions(t, loadcore.Workload{Path: qwen, Turns: allTurns}, 2)
	wantEach(t, play(t, b, 0), waitOf, "[[] 0s [1] 4s [1] 7s]")
	if got := fmt.Sprint(b.Times(), b.Repeated(1)); got != "[0s 2s] [1]" {
		t.Errorf("the arrivals, and what the second session repeats, are %s", got)
	}
	wantWarning(t, drawSessions(t, loadcore.Workload{Path: qwen}, 4), "4 rows sent alone: they belong to sessions")

	mooncake := write(t, `{"session_id":"x","timestamp":0,"input_length":6,"output_length":2}
{"session_id":"y","timestamp":500,"input_length":9,"output_length":2}
{"session_id":"x","delay":250,"input_length":3,"output_length":2}`)
	turns := play(t, drawSessions(t, loadcore.Workload{Path: mooncake, Turns: allTurns}, 2), 0)
	wantEach(t, turns, waitOf, "[[] 0s [1] 250ms]")
	wantEach(t, turns, wordsOf, "[6 9]")
}

func TestSessionsThatCannotBeAreRefused(t *testing.T) {
	madeUp := func(turns, think string) loadcore.Workload {
		return loadcore.Workload{Dataset: Random, InputLen: 1, OutputLen: 1, Turns: turns, ThinkTime: think}
	}
	for want, w := range map[string]loadcore.Workload{
		"--turns all is for a file's": madeUp(allTurns, ""),
		`--turns is "5-2"`:            madeUp("5-2", ""),
		"with its unit":               madeUp("2", "300"),
		"add --turns":                 madeUp("", "1s"),
		"holds single requests":       {Path: write(t, `{"prompt":"a"}`), Turns: "2"},
		"neither session_id":          {Path: write(t, blockRows), Turns: "2"},
		"request 1: in is 0":          {Path: write(t, strings.Replace(agentTrace, `"in":9`, `"in":0`, 1))},
	} {
		if _, err := Open(w); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
