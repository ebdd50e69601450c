package loadcore

import (
	"encoding/hex"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"time"

	"github.com/loadline/loadline/internal/api"
)

// Phase is the part of a schedule that a request belongs to.
type Phase string

// Only requests of the Window phase are scored.
const (
	LeadIn Phase = "lead_in" // fills the queue before the window
	Window Phase = "window"
	Tail   Phase = "tail"  // keeps the load on while the window's requests finish
	Probe  Phase = "probe" // one token, outside any concurrency cap, reported apart
)

// Outcome is how a request ended. Every scheduled request has exactly one.
type Outcome string

// Completed is the only success.
const Completed Outcome = "completed"

// Outcomes that the engine answers for. They are data.
const (
	HTTPError     Outcome = "http_error"     // a status other than 200
	StreamError   Outcome = "stream_error"   // an error event, or a finish reason that means failure
	UnknownFinish Outcome = "unknown_finish" // a finish reason that is not known to mean success
	Runaway       Outcome = "runaway"        // cut off, far past the tokens that it asked for
	Truncated     Outcome = "truncated"      // the stream stopped before its proper end
	Empty         Outcome = "empty"          // it ended without a token
	Malformed     Outcome = "malformed"      // not HTTP, not SSE, not JSON, or past a size limit
	Timeout       Outcome = "timeout"        // still open at the request timeout
	Skipped       Outcome = "skipped"        // a turn that was not sent, because an earlier one of its session failed
	ConnectError  Outcome = "connect_error"  // no connection, or one that broke before any reply
)

// Outcomes that loadline answers for.
const (
	ClientError Outcome = "client_error" // this host ran out of descriptors, ports or memory
	Cancelled   Outcome = "cancelled"    // sent, then abandoned: an interrupt or an expired lease
	NotSent     Outcome = "not_sent"     // sending had stopped before it was due
	Lost        Outcome = "lost"         // its agent never reported it
)

// NoCount stands for a token count that the server did not report.
const NoCount = -1

// Digest is a SHA-256 sum. Its text form is lowercase hexadecimal.
type Digest [32]byte

// String returns the text form.
func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// MarshalText returns the text form.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// AppendText appends the text form.
func (d Digest) AppendText(text []byte) ([]byte, error) { return hex.AppendEncode(text, d[:]), nil }

// UnmarshalText reads the text form.
func (d *Digest) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(d)) {
		return fmt.Errorf("a SHA-256 digest has 64 hexadecimal digits, not %d", len(text))
	}
	_, err := hex.Decode(d[:], text)
	return err
}

