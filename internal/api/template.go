package api

import (
	"bytes"
	"strings"
)

// template recognises an event that differs from the last one parsed only in
// its text, as nearly all of a stream's events do. Such an event says the same,
// and comparing it costs a small part of what parsing it would.
type template struct {
	event    []byte
	from, to int // where the event's quoted text lies
}

func (t *template) forget() { t.event = t.event[:0] }

func (t *template) learn(data []byte) {
	if len(data) <= 1024 {
		t.event = append(t.event, data...)
	}
}

// match returns the quoted text of data, if that has only the commonest escapes and all else is as in the one learnt.
func (t *template) match(data []byte) (quoted []byte, ok bool) {
	if len(t.event) == 0 {
		return nil, false
	}
	head, tail := t.event[:t.from+1], t.event[t.to-1:] // each with its quotation mark
	if len(data) <= len(head)+len(tail) || !bytes.HasPrefix(data, head) || !bytes.HasSuffix(data, tail) {
		return nil, false
	}
	text := data[len(head) : len(data)-len(tail)]
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '\\' && i+1 < len(text) && strings.IndexByte(`"\nt`, text[i+1]) >= 0:
			i++
		case b < ' ' || b == '"' || b == '\\':
			return nil, false
		}
	}
	return data[t.from : len(data)-len(tail)+1], true
}
