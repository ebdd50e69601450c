package vllm

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/loadline/loadline/stats"
)

const (
	// largestFile bounds memory. A million requests with --save-detailed come near it.
	largestFile = 2 << 30
	// headSize is how much of a large file is read to see whether it is a result at all.
	headSize = 1 << 20
)

// resultKey matches what stands before the long lists of a result, whether or not its keys were sorted.
var resultKey = regexp.MustCompile(`"(request_rate|completed)"\s*:`)

// readRuns returns the runs in a file: one object, several as --append-result writes
// them, or a list. With objectives it rescores each. If the file breaks off,
// the runs before the break come with the error.
func readRuns(path string, objectives *stats.Objectives) ([]*savedRun, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := textOf(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if head, _ := text.Peek(headSize); len(head) == headSize {
		// The head may end inside an Infinity or a NaN.
		runs, err := decode(path, bytes.TrimRight(head, "-InfityNa"), objectives)
		if len(runs) == 0 && !resultKey.Match(head) {
			return nil, fmt.Errorf("%s is not a result of vllm bench serve or loadline bench: its first MiB has no request_rate or completed", path)
		} else if len(runs) == 0 && !errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, err
		}
	}
	var data []byte
	info, err := file.Stat()
	if err == nil && info.Size() < largestFile {
		data, err = io.ReadAll(io.LimitReader(text, largestFile))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case max(info.Size(), int64(len(data))) >= largestFile:
		return nil, fmt.Errorf("%s is larger than the 2 GiB that a result file may be; name the run's result folder", path)
	}
	return decode(path, data, objectives)
}

func decode(path string, data []byte, objectives *stats.Objectives) (runs []*savedRun, err error) {
	data = quoteNonFinite(data)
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

// textOf undoes gzip, and the encodings that Windows tools save text in.
func textOf(file io.Reader) (text *bufio.Reader, err error) {
	raw := bufio.NewReader(file)
	file = raw
	if magic, _ := raw.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		file, err = gzip.NewReader(raw)
	}
	return bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), headSize), err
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
