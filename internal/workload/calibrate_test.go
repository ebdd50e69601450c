package workload

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/loadcore"
)

func TestPromptsHaveTheirExactLengthOnEveryKindOfTokenizer(t *testing.T) {
	dearIf := func(dear func(string) bool) func(string) int {
		return perWord(2, func(word string) int {
			if dear(word) {
				return 3
			}
			return 1
		})
	}
	for name, c := range map[string]struct {
		tokenize     func(string) int
		calls, slack int
	}{
		"words":                {perWord(0, func(string) int { return 1 }), 3, 0},
		"words and a template": {perWord(29, func(string) int { return 1 }), 3, 0},
		"split at each space":  {func(s string) int { return len(strings.Split(s, " ")) }, 3, 0},
		"bytes/4 rounded down": {func(s string) int { return (len(s) + 5) / 4 }, 3, 0},
		"bytes/4 rounded up":   {func(s string) int { return (len(s) + 3) / 4 }, 3, 0},
		"bytes":                {func(s string) int { return len(s) + 1 }, 4, 0},
		"bytes/3":              {func(s string) int { return len(s) / 3 }, 4, 2},
		"bytes/5":              {func(s string) int { return len(s) / 5 }, 2, 2},
		"only syllables":       {dearIf(func(w string) bool { return !syllable.MatchString(w) }), 6, 0},
		"a dear word in the head": {
			dearIf(func(w string) bool { return w == "bag" }), 20, 0,
		},
		"a dear first word": {dearIf(func(w string) bool { return w == "bad" }), 20, 0},
		"a few dear words":  {dearIf(func(w string) bool { return slices.Contains([]string{"gap", "zip", "try", "page"}, w) }), 20, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var weighed []string
			lexicon := must(Calibrate(t.Context(), counter(c.tokenize, &weighed)))
			if len(weighed) > c.calls {
				t.Errorf("%d calls, want at most %d", len(weighed), c.calls)
			}
			spec := loadcore.Workload{Dataset: Random, InputLen: 120, OutputLen: 1, InputRangeRatio: 0.5, PrefixLen: 7}
			_, bodies := draw(t, spec, Fit{Lexicon: lexicon}, Draw{Count: 500})
			for _, body := range bodies {
				if off := c.tokenize(body.text()) - body.AskedPrompt; max(off, -off) > c.slack {
					t.Fatalf("asked for %d tokens and got %+d more: %q", body.AskedPrompt, off, body.text())
				}
				if first := body.words()[0]; slices.ContainsFunc(weighed, func(text string) bool { return strings.Fields(text)[0] == first }) {
					t.Fatalf("a calibration prompt and a load prompt both begin with %q", first)
				}
			}
		})
	}
}

func TestCountsThatDoNotGrowGiveAGuess(t *testing.T) {
	var weighed []string
	lexicon := must(Calibrate(t.Context(), counter(func(string) int { return 10 }, &weighed)))
	if !lexicon.Guessed || len(weighed) != 2 {
		t.Errorf("guessed = %v after %d calls, want true after 2", lexicon.Guessed, len(weighed))
	}
}

func TestCalibrateReportsAServerThatFails(t *testing.T) {
	down := errors.New("down")
	if _, err := Calibrate(t.Context(), func(context.Context, string) (int, error) { return 0, down }); !errors.Is(err, down) {
		t.Errorf("got %v", err)
	}
}
