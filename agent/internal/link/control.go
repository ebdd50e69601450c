package link

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loadline/loadline/internal/clocksync"
	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

const (
	// An exchange that follows another finds both hosts awake, so exchanges come in bursts.
	firstBurst, laterBurst = 8, 2
	// silence is when a connection is given up for a new one. TCP would wait
	// out its back-off, which after a short drop can outlast the lease.
	silence = time.Second
	// abandonAfter is when a session is given up. Its coordinator has by then given up on the agent.
	abandonAfter = 2 * wire.Lease
)

// Errors that end Control.
var (
	ErrDismissed = errors.New("the run is over")
	ErrForgotten = errors.New("the coordinator no longer knows this agent")
	ErrSilent    = fmt.Errorf("nothing was heard from the coordinator for %v", abandonAfter)
)

// Follower is the rest of the agent, as the control stream sees it. None of its functions may block.
type Follower struct {
	Obey   func(*pb.Orders)
	Status func() *pb.Status
	// Changed delivers when Status has news.
	Changed <-chan struct{}
}

// Control passes orders and status, and keeps the clock and the lease, over
// one connection after another. It returns why the session ended.
func (l *Link) Control(ctx context.Context, follower Follower) error {
	c := &control{Link: l, follower: follower, heard: time.Now()}
	for {
		err := c.converse(ctx)
		switch {
		case errors.Is(err, ErrDismissed):
			return err
		case status.Code(err) == codes.NotFound:
			return ErrForgotten
		case time.Since(c.heard) > abandonAfter:
			return ErrSilent
		case !Sleep(ctx, retryPause/2):
			return ctx.Err()
		}
		fresh, err := l.dialer.connect(l.address, wire.Heartbeat+2*c.roundTrip, false, func(error) {})
		if err != nil {
			return err
		}
		_ = l.control.Close()
		l.control = fresh
	}
}

type control struct {
	*Link
	follower  Follower
	heard     time.Time
	roundTrip time.Duration // the latest, queues included
	exchanges int
}

type arrival struct {
	message *pb.ControlResponse
	err     error
	at      time.Duration
}

// converse runs one control stream until it breaks or falls silent.
func (c *control) converse(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	patience := func() time.Duration {
		if c.exchanges == 0 {
			return joinTimeout // the round trip is not known yet
		}
		return min(silence+6*c.roundTrip, wire.Lease)
	}
	watchdog := time.AfterFunc(patience(), hangUp)
	defer watchdog.Stop()
	stream, err := pb.NewFleetServiceClient(c.control).Control(ctx)
	if err != nil {
		return err
	}
	arrivals := make(chan arrival)
	go c.receive(ctx, stream, arrivals)

	// A failed send shows, with its cause, as a failed receive.
	report := func(session string) {
		status := c.follower.Status()
		if c.exchanges >= firstBurst {
			status.Clock = c.Estimate()
		}
		_ = stream.Send(&pb.ControlRequest{Session: session, Kind: &pb.ControlRequest_Status{Status: status}})
	}
	ping := func() {
		_ = stream.Send(&pb.ControlRequest{Kind: &pb.ControlRequest_Ping{Ping: &pb.Ping{SentNs: int64(c.Clock.Now())}}})
	}
	report(c.Session)
	ping()
	burst := max(firstBurst-c.exchanges, laterBurst) // exchanges that are left of it
	beat := time.NewTicker(wire.Heartbeat)
	defer beat.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.follower.Changed:
			report("")
		case <-beat.C:
			if burst <= 0 {
				burst = laterBurst
				ping()
			}
		case next := <-arrivals:
			if err := c.take(next); err != nil {
				return err
			}
			watchdog.Reset(patience())
			if next.message.GetPong() == nil {
				continue
			}
			if burst--; burst > 0 {
				ping()
			} else {
				report("")
			}
		}
	}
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

func (c *control) take(next arrival) error {
	if next.err != nil {
		return next.err
	}
	c.heard = time.Now()
	if orders := next.message.GetOrders(); orders.GetDismissed() {
		return ErrDismissed
	} else if orders != nil {
		c.follower.Obey(orders)
	}
	if pong := next.message.GetPong(); pong != nil {
		sent := time.Duration(pong.GetPingSentNs())
		if sent > next.at {
			return errors.New("the coordinator answered a ping that was never sent")
		}
		c.Lease.Renew(sent, c.Clock.Now())
		c.Tracker.Add(clocksync.Exchange{Sent: sent, Received: time.Duration(pong.GetReceivedNs()), Answered: time.Duration(pong.GetSentNs()), Returned: next.at})
		c.roundTrip = next.at - sent
		c.exchanges++
	}
	return nil
}
