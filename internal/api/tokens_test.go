package api

import (
	"slices"
	"strconv"
	"testing"
)

func TestTokensComeOnlyFromWholeNumbersInUsage(t *testing.T) {
	for data, want := range map[string][3]int{
		counts(`"prompt_tokens":9,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":3}`): {9, 7, 3},
		`{"choices":[{"usage":{"prompt_tokens":9,"completion_tokens":7}}]}`:                           {9, 7, -1},
		`{"timings":{"cache_n":5,"predicted_n":8},"usage":{"prompt_tokens_details":null}}`:            {-1, -1, 5},
		counts(`"prompt_tokens":"9","completion_tokens":7.5`):                                         {-1, -1, -1},
		counts(`"prompt_tokens":-2,"completion_tokens":99999999999999999999`):                         {-1, -1, -1},
		counts(`"completion_tokens":true,"completion_tokens_details":{"completion_tokens":4}`):        {-1, -1, -1},
		`{"meta":{"usage":{"completion_tokens":4}},"error":null}`:                                     {-1, -1, -1},
		`{"\u0075sage":{"completion_tokens":0}}`:                                                      {-1, 0, -1},
	} {
		if got := follow(said{1, data}, said{2, role}).Tokens(); [3]int{got.Prompt, got.Output, got.Cached} != want {
			t.Errorf("%s: got %+v, want %v", data, got, want)
		}
	}
}

func TestOutputTokensIncludeReasoningOnce(t *testing.T) {
	const details = `"completion_tokens_details":{"reasoning_tokens":30}`
	streamed := append(paced(30, 100, 10, delta(`"reasoning_content":" a"`)), paced(10, 400, 10, words(1))...)
	hidden, inContent := paced(10, 400, 10, words(1)), paced(40, 100, 10, words(1))
	for _, c := range []struct {
		events         []said
		usage          string
		output, hidden int
	}{
		{streamed, `"completion_tokens":40,"total_tokens":45,` + details, 40, 0},
		{streamed, `"completion_tokens":40,` + details, 40, 0},
		{streamed, `"completion_tokens":10,"total_tokens":45,` + details, 40, 0},
		{streamed, `"completion_tokens":10,"total_tokens":45,"reasoning_tokens":30`, 40, 0},
		{streamed, `"completion_tokens":10,"total_tokens":45`, 40, 0},
		{streamed, `"completion_tokens":10,"total_tokens":15,` + details, 40, 0},
		{streamed, `"completion_tokens":10,` + details, 40, 0},
		{streamed, `"completion_tokens":30,"reasoning_tokens":10`, 40, 0},
		{hidden, `"completion_tokens":40,"total_tokens":45,` + details, 40, 30},
		{hidden, `"completion_tokens":10,"total_tokens":45`, 40, 30},
		{inContent, `"completion_tokens":40,"total_tokens":45,` + details, 40, 0},
		{inContent, `"completion_tokens":40,"total_tokens":49,"prompt_tokens_details":{"cached_tokens":4}`, 40, 0},
		{inContent, `"completion_tokens":40,"total_tokens":0`, 40, 0},
		// Placeholders.
		{inContent, `"completion_tokens":0`, NoCount, 0},
		{inContent, `"completion_tokens":1`, NoCount, 0},
	} {
		r := follow(slices.Concat(c.events, []said{
			{490, finish}, {490, counts(`"prompt_tokens":5,` + c.usage)}, {490, counts(`"prompt_tokens":0,"completion_tokens":0`)},
		})...)
		if got := r.Tokens(); r.Outcome != Completed || got.Prompt != 5 || got.Output != c.output || got.Hidden != c.hidden || got.Buffered {
			t.Errorf("%s, after %d chunks: %s with %+v", c.usage, r.Chunks, r.Outcome, got)
		}
	}
}

func TestBufferedAndBatchedReplies(t *testing.T) {
	for name, c := range map[string]struct {
		events        []said
		end, tokens   int
		bursts, first int
		buffered      bool
	}{
		"healthy":                           {paced(40, 100, 10, words(1)), 490, 40, 40, 1, false},
		"a fast engine behind a long queue": {paced(40, 60_000, 1, words(1)), 60_039, 40, 40, 1, false},
		"a long first word":                 {append([]said{{100, words(9)}}, paced(39, 110, 10, words(1))...), 490, 40, 40, 1, false},
		"a word, then the end token":        {[]said{{100, words(1)}}, 110, 2, 1, 2, false},
		"big chunks":                        {paced(2, 200, 200, words(20)), 400, 40, 2, 20, false},
		"big writes":                        {append(paced(20, 200, 0, words(1)), paced(20, 400, 0, words(1))...), 400, 40, 2, 20, false},
		"the first token, then a lump":      {[]said{{100, words(1)}, {490, words(39)}}, 490, 40, 2, 1, false},
		"one event":                         {[]said{{490, words(40)}}, 490, 40, 1, 40, true},
		"one write":                         {paced(40, 490, 0, words(1)), 490, 40, 1, 40, true},
		"a lump, and its finish later":      {[]said{{490, words(40)}}, 540, 40, 1, 40, true},
		"a lump, and one more token":        {[]said{{480, words(39)}, {490, words(1)}}, 490, 40, 2, 39, true},
		"a lump that was interrupted":       {append(paced(1, 490, 0, words(1)), paced(39, 498, 0, words(1))...), 498, 40, 2, 1, true},
		"no text, and only an end":          {nil, 490, 40, 0, 0, true},
	} {
		r := follow(append(c.events, said{c.end, finish}, said{c.end, counts(`"completion_tokens":` + strconv.Itoa(c.tokens))})...)
		if got := r.Tokens(); r.Outcome != Completed || r.Bursts != c.bursts || got.FirstBurst != c.first || got.Buffered != c.buffered {
			t.Errorf("%s: %s in %d bursts, with %+v", name, r.Outcome, r.Bursts, got)
		}
	}
}
