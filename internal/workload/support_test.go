package workload

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/loadcore"
)

// sent is a body as a server reads it.
type sent struct {
	Item      `json:"-"`
	Model     string         `json:"model"`
	Prompt    jsontext.Value `json:"prompt"`
	MaxTokens int            `json:"max_tokens"`
	Messages  []struct {
		Role    string         `json:"role"`
		Content jsontext.Value `json:"content"`
	} `json:"messages"`
}

// text returns the prompt, or the first message.
func (s sent) text() string {
	value := s.Prompt
	if len(s.Messages) > 0 {
		value = s.Messages[0].Content
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func (s sent) words() []string { return strings.Fields(s.text()) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB, spec loadcore.Workload) *Source {
	t.Helper()
	source, err := Open(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := source.Close(); err != nil {
			t.Error(err)
		}
	})
	return source
}

func draw(t testing.TB, spec loadcore.Workload, fit Fit, d Draw) (*Batch, []sent) {
	t.Helper()
	batch, err := open(t, spec).Draw(fit, d)
	if err != nil {
		t.Fatal(err)
	}
	bodies := make([]sent, d.Count)
	for i := range bodies {
		item := must(batch.Item(i, nil))
		if err := json.Unmarshal(item.Body, &bodies[i]); err != nil {
			t.Fatalf("%v in %s", err, item.Body)
		}
		bodies[i].Item = item
	}
	return batch, bodies
}

// wordFit suits a server that counts words.
func wordFit() Fit { return Fit{Lexicon: Lexicon{Words: DefaultLexicon().Words}} }

func write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func sharedWords(a, b sent) int {
	x, y := a.words(), b.words()
	n := 0
	for n < min(len(x), len(y)) && x[n] == y[n] {
		n++
	}
	return n
}

func wantWarning(t *testing.T, b *Batch, want string) {
	t.Helper()
	if all := strings.Join(b.Warnings(), "\n"); !strings.Contains(all, want) {
		t.Errorf("warnings lack %q:\n%s", want, all)
	}
}

// perWord makes a tokenizer from the cost of each word, and what the server adds.
func perWord(overhead int, cost func(word string) int) func(string) int {
	return func(text string) int {
		total := overhead
		for word := range strings.FieldsSeq(text) {
			total += cost(word)
		}
		return total
	}
}

var syllable = regexp.MustCompile(`^[bdfgklmnprstvz][aeiou][bdfgklmnprstvz]$`)

func counter(tokenize func(string) int, texts *[]string) Counter {
	return func(_ context.Context, text string) (int, error) {
		*texts = append(*texts, text)
		return tokenize(text), nil
	}
}
