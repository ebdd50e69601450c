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

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/transport"
)

var errNoDescriptors = errors.New("too many open files")

// route is the way to one target: its connections, and what is known of its habits.
type route struct {
	runner   *Runner
	api      *api.API
	endpoint *transport.Endpoint
	secrets  redact.Secrets
	offsets  []time.Duration // of its requests
	idle     *transport.Pool[*link]

	taken     atomic.Int64 // requests that no longer need a connection dialled ahead
	owed      atomic.Int64 // dials ahead that are asked for and not begun
	dialers   atomic.Int64 // goroutines that dial ahead
	refused   atomic.Bool  // the latest dial failed
	setup     atomic.Int64 // the fastest dial and handshake
	roundTrip atomic.Int64

	// These belong to stock.
	counted   time.Duration // when returned was read
	returned  int
	returning int // connections that come back within one lead

	mu    sync.Mutex
	links map[*link]struct{}

	strandedMu sync.Mutex
	stranded   []*exchange // requests that found no idle connection
}

func newRoute(r *Runner, target Target) (*route, error) {
	shape, err := api.Lookup(target.API)
	if err != nil {
		return nil, err
	}
	config := transport.Config{
		URL: target.URL, Header: target.Header, RootCAs: target.RootCAs, Insecure: target.Insecure, Sources: r.options.SourceIPs,
	}
	if target.Proxy {
		config.Proxy = http.ProxyFromEnvironment
	}
	endpoint, err := transport.NewEndpoint(config)
	return &route{
		runner: r, api: shape, endpoint: endpoint, secrets: redact.Of(target.Header),
		idle: transport.NewPool[*link](), links: map[*link]struct{}{},
	}, err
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
	l = newLink(t, conn)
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
