package api

import "bytes"

// likeness recognises an event that differs from the last one parsed only in
// its text, as nearly all of a stream's events do. Such an event says the same,
// and comparing it costs a small part of what parsing it would.
type likeness struct {
	model    []byte
	from, to int // where the model's quoted text lies
}

func (l *likeness) forget() { l.model = l.model[:0] }

func (l *likeness) learn(data []byte) {
	if len(data) <= 1024 {
		l.model = append(l.model, data...)
	}
}

// match returns the quoted text of data, if that is plain and all else is as in the model.
func (l *likeness) match(data []byte) (quoted []byte, ok bool) {
	if len(l.model) == 0 {
		return nil, false
	}
	head, tail := l.model[:l.from+1], l.model[l.to-1:] // each with its quotation mark
	if len(data) <= len(head)+len(tail) || !bytes.HasPrefix(data, head) || !bytes.HasSuffix(data, tail) {
		return nil, false
	}
	for _, b := range data[len(head) : len(data)-len(tail)] {
		if b < ' ' || b == '"' || b == '\\' {
			return nil, false
		}
	}
	return data[l.from : len(data)-len(tail)+1], true
}
