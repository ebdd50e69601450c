package loadcore

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/transport"
)

// maxErrorBody is how much of a body that is no stream is searched for the server's message.
const maxErrorBody = 16 << 10

const noReply = "the connection ended before any reply"

// stream reads replies into records. This is the per-chunk path: it takes no lock and allocates nothing.
type stream struct {
	decoder  transport.EventDecoder
	timeline api.Timeline
	x        *exchange
	sock     transport.Socket
	timedIn  int    // the read that brought the latest timed event, until its blur is counted
	opening  []byte // the start of a body that does not claim to be a stream
}

// read fills x's record. awaited is how the wait for the first byte ended. It
// returns when the reply ended, and the reply if its connection may be sound.
func (s *stream) read(x *exchange, conn *transport.Conn, awaited error) (answer *transport.Reply, ended time.Time) {
	s.x, s.sock, s.timedIn, s.opening = x, conn.Socket, 0, nil
	if awaited != nil {
		return nil, s.broke(ConnectError, noReply, awaited)
	}
	answer, err := conn.ReadReply()
	if err != nil {
		return nil, s.broke(Truncated, "the reply stopped in its headers", err)
	}
	x.record.Status, x.request = answer.Status, nil
	if answer.Status != http.StatusOK {
		s.refusal(answer)
		return answer, s.sock.Arrival().At
	}
	if coding := answer.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, s.failed(Malformed, "the reply is compressed ("+coding+"), which hides its timing; turn compression off")
	}

	s.decoder.Reset()
	s.timeline.Reset(x.route.api, x.record.AskedOutput, x.route.runner.options.KeepText)
	ended = s.events(answer)
	r, t := &x.record, &s.timeline
	r.Chunks, r.Gaps, r.FinishReason = t.Chunks, t.Gaps, api.Clean(t.Finish, x.route.secrets)
	r.PromptTokens, r.OutputTokens, r.CachedTokens = t.Usage.Prompt, t.Usage.Output, t.Usage.Cached
	r.Text = x.route.secrets.Parts(t.Text())
	if r.Outcome != Completed {
		return nil, ended // closing tells the engine to stop
	}
	return answer, ended
}

func (s *stream) refusal(answer *transport.Reply) {
	var body []byte
	for len(body) < maxErrorBody {
		data, err := answer.Next()
		if err != nil {
			break
		}
		body = append(body, data...)
	}
	message := api.Message(body)
	if location := answer.Header.Get("Location"); answer.Status/100 == 3 && location != "" {
		message = "redirects are not followed; use the final address: " + location
	} else if message == "" {
		message = http.StatusText(answer.Status)
	}
	s.failed(HTTPError, message)
}

// events follows the stream to its end, and sets the outcome.
func (s *stream) events(answer *transport.Reply) (ended time.Time) {
	labelled := strings.HasPrefix(strings.ToLower(answer.Header.Get("Content-Type")), "text/event-stream")
	for deadline := s.x.deadline(); ; {
		data, err := answer.Next()
		arrival := s.sock.Arrival()
		if s.timedIn == arrival.Read && (err == nil || errors.Is(err, io.EOF)) {
			s.blurred()
		}
		switch {
		case err != nil:
			return s.endOfBody(answer, err)
		case arrival.At.After(deadline):
			s.blurred() // perhaps it came in time, and we were late
			return s.failed(Timeout, "")
		case !labelled && s.timeline.Events == 0 && len(s.opening) < maxErrorBody:
			s.opening = append(s.opening, data...)
		}
		if err := s.decode(data, arrival); err != nil {
			if _, said := errors.AsType[api.EngineError](err); said {
				return s.failed(StreamError, err.Error())
			}
			return s.failed(Malformed, err.Error())
		}
		if s.timeline.Done {
			return s.properEnd()
		}
	}
}

func (s *stream) decode(data []byte, arrival transport.Arrival) error {
	s.decoder.Feed(data)
	for !s.timeline.Done {
		event, ok, err := s.decoder.Next()
		if !ok {
			return err
		}
		timed, err := s.timeline.Add(event, max(s.x.offset(arrival.At), s.x.record.Sent))
		if err != nil {
			return err
		}
		if timed {
			s.timedIn, s.x.record.ReadLag = arrival.Read, max(s.x.record.ReadLag, arrival.Lag)
			if arrival.Full || s.decoder.Buffered() > 0 {
				s.blurred()
			}
		}
	}
	return nil
}

// blurred notes that a timed event shared its read, and so its stamp, with later bytes.
func (s *stream) blurred() {
	s.timedIn, s.x.record.ReadLag = 0, max(s.x.record.ReadLag, s.sock.Blur())
}

func (s *stream) endOfBody(answer *transport.Reply, err error) time.Time {
	t := &s.timeline
	switch {
	case !errors.Is(err, io.EOF):
		return s.broke(Truncated, fmt.Sprintf("the stream was cut after %d chunks", t.Chunks), err)
	case t.Events == 0 && len(s.opening) > 0:
		return s.failed(Malformed, fmt.Sprintf("the reply is %q, not an event stream: %s",
			answer.Header.Get("Content-Type"), api.Message(s.opening)))
	case t.Finish == "":
		return s.failed(Truncated, fmt.Sprintf("the stream ended after %d chunks, without a finish reason or [DONE]", t.Chunks))
	case !s.x.route.doneOptional:
		return s.failed(Truncated, "the stream ended without [DONE]")
	}
	return s.properEnd()
}

func (s *stream) properEnd() time.Time {
	r, t := &s.x.record, &s.timeline
	if t.Chunks == 0 && (t.Usage.Output == NoCount || t.End == 0) {
		return s.failed(Empty, "the stream ended with neither content nor usage")
	}
	r.Outcome, r.Textless = Completed, t.Chunks == 0
	r.TTFT, r.E2EL, r.Ended = t.First-r.Start, t.End-r.Start, t.End
	if t.Answer > 0 {
		r.Answer = t.Answer - r.Start
	}
	return s.sock.Arrival().At
}

// failed records a failure that the latest bytes showed.
func (s *stream) failed(outcome Outcome, message string) time.Time {
	at := s.sock.Arrival().At
	s.x.fail(outcome, message, at)
	return at
}

// broke records a failure of the connection itself.
func (s *stream) broke(outcome Outcome, what string, err error) time.Time {
	message := what + ": " + err.Error()
	if _, bad := errors.AsType[transport.ProtocolError](err); bad {
		outcome, message = Malformed, err.Error()
	} else if errors.Is(err, transport.ErrInterrupted) && s.x.route.runner.sending.Err() != nil {
		outcome, message = Cancelled, "cancelled before its end"
	} else if transport.Exhausted(err) {
		outcome = ClientError
	}
	now := time.Now()
	s.x.fail(outcome, message, now)
	return now
}
