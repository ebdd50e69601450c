package loadcore

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/packed"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/transport"
)

var errNoDescriptors = errors.New("too many open files")

// route is one lane's way to one target: its connections, and what is known of its habits.
type route struct {
	lane     *lane
	api      *api.API
	endpoint *transport.Endpoint
	secrets  redact.Secrets
	offsets  packed.Table // of its requests
	idle     *transport.Pool[*link]

	taken      atomic.Int64 // requests that no longer need a connection dialled ahead
	pending    atomic.Int64 // dials ahead that are asked for and not begun
	dialers    atomic.Int64 // goroutines that dial ahead
	refused    atomic.Bool  // the latest dial failed
	setup      atomic.Int64 // the fastest dial and handshake
	roundTrip  atomic.Int64
	turnsReady atomic.Int64 // later turns of sessions that will soon be due

	// These belong to refill.
	counted   time.Duration // when returned was read
	returned  int
	returning int // connections that come back within one lead

	queuedMu sync.Mutex
	queued   []*exchange // requests that found no idle connection
}

func newRoute(l *lane, target Target) (*route, error) {
	shape, err := api.Lookup(target.API)
	if err != nil {
		return nil, err
	}
	config := transport.Config{
		URL: target.URL, Header: shape.Header(target.Header), RootCAs: target.RootCAs, Insecure: target.Insecure, Sources: l.options.SourceIPs,
	}
	if target.Proxy {
		config.Proxy = http.ProxyFromEnvironment
	}
	endpoint, err := transport.NewEndpoint(config)
	return &route{
		lane: l, api: shape, endpoint: endpoint, secrets: redact.Of(target.Header),
		idle: transport.NewPool[*link](),
	}, err
}

// dial makes a connection and starts its reader. waited is the part of its setup that was not our doing.
func (t *route) dial(ctx context.Context) (l *link, waited time.Duration, err error) {
	r := t.lane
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
	return l, min(setup.Waited, conn.Setup), nil
}

func keepLeast(least *atomic.Int64, d time.Duration) {
	for old := least.Load(); old == 0 || int64(d) < old; old = least.Load() {
		if least.CompareAndSwap(old, int64(d)) {
			return
		}
	}
}
