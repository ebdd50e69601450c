package loadcore

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/loadline/loadline/internal/transport"
)

// A server may close a new connection as idle, if we take longer than promptUse to write to it.
const (
	promptUse = 10 * time.Millisecond
	maxDials  = 3
)

// send writes x to an idle connection, or leaves it to connectQueued. It never blocks.
func (t *route) send(x *exchange) {
	t.taken.Add(1)
	t.queuedMu.Lock()
	overtaking := len(t.queued) > 0
	t.queuedMu.Unlock()
	if !overtaking && t.sendIdle(x) {
		return
	}
	t.queuedMu.Lock()
	defer t.queuedMu.Unlock()
	if t.queued = append(t.queued, x); len(t.queued) == 1 {
		t.lane.background.Go(t.connectQueued)
	}
}

func (t *route) sendIdle(x *exchange) bool {
	for {
		if l, ok := t.idle.Take(time.Now()); !ok || l.send(x, 0) {
			return ok
		}
	}
}

// connectQueued finds a connection for each queued request in turn.
func (t *route) connectQueued() {
	t.queuedMu.Lock()
	defer t.queuedMu.Unlock()
	for len(t.queued) > 0 {
		x := t.queued[0]
		t.queuedMu.Unlock()
		t.connect(x)
		t.queuedMu.Lock()
		t.queued[0], t.queued = nil, t.queued[1:]
	}
}

// connect dials, unless a connection comes back first. A dial costs several
// sends, so a flood of them would starve the readers that free connections, and
// a hiccup would feed itself. Any wait here is recorded as send lag.
func (t *route) connect(x *exchange) {
	for t.lane.mayContinue() {
		if t.sendIdle(x) {
			return
		} else if !t.lane.poller.Behind() {
			break
		}
		time.Sleep(time.Millisecond)
	}
	t.sendDialled(x)
	runtime.Gosched()
}

// resendIf deals with a request whose connection, idle until then, ended without a reply.
func (t *route) resendIf(unseen func() bool, x *exchange, cause error) {
	ended := time.Now()
	t.lane.background.Go(func() {
		if unseen() {
			t.sendDialled(x)
			return
		}
		x.fail(ConnectError, noReply+": "+cause.Error(), ended)
		x.finish(time.Now())
	})
}

func (t *route) sendDialled(x *exchange) {
	r := t.lane
	x.dials++
	r.background.Go(func() {
		began := time.Now()
		deadline := began.Add(r.options.Timeout)
		ctx, cancel := context.WithDeadline(r.sending, deadline)
		defer cancel()
		l, waited, err := t.dial(ctx)
		if err == nil {
			x.final = time.Since(began)-waited < promptUse || x.dials == maxDials
			if r.mayContinue() && l.send(x, waited) {
				return
			} else if !x.final && r.sending.Err() == nil {
				t.sendDialled(x)
				return
			}
			err = errors.New("the server closed the connection before the request was written")
		}
		x.markSent(began)
		now := time.Now()
		switch {
		case r.sending.Err() != nil:
			x.fail(Cancelled, "cancelled while connecting", now)
		case errors.Is(err, errNoDescriptors) || transport.Exhausted(err):
			x.fail(ClientError, "this host ran out of descriptors, ports or memory ("+err.Error()+
				"); raise ulimit -n, add --source-ip addresses, or add agents", now)
		default:
			x.fail(ConnectError, err.Error(), now)
		}
		x.finish(now)
	})
}
