package vllm

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/loadline/loadline/stats"
)

// largestFile bounds memory. A million requests with --save-detailed come near it.
const largestFile = 2 << 30

// readRuns returns the runs in a file: one object, several as --append-result writes
// them, or a list. With objectives it rescores each. If the file breaks off,
// the runs before the break come with the error.
func readRuns(path string, objectives *stats.Objectives) ([]*savedRun, error) {
	data, err := readText(path)
	if err != nil {
		return nil, err
	}
	return decode(path, quoteNonFinite(data), objectives)
}

func decode(path string, data []byte, objectives *stats.Objectives) (runs []*savedRun, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true))
	lineAt := func(offset int64) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }
	for {
		if kind := decoder.PeekKind(); kind == '[' && decoder.StackDepth() == 0 || kind == ']' {
			if _, err := decoder.ReadToken(); err == nil {
				continue
			}
		}
		object, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			break
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return runs, fmt.Errorf("%s, line %d: not the JSON of a result file, or cut short (%w)", path, lineAt(syntax.ByteOffset), syntax.Err)
		} else if err != nil {
			return runs, fmt.Errorf("%s: %w", path, err)
		}
		name := path
		if len(runs) > 0 {
			name = fmt.Sprintf("%s, result %d", path, len(runs)+1)
		}
		r, err := parse(object, objectives)
		if err != nil {
			return runs, fmt.Errorf("%s: %w", name, err)
		}
		r.name, runs = name, append(runs, r)
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("%s holds no result", path)
	}
	return runs, nil
}

// readText undoes gzip, and the encodings that Windows tools save text in.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := readAtMost(file)
	if err == nil && bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		var unzipped io.Reader
		if unzipped, err = gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, err = readAtMost(unzipped)
		}
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func readAtMost(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, largestFile))
	if int64(len(data)) == largestFile {
		return nil, errors.New("larger than the 2 GiB that a result file may be")
	}
	return data, err
}

// quoteNonFinite makes JSON of the bare Infinity and NaN that Python writes, as for --burstiness inf.
func quoteNonFinite(data []byte) []byte {
	spellings := [][2]string{{"Infinity", `"inf"`}, {"-Infinity", "null"}, {"NaN", "null"}}
	var out []byte
	copied, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case !inString && (c == 'I' || c == 'N' || c == '-'):
			for _, s := range spellings {
				if bytes.HasPrefix(data[i:], []byte(s[0])) {
					out = append(append(out, data[copied:i]...), s[1]...)
					copied = i + len(s[0])
					i = copied - 1
					break
				}
			}
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}
