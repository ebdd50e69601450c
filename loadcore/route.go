package loadcore

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loadline/loadline/internal/transport/http1"
	"github.com/loadline/loadline/internal/transport/socket"
	"github.com/loadline/loadline/loadcore/internal/pool"
	"github.com/loadline/loadline/loadcore/internal/reply"
)

const (
	promptUse = 10 * time.Millisecond
	maxDials  = 3
)

var errNoDescriptors = errors.New("too many open files")

// route is the way to one target: its connections, and what is known of its habits.
type route struct {
	runner       *Runner
	endpoint     *http1.Endpoint
	secrets      reply.Secrets
	doneOptional bool
	offsets      []time.Duration // of its requests
	idle         *pool.Pool[*link]

	taken     atomic.Int64 // requests that no longer need a connection dialled ahead
	owed      atomic.Int64 // dials ahead that are asked for and not begun
	dialers   atomic.Int64 // goroutines that dial ahead
	refused   atomic.Bool  // the latest dial failed
	setup     atomic.Int64 // the fastest dial and handshake
	roundTrip atomic.Int64

	mu    sync.Mutex
	links map[*link]struct{}
}

func newRoute(r *Runner, target Target) (*route, error) {
	config := http1.Config{
		URL: target.URL, Header: target.Header, RootCAs: target.RootCAs, Insecure: target.Insecure, Sources: r.options.SourceIPs,
	}
	if target.Proxy {
		config.Proxy = http.ProxyFromEnvironment
	}
	endpoint, err := http1.NewEndpoint(config)
	return &route{
		runner: r, endpoint: endpoint, secrets: reply.SecretsOf(target.Header), doneOptional: target.DoneOptional,
		idle: pool.New[*link](), links: map[*link]struct{}{},
	}, err
}

// send writes x to an idle connection, or leaves it to a dial of its own. It never blocks.
func (t *route) send(x *exchange) {
	t.taken.Add(1)
	for {
		l, ok := t.idle.Take(time.Now())
		if !ok {
			t.sendDialled(x)
			return
		}
		if l.send(x, 0) {
			return
		}
	}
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
			if !r.timing.Allowed() {
				r.StopSending()
			}
			// If we were slow to use it, the server may have closed it as idle.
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
		case errors.Is(err, errNoDescriptors) || socket.Exhausted(err):
			x.fail(ClientError, "this host ran out of descriptors, ports or memory ("+err.Error()+
				"); raise ulimit -n, add --source-ip addresses, or add agents", now)
		default:
			x.fail(ConnectError, err.Error(), now)
		}
		x.finish(now)
	})
}

// dial makes a connection and starts its reader. waited is the part of its setup that was not our doing.
func (t *route) dial(ctx context.Context) (l *link, waited time.Duration, err error) {
	r := t.runner
	defer func() {
		if t.refused.Store(err != nil); err != nil {
			r.descriptors.Add(1)
		}
	}()
	if r.descriptors.Add(-1) < 0 {
		return nil, 0, errNoDescriptors
	}
	conn, err := t.endpoint.Dial(ctx, r.poller)
	if err != nil {
		return nil, 0, err
	}
	setup := conn.Socket.Setup()
	keepLeast(&t.setup, conn.Setup)
	keepLeast(&t.roundTrip, setup.RoundTrip)
	l = &link{route: t, conn: conn, idleSince: time.Now()}
	if err := r.poller.Serve(conn.Socket, l.serve); err != nil {
		return nil, 0, err
	}
	t.enrol(l)
	return l, min(setup.Waited, conn.Setup), nil
}

func keepLeast(least *atomic.Int64, d time.Duration) {
	for old := least.Load(); old == 0 || int64(d) < old; old = least.Load() {
		if least.CompareAndSwap(old, int64(d)) {
			return
		}
	}
}

// enrol makes sure that StopSending reaches l, even if it has just been called.
func (t *route) enrol(l *link) {
	t.mu.Lock()
	if !l.gone {
		t.links[l] = struct{}{}
	}
	t.mu.Unlock()
	if t.runner.sending.Err() != nil {
		l.retire()
	}
}

func (t *route) forget(l *link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	l.gone = true
	delete(t.links, l)
	t.runner.descriptors.Add(1)
}

func (t *route) interruptAll() {
	t.mu.Lock()
	links := slices.Collect(maps.Keys(t.links))
	t.mu.Unlock()
	for _, l := range links {
		l.retire()
	}
}
