package loadcore

import (
	"strconv"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/api"
)

// exchange is one request on its way to becoming a record. One goroutine has it at a time.
type exchange struct {
	record    Record
	request   *[]byte // nil once it is not needed
	route     *route
	work      api.Work
	holdsSlot bool
	session   *session      // nil for a single request
	waited    time.Duration // from its session's arrival until it was due

	due time.Time // when it was scheduled, on this host's clock
	// sent is when it was written, less any wait for the server to accept the
	// connection: that wait belongs to its latency, not to our delay.
	sent  time.Time
	dials int // made for it alone
	// final says that its connection was new, so that a close is the server's answer to it.
	final bool
}

// Exchanges and their bytes are used again, so that the collector seldom has to run.
var (
	spareExchanges = sync.Pool{New: func() any { return new(exchange) }}
	spareBytes     = sync.Pool{New: func() any { return new([]byte) }}
)

// newExchange returns that of a request that has not been sent. It is the outbox that frees it.
func newExchange(request Request) *exchange {
	x := spareExchanges.Get().(*exchange)
	x.record = blankRecord(request)
	return x
}

func (x *exchange) free() {
	*x = exchange{}
	spareExchanges.Put(x)
}

// encode makes the bytes to send.
func (x *exchange) encode(body []byte, headers []string) {
	id := x.route.lane.options.RequestIDPrefix
	if id != "" {
		id += strconv.Itoa(x.record.Index)
	}
	x.request = spareBytes.Get().(*[]byte)
	*x.request = x.route.endpoint.Encode(*x.request, body, id, headers...)
}

// dropRequest frees the bytes. Large ones are not kept, or every short request would soon hold as much.
func (x *exchange) dropRequest() {
	if x.request != nil && cap(*x.request) <= 16<<10 {
		spareBytes.Put(x.request)
	}
	x.request = nil
}

// offset places an instant on the trial's scale.
func (x *exchange) offset(at time.Time) time.Duration {
	return x.record.Scheduled + x.waited + at.Sub(x.due)
}

// markSent starts the clocks, or moves the send when a dead connection made us repeat it.
func (x *exchange) markSent(at time.Time) {
	r := &x.record
	unpaced := x.route.lane.options.Unpaced && r.Phase != Probe && r.Turn <= 1
	if x.sent.IsZero() {
		r.SendLag = at.Sub(x.due) - r.SlotWait
		if unpaced {
			r.Start = x.offset(at)
			// A burst has no instants to miss. A free slot that we left empty is still our delay.
			if r.SlotWait == 0 {
				r.SendLag = 0
			}
		}
	} else {
		r.SendLag += at.Sub(x.sent)
	}
	x.sent, r.Sent = at, x.offset(at)
}

func (x *exchange) deadline() time.Time { return x.sent.Add(x.route.lane.options.Timeout) }

// fail records a failure at the given time. One past the deadline is a timeout, whatever it looked like.
func (x *exchange) fail(outcome Outcome, message string, at time.Time) {
	if deadline := x.deadline(); !at.Before(deadline) {
		outcome, at = Timeout, deadline
		message = "no end within the request timeout of " + x.route.lane.options.Timeout.String()
	}
	x.record.Outcome, x.record.Error = outcome, api.Clean(message, x.route.secrets)
	x.record.Ended = max(x.offset(at), x.record.Sent)
}

// finish hands the record over, and frees the concurrency slot as of the given time.
func (x *exchange) finish(freed time.Time) {
	r := x.route.lane
	r.inFlight.Add(-1)
	if x.session != nil {
		r.sessions.ended(x, freed)
	}
	if x.holdsSlot {
		r.freeSlots <- freed
	}
	if last := x.record.Phase != Probe && r.loadLeft.Add(-1) == 0; last || x.holdsSlot {
		r.wakeLanes()
	}
	r.outbox.put(x)
	r.requests.Done()
}
