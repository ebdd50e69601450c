package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

const (
	joinTimeout = 5 * time.Second
	// remindEvery is how often an agent that is still waiting says so.
	remindEvery = 10 * time.Minute
)

// dialer finds a coordinator.
type dialer struct {
	address, host string
	bundle        *wire.Bundle
	inProcess     func(context.Context) (net.Conn, error)
}

// newDialer checks the address and reads the credentials. inProcess, if not nil, replaces both.
func newDialer(address, credentialsFile string, inProcess func(context.Context) (net.Conn, error)) (*dialer, error) {
	if inProcess != nil {
		return &dialer{address: "in-process", inProcess: inProcess}, nil
	}
	host, port, err := net.SplitHostPort(address)
	if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || number == 0 {
		return nil, errors.New("--join must be the coordinator's HOST:PORT, as given to its --listen")
	}
	host = cmp.Or(host, "localhost")
	bundle, err := wire.LoadBundle(credentialsFile, wire.Agent)
	return &dialer{address: net.JoinHostPort(host, port), host: host, bundle: bundle}, err
}

// join dials until a coordinator admits the agent or refuses it, or until giveUp if that is not zero.
func (a *agent) join(ctx context.Context, giveUp time.Time) (*session, error) {
	d, log := a.dialer, a.Logger
	remind := time.Now().Add(2 * time.Second)
	for pause := 50 * time.Millisecond; ; pause = min(pause*5/4, time.Second) {
		joined, err := a.tryJoin(ctx)
		switch {
		case err == nil:
			log.Info("joined", "coordinator", d.address)
			return joined, nil
		case result.StateOf(err) == result.Blocked:
			return nil, err
		case !giveUp.IsZero() && time.Now().After(giveUp):
			return nil, fmt.Errorf("the coordinator at %s vanished before its run ended; see its log, then start both again", d.address)
		case time.Now().After(remind):
			log.Warn("waiting for a coordinator", "address", d.address, "error", plain.Line(status.Convert(err).Message()))
			remind = time.Now().Add(remindEvery)
		}
		if !sleep(ctx, pause) {
			return nil, ctx.Err()
		}
	}
}

// tryJoin returns a BLOCKED error for a refusal by either side.
func (a *agent) tryJoin(ctx context.Context) (*session, error) {
	d := a.dialer
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	var refusal atomic.Pointer[error]
	control, err := d.connect(d.address, joinTimeout, func(why error) { refusal.Store(&why) })
	if err != nil {
		return nil, err
	}
	// Even an agent that must refuse asks first, so that the coordinator's log says why too.
	var coordinator peer.Peer
	reply, err := pb.NewFleetServiceClient(control).Join(ctx, a.hello, grpc.Peer(&coordinator))
	if err = d.checkJoin(reply, err, refusal.Load()); err != nil {
		_ = control.Close()
		return nil, err
	}
	bulk, err := d.connect(coordinator.Addr.String(), 2*time.Second, nil)
	if err != nil {
		_ = control.Close()
		return nil, err
	}
	bulk.Connect()
	return &session{
		agent: a, id: reply.GetSession(), address: coordinator.Addr.String(), clock: wire.NewClock(),
		controlConn: control, bulkConn: bulk, bulk: pb.NewFleetServiceClient(bulk),
		release1: !slices.Contains(reply.GetFeatures(), string(wire.StrictStreams)),
	}, nil
}

func (d *dialer) checkJoin(reply *pb.JoinResponse, err error, refusal *error) error {
	switch code := status.Code(err); {
	case code == codes.Unauthenticated || code == codes.FailedPrecondition || code == codes.InvalidArgument:
		return result.Errorf(result.Blocked, "the coordinator at %s refused this agent: %s", d.address, plain.Line(status.Convert(err).Message()))
	case refusal != nil:
		return result.Errorf(result.Blocked, "refused the coordinator at %s: %w", d.address, *refusal)
	case code == codes.Unimplemented:
		return result.Errorf(result.Blocked, "the server at %s is not a coordinator that this agent can talk to; check --join, and run the same release of loadline on both", d.address)
	case err == nil && (reply.GetVersion() < wire.MinVersion || reply.GetVersion() > wire.MaxVersion):
		return result.Errorf(result.Blocked, "the coordinator at %s chose protocol version %d, and this agent speaks %d to %d; run the same release of loadline on both",
			d.address, reply.GetVersion(), wire.MinVersion, wire.MaxVersion)
	}
	return err
}

var errExposed = errors.New("it is not on loopback, which needs mutual TLS; pass --credentials with the agent.pem of `loadline keygen`")

// connect makes a connection that dials when it is first used. The one for joining
// has onRefusal, which hears why the coordinator is refused. No other may lack TLS off loopback.
func (d *dialer) connect(address string, dialTimeout time.Duration, onRefusal func(why error)) (*grpc.ClientConn, error) {
	joining := onRefusal != nil
	if !joining {
		onRefusal = func(error) {}
	}
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		if d.inProcess != nil {
			return d.inProcess(ctx)
		}
		conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
		if d.bundle != nil || !exposed(conn, err) {
			return conn, err
		}
		onRefusal(errExposed)
		if err == nil && !joining {
			return nil, errors.Join(errExposed, conn.Close())
		}
		return conn, err
	}
	return grpc.NewClient("passthrough:///coordinator",
		grpc.WithContextDialer(dial),
		grpc.WithTransportCredentials(wire.ClientTLS(d.bundle, d.host, onRefusal)),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(wire.MaxToAgent), grpc.MaxCallSendMsgSize(wire.MaxFromAgent)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 10 * time.Second, PermitWithoutStream: true}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: retryPause, Multiplier: 1, Jitter: 0.2, MaxDelay: retryPause},
			MinConnectTimeout: joinTimeout,
		}),
		grpc.WithIdleTimeout(0),
	)
}

// exposed reports whether a dial, successful or not, went to another host.
func exposed(conn net.Conn, err error) bool {
	if err == nil {
		return !wire.IsLoopback(conn.RemoteAddr())
	}
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Addr != nil && !wire.IsLoopback(failed.Addr)
}
