package agent

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// farewell is how long an agent that is told to exit stays to hand in its records.
const farewell = 2 * time.Second

type session struct {
	link    *link
	host    *host
	stay    context.Context // ends when the agent is told to exit
	changed chan struct{}
	workers sync.WaitGroup

	current atomic.Pointer[attempt] // the latest, which may be over
	// The rest belongs to the control stream's goroutine.
	abandon context.CancelFunc
	calls   map[uint64]context.CancelFunc
}

// serve obeys a coordinator until it dismisses the agent, is gone, or ctx ends. It closes the link.
func serve(ctx context.Context, l *link, host *host) (dismissed bool) {
	defer l.Close()
	defer host.metrics.Joined(l)()
	s := &session{link: l, host: host, stay: ctx, changed: make(chan struct{}, 1), abandon: func() {}, calls: map[uint64]context.CancelFunc{}}
	alive, end := context.WithCancel(context.WithoutCancel(ctx))
	defer s.workers.Wait()
	defer end()
	s.workers.Go(func() {
		defer end()
		s.outstay(alive)
	})
	err := l.Control(alive, follower{Obey: func(orders *pb.Orders) { s.obey(alive, orders) }, Status: s.status, Changed: s.changed})
	dismissed = errors.Is(err, errDismissed)
	if dismissed {
		host.Log.Info("dismissed")
	} else if ctx.Err() == nil {
		host.Log.Warn("left the coordinator", "reason", err)
	}
	return dismissed
}

// outstay returns when the agent has been told to exit and has no records left to hand in.
func (s *session) outstay(alive context.Context) {
	select {
	case <-alive.Done():
	case <-s.stay.Done():
	}
	if a := s.current.Load(); a != nil {
		select {
		case <-a.Done():
		case <-alive.Done():
		case <-time.After(farewell):
		}
	}
}

func (s *session) status() *pb.Status {
	if a := s.current.Load(); a != nil {
		return a.Status()
	}
	return &pb.Status{}
}

func (s *session) notify() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *session) obey(ctx context.Context, orders *pb.Orders) {
	previous := s.current.Load()
	switch id := orders.GetAttempt(); {
	case id == nil:
		s.abandon()
	case previous != nil && id.GetSerial() <= previous.ID.GetSerial():
		previous.Obey(orders)
	default:
		s.abandon()
		next := newAttempt(s.link, s.host, orders, s.notify)
		attemptCtx, abandon := context.WithCancel(ctx)
		s.abandon = abandon
		s.current.Store(next)
		s.workers.Go(func() {
			if previous != nil {
				<-previous.Done()
			}
			next.Run(attemptCtx, s.stay)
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
		fetched, err = s.link.Bulk.FetchCall(ctx, &pb.FetchCallRequest{Session: s.link.Session, Id: id})
		return err
	})
	deliver := func(answer *pb.Answer) error {
		return retry(ctx, func() error {
			_, err := s.link.Bulk.AnswerCall(ctx, &pb.AnswerCallRequest{Session: s.link.Session, Id: id, Answer: answer})
			return err
		})
	}
	if err == nil {
		err = deliver(answerCall(ctx, fetched.GetCall(), s.host.Policy))
	}
	if err != nil { // such as an answer past the size limit; if the call is over, nobody reads this
		_ = deliver(&pb.Answer{Kind: &pb.Answer_Fault{Fault: wire.EncodeFault(err)}})
	}
}
