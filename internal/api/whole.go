package api

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"time"
)

// Work is what a request without a stream asks for.
type Work struct {
	// Rows is how many results its reply must hold.
	Rows int
	// Units is its size in the API's Unit; 0 if the body does not show it.
	Units float64
}

// Work reads a body, before it is due. It is zero for an API that streams.
func (a *API) Work(body []byte) Work {
	if a.Streams() {
		return Work{}
	}
	return a.work(body)
}

// Expect follows Reset, and says what the request asked for.
func (r *Reply) Expect(w Work) { r.work = w }

// maxWhole bounds a reply without a stream, once its vectors are left out.
const maxWhole = 16 << 20

// feedWhole takes the next bytes of a reply without a stream. Its time is that of its last byte.
func (r *Reply) feedWhole(data []byte, at time.Duration) {
	r.Events, r.First, r.End = 1, at, at
	if r.api == Transcription {
		r.body.kept = append(r.body.kept, data...)
	} else {
		r.body.squeeze(data)
	}
	if len(r.body.kept) > maxWhole {
		r.Outcome, r.Error = Malformed, fmt.Sprintf("the reply holds more than %d MiB, not counting its vectors", maxWhole>>20)
	}
}

// judgeWhole is the table of outcomes for a reply without a stream.
func (r *Reply) judgeWhole() (Outcome, string) {
	data := bytes.TrimSpace(r.body.kept)
	if len(data) == 0 {
		return Empty, "the reply has no body"
	}
	e, err := r.decoder.decode(r.api, data)
	switch {
	case r.body.notNumber:
		return Malformed, "a vector holds something that is not a number, such as NaN or null"
	case err != nil:
		return Malformed, fmt.Sprintf("the reply is not the JSON of %s (%v): %.200s", r.api.Path, err, data)
	case e.failed:
		return StreamError, Message(data)
	}
	r.usage.add(e.usage)
	rows, seen := r.decoder.rows, make([]bool, max(r.work.Rows, int(r.work.Units)))
	held := 0
	for _, row := range rows {
		switch {
		case !row.holds:
		case row.index < 0 || row.index >= len(seen) || seen[row.index]:
			return Malformed, fmt.Sprintf("the reply has a second result, or one that was not asked for, at index %d", row.index)
		case row.width != rows[0].width && rows[0].holds:
			return Malformed, fmt.Sprintf("the reply has vectors of both %d and %d numbers", rows[0].width, row.width)
		default:
			seen[row.index], held = true, held+1
		}
	}
	if held == 0 {
		return Empty, fmt.Sprintf("the reply holds no result: %.200s", data)
	} else if held < r.work.Rows {
		return Truncated, fmt.Sprintf("the reply holds %d of the %d results that were asked for", held, r.work.Rows)
	}
	if r.Units = r.work.Units; e.seconds > 0 && e.seconds < maxSeconds {
		r.Units = cmp.Or(r.Units, e.seconds)
	}
	return Completed, ""
}

// maxSeconds is more audio than any request can hold.
const maxSeconds = 1e6

// squeezer keeps JSON without its bulk, as that arrives: a list of numbers becomes a list that
// holds its length, and a long string loses its end. It searches for bytes and parses no number,
// so that megabytes of vectors do not hold up the reading of other replies.
type squeezer struct {
	kept  []byte
	state squeezeState
	// count is the commas of a vector, or the bytes of a string.
	count     int
	notNumber bool
}

type squeezeState uint8

const (
	inStructure squeezeState = iota
	atListStart
	inVector
	inString
	inEscape
)

func (s *squeezer) reset() { *s = squeezer{kept: s.kept[:0]} }

func (s *squeezer) squeeze(data []byte) {
	for len(data) > 0 {
		switch b := data[0]; {
		case s.state == inVector:
			data = s.vector(data)
		case s.state == inString && s.count >= MaxMessage && b != '"' && b != '\\':
			data = data[plainRun(data):]
		case s.state == inString || s.state == inEscape:
			s.stringByte(b)
			data = data[1:]
		case b == ' ' || b == '\n' || b == '\r' || b == '\t':
			if data = data[1:]; s.state == inStructure {
				s.kept = append(s.kept, b)
			}
		case s.state == atListStart && (b == '-' || '0' <= b && b <= '9'):
			s.state, s.count = inVector, 0
		default:
			s.kept, s.state, s.count, data = append(s.kept, b), inStructure, 0, data[1:]
			switch b {
			case '[':
				s.state = atListStart
			case '"':
				s.state = inString
			}
		}
	}
}

func (s *squeezer) vector(data []byte) (rest []byte) {
	numbers, _, ends := bytes.Cut(data, []byte("]"))
	s.count += bytes.Count(numbers, []byte(","))
	for _, letter := range []byte("nN") { // null, inf, Infinity, nan and NaN
		s.notNumber = s.notNumber || bytes.IndexByte(numbers, letter) >= 0
	}
	if ends {
		s.kept, s.state = strconv.AppendInt(s.kept, int64(s.count+1), 10), inStructure
	}
	return data[len(numbers):]
}

// stringByte keeps the start of a string. The escape that ends that start may be cut, so \u is kept as text.
func (s *squeezer) stringByte(b byte) {
	switch escaped := s.state == inEscape; {
	case !escaped && b == '"':
		s.kept, s.state = append(s.kept, b), inStructure
	case !escaped && b == '\\':
		s.state = inEscape
	default:
		if s.state = inString; s.count >= MaxMessage {
			return
		}
		if escaped && b == 'u' {
			s.kept = append(s.kept, '\\')
		}
		if s.count++; escaped {
			s.kept = append(s.kept, '\\')
		}
		s.kept = append(s.kept, b)
	}
}

// plainRun is the length of data before its first quotation mark or backslash.
func plainRun(data []byte) int {
	for _, special := range []byte(`"\`) {
		if at := bytes.IndexByte(data, special); at >= 0 {
			data = data[:at]
		}
	}
	return len(data)
}
