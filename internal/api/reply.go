package api

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/loadline/loadline/internal/transport"
)

// Summary is what a reply has said, and when. Its times run from the send.
type Summary struct {
	// Outcome is empty until the reply has ended. Error explains any but Completed.
	Outcome Outcome
	Error   string

	Events int // all but pings and [DONE]
	Chunks int // events with content
	Finish string
	// First is the first content, or without any the first event that does more than open the reply.
	First time.Duration
	// Answer is the first content that is not reasoning; 0 if there was none.
	Answer time.Duration
	// End is the later of the finish reason and the last content.
	End  time.Duration
	Gaps []uint32 // microseconds
	// Bursts counts the runs of content that arrived together.
	Bursts int
	// Units is the work of a completed reply without a stream, in its API's Unit; 0 if that is unknown.
	Units float64
}

// Reply follows one reply after another. This is the per-chunk path: it takes no lock and allocates nothing.
type Reply struct {
	Summary
	progress
	stream  transport.EventDecoder
	body    squeezer // of a reply without a stream
	decoder decoder
}

// progress is the rest of what is known of one reply.
type progress struct {
	api   *API
	asked int // output tokens; 0 if that is not known
	work  Work

	usage       usage
	content     content
	spoke       bool // an event did more than open the reply
	lastContent time.Duration
	textBytes   int
	first       struct{ chunks, textBytes int } // of the first burst
	thought     int                             // bytes of the kept text up to the end of the reasoning
	reasoned    int                             // events with reasoning
	choices     int                             // beyond the first
	bytes       int

	done, closed bool // the API's last event came; the body ended cleanly
	engineError  string
	badEvent     error
}

// Reset starts a reply to a request for so many tokens, or 0 if that is not known.
func (r *Reply) Reset(api *API, asked int, keepText bool) {
	asked = max(asked, 0)
	r.Summary = Summary{Gaps: make([]uint32, 0, min(asked, 4096))}
	r.progress = progress{api: api, asked: asked, usage: noUsage()}
	r.decoder.reset(keepText)
	r.stream.Reset()
	r.body.reset()
}

// ID is the server's name for the request, if the stream gave one.
func (r *Reply) ID() string { return string(r.decoder.id) }

// Text is the generated text, if it was kept.
func (r *Reply) Text() string { return string(r.decoder.kept) }

// Spoken is the part of Text that follows any reasoning, which is what a chat's history holds.
func (r *Reply) Spoken() string { return string(r.decoder.kept[r.thought:]) }

// Feed takes the next bytes of the body, until there is an outcome. It reports whether a figure
// rests on their time, and whether later bytes share that time with the event that it rests on.
func (r *Reply) Feed(data []byte, at time.Duration) (timed, shared bool) {
	if !r.api.Streams() {
		r.feedWhole(data, at)
		return true, false
	}
	r.bytes += len(data)
	r.stream.Feed(data)
	for r.Outcome == "" && r.stream.Buffered() > 0 {
		raw, ok, err := r.stream.Next()
		if r.badEvent = err; ok && r.add(raw, at) {
			timed, shared = true, shared || r.stream.Buffered() > 0
		}
		r.judge()
	}
	return timed, shared
}

// Close says that the body ended cleanly. There is then an outcome.
func (r *Reply) Close(at time.Duration) {
	if !r.api.Streams() {
		r.Outcome, r.Error = r.judgeWhole()
		return
	}
	// A last event that lacks its blank line may be an error, or the sign of a cut.
	r.Feed([]byte("\n\n"), at)
	r.closed = true
	r.judge()
}

// add takes the next event, and reports whether a figure rests on its time.
func (r *Reply) add(raw transport.Event, at time.Duration) (timed bool) {
	data := bytes.TrimSpace(raw.Data)
	switch {
	case len(raw.Type) > 0 && namesAnError(raw.Type):
		r.engineError = cmp.Or(Message(data), "the server sent an error event, with no message")
		return false
	case len(data) == 0 || string(raw.Type) == "ping":
		return false
	case string(data) == "[DONE]":
		r.done = true
		return false
	}
	r.Events++
	e, err := r.decoder.decode(r.api, data)
	switch {
	// Transformers does not escape its message, so the JSON around it may be broken.
	case err == nil && e.failed, err != nil && bytes.HasPrefix(data, []byte(`{"error"`)):
		r.engineError = cmp.Or(Message(data), string(data))
		return false
	case err != nil:
		r.badEvent = fmt.Errorf("a bad event (%w): %.2000s", err, data)
		return false
	}
	r.usage.add(e.usage)
	r.choices, r.done = max(r.choices, e.choice), e.last
	if e.finish != "" {
		r.Finish, r.End = e.finish, at
	}
	if e.content != 0 {
		r.addContent(e, at)
		return true
	}
	if r.Chunks > 0 || e.opening && e.finish == "" {
		return e.finish != ""
	}
	// These times stand only if no content ever comes.
	if timed = e.finish != ""; !r.spoke {
		r.First, r.spoke, timed = at, true, true
	}
	if r.Finish == "" {
		r.End, timed = at, true
	}
	return timed
}

func namesAnError(name []byte) bool {
	const word = "error"
	return len(name) >= len(word) && bytes.EqualFold(name[len(name)-len(word):], []byte(word))
}

func (r *Reply) addContent(e *event, at time.Duration) {
	rounded := at.Round(time.Microsecond) // rounding the times, not the gaps, keeps their sum true
	if r.Chunks == 0 {
		r.First, r.spoke, r.Bursts = at, true, 1
	} else {
		gap := rounded - r.lastContent
		r.Gaps = append(r.Gaps, uint32(min(max(gap.Microseconds(), 0), math.MaxUint32)))
		if gap >= BurstGap {
			r.Bursts++
		}
	}
	if e.content&^r.content&answer != 0 {
		r.Answer = at
	}
	if e.content&reasoning != 0 {
		r.reasoned++
	}
	if e.content == reasoning {
		r.thought = len(r.decoder.kept)
	}
	r.Chunks++
	if r.textBytes += e.size; r.Bursts == 1 {
		r.first.chunks, r.first.textBytes = r.Chunks, r.textBytes
	}
	r.content, r.lastContent, r.End = r.content|e.content, rounded, at
}
