package transport

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"
)

// Who stamps arrivals.
const (
	KernelStamps = "kernel"
	UserStamps   = "user"
)

// ErrInterrupted ends the reads of an interrupted connection.
var ErrInterrupted = errors.New("interrupted")

// Poller makes connections and runs their readers.
type Poller interface {
	// Dial connects, from source if that is valid. Until it is served, the
	// connection blocks like any other, which suits a handshake.
	Dial(ctx context.Context, address string, source netip.Addr) (Socket, error)
	// Serve runs reader in the background and closes c when it returns. Readers
	// may share a goroutine, so one must wait for nothing but c.Read.
	// If Serve fails, c is closed and reader never runs.
	Serve(c Socket, reader func()) error
	// Behind reports whether readers are waiting for a core.
	Behind() bool
	// Stamps reports who stamped arrivals, and whether the wall clock was stepped meanwhile.
	Stamps() (source string, clockStepped bool)
	// Close waits for the readers. Interrupt their connections first.
	Close()
}

// Socket is a connection. Once it is served, Write queues what the socket cannot
// take, and only the reader may call Read, Arrival, Blur and Unseen.
type Socket interface {
	net.Conn
	// Arrival describes the latest read.
	Arrival() Arrival
	// Blur bounds how long before Arrival().At the first byte of the latest read
	// may have come. It is zero when all of its bytes are known to have come at once.
	Blur() time.Duration
	// Begin says that a request is about to be written, and End that its reply is over.
	Begin(now time.Time)
	// End returns how late we were to write what was queued, and whether all has been written.
	End() (writeLag time.Duration, flushed bool)
	// Unseen asks, after a read ended in err, whether it is certain that the peer
	// closed without reading what was written since Begin. The answer may take a
	// moment: call it once, and not from the reader.
	Unseen(err error) (answer func() bool)
	// Setup describes the dial and any handshake. Call it before Serve.
	Setup() Setup
	// Interrupt ends the connection's reads. Any goroutine may call it, at any time.
	Interrupt()
}

// Arrival is when the bytes of one read came.
type Arrival struct {
	Read int       // counts reads, to tell whether two bytes came in the same one
	At   time.Time // when the last byte came, on the monotonic clock
	// Lag bounds how late At itself is. It is zero for a kernel stamp.
	Lag time.Duration
	// Full says that the read filled its buffer, so At may belong to bytes still unread.
	Full bool
}

// Setup is what making a connection cost.
type Setup struct {
	RoundTrip time.Duration
	// Waited is the time spent waiting for the network and the peer. The rest was ours.
	Waited time.Duration
}

func dial(ctx context.Context, dialer net.Dialer, address string, source netip.Addr) (*net.TCPConn, error) {
	dialer.KeepAlive = -1
	if source.IsValid() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(source, 0))
	}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