// Record is what happened to one request. Every figure is computed from records.
//
// Scheduled, Start, Sent and Ended are offsets from the start of the trial. The
// last three are Scheduled plus time that passed on one host's monotonic clock,
// so steering that clock towards the coordinator's never changes a latency.
type Record struct {
	Index      int    `json:"index"` // position in the trial's schedule
	Phase      Phase  `json:"phase"`
	Agent      string `json:"agent"`
	Endpoint   int    `json:"endpoint"` // position in the arm's list of endpoints
	BodySHA256 Digest `json:"body_sha256"`
	// Class and Adapter are the slot's.
	Class   int `json:"class,omitzero"`
	Adapter int `json:"adapter,omitzero"`
	// Turn and Repeated are the slot's. For a turn after the first, BodySHA256 covers what the turn adds to its history.
	Turn     int     `json:"turn,omitzero"`
	Repeated float64 `json:"repeated_share,omitzero"`

	Outcome      Outcome `json:"outcome"`
	Status       int     `json:"status"` // HTTP status; 0 without a reply
	Error        string  `json:"error"`  // the server's words, or ours
	FinishReason string  `json:"finish_reason"`
	// RequestID is the server's name for the request: from a header such as x-request-id, or else from the stream.
	RequestID string `json:"request_id,omitempty"`

	Scheduled time.Duration `json:"scheduled_ns"`
	// Start is when the latency clock started: Scheduled, or Sent at an unbounded rate.
	// For a turn after the first it is when that fell due, and Scheduled is its session's arrival.
	Start time.Duration `json:"start_ns"`
	Sent  time.Duration `json:"sent_ns"`
	// Ended is Start+E2EL for a completed request, and otherwise when it failed.
	Ended time.Duration `json:"ended_ns"`

	// SendLag is how late loadline itself sent the request.
	SendLag time.Duration `json:"send_lag_ns"`
	// ReadLag bounds how far a late read may have moved any of its stamps.
	ReadLag time.Duration `json:"read_lag_ns"`
	// SlotWait is the wait for a concurrency slot, which is not client delay.
	SlotWait time.Duration `json:"slot_wait_ns"`
	// Connect is how long the dial and handshake took, ahead of time or not; 0 on a reused connection.
	Connect time.Duration `json:"connect_ns"`

	// TTFT, Answer and E2EL run from Start. They are zero unless the request completed.
	TTFT time.Duration `json:"ttft_ns"`
	// Answer runs to the first content that is not reasoning; 0 if there was none.
	Answer time.Duration `json:"answer_ns"`
	E2EL   time.Duration `json:"e2el_ns"`

	Chunks   int  `json:"chunks"`   // events with content; never assumed to be tokens
	Textless bool `json:"textless"` // completed with usage but without any content
	// Bursts counts the runs of such events that arrived together, under 100 µs apart.
	// It is 0 in a record from release 1, as are the next two.
	Bursts int `json:"bursts,omitzero"`
	// FirstBurstTokens estimates the tokens in the first burst. TPOT assumes one, so more make it read low.
	FirstBurstTokens int `json:"first_burst_tokens,omitzero"`
	// Buffered says that the reply arrived all at once, or nearly, so that its TPOT is unknown.
	Buffered bool `json:"buffered,omitzero"`

	// Whole says that its API has no stream, so that only E2EL means anything, and TTFT repeats it.
	Whole bool `json:"whole,omitzero"`
	// Units is the work of such a request, if it completed: inputs, documents or seconds of audio. It is 0 if unknown.
	Units float64 `json:"units,omitzero"`

	// The server's usage figures, or NoCount. OutputTokens includes reasoning, wherever the server counted it.
	PromptTokens int `json:"prompt_tokens"`
	OutputTokens int `json:"output_tokens"`
	CachedTokens int `json:"cached_tokens"`
	// HiddenTokens are the reasoning tokens among OutputTokens that were never streamed.
	HiddenTokens int `json:"hidden_tokens,omitzero"`
	// What the workload asked for. AskedPrompt is NoCount where it does not know.
	AskedPrompt int `json:"asked_prompt_tokens"`
	AskedOutput int `json:"asked_output_tokens"`

	// Gaps are the microseconds between events with content.
	Gaps []uint32 `json:"gaps_us"`
	// Text is the generated text, kept only on request.
	Text string `json:"text,omitempty"`
}

// WasSent reports whether loadline tried to deliver the request, so that Sent and SendLag mean something.
func (r *Record) WasSent() bool {
	return r.Outcome != NotSent && r.Outcome != Lost && r.Outcome != Skipped
}

// ClientDelay is the most that loadline itself added to the request's figures.
func (r *Record) ClientDelay() time.Duration { return r.SendLag + r.ReadLag }

// StreamedTokens are the output tokens that came between TTFT and E2EL, or NoCount.
func (r *Record) StreamedTokens() int { return r.OutputTokens - r.HiddenTokens }

// TPOT is the time for each streamed token after the first. There is none for a
// failed request, a one-token reply, a reply without usage, or a buffered one.
func (r *Record) TPOT() (tpot time.Duration, ok bool) {
	if r.Outcome != Completed || r.StreamedTokens() < 2 || r.Buffered {
		return 0, false
	}
	return (r.E2EL - r.TTFT) / time.Duration(r.StreamedTokens()-1), true
}

// ITL yields the Gaps that a reader waited through. Those within a burst, and all
// those of a buffered reply, are left out: they time a buffer and not the engine.
func (r *Record) ITL() iter.Seq[uint32] {
	return func(yield func(micros uint32) bool) {
		for _, gap := range r.Gaps {
			together := r.Buffered || r.Bursts > 0 && int64(gap) < api.BurstGap.Microseconds()
			if !together && !yield(gap) {
				return
			}
		}
	}
}

// plainReason leaves out a finish reason that is a sentence, which could make a kind of every request.
var plainReason = regexp.MustCompile(`^[A-Za-z_-]{1,40}$`)

// FailureKind names a failure for counting: the outcome, or "http_429", "unknown_finish:cancelled" and the like.
func (r *Record) FailureKind() string {
	switch {
	case r.Outcome == HTTPError:
		return "http_" + strconv.Itoa(r.Status)
	case r.Outcome == UnknownFinish && plainReason.MatchString(r.FinishReason):
		return string(r.Outcome) + ":" + r.FinishReason
	}
	return string(r.Outcome)
}
