package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// splitter cuts JSON text into rows without parsing it: the values of JSONL, of
// an array, or of several of either. It bounds a row and knows where it began,
// which a JSON decoder does not.
type splitter struct {
	text *bufio.Reader
	line int
	// arrayLine is where the open outer array began, or 0.
	arrayLine int
	row       []byte
}

// seek moves to the first byte of the next row, or returns io.EOF.
func (s *splitter) seek() error {
	for {
		c, _, err := s.text.ReadRune()
		switch {
		case errors.Is(err, io.EOF) && s.arrayLine != 0:
			return fmt.Errorf("the array opened on line %d never closes; the file is cut short", s.arrayLine)
		case err != nil:
			return err
		case c == '{' || c == '"' && s.arrayLine != 0:
			return s.text.UnreadRune()
		case c == '\n':
			s.line++
		case c == '[' && s.arrayLine == 0:
			s.arrayLine = s.line
		case c == ']' && s.arrayLine != 0:
			s.arrayLine = 0
		case c == ',' || trim(string(c)) == "":
		default:
			rest, _ := s.text.ReadSlice('\n')
			if found := string(c) + string(rest); !isRemark(found) {
				return fmt.Errorf("expected a JSON object but found %s", excerpt(trim(found)))
			}
			s.line++
		}
	}
}

// take reads one object or string. What is malformed it leaves for the parser to name.
func (s *splitter) take() error {
	s.row = s.row[:0]
	depth, quoted, escaped := 0, false, false
	for len(s.row) <= MaxRowBytes {
		if _, err := s.text.Peek(1); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		chunk, _ := s.text.Peek(s.text.Buffered())
		done := false
		for i, c := range chunk {
			switch {
			case c == '\n':
				s.line++
			case escaped:
				escaped = false
			case quoted:
				escaped, quoted = c == '\\', c != '"'
			case c == '"':
				quoted = true
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				depth--
			}
			if done = quoted && c == '\n' || !quoted && depth == 0; done {
				chunk = chunk[:i+1]
				break
			}
		}
		s.row = append(s.row, chunk...)
		if _, err := s.text.Discard(len(chunk)); err != nil || done && len(s.row) <= MaxRowBytes {
			return err
		}
	}
	return errRowTooLong
}

func (r *reader) readJSON(text *bufio.Reader, line int) error {
	s := splitter{text: text, line: line}
	p := objectParser{columns: r.columns}
	for {
		if err := s.seek(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return atLine(s.line, err)
		}
		r.line = s.line
		err := s.take()
		if err == nil {
			err = r.jsonRow(&p, r.asUTF8(s.row))
		}
		if err != nil {
			return atLine(r.line, err)
		}
	}
}

// objectParser splits objects into members. Rows mostly have the same keys, so it keeps their header.
type objectParser struct {
	columns vocabulary
	decoder jsontext.Decoder
	header  header
	names   []string
	values  []string
}

// lenient passes over a lone surrogate, which scraped conversations are full of.
func lenient() jsontext.Options { return jsontext.AllowInvalidUTF8(true) }

func (p *objectParser) parse(object []byte) error {
	p.decoder.Reset(bytes.NewBuffer(object), lenient())
	p.names, p.values = p.names[:0], p.values[:0]
	if _, err := p.decoder.ReadToken(); err != nil {
		return err
	}
	for p.decoder.PeekKind() != '}' {
		name, err := p.decoder.ReadToken()
		if err != nil {
			return err
		}
		p.names = append(p.names, name.String())
		value, err := p.decoder.ReadValue()
		if err != nil {
			return err
		}
		p.values = append(p.values, string(value))
	}
	if !slices.Equal(p.names, p.header.names) {
		p.header = p.columns.header(slices.Clone(p.names))
	}
	_, err := p.decoder.ReadToken()
	return err
}

func (r *reader) jsonRow(p *objectParser, text []byte) error {
	if text[0] == '"' {
		text = slices.Concat([]byte(`{"prompt":`), text, []byte("}"))
	}
	if err := p.parse(text); err != nil {
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			at := min(int(syntax.ByteOffset), len(text))
			return fmt.Errorf("the row is not valid JSON: %w, near %s", syntax.Err, excerpt(string(text[max(0, at-30):min(len(text), at+20)])))
		}
		return fmt.Errorf("the row is not valid JSON: %w", err)
	}
	h := &p.header
	var row record
	for c, place := range h.places {
		if place != 0 && p.values[place-1] != "null" {
			row[c] = p.values[place-1]
		}
	}
	for _, c := range []column{timeColumn, inputColumn, outputColumn, modelColumn, urlColumn} {
		row[c] = trim(unquote(row[c]))
	}
	layout, known := r.layoutOf(h)
	if !known {
		return fmt.Errorf("the row has none of prompt, messages, conversations, body or input_length, only %s", excerpt(strings.Join(p.names, ", ")))
	}
	if err := r.setLayout(layout); err != nil {
		return err
	}
	if layout == Trace || h.doubled != "" {
		if err := h.check(); err != nil {
			return err
		}
	}
	switch layout {
	case Trace:
		return r.addTrace(h, &row)
	case ShareGPT:
		return r.addConversation(&row)
	case Batch:
		return r.addBatch(&row)
	default:
		return r.addCustom(p, &row)
	}
}

func (r *reader) layoutOf(h *header) (layout Layout, known bool) {
	switch asked := r.options.Layout; {
	case asked == Trace && h.isTrace():
		return Trace, true
	case h.has(turnsColumn), asked == ShareGPT && h.has(messagesColumn):
		return ShareGPT, true
	case h.has(promptColumn), h.has(messagesColumn):
		return Custom, true
	case h.has(bodyColumn):
		return Batch, true
	case r.file.Layout == ShareGPT:
		return ShareGPT, true // published sets hold rows with an id and nothing else
	}
	return Trace, h.isTrace()
}

// unquote returns the text of a JSON string, and any other value as it is.
func unquote(value string) string {
	var text string
	if strings.HasPrefix(value, `"`) && json.Unmarshal([]byte(value), &text, lenient()) == nil {
		return text
	}
	return value
}
