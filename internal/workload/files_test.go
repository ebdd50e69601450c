package workload

import (
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/loadcore"
)

const (
	conversations = `[
{"id":"none","conversations":[]},
{"id":"one","conversations":[{"from":"human","value":"unanswered"}]},
{"id":"six","conversations":[{"from":"human","value":"first"},{"from":"gpt","value":"12345678"},
  {"from":"human","value":"second"},{"from":"gpt","value":"b"},{"from":"human","value":"third"},{"from":"gpt","value":"c"}]},
{"id":"opened by the assistant","conversations":[{"from":"gpt","value":"Hello!"},{"from":"human","value":"help"},{"from":"gpt","value":"123456789"}]},
{"id":"derived","conversations":[{"role":"system","content":"Be kind."},{"role":"user","content":"why"},{"role":"assistant","content":"so"}]},
{"id":"bare"}
]`
	batchRows = `{"custom_id":"a","method":"POST","url":"https://elsewhere.example/v1/chat/completions","body":{"model":"gpt-4o","stream":false,` +
		`"messages":[{"role":"user","content":[{"type":"text","text":"hi"}]}],"max_completion_tokens":7,"temperature":0.5,"top_p":1}}
{"custom_id":"b","method":"POST","url":"/v1/embeddings","body":{"input":"x"}}
{"custom_id":"c","method":"POST","url":"/v1/completions","body":{"prompt":"plain"}}`
	blockRows = `{"timestamp":2500,"input_length":40,"output_length":3,"hash_ids":[18446744073709551614,7,9]}
{"timestamp":1000,"input_length":35,"output_length":1,"hash_ids":[18446744073709551614,7,8]}
{"timestamp":1000,"input_length":20,"output_length":2,"hash_ids":[18446744073709551615,6]}`
)

