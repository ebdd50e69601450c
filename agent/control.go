package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

const (
	// An exchange that follows another finds both hosts awake, so exchanges come in bursts.
	firstBurst, laterBurst = 8, 2
	// silence is when a spare connection is dialled. TCP would wait out its
	// back-off, which after a short drop can outlast the lease.
	silence = time.Second
	// abandonAfter is when a session is given up. Its coordinator has by then given up on the agent.
	abandonAfter = 2 * wire.Lease
)

// Errors that end Control.
var (
	errDismissed = errors.New("the run is over")
	errForgotten = errors.New("the coordinator no longer knows this agent")
	errSilent    = fmt.Errorf("nothing was heard from the coordinator for %v", abandonAfter)
)

// follower is the rest of the agent, as the control stream sees it. None of its functions may block.
type follower struct {
	Obey   func(*pb.Orders)
	Status func() *pb.Status
	// Changed delivers when Status has news.
	Changed <-chan struct{}
}

// Control passes orders and status, and keeps the clock and the lease, over
// one connection after another. It returns why the session ended.
func (l *link) Control(ctx context.Context, follower follower) error {
	c := &control{link: l, follower: follower, heard: time.Now()}
	defer c.dropSpare()
	for {
		err := c.converse(ctx)
		switch {
		case errors.Is(err, errDismissed) || errors.Is(err, errSilent):
			return err
		case status.Code(err) == codes.NotFound:
			return errForgotten
		case !errors.Is(err, errSpareReady) && !sleep(ctx, retryPause):
			return ctx.Err()
		}
		if err := c.switchToSpare(ctx); err != nil {
			return err
		}
	}
}

type control struct {
	*link
	follower  follower
	heard     time.Time
	roundTrip time.Duration // the latest, queues included
	exchanges int
	burst     int    // exchanges that are left of the current burst
	spare     *spare // nil unless the connection in use is in doubt
}

type arrival struct {
	message *pb.ControlResponse
	err     error
	at      time.Duration
}

// converse runs one control stream until it breaks, or is silent while a spare
// connection works. A coordinator that is merely slow answers on the old one
// first, so a large fleet does not bury it in handshakes.
func (c *control) converse(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	stream, err := pb.NewFleetServiceClient(c.control).Control(ctx)
	if err != nil {
		return err
	}
	arrivals := make(chan arrival)
	go c.receive(ctx, stream, arrivals)

	c.report(stream, c.Session)
	c.burst = max(firstBurst-c.exchanges, laterBurst)
	c.ping(stream)
	beat := time.NewTicker(wire.Heartbeat)
	defer beat.Stop()
	for opened := time.Now(); err == nil; {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-c.spare.ready():
			err = errSpareReady
		case <-c.follower.Changed:
			c.report(stream, "")
		case <-beat.C:
			err = c.beat(stream, opened)
		case next := <-arrivals:
			err = c.take(stream, next)
		}
	}
	return err
}

func (c *control) beat(stream pb.FleetService_ControlClient, opened time.Time) error {
	if c.burst <= 0 {
		c.burst = laterBurst
		c.ping(stream)
	}
	switch quiet := time.Since(c.heard); {
	case quiet > abandonAfter:
		return errSilent
	case min(quiet, time.Since(opened)) > silence+2*c.roundTrip:
		return c.dialSpare()
	}
	return nil
}

// A failed send shows, with its cause, as a failed receive.
func (c *control) ping(stream pb.FleetService_ControlClient) {
	_ = stream.Send(&pb.ControlRequest{Kind: &pb.ControlRequest_Ping{Ping: &pb.Ping{SentNs: int64(c.Clock.Now())}}})
}

func (c *control) report(stream pb.FleetService_ControlClient, session string) {
	status := c.follower.Status()
	if c.exchanges >= firstBurst {
		status.Clock = c.Estimate()
	}
	_ = stream.Send(&pb.ControlRequest{Session: session, Kind: &pb.ControlRequest_Status{Status: status}})
}

// receive stamps messages as they arrive, until the stream ends.
func (c *control) receive(ctx context.Context, stream pb.FleetService_ControlClient, arrivals chan<- arrival) {
	for {
		message, err := stream.Recv()
		select {
		case arrivals <- arrival{message: message, err: err, at: c.Clock.Now()}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func (c *control) take(stream pb.FleetService_ControlClient, next arrival) error {
	if next.err != nil {
		return next.err
	}
	c.heard = time.Now()
	c.dropSpare()
	if orders := next.message.GetOrders(); orders.GetDismissed() {
		return errDismissed
	} else if orders != nil {
		c.follower.Obey(orders)
	}
	if pong := next.message.GetPong(); pong != nil {
		sent := time.Duration(pong.GetPingSentNs())
		if sent > next.at {
			return errors.New("the coordinator answered a ping that was never sent")
		}
		c.Lease.Renew(sent, c.Clock.Now())
		c.Tracker.Add(wire.Exchange{Sent: sent, Received: time.Duration(pong.GetReceivedNs()), Answered: time.Duration(pong.GetSentNs()), Returned: next.at})
		c.roundTrip = next.at - sent
		c.exchanges++
		if c.burst--; c.burst > 0 {
			c.ping(stream)
		} else {
			c.report(stream, "")
		}
	}
	return nil
}
