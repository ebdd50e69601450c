package fleet

import (
	"context"
	"time"

	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// Control keeps one agent's orders current, and answers its clock exchanges.
func (s *service) Control(stream pb.FleetService_ControlServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(stream.Context())
	defer hangUp()
	own := &link{news: make(chan struct{}, 1), hangUp: hangUp}
	m, err := s.connect(first.GetSession(), own)
	if err != nil {
		return err
	}
	defer s.update(func() {
		if m.link == own {
			m.link, m.hungUp = nil, true
		}
	})
	s.noteStatus(m, own, first.GetStatus())

	pongs := make(chan heldPong)
	go func() { // ends with the stream, which ends when Control returns
		defer hangUp()
		s.listen(ctx, stream, m, own, pongs)
	}()
	var held heldPong
	var due <-chan time.Time
	for {
		var next pb.ControlResponse
		select {
		case <-ctx.Done():
			return nil
		case <-own.news:
			s.mu.Lock()
			next.Kind = &pb.ControlResponse_Orders{Orders: s.orders(m)}
			s.mu.Unlock()
		case held = <-pongs:
			if held.pause > 0 {
				due = time.After(held.pause)
				continue
			}
		case <-due:
		}
		if next.Kind == nil {
			held.SentNs, due = int64(s.clock.Now()), nil
			next.Kind = &pb.ControlResponse_Pong{Pong: held.Pong}
		}
		if err := stream.Send(&next); err != nil {
			return err
		}
	}
}

// heldPong waits out a pause. Its two stamps keep that out of the round trip, and the lease runs from the ping.
type heldPong struct {
	*pb.Pong
	pause time.Duration
}

// connect makes own the session's control stream, in place of one that may not know that it is dead.
func (f *Fleet) connect(session string, own *link) (*member, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m, err := f.member(session)
	if err != nil {
		return nil, err
	}
	if m.link != nil {
		m.link.hangUp()
	}
	m.link, m.hungUp = own, false
	m.notify()
	f.broadcast()
	return m, nil
}

func (f *Fleet) listen(ctx context.Context, stream pb.FleetService_ControlServer, m *member, own *link, pongs chan<- heldPong) {
	for {
		message, err := stream.Recv()
		received := f.clock.Now()
		if err != nil {
			return
		}
		pause := f.noteStatus(m, own, message.GetStatus())
		if ping := message.GetPing(); ping != nil {
			select {
			case pongs <- heldPong{&pb.Pong{PingSentNs: ping.GetSentNs(), ReceivedNs: int64(received)}, pause}:
			case <-ctx.Done():
				return
			}
		}
	}
}

// noteStatus notes that m is alive, and its status if it sent one. It returns the pause before a pong.
func (f *Fleet) noteStatus(m *member, own *link, status *pb.Status) (pause time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m.heard = time.Now()
	if m.status.GetClock() != nil { // its first exchanges never wait
		pause = answerPause(len(f.members))
	}
	if status == nil || m.link != own {
		return pause
	}
	old := m.status
	m.status = status
	// A large fleet's routine reports must not wake the waiters.
	if old.GetStage() != status.GetStage() || old.GetStartNs() != status.GetStartNs() ||
		old.GetAttempt().GetSerial() != status.GetAttempt().GetSerial() || (old.GetClock() == nil) != (status.GetClock() == nil) {
		f.broadcast()
	}
	return pause
}
