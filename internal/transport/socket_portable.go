package transport

import (
	"context"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// pulse is how often the portable poller checks that this process is running.
const pulse = 2 * time.Millisecond

// portablePoller gives each reader a goroutine, and stamps a read when it
// returns. It cannot see how long the bytes had waited, so it watches for the
// cause instead: a pulse that comes late marks a stall of the process.
type portablePoller struct {
	health  atomic.Pointer[health]
	readers sync.WaitGroup
	stop    context.CancelFunc
	stopped chan struct{}
}

// health is the latest pulse, and the latest stall.
type health struct{ beat, stallFrom, stallTo time.Time }

// NewPortablePoller returns the poller that works on every system.
func NewPortablePoller() Poller {
	ctx, stop := context.WithCancel(context.Background())
	p := &portablePoller{stop: stop, stopped: make(chan struct{})}
	p.health.Store(&health{beat: time.Now()})
	go func() {
		defer close(p.stopped)
		for ctx.Err() == nil {
			time.Sleep(pulse)
			p.health.Store(p.health.Load().next(time.Now()))
		}
	}()
	return p
}

func (h health) next(now time.Time) *health {
	if now.Sub(h.beat) > 2*pulse && !h.recovering(now, now.Sub(h.beat)) {
		h.stallFrom, h.stallTo = h.beat, now
	}
	h.beat = now
	return &h
}

// recovering reports whether readers may still be working off a stall longer than the given one.
func (h health) recovering(now time.Time, than time.Duration) bool {
	length := h.stallTo.Sub(h.stallFrom)
	return length > than && now.Sub(h.stallTo) < length
}

// lag estimates how long bytes waited for a read that returned now, when the read before it returned at previous.
func (h health) lag(previous, now time.Time) time.Duration {
	lag := now.Sub(later(h.beat.Add(2*pulse), previous))
	if h.recovering(now, 0) && previous.Before(h.stallTo) {
		lag = now.Sub(later(h.stallFrom, previous))
	}
	return max(lag, 0)
}

func (p *portablePoller) Dial(ctx context.Context, address string, source netip.Addr) (Socket, error) {
	began := time.Now()
	tcp, err := dial(ctx, net.Dialer{}, address, source)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	waited := now.Sub(began) - p.health.Load().lag(began, now)
	return &portableSocket{Conn: tcp, poller: p, setup: Setup{RoundTrip: waited, Waited: waited}}, nil
}

func (p *portablePoller) Serve(conn Socket, reader func()) error {
	c := conn.(*portableSocket)
	c.served = true
	p.readers.Go(func() {
		defer c.writer.Wait()
		defer c.Close()
		reader()
	})
	return nil
}

func (p *portablePoller) Behind() bool { return time.Since(p.health.Load().beat) > 5*pulse }

func (p *portablePoller) Stamps() (string, bool) { return UserStamps, false }

func (p *portablePoller) Close() {
	p.readers.Wait()
	p.stop()
	<-p.stopped
}

type portableSocket struct {
	net.Conn
	poller      *portablePoller
	served      bool
	setup       Setup
	arrival     Arrival
	begun       atomic.Pointer[time.Time]
	interrupted atomic.Bool
	writer      sync.WaitGroup

	mu       sync.Mutex // guards the rest
	queued   []byte
	writing  bool
	refused  bool // the socket took no byte of the request
	wrote    bool
	writeLag time.Duration
}

func (c *portableSocket) Read(p []byte) (int, error) {
	previous := c.arrival.At
	if !c.served {
		previous = time.Now()
	}
	n, err := c.Conn.Read(p)
	if err != nil && c.interrupted.Load() {
		err = ErrInterrupted
	}
	if n == 0 {
		return 0, err
	}
	if begun := c.begun.Load(); begun != nil {
		previous = later(previous, *begun)
	}
	now := time.Now()
	lag := c.poller.health.Load().lag(previous, now)
	if c.arrival.Full { // these bytes were waiting behind the last ones
		lag = max(lag, c.arrival.Lag+now.Sub(c.arrival.At))
	}
	c.arrival = Arrival{Read: c.arrival.Read + 1, At: now, Lag: lag, Full: n == len(p)}
	if !c.served {
		c.setup.Waited += max(now.Sub(previous)-lag, 0)
	}
	return n, err
}

func (c *portableSocket) Write(p []byte) (int, error) {
	if !c.served {
		return c.Conn.Write(p)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queued = append(c.queued, p...)
	if !c.writing {
		c.writing = true
		asked := time.Now()
		c.writer.Go(func() { c.flush(asked) })
	}
	return len(p), nil
}

func (c *portableSocket) flush(asked time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writeLag = max(c.writeLag, time.Since(asked))
	for len(c.queued) > 0 {
		data := c.queued
		c.queued = nil
		c.mu.Unlock()
		n, err := c.Conn.Write(data)
		c.mu.Lock()
		c.wrote = c.wrote || n > 0
		c.refused = err != nil && !c.wrote
	}
	c.writing = false
}

func (c *portableSocket) Begin(now time.Time) {
	c.begun.Store(&now)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused, c.wrote, c.writeLag = false, false, 0
}

func (c *portableSocket) End() (time.Duration, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.writeLag, !c.writing
}

func (c *portableSocket) Unseen(error) func() bool {
	return func() bool {
		c.Close()
		c.writer.Wait()
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.refused
	}
}

func (c *portableSocket) Interrupt() {
	c.interrupted.Store(true)
	c.Close()
}

func (c *portableSocket) Arrival() Arrival    { return c.arrival }
func (c *portableSocket) Blur() time.Duration { return 0 } // Lag already covers the whole read
func (c *portableSocket) Setup() Setup        { return c.setup }
