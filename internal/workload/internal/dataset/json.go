package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient passes over a lone surrogate, which scraped conversations are full of.
func lenient() jsontext.Options { return jsontext.AllowInvalidUTF8(true) }

// jsonReader takes the rows of JSONL, of an array, or of several of either.
type jsonReader struct {
	*reader
	text    *bufio.Reader
	decoder jsontext.Decoder
	// arrayLine is where the open outer array began, or 0.
	arrayLine int
	names     []string
	// row keeps its header while the keys stay the same, as they mostly do.
	row record
}

func (r *reader) newJSONReader(text *bufio.Reader) *jsonReader {
	return &jsonReader{reader: r, text: text, row: record{header: &header{}}}
}

func (r *reader) readJSON(text *bufio.Reader, line int) error {
	j := r.newJSONReader(text)
	for r.line = line; ; {
		err := j.seek()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = j.take()
		}
		if err != nil {
			return atLine(r.line, err)
		}
	}
}

// seek moves to the first byte of the next row, or returns io.EOF.
func (j *jsonReader) seek() error {
	for {
		c, _, err := j.text.ReadRune()
		switch {
		case errors.Is(err, io.EOF) && j.arrayLine != 0:
			return fmt.Errorf("the array opened on line %d never closes; the file is cut short", j.arrayLine)
		case err != nil:
			return err
		case c == '{' || c == '"' && j.arrayLine != 0:
			return j.text.UnreadRune()
		case c == '\n':
			j.line++
		case c == '[' && j.arrayLine == 0:
			j.arrayLine = j.line
		case c == ']' && j.arrayLine != 0:
			j.arrayLine = 0
		case c == ',' || trim(string(c)) == "":
		default:
			rest, _ := j.text.ReadSlice('\n')
			if found := string(c) + string(rest); !isRemark(found) {
				return fmt.Errorf("expected a JSON object but found %s", excerpt(trim(found)))
			}
			j.line++
		}
	}
}

// take reads one row, looking ever further ahead until it ends.
func (j *jsonReader) take() error {
	window, readErr := j.text.Peek(j.text.Buffered())
	err := j.parse(window)
	for errors.Is(err, io.ErrUnexpectedEOF) && readErr == nil {
		window, readErr = j.text.Peek(2*len(window) + headSize)
		err = j.parse(window)
	}
	syntax, invalid := errors.AsType[*jsontext.SyntacticError](err)
	switch cut := errors.Is(err, io.ErrUnexpectedEOF); {
	case cut && len(window) > MaxRowBytes:
		return errRowTooLong
	case cut && !errors.Is(readErr, io.EOF) && !errors.Is(readErr, bufio.ErrBufferFull):
		return readErr
	case invalid:
		at := int(syntax.ByteOffset)
		return fmt.Errorf("the row is not valid JSON: %s, near %s", syntax.Err.Error(), excerpt(string(window[max(0, at-30):min(len(window), at+20)])))
	case err != nil:
		return err
	}
	text := string(window[:j.decoder.InputOffset()])
	if mended := j.asUTF8(text); mended != text {
		err = j.parse([]byte(mended))
	}
	if err := cmp.Or(err, j.addRow(j.row)); err != nil {
		return err
	}
	j.line += strings.Count(text, "\n")
	_, err = j.text.Discard(len(text))
	return err
}

// parse reads the object that text begins with. A bare string is a prompt.
func (j *jsonReader) parse(text []byte) error {
	j.decoder.Reset(bytes.NewBuffer(text), lenient())
	j.names, j.row.values = j.names[:0], j.row.values[:0]
	add := func(name string) error {
		value, err := j.decoder.ReadValue()
		j.names, j.row.values = append(j.names, name), append(j.row.values, string(value))
		return err
	}
	var err error
	if text[0] == '"' {
		err = add("prompt")
	}
	for err == nil && (j.decoder.InputOffset() == 0 || j.decoder.StackDepth() > 0) {
		var token jsontext.Token
		if token, err = j.decoder.ReadToken(); token.Kind() == '"' {
			err = add(token.String())
		}
	}
	if err == nil && !slices.Equal(j.names, j.row.names) {
		j.row.header = j.columns.header(slices.Clone(j.names), 0)
	}
	return err
}

// unquote returns the text of a JSON string, and any other value as it is.
func unquote(value string) string {
	var text string
	if strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text, lenient()) == nil {
		return text
	}
	return value
}
