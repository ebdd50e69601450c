// Package fleet is the coordinator's side of the agents: who is present, calls
// to engines by way of an agent, and one attempt from shards to the last
// record. It knows nothing of sweeps, workloads or result folders.
package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/test/bufconn"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// Config says how agents find the coordinator.
type Config struct {
	// Listen is HOST:PORT; "" opens no port. Off loopback it needs CredentialsFile.
	Listen          string
	CredentialsFile string
	// MetricsListen is where Prometheus may read the live figures; "" opens no port.
	MetricsListen string
	// Watched has the agents report their latencies while they send, as MetricsListen does.
	Watched bool
	Logger  hclog.Logger
}

// Fleet is a coordinator's agents. It runs one attempt at a time, and any number of calls.
type Fleet struct {
	*hub
	team *Team // nil for the whole fleet

	// Guarded by the hub's lock.
	wanted  int      // agents that the last Wait asked for
	attempt *attempt // nil between attempts
}

// hub is what a fleet shares with its teams.
type hub struct {
	log   hclog.Logger
	clock wire.Clock
	run   string

	server      *grpc.Server
	health      *health.Server
	listener    net.Listener // nil without a port
	local       *bufconn.Listener
	serving     sync.WaitGroup
	metrics     *metrics
	stopMetrics func()
	watched     bool // somebody may read the figures

	// mu guards what follows, and the changing parts of members, calls and the attempt.
	mu      sync.Mutex
	changed chan struct{}      // closed and replaced when something that is waited for changes
	members map[string]*member // by session
	teams   []*Team
	serial  uint64          // numbers members and calls
	tried   uint64          // numbers attempts
	refused map[string]bool // refusals already logged
	closed  bool
}

// Open starts to accept agents.
func Open(config Config) (*Fleet, error) {
	bundle, err := wire.LoadBundle(config.CredentialsFile, wire.Coordinator)
	if err != nil {
		return nil, err
	}
	f := &Fleet{hub: &hub{
		log: config.Logger, clock: wire.NewClock(), run: rand.Text()[:8],
		health: health.NewServer(), local: bufconn.Listen(256 << 10),
		changed: make(chan struct{}), members: map[string]*member{}, refused: map[string]bool{},
	}}
	if f.log == nil {
		f.log = hclog.NewNullLogger()
	}
	f.metrics, f.watched = newMetrics(f), config.Watched || config.MetricsListen != ""
	if f.stopMetrics, err = wire.ServeMetrics(config.MetricsListen, f.metrics.registry); err != nil {
		return nil, err
	}
	if f.listener, err = listen(config.Listen, bundle != nil); err != nil {
		f.stopMetrics()
		return nil, err
	}
	f.server = grpc.NewServer(
		grpc.Creds(wire.ServerTLS(bundle, f.logRefusal)),
		grpc.InTapHandle(f.admit),
		grpc.MaxRecvMsgSize(wire.MaxFromAgent),
		// Windows that adapt take a ping for nearly every message. These carry 10 MB/s from an agent 100 ms away.
		grpc.StaticStreamWindowSize(1<<20),
		grpc.StaticConnWindowSize(4<<20),
		grpc.ReadBufferSize(4<<10), // there are two for each agent
		grpc.MaxHeaderListSize(16<<10),
		grpc.MaxConcurrentStreams(1024),
		grpc.ConnectionTimeout(10*time.Second),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 15 * time.Second, Timeout: 15 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	)
	pb.RegisterFleetServiceServer(f.server, &service{Fleet: f})
	grpc_health_v1.RegisterHealthServer(f.server, f.health)
	f.health.SetServingStatus(pb.FleetService_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	f.serving.Go(func() { _ = f.server.Serve(f.local) })
	if f.listener != nil {
		f.serving.Go(func() { _ = f.server.Serve(f.listener) })
	}
	return f, nil
}

func listen(address string, secured bool) (net.Listener, error) {
	if address == "" {
		return nil, nil
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for agents: %w; give --listen as HOST:PORT", err)
	}
	if !secured && !wire.IsLoopback(resolved) {
		return nil, result.Errorf(result.Blocked, "--listen %s is open to other hosts, which needs mutual TLS; run `loadline keygen DIR`, "+
			"then pass --credentials DIR/coordinator.pem here and --credentials DIR/agent.pem to each agent", address)
	}
	listener, err := net.Listen("tcp", resolved.String())
	if err != nil {
		return nil, fmt.Errorf("cannot listen for agents: %w; give --listen a free port of this host", err)
	}
	return listener, nil
}

// Addr is the address that agents join, or "" if no port is open.
func (f *Fleet) Addr() string {
	if f.listener == nil {
		return ""
	}
	return f.listener.Addr().String()
}

// DialLocal connects an agent in this process, without a port.
func (f *Fleet) DialLocal(ctx context.Context) (net.Conn, error) { return f.local.DialContext(ctx) }

// ErrTerminated is the cause with which to end a run's context when the
// process is told to exit by its supervisor, which may start it again.
var ErrTerminated = fmt.Errorf("the process was terminated: %w", context.Canceled)

// CloseAfter is Close for the run whose context is ctx. A terminated run is
// not over, so its agents are not dismissed: one that serves a single run would
// exit 0, and never be restarted to serve the coordinator that resumes it.
func (f *Fleet) CloseAfter(ctx context.Context) {
	if errors.Is(context.Cause(ctx), ErrTerminated) {
		f.stop()
	} else {
		f.Close()
	}
}

// Close dismisses the agents and closes the ports.
func (f *Fleet) Close() {
	f.health.Shutdown()
	f.update(func() {
		f.closed = true
		for _, m := range f.members {
			m.notify()
		}
	})
	// An agent hangs up once it has read its dismissal.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = f.await(ctx, func() bool {
		for _, m := range f.members {
			if !m.hungUp && !m.lost() {
				return false
			}
		}
		return true
	})
	f.stop()
}

func (f *Fleet) stop() {
	f.server.Stop()
	f.serving.Wait()
	f.stopMetrics()
}

// update makes a change under the lock, and wakes whoever awaits one.
func (f *Fleet) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.broadcast()
}

// broadcast wakes whoever awaits a change. The caller holds the lock.
func (f *Fleet) broadcast() {
	close(f.changed)
	f.changed = make(chan struct{})
}

// await asks done, under the lock, after each change and as time passes.
func (f *Fleet) await(ctx context.Context, done func() bool) error {
	tick := time.NewTicker(wire.Heartbeat / 2)
	defer tick.Stop()
	for {
		f.mu.Lock()
		finished, changed := done(), f.changed
		f.mu.Unlock()
		if finished {
			return nil
		}
		select {
		case <-changed:
		case <-tick.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
