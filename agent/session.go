package agent

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

const (
	retryPause = 100 * time.Millisecond
	// exitGrace is how long an agent that is told to exit stays to upload its records.
	exitGrace = 2 * time.Second
)

// session is an agent's stay with one coordinator. It starts and abandons the attempts and calls that are ordered.
type session struct {
	*agent
	id      string
	address string // resolved, so that dialling again does not wait for DNS
	// controlConn carries orders, status and clock exchanges, and bulk all the rest.
	controlConn, bulkConn *grpc.ClientConn
	bulk                  pb.FleetServiceClient
	// release1 says that the coordinator is of that release.
	release1 bool

	clock   wire.Clock
	tracker wire.Tracker
	lease   lease

	exit    context.Context // ends when the agent is told to exit
	changed chan struct{}   // the status has news
	workers sync.WaitGroup
	current atomic.Pointer[attempt] // the latest, which may be over

	// These belong to the control stream's goroutine.
	abandon context.CancelFunc
	calls   map[uint64]context.CancelFunc
}

// serve follows the coordinator's orders until it dismisses the agent, is gone, or ctx ends.
func (s *session) serve(ctx context.Context) (dismissed bool) {
	s.exit, s.changed = ctx, make(chan struct{}, 1)
	s.abandon, s.calls = func() {}, map[uint64]context.CancelFunc{}
	alive, end := context.WithCancel(context.WithoutCancel(ctx))
	s.workers.Go(func() {
		defer end()
		s.awaitExit(alive)
	})
	s.metrics.session.Store(s)
	err := s.control(alive)
	end()
	s.workers.Wait()
	s.metrics.session.Store(nil)
	_, _ = s.controlConn.Close(), s.bulkConn.Close()

	dismissed = errors.Is(err, errDismissed)
	if dismissed {
		s.Logger.Info("dismissed")
	} else if ctx.Err() == nil {
		s.Logger.Warn("left the coordinator", "reason", err)
	}
	return dismissed
}

// awaitExit returns when the agent has been told to exit and has no records left to upload.
func (s *session) awaitExit(alive context.Context) {
	select {
	case <-alive.Done():
	case <-s.exit.Done():
	}
	if a := s.current.Load(); a != nil {
		select {
		case <-a.done:
		case <-alive.Done():
		case <-time.After(exitGrace):
		}
	}
}

// localTime is the instant here at which the coordinator's clock shows reading.
func (s *session) localTime(reading time.Duration) time.Time {
	return s.clock.Time(reading + s.tracker.Offset(s.clock.Now()))
}

// clockEstimate is what is known of this host's clock against the coordinator's.
func (s *session) clockEstimate() *pb.Clock {
	e := s.tracker.Estimate(s.clock.Now())
	return &pb.Clock{OffsetNs: int64(e.Offset), BoundNs: int64(e.Bound), RoundTripNs: int64(e.RoundTrip), DriftPpm: e.DriftPPM}
}

func (s *session) status() *pb.Status {
	if a := s.current.Load(); a != nil {
		return a.status()
	}
	return &pb.Status{}
}

// follow acts on orders. It never blocks.
func (s *session) follow(ctx context.Context, orders *pb.Orders) {
	previous := s.current.Load()
	switch id := orders.GetAttempt(); {
	case id == nil:
		s.abandon()
	case previous != nil && id.GetSerial() <= previous.id.GetSerial():
		previous.orders.Store(orders)
		signal(previous.ordered)
	default:
		s.abandon()
		next := s.newAttempt(orders)
		attemptCtx, abandon := context.WithCancel(ctx)
		s.abandon = abandon
		s.current.Store(next)
		s.workers.Go(func() {
			if previous != nil {
				<-previous.done
			}
			next.run(attemptCtx)
		})
	}

	for id, cancel := range s.calls {
		if !slices.Contains(orders.GetCalls(), id) {
			cancel()
			delete(s.calls, id)
		}
	}
	for _, id := range orders.GetCalls() {
		if s.calls[id] == nil {
			callCtx, cancel := context.WithCancel(ctx)
			s.calls[id] = cancel
			s.workers.Go(func() { s.answer(callCtx, id) })
		}
	}
}

// answer makes a call once, however often fetching it or answering it must be tried.
func (s *session) answer(ctx context.Context, id uint64) {
	var fetched *pb.FetchCallResponse
	err := retry(ctx, func() (err error) {
		fetched, err = s.bulk.FetchCall(ctx, &pb.FetchCallRequest{Session: s.id, Id: id})
		return err
	})
	deliver := func(answer *pb.Answer) error {
		return retry(ctx, func() error {
			_, err := s.bulk.AnswerCall(ctx, &pb.AnswerCallRequest{Session: s.id, Id: id, Answer: answer})
			return err
		})
	}
	if err == nil {
		err = deliver(answerCall(ctx, fetched.GetCall(), s.policy))
	}
	if err != nil { // such as an answer past the size limit; if the call is over, nobody reads this
		_ = deliver(&pb.Answer{Kind: &pb.Answer_Fault{Fault: wire.EncodeFault(err)}})
	}
}

// retry repeats a call for as long as it fails for want of a connection.
func retry(ctx context.Context, call func() error) error {
	for {
		err := call()
		if status.Code(err) != codes.Unavailable || !sleep(ctx, retryPause) {
			return err
		}
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
