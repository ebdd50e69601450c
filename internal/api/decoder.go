package api

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// event is what one event of a reply says, in terms that all APIs share.
type event struct {
	content content
	size    int  // bytes of content
	choice  int  // the highest index among its choices
	opening bool // it opens the reply, as a role does, and shows no work done
	usage   usage
	finish  string
	failed  bool    // it holds an error
	last    bool    // the API sends nothing after it
	seconds float64 // of audio, by the server's count
}

// content is the kinds of generated tokens that an event holds.
type content uint8

const (
	answer content = 1 << iota // text or a tool call
	reasoning
)

// decoder is the tools with which an API reads an event. They allocate nothing for one that only carries tokens.
type decoder struct {
	event    event
	id       []byte // of the request, from the first event that gives it
	keepText bool
	kept     []byte
	rows     []row // of a reply without a stream

	data     []byte
	input    bytes.Buffer
	json     jsontext.Decoder
	err      error
	texts    int // strings of generated text in the event
	template template
}

// A token may end inside a character, and engines pass such bytes on.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

func (d *decoder) reset(keepText bool) {
	d.keepText, d.kept, d.id = keepText, nil, d.id[:0]
	d.template.forget()
}

// decode returns an event that holds until the next call.
func (d *decoder) decode(api *API, data []byte) (*event, error) {
	if text, ok := d.template.match(data); ok {
		d.event.size = len(text) - len(`""`)
		d.keep(text)
		return &d.event, nil
	}
	d.input = *bytes.NewBuffer(data)
	d.json.Reset(&d.input, lenient...)
	d.data, d.event, d.err, d.texts, d.rows = data, event{usage: noUsage()}, nil, 0, d.rows[:0]
	d.template.forget()
	if kind := d.json.PeekKind(); kind != '{' && (kind != '[' || api != Rerank) {
		return nil, errors.New("not a JSON object")
	}
	api.decode(d)
	if _, err := d.json.ReadToken(); !errors.Is(err, io.EOF) {
		d.fail(errors.New("text after the JSON object"))
	}
	if d.err == nil && d.texts == 1 && d.event.size == d.template.to-d.template.from-len(`""`) {
		d.template.learn(data)
	}
	return &d.event, d.err
}

// members yields the names in the object that comes next, and skips each value
// that the caller leaves unread. Anything but an object has no members.
func (d *decoder) members(yield func(name []byte) bool) {
	if d.json.PeekKind() != '{' {
		d.value()
		return
	}
	for d.token(); d.err == nil && d.json.PeekKind() != '}'; {
		name := d.value()
		if d.err != nil {
			return
		}
		if bytes.IndexByte(name, '\\') < 0 {
			name = name[1 : len(name)-1]
		} else {
			name, _ = jsontext.AppendUnquote(nil, name)
		}
		before := d.json.InputOffset()
		if !yield(name) {
			return
		}
		if d.json.InputOffset() == before {
			d.value()
		}
	}
	d.token()
}

// elements yields once for each element of the list, or null, that comes next. The caller reads the element.
func (d *decoder) elements(yield func() bool) {
	if d.json.PeekKind() != '[' {
		if value := d.value(); value.Kind() != 'n' {
			d.fail(fmt.Errorf("%.20s is not a list", value))
		}
		return
	}
	for d.token(); d.err == nil && d.json.PeekKind() != ']'; {
		if !yield() {
			return
		}
	}
	d.token()
}

// text reads generated text: a string, or parts that hold strings.
func (d *decoder) text(kind content) {
	switch d.json.PeekKind() {
	case '[':
		for range d.elements {
			d.text(kind)
		}
	case '{':
		for name := range d.members {
			switch string(name) {
			case "text", "content", "refusal":
				d.text(kind)
			case "thinking", "summary":
				d.text(reasoning)
			}
		}
	default:
		d.textAt(d.span(), kind)
	}
}

// span is where a value lies in the event. An empty one stands for a value that is absent.
type span struct{ from, to int }

// span reads a value, for use once the rest of the event is known.
func (d *decoder) span() span {
	size, end := len(d.value()), int(d.json.InputOffset())
	return span{end - size, end}
}

