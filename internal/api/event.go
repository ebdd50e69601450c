package api

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// NoCount stands for a token count that the server did not report.
const NoCount = -1

// Usage holds the server's token counts, or NoCount.
type Usage struct{ Prompt, Output, Cached int }

func noUsage() Usage { return Usage{NoCount, NoCount, NoCount} }

// event is what one event of a completions or chat stream says.
type event struct {
	answer    bool // text or a tool call
	reasoning bool
	role      bool
	failed    bool // it holds an error
	finish    string
	usage     Usage
}

func (e *event) hasContent() bool { return e.answer || e.reasoning }

// parser reads events. It allocates nothing for one that only carries content.
type parser struct {
	keepText bool
	text     []byte

	input    bytes.Buffer
	decoder  jsontext.Decoder
	event    event
	err      error
	texts    int // strings of generated text in the event
	likeness likeness
}

// A token may end inside a character, and engines pass such bytes on.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

func (p *parser) parse(data []byte) (*event, error) {
	if text, ok := p.likeness.match(data); ok {
		p.keep(text)
		return &p.event, nil
	}
	p.input = *bytes.NewBuffer(data)
	p.decoder.Reset(&p.input, lenient...)
	p.event, p.err, p.texts = event{usage: noUsage()}, nil, 0
	p.likeness.forget()
	if p.decoder.PeekKind() != '{' {
		return nil, errors.New("not a JSON object")
	}
	p.top()
	if _, err := p.decoder.ReadToken(); p.err == nil && !errors.Is(err, io.EOF) {
		p.err = errors.New("text after the JSON object")
	}
	if p.err == nil && p.texts == 1 {
		p.likeness.learn(data)
	}
	return &p.event, p.err
}

func (p *parser) top() {
	for name := range p.members {
		switch string(name) {
		case "choices":
			p.choices()
		case "usage":
			p.usage()
		case "timings":
			for name := range p.members {
				if value := p.valueOf(name, "cache_n"); p.event.usage.Cached == NoCount {
					p.event.usage.Cached = count(value)
				}
			}
		case "error":
			p.event.failed = p.value().Kind() != 'n' || p.event.failed
		case "object":
			p.event.failed = string(p.value()) == `"error"` || p.event.failed
		default:
			p.value()
		}
	}
}

func (p *parser) choices() {
	if p.decoder.PeekKind() != '[' {
		if p.value().Kind() != 'n' {
			p.fail(errors.New(`"choices" is not a list`))
		}
		return
	}
	for p.token(); p.err == nil && p.decoder.PeekKind() != ']'; {
		for name := range p.members {
			switch string(name) {
			case "text":
				p.event.answer = p.content(true) || p.event.answer
			case "delta":
				p.delta()
			case "finish_reason":
				if value := p.value(); value.Kind() == '"' && len(value) > 2 && !Aborted(p.event.finish) {
					reason, _ := jsontext.AppendUnquote(nil, value) // invalid UTF-8 is replaced
					p.event.finish = string(reason)
				}
			default:
				p.value()
			}
		}
	}
	p.token()
}

func (p *parser) delta() {
	reasoned := false // some releases send the same reasoning under both names
	for name := range p.members {
		switch string(name) {
		case "content", "refusal":
			p.event.answer = p.content(true) || p.event.answer
		case "reasoning", "reasoning_content":
			reasoned = p.content(!reasoned) || reasoned
		case "tool_calls", "function_call":
			p.event.answer = filled(p.value()) || p.event.answer
		case "role":
			p.event.role = filled(p.value())
		default:
			p.value()
		}
	}
	p.event.reasoning = p.event.reasoning || reasoned
}

// content reads a value that may hold generated text, and reports whether it does.
func (p *parser) content(keep bool) bool {
	value := p.value()
	switch kind := value.Kind(); {
	case kind == '"' && filled(value):
		p.texts++
		end := int(p.decoder.InputOffset())
		p.likeness.from, p.likeness.to = end-len(value), end
		if keep {
			p.keep(value)
		} else {
			p.texts++ // a string that is not kept cannot stand for the event
		}
	case kind == '0' || kind == 't' || kind == 'f':
		p.fail(fmt.Errorf("generated text is %.20s, not a string", value))
	}
	return filled(value)
}

func (p *parser) keep(quoted []byte) {
	if p.keepText {
		p.text, _ = jsontext.AppendUnquote(p.text, quoted) // invalid UTF-8 is replaced
	}
}

func (p *parser) usage() {
	for name := range p.members {
		switch string(name) {
		case "prompt_tokens":
			p.event.usage.Prompt = count(p.value())
		case "completion_tokens":
			p.event.usage.Output = count(p.value())
		case "prompt_tokens_details":
			for name := range p.members {
				if cached := count(p.valueOf(name, "cached_tokens")); cached != NoCount {
					p.event.usage.Cached = cached
				}
			}
		default:
			p.value()
		}
	}
}

// members yields the names in the object that comes next; the caller reads each
// value. Anything but an object has no members.
func (p *parser) members(yield func(name []byte) bool) {
	if p.decoder.PeekKind() != '{' {
		p.value()
		return
	}
	for p.token(); p.err == nil && p.decoder.PeekKind() != '}'; {
		name := p.value()
		if p.err != nil {
			return
		}
		if bytes.IndexByte(name, '\\') < 0 {
			name = name[1 : len(name)-1]
		} else {
			name, _ = jsontext.AppendUnquote(nil, name)
		}
		if !yield(name) {
			return
		}
	}
	p.token()
}

// valueOf reads a member's value, and returns it if the member is the wanted one.
func (p *parser) valueOf(name []byte, wanted string) jsontext.Value {
	matches := string(name) == wanted
	if value := p.value(); matches {
		return value
	}
	return nil
}

func (p *parser) value() jsontext.Value {
	value, err := p.decoder.ReadValue()
	p.fail(err)
	return value
}

func (p *parser) token() {
	_, err := p.decoder.ReadToken()
	p.fail(err)
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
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

// count accepts only a whole number that is written as one.
func count(value jsontext.Value) int {
	if value.Kind() != '0' {
		return NoCount
	}
	n, err := strconv.ParseUint(string(value), 10, 31)
	if err != nil {
		return NoCount
	}
	return int(n)
}

// Aborted reports whether a finish reason says that the engine gave up.
func Aborted(finish string) bool { return finish == "abort" || finish == "error" }
