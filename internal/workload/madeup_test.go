package workload

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/loadcore"
)

func TestBodies(t *testing.T) {
	const usage = `"stream_options":{"include_usage":true}`
	for name, c := range map[string]struct {
		spec loadcore.Workload
		omit []string
		want string
	}{
		"completions": {want: `{"prompt":" a a","max_tokens":3,"stream":true,"ignore_eos":true,` + usage + `,"model":"m"}`},
		"chat, less a refused field": {
			spec: loadcore.Workload{Chat: true}, omit: []string{"ignore_eos"},
			want: `{"messages":[{"role":"user","content":" a a"}],"max_tokens":3,"stream":true,` + usage + `,"model":"m"}`,
		},
		"extra fields win": {
			spec: loadcore.Workload{Fields: `{"seed": 18446744073709551615, "max_tokens": 9, "ignore_eos": false, "model": "x", "stream": true}`},
			want: `{"model":"x","prompt":" a a","max_tokens":9,"stream":true,"ignore_eos":false,"seed":18446744073709551615,` + usage + `}`,
		},
		"an adapter": {
			spec: loadcore.Workload{LoRAModules: []string{`sq"l`}}, omit: []string{"ignore_eos", "stream_options"},
			want: `{"model":"sq\"l","prompt":" a a","max_tokens":3,"stream":true}`,
		},
	} {
		c.spec.Dataset, c.spec.InputLen, c.spec.OutputLen = Random, 3, 3
		_, bodies := draw(t, c.spec, Fit{Lexicon: Lexicon{Words: []string{"a"}, Overhead: 1}, Omit: c.omit}, Draw{Count: 1})
		before := bytes.Clone(bodies[0].Body)
		if got := string(api.WithModel(bodies[0].Body, "m")); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
		if !bytes.Equal(before, bodies[0].Body) || bodies[0].AskedPrompt != 3 || bodies[0].AskedOutput != bodies[0].MaxTokens {
			t.Errorf("%s: item is %+v", name, bodies[0].Item)
		}
	}
	if got, want := string(Plain(loadcore.Workload{}, Fit{}, "a\n", 1)), `{"prompt":"a\n","max_tokens":1,"stream":true,`+usage+`}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLengthsCoverTheRangeThatVLLMDraws(t *testing.T) {
	fit := wordFit()
	fit.Lexicon.Overhead = 1
	spec := loadcore.Workload{Dataset: Random, InputLen: 11, OutputLen: 4, InputRangeRatio: 0.25, OutputRangeRatio: 0.9, PrefixLen: 100}
	batch, bodies := draw(t, spec, fit, Draw{Count: 7000})
	inputs, outputs := map[int]int{}, map[int]int{}
	for _, body := range bodies {
		inputs[len(body.words())-100]++
		outputs[body.MaxTokens]++
	}
	// Without the server's token L is 10: floor(7.5) to ceil(12.5). Outputs: floor(0.4), raised to 1, to ceil(7.6).
	if got := slices.Sorted(maps.Keys(inputs)); !slices.Equal(got, []int{7, 8, 9, 10, 11, 12, 13}) {
		t.Errorf("inputs are %v", got)
	}
	if got := slices.Sorted(maps.Keys(outputs)); !slices.Equal(got, []int{1, 2, 3, 4, 5, 6, 7, 8}) {
		t.Errorf("outputs are %v", got)
	}
	for length, n := range inputs {
		if n < 880 || n > 1120 { // four standard deviations about 1,000
			t.Errorf("length %d was drawn %d times", length, n)
		}
	}
	if got := sharedWords(bodies[0], bodies[1]); got != 100 {
		t.Errorf("prompts share %d words, want 100", got)
	}
	if got, want := batch.DesignedCachedShare(), 6999.0/7000*101/111; math.Abs(got-want) > 1e-9 {
		t.Errorf("designed share is %v, want %v", got, want)
	}
}

func TestPrefixesAreDealtEvenlyAndShuffled(t *testing.T) {
	spec := loadcore.Workload{Dataset: PrefixRepetition, PrefixLen: 20, InputLen: 10, OutputLen: 1, NumPrefixes: 4}
	batch, bodies := draw(t, spec, wordFit(), Draw{Count: 400})
	uses, repeats := map[string]int{}, 0
	for i, body := range bodies {
		uses[strings.Join(body.words()[:20], " ")]++
		if i > 0 && sharedWords(body, bodies[i-1]) >= 20 {
			repeats++
		}
	}
	if got := slices.Collect(maps.Values(uses)); !slices.Equal(got, []int{100, 100, 100, 100}) {
		t.Errorf("prefixes are used %v times", got)
	}
	if repeats < 65 || repeats > 135 {
		t.Errorf("%d neighbours share a prefix; a shuffle gives about 99", repeats)
	}
	if got, want := batch.DesignedCachedShare(), 396.0*20/(400*30); math.Abs(got-want) > 1e-9 {
		t.Errorf("designed share is %v, want %v", got, want)
	}
}

// Three rates, two repeats, a warm-up and a preflight.
func TestSaltsShareNoPrefixAndArmsGetTheSameBytes(t *testing.T) {
	for name, spec := range map[string]loadcore.Workload{
		"random":   {Dataset: Random, InputLen: 30, OutputLen: 1, PrefixLen: 30},
		"prefixes": {Dataset: PrefixRepetition, InputLen: 30, OutputLen: 1, PrefixLen: 30, NumPrefixes: 2},
		"text":     {Path: write(t, "one two three four five six\none two three four five seven\n")},
		"trace":    {Path: write(t, `{"timestamp":0,"input_length":32,"output_length":1,"hash_ids":[0,1]}`)},
	} {
		var earlier []sent
		for _, salt := range []string{"preflight", "warm-up", "1/1", "1/2", "2/1", "2/2", "4/1", "4/2"} {
			_, bodies := draw(t, spec, wordFit(), Draw{Salt: salt, Count: 6})
			_, again := draw(t, spec, wordFit(), Draw{Salt: salt, Count: 6})
			for i, body := range bodies {
				if !bytes.Equal(body.Body, again[i].Body) {
					t.Fatalf("%s: a second arm got other bytes", name)
				}
				// Any vocabulary repeats a first token now and then.
				if slices.ContainsFunc(earlier, func(other sent) bool { return sharedWords(body, other) > 2 }) {
					t.Fatalf("%s: salt %q shares a prefix with an earlier one: %s", name, salt, body.Body)
				}
			}
			earlier = append(earlier, bodies...)
		}
	}
}

func TestAnItemDependsOnNeitherTheCountNorTheBuffer(t *testing.T) {
	spec := loadcore.Workload{Dataset: Random, InputLen: 200, OutputLen: 9, InputRangeRatio: 0.5, LoRAModules: []string{"a", "b"}}
	_, few := draw(t, spec, wordFit(), Draw{Count: 5})
	many := must(open(t, spec).Draw(wordFit(), Draw{Count: 500}))
	for i, want := range few {
		buf := append(make([]byte, 0, 4096), "kept"...)
		if got := must(many.Item(i, buf)); !bytes.Equal(got.Body, want.Body) || string(buf) != "kept" {
			t.Errorf("item %d is %s, want %s", i, got.Body, want.Body)
		}
	}
	if _, err := many.Item(500, nil); err == nil {
		t.Error("an item past the end was given")
	}
}

func TestTokenIDsAvoidBothEndsOfTheVocabulary(t *testing.T) {
	spec := loadcore.Workload{Dataset: Random, InputLen: 500, OutputLen: 1, PrefixLen: 3, TokenIDs: true}
	for _, vocabulary := range []int{100, 2560, 128256} {
		_, bodies := draw(t, spec, Fit{VocabSize: vocabulary, Lexicon: Lexicon{Overhead: 5}}, Draw{Count: 1})
		var ids []int
		if err := json.Unmarshal(bodies[0].Prompt, &ids); err != nil {
			t.Fatal(err)
		}
		if len(ids) != 503 || bodies[0].AskedPrompt != 503 || slices.Min(ids) < 3 || slices.Max(ids) >= vocabulary*9/10 {
			t.Errorf("vocabulary %d: %d ids from %d to %d", vocabulary, len(ids), slices.Min(ids), slices.Max(ids))
		}
	}
}

func TestAdaptersTakeTurns(t *testing.T) {
	spec := loadcore.Workload{Dataset: Random, InputLen: 1, OutputLen: 1, LoRAModules: []string{"a", "b", "c"}, LoRARoundRobin: true}
	_, bodies := draw(t, spec, wordFit(), Draw{Count: 5})
	for i, body := range bodies {
		if body.Model != "abcab"[i:i+1] {
			t.Errorf("request %d names %q", i, body.Model)
		}
	}
}

func TestAPromptShorterThanTheTemplateIsReported(t *testing.T) {
	fit := wordFit()
	fit.Lexicon.Overhead = 30
	batch, bodies := draw(t, loadcore.Workload{Dataset: Random, InputLen: 8, OutputLen: 1, Chat: true}, fit, Draw{Count: 1})
	if wantWarning(t, batch, "31 tokens instead of 8"); bodies[0].AskedPrompt != 31 {
		t.Errorf("asked for %d", bodies[0].AskedPrompt)
	}
}

func TestBadWorkloadsAreRefusedByCause(t *testing.T) {
	type spec = loadcore.Workload
	text := write(t, "hello\n")
	for want, change := range map[string]func(*spec){
		"input length is 0":         func(w *spec) { w.InputLen = 0 },
		"output length is -1":       func(w *spec) { w.OutputLen = -1 },
		"range ratio is 1":          func(w *spec) { w.InputRangeRatio = 1 },
		"range ratio is NaN":        func(w *spec) { w.OutputRangeRatio = math.NaN() },
		"number of prefixes":        func(w *spec) { w.Dataset = PrefixRepetition },
		"cannot hold token ids":     func(w *spec) { w.Chat, w.TokenIDs = true, true },
		`"hf" is not supported`:     func(w *spec) { w.Dataset = "hf" },
		"needs a file":              func(w *spec) { w.Dataset = ShareGPT },
		"reads no file":             func(w *spec) { w.Path = text },
		"not a JSON object":         func(w *spec) { w.Fields = "[1]" },
		`"stream" must be true`:     func(w *spec) { w.Fields = `{"stream":false}` },
		"every prompt the same":     func(w *spec) { w.Fields = `{"prompt":"x"}` },
		"do not fit the context of": func(w *spec) { w.InputLen = 100 },
		"--overlong clip does not":  func(w *spec) { *w = spec{Path: text, Overlong: "clip"} },
		"--token-ids does not":      func(w *spec) { *w = spec{Path: text, TokenIDs: true} },
		"has changed":               func(w *spec) { *w = spec{Path: text, FileSHA256: "00"} },
		"drop --no-oversample":      func(w *spec) { *w = spec{Path: text, NoReuse: true, OutputLen: 1} },
		"every row exceeds":         func(w *spec) { *w = spec{Path: text, OutputLen: 100} },
	} {
		w := spec{Dataset: Random, InputLen: 10, OutputLen: 1}
		change(&w)
		source, err := Open(w)
		if err == nil {
			_, err = source.Draw(Fit{Lexicon: DefaultLexicon(), ContextLimit: 100}, Draw{Count: 2})
			source.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestShuffledIsAPermutation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, d := rapid.IntRange(1, 600).Draw(t, "n"), dice(rapid.Uint64().Draw(t, "dice"))
		seen := make([]bool, n)
		for i := range n {
			seen[d.shuffled(i, n)] = true
		}
		if slices.Contains(seen, false) {
			t.Fatal("a place is missed")
		}
	})
}

// BenchmarkRandomPrompt makes one body of 2,048 tokens.
func BenchmarkRandomPrompt(b *testing.B) {
	batch := must(open(b, loadcore.Workload{Dataset: Random, InputLen: 2048, OutputLen: 256}).Draw(wordFit(), Draw{Count: 100_000}))
	var buf []byte
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		buf = must(batch.Item(i%100_000, buf[:0])).Body
	}
}

func TestBothMeaningsOfARangeRatio(t *testing.T) {
	for style, want := range map[string]string{
		"":         "prompts of 5 to 35 tokens (mean 20) and outputs of 1 to 7 tokens (mean 4)",
		InferenceX: "prompts of 15 to 20 tokens (mean 1",
	} {
		spec := loadcore.Workload{Dataset: Random, InputLen: 20, OutputLen: 4, InputRangeRatio: 0.75, OutputRangeRatio: 0.75, RangeStyle: style}
		batch, bodies := draw(t, spec, wordFit(), Draw{Count: 2000})
		sent := lengths{low: 99}
		for _, body := range bodies {
			sent = lengths{min(sent.low, len(body.words())), max(sent.high, len(body.words()))}
		}
		if got := batch.Lengths(); !strings.HasPrefix(got, want) || !strings.HasPrefix(got, "prompts of "+sent.String()) {
			t.Errorf("style %q: got %q for prompts of %v, want %q", style, got, sent, want)
		}
	}
}