// spanOf reads an object, and returns the span of one of its members.
func (d *decoder) spanOf(member string) (s span) {
	for name := range d.members {
		if string(name) == member {
			s = d.span()
		}
	}
	return s
}

func (d *decoder) valueAt(s span) jsontext.Value { return d.data[s.from:s.to] }

// word is a string without its quotation marks, or nil for any other value.
func (d *decoder) word(s span) []byte {
	value := d.valueAt(s)
	if value.Kind() != '"' {
		return nil
	} else if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	word, _ := jsontext.AppendUnquote(nil, value) // invalid UTF-8 is replaced
	return word
}

func (d *decoder) textAt(s span, kind content) {
	value := d.valueAt(s)
	if k := value.Kind(); k != '"' && k != 'n' && kind == answer {
		d.fail(fmt.Errorf("generated text is %.20s, not a string", value))
	} else if k == '"' && filled(value) {
		d.texts++
		d.template.from, d.template.to = s.from, s.to
		d.addContent(kind, value)
		d.keep(value)
	}
}

func (d *decoder) addContent(kind content, value jsontext.Value) {
	d.event.content |= kind
	d.event.size += len(value) - len(`""`)
}

func (d *decoder) keep(quoted []byte) {
	if d.keepText {
		d.kept, _ = jsontext.AppendUnquote(d.kept, quoted) // invalid UTF-8 is replaced
	}
}

// toolCall reads a value that may hold part of a tool call.
func (d *decoder) toolCall() { d.toolCallAt(d.span()) }

func (d *decoder) toolCallAt(s span) {
	if value := d.valueAt(s); filled(value) {
		d.addContent(answer, value)
	}
}

// requestID reads the server's name for the request.
func (d *decoder) requestID() {
	if value := d.value(); len(d.id) == 0 && value.Kind() == '"' {
		d.id, _ = jsontext.AppendUnquote(d.id, value) // invalid UTF-8 is replaced
	}
}

// finishReason reads one. Among several choices, one that did not succeed speaks for all.
func (d *decoder) finishReason() {
	value := d.value()
	// Some gateways spell "none yet" as a string.
	if blank(value) || string(value) == `"null"` || unsuccessful(d.event.finish) {
		return
	}
	if value.Kind() == '"' {
		value, _ = jsontext.AppendUnquote(nil, value) // invalid UTF-8 is replaced
	}
	d.event.finish = string(value)
}

// failure reads a value that holds an error, unless it is blank.
func (d *decoder) failure() {
	switch d.json.PeekKind() {
	case '[':
		for range d.elements {
			d.failure()
		}
	case '{':
		for range d.members {
			d.failure()
		}
	default:
		d.event.failed = !blank(d.value()) || d.event.failed
	}
}

// count reads a whole number that is written as one. Anything else is NoCount.
func (d *decoder) count() int {
	if value := d.value(); value.Kind() == '0' {
		if n, err := strconv.ParseUint(string(value), 10, 31); err == nil {
			return int(n)
		}
	}
	return NoCount
}

// countOf reads an object, and returns the count in one of its members.
func (d *decoder) countOf(member string) int {
	n := NoCount
	for name := range d.members {
		if string(name) == member {
			n = d.count()
		}
	}
	return n
}

func (d *decoder) value() jsontext.Value {
	value, err := d.json.ReadValue()
	d.fail(err)
	return value
}

func (d *decoder) token() {
	_, err := d.json.ReadToken()
	d.fail(err)
}

func (d *decoder) fail(err error) {
	if err != nil {
		d.err = cmp.Or(d.err, err)
	}
}

// filled reports whether value is a string, list or object with something in it.
func filled(value jsontext.Value) bool {
	switch value.Kind() {
	case '"':
		return len(value) > 2
	case '[', '{':
		return len(bytes.TrimSpace(value[1:len(value)-1])) > 0
	}
	return false
}

// blank reports whether value is null, false, 0 or empty.
func blank(value jsontext.Value) bool {
	return !filled(value) && value.Kind() != 't' && (value.Kind() != '0' || string(value) == "0")
}
