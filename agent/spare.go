package agent

import (
	"context"
	"time"

	"google.golang.org/grpc/connectivity"

	"github.com/loadline/loadline/internal/wire"
)

// dialSpare starts a second control connection, which is dialled until it works or is dropped.
func (c *controller) dialSpare() error {
	if c.spare != nil {
		return nil
	}
	// Short dials, one after another, notice a mended link sooner than one that TCP repeats.
	conn, err := c.dialer.connect(c.address, wire.Heartbeat+2*c.roundTrip, nil)
	if err != nil {
		return err
	}
	ready := make(chan struct{})
	c.spare, c.spareReady = conn, ready
	go func() {
		for state := conn.GetState(); state != connectivity.Shutdown; state = conn.GetState() {
			if state == connectivity.Ready {
				close(ready)
				return
			}
			conn.Connect()
			conn.WaitForStateChange(context.Background(), state) // closing it is a change
		}
	}()
	return nil
}

func (c *controller) dropSpare() {
	if c.spare != nil {
		_ = c.spare.Close()
		c.spare, c.spareReady = nil, nil
	}
}

func (c *controller) switchToSpare(ctx context.Context) error {
	left := abandonAfter - time.Since(c.heard)
	if left <= 0 {
		return errSilent
	}
	if err := c.dialSpare(); err != nil {
		return err
	}
	select {
	case <-c.spareReady:
		c.controlConn, c.spare = c.spare, c.controlConn
		c.dropSpare()
		return nil
	case <-time.After(left):
		return errSilent
	case <-ctx.Done():
		return ctx.Err()
	}
}