func TestShareGPTTurnsAreChosenByRole(t *testing.T) {
	batch, bodies := draw(t, loadcore.Workload{Path: write(t, conversations), InOrder: true}, Fit{}, Draw{Count: 3, Verbatim: true})
	var got []string
	for _, body := range bodies {
		got = append(got, fmt.Sprint(body.text(), " ", body.MaxTokens, " ", body.AskedPrompt == loadcore.NoCount))
	}
	if want := []string{"first 2 true", "help 3 true", "why 1 true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	wantWarning(t, batch, "2 rows skipped: it holds no turn of the user (first at line 2)")
	wantWarning(t, batch, "1 row skipped: no turn of the user has an answer (first at line 3)")
	wantWarning(t, batch, "1 row shortened: only one question of a conversation is sent, without its later turns, which --turns all sends (first at line 4)")
}

func TestAQuestionWithoutARoleIsNotPassedOverInSilence(t *testing.T) {
	const row = `{"conversations": [{"value": "one"}, {"from": "gpt", "value": "a"}, {"from": "human", "value": "two"}, {"from": "gpt", "value": "b"}]}`
	batch, bodies := draw(t, loadcore.Workload{Path: write(t, row)}, Fit{}, Draw{Count: 1, Verbatim: true})
	if bodies[0].text() != "two" {
		t.Errorf("sent %q", bodies[0].text())
	}
	wantWarning(t, batch, "1 row shortened: a turn before the question that is sent has no known role, such as human or gpt (first at line 1)")
}

func TestATraceThatIsTooLongToReplayIsNotReadToItsEnd(t *testing.T) {
	const rows = "timestamp,input_length,output_length\n0,5,1\n1,5,0\n2,5,1\n"
	opener, long := Opener{WholeTrace: 2}, write(t, rows+"3,5,1\n")
	if _, err := opener.Open(loadcore.Workload{Path: write(t, rows+"3,5,1\nnever,read,here\n")}); !strings.Contains(fmt.Sprint(err), "line 5: the trace goes on past 2 requests") {
		t.Errorf("got %v", err)
	}
	for _, within := range []loadcore.Workload{{Path: write(t, rows)}, {Path: long, Untimed: true}, {Path: long, Overlong: skip}, {Path: write(t, "a\nb\nc\n")}} {
		if source, err := opener.Open(within); err != nil || source.Close() != nil {
			t.Errorf("%+v: %v", within, err)
		}
	}
}

func TestBatchRowsKeepTheirFieldsUnderOurs(t *testing.T) {
	spec := loadcore.Workload{Path: write(t, batchRows), InOrder: true, Fields: `{"temperature":0}`}
	if _, err := Open(spec); !strings.Contains(fmt.Sprint(err), "--backend openai-chat") {
		t.Errorf("messages for completions gave %v", err)
	}
	source := must(Opener{EitherRoute: true}.Open(spec))
	defer source.Close()
	spec = source.Spec()
	batch, bodies := draw(t, spec, Fit{Omit: []string{"stream_options"}}, Draw{Count: 2, Verbatim: true})
	for i, want := range []string{
		`{"messages":[{"content":[{"text":"hi","type":"text"}],"role":"user"}],"max_tokens":7,"stream":true,"temperature":0,"top_p":1}`,
		`{"messages":[{"role":"user","content":"plain"}],"max_tokens":256,"stream":true,"temperature":0}`,
	} {
		if got := string(bodies[i].Body); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
	wantWarning(t, batch, "1 row skipped: its url")
	wantWarning(t, batch, "1 row without an output length")
	if got := open(t, spec).BodyFields(); !slices.Equal(got, []string{"temperature", "top_p"}) {
		t.Errorf("fields are %q", got)
	}
}

func TestAReusedFileIsSaltedAndKeepsItsSharing(t *testing.T) {
	system := strings.Repeat("rule ", 40)
	for name, row := range map[string]string{
		"text":     `{"prompt":"` + system + `%s"}`,
		"messages": `{"messages":[{"role":"system","content":"` + system + `%s"},{"role":"user","content":"q"}]}`,
		"parts":    `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:"}},{"type":"text","text":"` + system + `%s"}]}]}`,
	} {
		spec := loadcore.Workload{Path: write(t, fmt.Sprintf(row+"\n"+row, "a", "b")), Chat: true, InOrder: true}
		batch, bodies := draw(t, spec, Fit{}, Draw{Count: 6, Verbatim: true})
		salts := make([]string, len(bodies))
		for i, body := range bodies {
			before, _, _ := strings.Cut(string(body.Body), system)
			salts[i] = before[strings.LastIndexByte(before, '"')+1:]
		}
		if salts[0] != "" || salts[1] != "" || salts[2] == "" || salts[2] != salts[3] || salts[4] != salts[5] || salts[2] == salts[4] {
			t.Errorf("%s: salts are %q", name, salts)
		}
		if share := batch.DesignedCachedShare(); share < 0.35 || share > 0.5 {
			t.Errorf("%s: designed share is %v; one prompt of two repeats nearly all of the other", name, share)
		}
		wantWarning(t, batch, "only 2 rows")
	}
}

func TestAShuffleUsesEachRowOnceAndSkipsWhatIsTooLong(t *testing.T) {
	var text strings.Builder
	for i := range 50 {
		fmt.Fprintf(&text, "prompt %02d\n", i)
	}
	spec := loadcore.Workload{Path: write(t, text.String()+strings.Repeat("long ", 100)), OutputLen: 10}
	fit := Fit{ContextLimit: 100}
	batch, bodies := draw(t, spec, fit, Draw{Count: must(open(t, spec).RowsWithin(fit)), Verbatim: true})
	var got []string
	for _, body := range bodies {
		got = append(got, body.text()+"\n")
	}
	if slices.IsSorted(got) || strings.Join(slices.Sorted(slices.Values(got)), "") != text.String() {
		t.Errorf("got %q", got)
	}
	wantWarning(t, batch, "1 row skipped: longer than the context of 100")
	_, salted := draw(t, spec, fit, Draw{Salt: "another rate", Count: 5})
	for i, body := range salted {
		if !strings.HasSuffix(body.text(), bodies[i].text()) {
			t.Errorf("under another salt request %d is %q, not %q", i, body.text(), bodies[i].text())
		}
	}
}

func TestTraceBlocksAreRebuiltSoThatHitsAreReal(t *testing.T) {
	fit := wordFit()
	fit.Lexicon.Overhead = 1
	batch, bodies := draw(t, loadcore.Workload{Path: write(t, blockRows)}, fit, Draw{Count: 6})
	const ms = time.Millisecond
	// The second pass follows after one mean gap, 750 ms.
	if want := []time.Duration{0, 0, 1500 * ms, 2250 * ms, 2250 * ms, 3750 * ms}; !slices.Equal(batch.Times(), want) {
		t.Errorf("times are %v, want %v", batch.Times(), want)
	}
	for i, body := range bodies {
		if want := []int{35, 20, 40}[i%3]; len(body.words())+1 != want || body.AskedPrompt != want || body.MaxTokens != i%3+1 {
			t.Errorf("request %d has %d words and asks for %d tokens", i, len(body.words()), body.MaxTokens)
		}
	}
	for _, c := range [][3]int{{0, 2, 32}, {0, 1, 0}, {3, 5, 32}, {0, 3, 0}} {
		if got := sharedWords(bodies[c[0]], bodies[c[1]]); got != c[2] {
			t.Errorf("requests %d and %d share %d words, want %d", c[0], c[1], got, c[2])
		}
	}
	if got := batch.DesignedCachedShare(); math.Abs(got-34.0/95) > 1e-9 {
		t.Errorf("designed share is %v, want two blocks and twice the server's token, 34/95", got)
	}
}

func TestTraceRowsLongerThanTheContext(t *testing.T) {
	path := write(t, "timestamp,input_length,output_length\n0,10,5\n1,200,20\n2,30,500\n3,90,90\n")
	for policy, c := range map[string]struct{ lengths, warning string }{
		"":     {"10+5 80+20 30+70 50+50 ", "3 rows of 4 clipped to the context of 100 tokens, which cuts 66.7%"},
		"skip": {"10+5 ", "3 rows skipped: longer than the context of 100 tokens"},
		"send": {"10+5 200+20 30+500 90+90 ", ""},
	} {
		spec, fit := loadcore.Workload{Path: path, Overlong: policy}, wordFit()
		fit.ContextLimit = 100
		batch, bodies := draw(t, spec, fit, Draw{Count: must(open(t, spec).RowsWithin(fit))})
		var got strings.Builder
		for _, body := range bodies {
			fmt.Fprintf(&got, "%d+%d ", len(body.words()), body.MaxTokens)
		}
		if wantWarning(t, batch, c.warning); got.String() != c.lengths {
			t.Errorf("policy %q gave %s, want %s", policy, got.String(), c.lengths)
		}
	}
}

func TestTheEarliestRowsOfAnUnsortedTraceAreUsed(t *testing.T) {
	var text strings.Builder
	text.WriteString("Timestamp,Request tokens,Response tokens\n")
	for i := range 100 {
		fmt.Fprintf(&text, "%d,5,%d\n", 1000+i*37%100, 1+i*37%100)
	}
	batch, bodies := draw(t, loadcore.Workload{Path: write(t, text.String())}, wordFit(), Draw{Count: 7})
	for i, body := range bodies {
		if body.MaxTokens != i+1 || batch.Times()[i] != time.Duration(i)*time.Second {
			t.Errorf("request %d is row %d at %v", i, body.MaxTokens, batch.Times()[i])
		}
	}
}

func TestAStoredSpecOpensTheSameSource(t *testing.T) {
	for _, content := range []string{conversations, batchRows, blockRows, "hello"} {
		spec := open(t, loadcore.Workload{Path: write(t, content), Chat: true}).Spec()
		if again := open(t, spec).Spec(); !reflect.DeepEqual(spec, again) || spec.Dataset == "" || len(spec.FileSHA256) != 64 {
			t.Errorf("%+v became %+v", spec, again)
		}
	}
}

func TestDescribe(t *testing.T) {
	got := must(Describe(loadcore.Workload{Path: write(t, blockRows)}))
	// The gaps are 0 and 1.5 s: their mean and their deviation are both 0.75 s.
	want := TraceSummary{
		Requests: 3, DurationS: 1.5, Rate: new(2 / 1.5), BusiestRate: new(2 / 1.5), GapCV: new(1.0), Burstiness: new(1.0), Simultaneous: 2,
		Input:       Distribution{Mean: 95.0 / 3, Min: 20, P50: 35, P90: 39, P99: 39.9, Max: 40},
		Output:      Distribution{Mean: 2, Min: 1, P50: 2, P90: 2.8, P99: 2.98, Max: 3},
		PrefixReuse: new(32.0 / 95), BlockSize: 16,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
	if one := must(Describe(loadcore.Workload{Path: write(t, "timestamp,input_length,output_length\n5,1,1")})); one.Rate != nil || one.Burstiness != nil || one.PrefixReuse != nil {
		t.Errorf("one row gave %+v", one)
	}
}

func TestReuseStaysCloseAndBoundedOnceItSamples(t *testing.T) {
	var r reuse
	for id := range uint64(8 * maxDistinct) {
		r.add(0, id%(6*maxDistinct), 1)
	}
	if share := r.repeated() / float64(r.total); math.Abs(share-0.25) > 0.01 || len(r.distinct) > maxDistinct {
		t.Errorf("share is %v with %d prefixes kept, want 0.25", share, len(r.distinct))
	}
}

// The expected figures come from a Python script over the same files.
func TestDescribePublicTraces(t *testing.T) {
	for name, want := range map[string][4]float64{
		"azure2023_code.csv":          {853.079347, 13.325409, 1986.5785, 0},
		"mooncake_conversation.jsonl": {669, 2.822078, 13720.887, 0.294112},
	} {
		path := "../../../shared/traces/" + name
		if _, err := os.Stat(path); err != nil {
			t.Skip("the public traces are not in ../shared beside the repository")
		}
		s := must(Describe(loadcore.Workload{Path: path}))
		got := [4]float64{s.DurationS, *s.GapCV, s.Input.Mean, 0}
		if s.PrefixReuse != nil {
			got[3] = *s.PrefixReuse
		}
		if !slices.EqualFunc(got[:], want[:], func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestPromptsNearTheEndOfTheContextLeaveRoom(t *testing.T) {
	fit := wordFit()
	fit.ContextLimit = 400
	trace := loadcore.Workload{Path: write(t, "timestamp,input_length,output_length\n0,999,1")}
	for _, c := range []struct {
		spec            loadcore.Workload
		load, preflight int
	}{
		{trace, 392, 292},
		{loadcore.Workload{Dataset: Random, InputLen: 390, OutputLen: 10}, 390, 290},
		{loadcore.Workload{Dataset: Random, InputLen: 10, PrefixLen: 380, OutputLen: 10}, 390, 290},
		{loadcore.Workload{Dataset: Random, InputLen: 200, OutputLen: 10}, 200, 200},
	} {
		for headroom, want := range map[bool]int{false: c.load, true: c.preflight} {
			_, bodies := draw(t, c.spec, fit, Draw{Count: 1, Headroom: headroom})
			if got := len(bodies[0].words()); got != want || bodies[0].AskedPrompt != want {
				t.Errorf("%+v with headroom %v: %d words, want %d", c.spec, headroom, got, want)
			}
		}
	}
}

func TestOnlyACorrectedFileNamesItsReading(t *testing.T) {
	for content, want := range map[string]int{`{"prompt":"a"}`: 0, `{"system":"s","prompt":"a"}`: 2} {
		if got := open(t, loadcore.Workload{Path: write(t, content), Chat: true}).Spec().Reading; got != want {
			t.Errorf("%s has the reading %d, want %d", content, got, want)
		}
	}
}

func TestSkipStartsFurtherIntoAFile(t *testing.T) {
	outputs := func(spec loadcore.Workload, skip, count int) (got []int) {
		_, bodies := draw(t, spec, wordFit(), Draw{Skip: skip, Count: count})
		for _, body := range bodies {
			got = append(got, body.MaxTokens)
		}
		return got
	}
	prompts := loadcore.Workload{Path: write(t, "prompt,max_tokens\na,1\nb,2\nc,3\nd,4")}
	if all, got := outputs(prompts, 0, 4), outputs(prompts, 7, 2); !slices.Equal(got, []int{all[3], all[0]}) {
		t.Errorf("7 rows into %v gave %v", all, got)
	}
	trace := loadcore.Workload{Path: write(t, "timestamp,input_length,output_length\n3,1,3\n1,1,1\n2,1,2\n4,1,4")}
	for skip, want := range [][]int{{1, 2}, {2, 3}, {3, 4}, {1, 2}} {
		if got := outputs(trace, skip, 2); !slices.Equal(got, want) {
			t.Errorf("%d rows into a trace gave %v, want %v", skip, got, want)
		}
	}
}

func TestARowTooLargeToSendIsRefusedBeforeTheFirstIsSent(t *testing.T) {
	source := open(t, loadcore.Workload{Path: write(t, "timestamp,input_length,output_length\n0,10,1\n1,9000000,1")})
	if _, err := source.Draw(wordFit(), Draw{Count: 2}); !strings.Contains(fmt.Sprint(err), "the limit of a request is 32 MiB") {
		t.Errorf("got %v", err)
	}
}
