package sim

import (
	"strings"
	"testing"
)

func TestTokenCounts(t *testing.T) {
	for text, want := range map[string]int{
		"": 0, " ": 1, "the sea": 2, "The Sea": 2, "SEA": 3, "a, b.": 4, " 2026": 5, "é": 2, "a  b": 3,
		strings.Join(replyWords[:], ""): len(replyWords),
	} {
		if got := len(tokenize(nil, text)); got != want {
			t.Errorf("%q is %d tokens, want %d", text, got, want)
		}
	}
}

func TestOneShortWordInEightCostsMore(t *testing.T) {
	dear := 0
	for i := range 26 * 26 {
		dear += len(tokenize(nil, " sa"+string(rune('a'+i/26))+string(rune('a'+i%26)))) - 1
	}
	if dear < 26*26/10 || dear > 26*26/6 {
		t.Errorf("%d of %d words cost two tokens", dear, 26*26)
	}
}

func FuzzTokensSpellTheirText(f *testing.F) {
	for _, text := range []string{"", " ", " Zzzzzz zzzzzzzzzzzzz", "An unremarkable day,\n 3 °C \xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var spelt []byte
		for _, id := range tokenize(nil, text) {
			if id < firstByte || id >= vocabulary {
				t.Fatalf("token %d is outside the vocabulary", id)
			}
			spelt = appendText(spelt, id)
		}
		if string(spelt) != text {
			t.Errorf("%q came back as %q", text, spelt)
		}
	})
}
