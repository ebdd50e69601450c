package transport

import (
	"errors"
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line overrides it
	m.Run()
}

// decode returns "type|data" for each event in the pieces.
func decode(d *EventDecoder, pieces ...string) (events []string, err error) {
	for _, piece := range pieces {
		d.Feed([]byte(piece))
		for {
			event, ok, err := d.Next()
			if err != nil {
				return events, err
			} else if !ok {
				break
			}
			events = append(events, string(event.Type)+"|"+string(event.Data))
		}
	}
	return events, nil
}

var anyLineEnd = regexp.MustCompile("\r\n|\r|\n")

// byTheBook follows the standard's steps on a whole stream, with no care for speed, but keeps named events without data.
func byTheBook(stream string) (events []string) {
	lines := anyLineEnd.Split(strings.TrimPrefix(stream, "\uFEFF"), -1)
	var kind, data string
	for _, line := range lines[:len(lines)-1] {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "":
			if data != "" || kind != "" {
				events = append(events, kind+"|"+strings.TrimSuffix(data, "\n"))
			}
			kind, data = "", ""
		case name == "data":
			data += value + "\n"
		case name == "event":
			kind = value
		}
	}
	return events
}

func TestGrammar(t *testing.T) {
	for stream, want := range map[string][]string{
		"data: a\n\ndata:b\n\n":                     {"|a", "|b"},
		"data: a\r\n\r\ndata: b\r\rdata: c\n\r":     {"|a", "|b", "|c"},
		"data: a\ndata:  b\ndata\n\n":               {"|a\n b\n"},
		"\uFEFFdata: a\n\n\uFEFFdata: b\n\n":        {"|a"},
		":\n\n: keep-alive\n\ndata: a\n:x\n\n":      {"|a"},
		"id: 1\nretry: 5\nData: x\ndata: a:b\n\n":   {"|a:b"},
		"event: error\ndata: a\n\ndata: b\n\n":      {"error|a", "|b"},
		"event: lost\n\ndata: a\n\n":                {"lost|", "|a"},
		"data\n\n":                                  {"|"},
		"data: a\n\ndata: without a blank line\n":   {"|a"},
		"data: a\u2028b\u0085c\x00\n\n data: x\n\n": {"|a\u2028b\u0085c\x00"},
	} {
		var oneByOne []string
		for i := range len(stream) {
			oneByOne = append(oneByOne, stream[i:i+1])
		}
		for _, pieces := range [][]string{{stream}, oneByOne} {
			if got, err := decode(&EventDecoder{}, pieces...); err != nil || !slices.Equal(got, want) {
				t.Errorf("%q: got %q, %v; want %q", pieces, got, err, want)
			}
		}
	}
}

func TestStrictRefusesOtherFields(t *testing.T) {
	for line, want := range map[string]error{"data: a": nil, ": note": nil, "id: 1": ErrNotData, "data": ErrNotData, "{}": ErrNotData} {
		if _, err := decode(&EventDecoder{Strict: true}, line+"\n\n"); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", line, err, want)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	half := strings.Repeat("x", MaxEvent/2)
	if got, err := decode(&EventDecoder{}, "data: ", half, half, "\n\n"); err != nil || len(got) != 1 || len(got[0]) != 1+MaxEvent {
		t.Errorf("an event of exactly the limit: %d events, %v", len(got), err)
	}
	for name, pieces := range map[string][]string{
		"one byte more":         {"data: ", half, half, "x\n\n"},
		"over several lines":    {"data: ", half, "\ndata: ", half, "\n"},
		"a comment without end": {":", half, half, half},
	} {
		if _, err := decode(&EventDecoder{}, pieces...); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestSplittingChangesNothing(t *testing.T) {
	parts := rapid.SampledFrom([]string{"data", "data: ", "event:", ":", " ", "\n", "\n", "\r", "\r\n", "x", "é", "\uFEFF"})
	var d EventDecoder
	rapid.Check(t, func(t *rapid.T) {
		stream := strings.Join(rapid.SliceOfN(parts, 10, 60).Draw(t, "parts"), "")
		var pieces []string
		for rest := stream; rest != ""; {
			n := rapid.IntRange(0, len(rest)).Draw(t, "piece")
			pieces, rest = append(pieces, rest[:n]), rest[n:]
		}
		d.Reset()
		if got, err := decode(&d, pieces...); err != nil || !slices.Equal(got, byTheBook(stream)) {
			t.Fatalf("%q: got %q, %v; want %q", pieces, got, err, byTheBook(stream))
		}
	})
}

func FuzzEventDecoder(f *testing.F) {
	f.Add("\uFEFFdata: a\r", "\ndata: b\r\n\r\n")
	f.Add("event: e\nda", "ta\n\n:\n")
	f.Fuzz(func(t *testing.T, first, second string) {
		if got, err := decode(&EventDecoder{}, first, second); err != nil || !slices.Equal(got, byTheBook(first+second)) {
			t.Fatalf("got %q, %v; want %q", got, err, byTheBook(first+second))
		}
	})
}
