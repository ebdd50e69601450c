package transport

import (
	"bytes"
	"errors"
)

// MaxEvent is the most data that one event may hold.
const MaxEvent = 16 << 20

const (
	byteOrderMark = "\xef\xbb\xbf"
	maxLine       = len(byteOrderMark) + len("data: ") + MaxEvent
)

// Errors of a stream. None can be recovered from.
var (
	ErrTooLarge = errors.New("an SSE event or line is longer than the limit of 16 MiB")
	ErrNotData  = errors.New("an SSE line is neither blank, a comment nor data")
)

// Event is one dispatched event. Its slices hold until the next call of Next or Feed.
type Event struct {
	Type []byte // empty unless the stream named one
	Data []byte
}

// EventDecoder turns bytes into events. The zero value is ready. As the grammar
// demands, an event that lacks its closing blank line is never delivered. Unlike
// a browser, it delivers a named event without data: the name may be "error".
type EventDecoder struct {
	// Strict refuses every field but "data:", where the grammar ignores the unknown ones.
	Strict bool

	input   []byte
	partial []byte // a line whose end has not come
	kind    []byte
	data    []byte
	hasData bool
	afterCR bool // the last line ended in CR, so a LF that follows belongs to it
	begun   bool
}

// Reset readies the decoder for another stream. It keeps buffers of ordinary size.
func (d *EventDecoder) Reset() {
	*d = EventDecoder{Strict: d.Strict, partial: recycle(d.partial), data: recycle(d.data)}
}

func recycle(buffer []byte) []byte {
	if cap(buffer) > 16<<10 {
		return nil
	}
	return buffer[:0]
}

// Feed supplies the next bytes. Call Next until it has no event before feeding or changing them again.
func (d *EventDecoder) Feed(input []byte) { d.input = input }

// Buffered is the number of bytes fed and not yet decoded.
func (d *EventDecoder) Buffered() int { return len(d.input) }

// Next returns the next event, or false when it needs more bytes.
func (d *EventDecoder) Next() (event Event, ok bool, err error) {
	for {
		line, ok, err := d.line()
		if !ok {
			return Event{}, false, err
		}
		if len(line) > 0 {
			if err := d.field(line); err != nil {
				return Event{}, false, err
			}
			continue
		}
		event, ok = Event{Type: d.kind, Data: d.data}, d.hasData || len(d.kind) > 0
		d.kind, d.data, d.hasData = d.kind[:0], d.data[:0], false
		if ok {
			return event, true, nil
		}
	}
}

func (d *EventDecoder) line() (line []byte, ok bool, err error) {
	d.skipLF()
	end := lineEnd(d.input)
	if len(d.partial)+end > maxLine {
		return nil, false, ErrTooLarge
	}
	if end == len(d.input) {
		d.partial, d.input = append(d.partial, d.input...), nil
		return nil, false, nil
	}
	line, d.afterCR, d.input = d.input[:end], d.input[end] == '\r', d.input[end+1:]
	d.skipLF()
	if len(d.partial) > 0 {
		line = append(d.partial, line...)
		d.partial = line[:0]
	}
	if !d.begun {
		line, d.begun = bytes.TrimPrefix(line, []byte(byteOrderMark)), true
	}
	return line, true, nil
}

func (d *EventDecoder) skipLF() {
	if d.afterCR && len(d.input) > 0 {
		d.input, d.afterCR = bytes.TrimPrefix(d.input, []byte("\n")), false
	}
}

// lineEnd returns the position of the first CR or LF, or else the length.
func lineEnd(input []byte) int {
	if lf := bytes.IndexByte(input, '\n'); lf >= 0 {
		input = input[:lf]
	}
	if cr := bytes.IndexByte(input, '\r'); cr >= 0 {
		return cr
	}
	return len(input)
}

func (d *EventDecoder) field(line []byte) error {
	name, value, hasColon := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch {
	case len(name) == 0: // a comment
	case d.Strict && (string(name) != "data" || !hasColon):
		return ErrNotData
	case string(name) == "data":
		if d.hasData {
			d.data = append(d.data, '\n')
		}
		if len(d.data)+len(value) > MaxEvent {
			return ErrTooLarge
		}
		d.data, d.hasData = append(d.data, value...), true
	case string(name) == "event":
		d.kind = append(d.kind[:0], value...)
	}
	return nil
}
