// Package jsonio holds the one JSON dialect that loadline stores and prints:
// durations as integer nanoseconds, map keys in order, and U+FFFD in place of
// a server's invalid UTF-8.
package jsonio

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Options are for callers that stream.
func Options() json.Options {
	return json.JoinOptions(
		jsonv1.FormatDurationAsNano(true),
		json.Deterministic(true),
		jsontext.AllowInvalidUTF8(true),
	)
}

// Marshal encodes v on one line, without a newline.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, Options()) }

// Indent encodes v for people to read, with a final newline.
func Indent(v any) ([]byte, error) {
	data, err := json.Marshal(v, Options(), jsontext.WithIndent("  "))
	if err != nil {
		return nil, err
	}
	return append(data, '\n'), nil
}

// Unmarshal decodes data into v. It passes over unknown keys, which later releases may add.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, Options()) }
