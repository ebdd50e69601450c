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

// requestIDHeaders are where engines and gateways name a request in their logs. The first that is present is kept.
var requestIDHeaders = []string{"X-Request-Id", "Request-Id", "X-Litellm-Call-Id", "Apim-Request-Id", "X-Amzn-Requestid"}

// stream reads replies into records. This is the per-chunk path: it takes no lock and allocates nothing.
type stream struct {
	reply   api.Reply
	x       *exchange
	sock    transport.Socket
	timedIn int    // the read that brought the latest timed event, until its blur is counted
	opening []byte // the start of a body that does not claim to be a stream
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
	x.record.Status = answer.Status
	x.dropRequest()
	for _, name := range requestIDHeaders {
		if id := answer.Header.Get(name); id != "" {
			s.identify(id)
		}
	}
	if answer.Status != http.StatusOK {
		s.refusal(answer)
		return answer, s.sock.Arrival().At
	}
	if coding := answer.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return nil, s.failed(Malformed, "the reply is compressed ("+coding+"), which hides its timing; turn compression off")
	}

	s.reply.Reset(x.route.api, x.record.AskedOutput, x.route.lane.options.KeepText || x.quoted())
	s.reply.Expect(x.work)
	ended = s.events(answer)
	if s.copyReply(); x.record.Outcome != Completed {
		return nil, ended // closing tells the engine to stop
	}
	if x.session != nil {
		x.route.lane.sessions.heard(x, &answer.Header, s.reply.Spoken())
	}
	return answer, ended
}

func (s *stream) identify(id string) {
	if r := &s.x.record; r.RequestID == "" {
		r.RequestID = api.Clean(id, s.x.route.secrets)
	}
}

// copyReply gives the record what the reply said, however it ended, and its times if it completed.
func (s *stream) copyReply() {
	r, reply, tokens, secrets := &s.x.record, &s.reply, s.reply.Tokens(), s.x.route.secrets
	s.identify(reply.ID())
	r.Chunks, r.Bursts, r.Gaps = reply.Chunks, reply.Bursts, reply.Gaps
	if r.FinishReason = api.Clean(reply.Finish, secrets); s.x.route.lane.options.KeepText {
		r.Text = secrets.Parts(reply.Text())
	}
	r.PromptTokens, r.OutputTokens, r.CachedTokens, r.HiddenTokens = tokens.Prompt, tokens.Output, tokens.Cached, tokens.Hidden
	if r.Outcome != Completed {
		return
	}
	r.Whole, r.Units = !s.x.route.api.Streams(), reply.Units
	r.Textless, r.Buffered, r.FirstBurstTokens = reply.Chunks == 0 && !r.Whole, tokens.Buffered, tokens.FirstBurst
	waited := r.Sent - r.Start
	r.TTFT, r.E2EL, r.Ended = waited+reply.First, waited+reply.End, r.Sent+reply.End
	if reply.Answer > 0 {
		r.Answer = waited + reply.Answer
	}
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
	reply := &s.reply
	for deadline := s.x.deadline(); reply.Outcome == ""; {
		data, err := answer.Next()
		arrival := s.sock.Arrival()
		at := max(arrival.At.Sub(s.x.sent), 0)
		if s.timedIn == arrival.Read && (err == nil || errors.Is(err, io.EOF)) {
			s.blurred()
		}
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return s.broke(Truncated, fmt.Sprintf("the stream was cut after %d chunks", reply.Chunks), err)
		case err != nil && reply.Events == 0 && len(s.opening) > 0:
			return s.failed(Malformed, fmt.Sprintf("the reply is %q, not an event stream: %s",
				answer.Header.Get("Content-Type"), api.Message(s.opening)))
		case err != nil:
			reply.Close(at)
			continue
		case arrival.At.After(deadline):
			s.blurred() // perhaps it came in time, and we were late
			return s.failed(Timeout, "")
		case !labelled && reply.Events == 0 && len(s.opening) < maxErrorBody:
			s.opening = append(s.opening, data...)
		}
		if timed, shared := reply.Feed(data, at); timed {
			s.timedIn, s.x.record.ReadLag = arrival.Read, max(s.x.record.ReadLag, arrival.Lag)
			if shared || arrival.Full {
				s.blurred()
			}
		}
	}
	if reply.Outcome != api.Completed {
		return s.failed(Outcome(reply.Outcome), reply.Error)
	}
	s.x.record.Outcome = Completed
	return s.sock.Arrival().At
}

// blurred notes that a timed event shared its read, and so its stamp, with later bytes.
func (s *stream) blurred() {
	s.timedIn, s.x.record.ReadLag = 0, max(s.x.record.ReadLag, s.sock.Blur())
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
	} else if errors.Is(err, transport.ErrInterrupted) && s.x.route.lane.sending.Err() != nil {
		outcome, message = Cancelled, "cancelled before its end"
	} else if transport.Exhausted(err) {
		outcome = ClientError
	}
	now := time.Now()
	s.x.fail(outcome, message, now)
	return now
}
