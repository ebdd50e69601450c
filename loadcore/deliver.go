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

// send writes x to an idle connection, or leaves it to rescue. It never blocks.
func (t *route) send(x *exchange) {
	t.taken.Add(1)
	t.strandedMu.Lock()
	overtaking := len(t.stranded) > 0
	t.strandedMu.Unlock()
	if !overtaking && t.sendIdle(x) {
		return
	}
	t.strandedMu.Lock()
	defer t.strandedMu.Unlock()
	if t.stranded = append(t.stranded, x); len(t.stranded) == 1 {
		t.runner.background.Go(t.rescue)
	}
}

func (t *route) sendIdle(x *exchange) bool {
	for {
		if l, ok := t.idle.Take(time.Now()); !ok || l.send(x, 0) {
			return ok
		}
	}
}

// rescue finds a connection for each stranded request in turn.
func (t *route) rescue() {
	t.strandedMu.Lock()
	defer t.strandedMu.Unlock()
	for len(t.stranded) > 0 {
		x := t.stranded[0]
		t.strandedMu.Unlock()
		t.rescueOne(x)
		t.strandedMu.Lock()
		t.stranded[0], t.stranded = nil, t.stranded[1:]
	}
}

// rescueOne dials, unless a connection comes back first. A dial costs several
// sends, so a flood of them would starve the readers that free connections, and
// a hiccup would feed itself. Any wait here is recorded as send lag.
func (t *route) rescueOne(x *exchange) {
	r := t.runner
	for {
		if !r.timing.Allowed() && r.sending.Err() == nil {
			r.StopSending()
		}
		if t.sendIdle(x) {
			return
		} else if !r.poller.Behind() || r.sending.Err() != nil {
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
	t.runner.background.Go(func() {
		if unseen() {
			t.sendDialled(x)
			return
		}
		x.fail(ConnectError, noReply+": "+cause.Error(), ended)
		x.finish(time.Now())
	})
}

func (t *route) sendDialled(x *exchange) {
	r := t.runner
	x.dials++
	r.background.Go(func() {
		began := time.Now()
		deadline := began.Add(r.options.Timeout)
		ctx, cancel := context.WithDeadline(r.sending, deadline)
		defer cancel()
		l, waited, err := t.dial(ctx)
		if err == nil {
			if !r.timing.Allowed() && r.sending.Err() == nil {
				r.StopSending()
			}
			x.final = time.Since(began)-waited < promptUse || x.dials == maxDials
			if l.send(x, waited) {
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
