package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"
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

var (
	errDismissed  = errors.New("the run is over")
	errForgotten  = errors.New("the coordinator no longer knows this agent")
	errSilent     = fmt.Errorf("nothing was heard from the coordinator for %v", abandonAfter)
	errSpareReady = errors.New("the spare connection answered first")
)

// controller passes orders and status, and keeps the clock and the lease.
type controller struct {
	*session
	stream    pb.FleetService_ControlClient
	heard     time.Time
	roundTrip time.Duration // the latest, queues included
	exchanges int
	burst     int // exchanges that are left of the current burst

	// These are nil unless the connection in use is in doubt.
	spare      *grpc.ClientConn
	spareReady chan struct{}
}

// control runs one control stream after another, and returns why the session ended.
func (s *session) control(ctx context.Context) error {
	c := &controller{session: s, heard: time.Now()}
	defer c.dropSpare()
	for {
		err := c.runStream(ctx)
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

type arrival struct {
	message *pb.ControlResponse
	err     error
	at      time.Duration
}

// runStream runs one control stream until it breaks, or is silent while a spare
// connection works. A coordinator that is merely slow answers on the old one
// first, so a large fleet does not bury it in handshakes.
func (c *controller) runStream(ctx context.Context) (err error) {
	streamCtx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	if c.stream, err = pb.NewFleetServiceClient(c.controlConn).Control(streamCtx); err != nil {
		return err
	}
	arrivals := make(chan arrival)
	go c.receive(streamCtx, c.stream, arrivals)

	c.report(c.id)
	c.burst = max(firstBurst-c.exchanges, laterBurst)
	c.ping()
	beat := time.NewTicker(wire.Heartbeat)
	defer beat.Stop()
	for opened := time.Now(); err == nil; {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-c.spareReady:
			err = errSpareReady
		case <-c.changed:
			c.report("")
		case <-beat.C:
			err = c.beat(opened)
		case next := <-arrivals:
			err = c.handle(ctx, next)
		}
	}
	return err
}

func (c *controller) beat(opened time.Time) error {
	if c.burst <= 0 {
		c.burst = laterBurst
		c.ping()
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
func (c *controller) ping() {
	_ = c.stream.Send(&pb.ControlRequest{Kind: &pb.ControlRequest_Ping{Ping: &pb.Ping{SentNs: int64(c.clock.Now())}}})
}

func (c *controller) report(session string) {
	status := c.status()
	if c.exchanges >= firstBurst {
		status.Clock = c.clockEstimate()
	}
	_ = c.stream.Send(&pb.ControlRequest{Session: session, Kind: &pb.ControlRequest_Status{Status: status}})
}

// receive stamps messages as they arrive, until the stream ends.
func (c *controller) receive(ctx context.Context, stream pb.FleetService_ControlClient, arrivals chan<- arrival) {
	for {
		message, err := stream.Recv()
		select {
		case arrivals <- arrival{message: message, err: err, at: c.clock.Now()}:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func (c *controller) handle(ctx context.Context, next arrival) error {
	if next.err != nil {
		return next.err
	}
	c.heard = time.Now()
	c.dropSpare()
	if orders := next.message.GetOrders(); orders.GetDismissed() {
		return errDismissed
	} else if orders != nil {
		c.follow(ctx, orders)
	}
	if pong := next.message.GetPong(); pong != nil {
		sent := time.Duration(pong.GetPingSentNs())
		if sent > next.at {
			return errors.New("the coordinator answered a ping that was never sent")
		}
		c.lease.renew(sent, c.clock.Now())
		c.tracker.Add(wire.Exchange{Sent: sent, Received: time.Duration(pong.GetReceivedNs()), Answered: time.Duration(pong.GetSentNs()), Returned: next.at})
		c.roundTrip = next.at - sent
		c.exchanges++
		if c.burst--; c.burst > 0 {
			c.ping()
		} else {
			c.report("")
		}
	}
	return nil
}
