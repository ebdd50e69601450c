package agent

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"

	"github.com/loadline/loadline/internal/wire"
)

var errSpareReady = errors.New("the spare connection answered first")

// spare is a control connection that is dialled until it works or is closed.
type spare struct {
	conn  *grpc.ClientConn
	works chan struct{}
}

// ready is closed once the coordinator has answered on it. Without a spare it never is.
func (s *spare) ready() <-chan struct{} {
	if s == nil {
		return nil
	}
	return s.works
}

func (s *spare) watch() {
	for state := s.conn.GetState(); state != connectivity.Shutdown; state = s.conn.GetState() {
		if state == connectivity.Ready {
			close(s.works)
			return
		}
		s.conn.Connect()
		s.conn.WaitForStateChange(context.Background(), state) // closing it is a change
	}
}

func (c *control) dialSpare() error {
	if c.spare != nil {
		return nil
	}
	// Short dials, one after another, notice a mended link sooner than one that TCP repeats.
	conn, err := c.dialer.connect(c.address, wire.Heartbeat+2*c.roundTrip, false, func(error) {})
	if err != nil {
		return err
	}
	c.spare = &spare{conn: conn, works: make(chan struct{})}
	go c.spare.watch()
	return nil
}

func (c *control) dropSpare() {
	if c.spare != nil {
		_ = c.spare.conn.Close()
		c.spare = nil
	}
}

func (c *control) switchToSpare(ctx context.Context) error {
	left := abandonAfter - time.Since(c.heard)
	if left <= 0 {
		return errSilent
	}
	if err := c.dialSpare(); err != nil {
		return err
	}
	select {
	case <-c.spare.ready():
		_ = c.control.Close()
		c.control, c.spare = c.spare.conn, nil
		return nil
	case <-time.After(left):
		return errSilent
	case <-ctx.Done():
		return ctx.Err()
	}
}
