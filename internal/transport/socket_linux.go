package transport

import (
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// turnBytes ends a socket's turn in a round, so that no reply starves another. So does a read that empties it.
const turnBytes = 256 << 10

// kernelSocket is a connection with kernel stamps. The runtime polls it during
// the handshake; from detach on, a loop does.
type kernelSocket struct {
	net.Conn
	raw         syscall.RawConn
	fd          int
	setup       Setup
	loop        *loop
	reader      func()
	interrupted atomic.Bool
	begun       atomic.Int64 // the latest Begin, as an offset from born
	reads       atomic.Int32 // since then
	born        time.Time

	// These belong to the reader and its loop.
	resume  func() (struct{}, bool)
	yield   func(struct{}) bool
	turn    int       // bytes read in this round
	listed  int       // the last round that listed the socket
	empty   time.Time // when it was last known to hold nothing
	arrival Arrival
	doubt   time.Duration // from empty to the latest read's stamp
	tally   tally

	mu       sync.Mutex // guards the rest, and fd against reuse
	detached bool
	closed   bool
	awaited  bool
	queued   []byte
	stuck    time.Time // when the socket was last found full
	writeLag time.Duration
	written  uint64 // bytes that the socket has taken
	mark     uint64 // written, at Begin
}

// tally counts reads against the kernel's count of segments.
type tally struct {
	bytes     uint64
	explained uint32 // segments that earlier reads are known to have held
	checked   int    // the read that was last checked
}

func newKernelSocket(tcp *net.TCPConn) (*kernelSocket, error) {
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil, err
	}
	now := time.Now()
	c := &kernelSocket{Conn: tcp, raw: raw, born: now, empty: now}
	return c, raw.Control(func(fd uintptr) { c.fd = int(fd) })
}

// detach takes the socket from the runtime, whose poller would otherwise wake for every chunk too.
func (c *kernelSocket) detach() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return net.ErrClosed
	}
	fd, err := unix.FcntlInt(uintptr(c.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("dup", err)
	}
	c.fd, c.detached = fd, true
	return c.Conn.Close()
}

func (c *kernelSocket) Read(p []byte) (int, error) {
	if c.loop == nil {
		return c.readHandshake(p)
	}
	for more := c.arrival.Full; ; more = false {
		if !more || c.turn >= turnBytes {
			c.loop.unread = c.loop.unread || more
			c.yield(struct{}{})
			c.turn = 0
		}
		n, stamp, errno := c.loop.inbox.receive(c.fd, p)
		c.turn += n
		switch {
		case n > 0:
			c.stamp(n, n == len(p), stamp)
			return n, nil
		case errno != unix.EAGAIN && errno != unix.EINTR:
			return 0, c.readError(errno)
		}
	}
}

func (c *kernelSocket) readError(errno unix.Errno) error {
	switch {
	case c.interrupted.Load():
		return ErrInterrupted
	case errno == 0:
		return io.EOF
	}
	return os.NewSyscallError("read", errno)
}

// readHandshake blocks, and adds the peer's share of the wait to the setup.
func (c *kernelSocket) readHandshake(p []byte) (n int, err error) {
	var box inbox
	var stamp int64
	var errno unix.Errno
	began := time.Now()
	if err := c.raw.Read(func(fd uintptr) bool {
		n, stamp, errno = box.receive(int(fd), p)
		return errno != unix.EAGAIN && errno != unix.EINTR
	}); err != nil {
		return 0, err
	}
	if n == 0 {
		return 0, c.readError(errno)
	}
	waited := time.Since(began)
	if stamp != 0 {
		waited = min(waited, max(time.Duration(stamp-began.UnixNano()), 0))
	}
	c.setup.Waited += waited
	c.tally.bytes += uint64(n)
	return n, nil
}

func (c *kernelSocket) stamp(n int, full bool, stamp int64) {
	l := c.loop
	if stamp != 0 {
		l.stampBalance.Add(1)
	} else {
		l.stampBalance.Add(-1)
	}
	at, lag := l.clock.place(stamp, c.empty, l.woke)
	// An idle loop does not tick, but no reply can precede its request.
	c.doubt = max(at.Sub(later(c.empty, c.born.Add(time.Duration(c.begun.Load())))), 0)
	if !c.arrival.Full && c.arrival.Read > c.tally.checked {
		c.tally.explained++ // the previous read held at least one segment
	}
	c.reads.Add(1)
	c.tally.bytes += uint64(n)
	c.arrival = Arrival{Read: c.arrival.Read + 1, At: later(at, c.arrival.At), Lag: min(lag, c.doubt), Full: full}
	if !full {
		c.empty = later(at, l.woke)
	}
}

// Blur asks the kernel whether the read was one segment, which has one true time.
func (c *kernelSocket) Blur() time.Duration {
	if c.tally.checked == c.arrival.Read {
		return c.doubt
	}
	info, err := tcpInfo(c.fd)
	if err != nil || info.Data_segs_in == 0 {
		return c.doubt
	}
	// A FIN is no data segment, but it is merged into one and brings its own stamp.
	if info.Data_segs_in-c.tally.explained == 1 && info.State == unix.BPF_TCP_ESTABLISHED {
		c.doubt = 0
	}
	if info.Bytes_received == c.tally.bytes {
		c.tally.explained, c.tally.checked = info.Data_segs_in, c.arrival.Read
	}
	return c.doubt
}

func (c *kernelSocket) Write(p []byte) (int, error) {
	if c.loop == nil {
		n, err := c.Conn.Write(p)
		c.written += uint64(n)
		return n, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return 0, net.ErrClosed
	}
	if len(c.queued) > 0 {
		c.queued = append(c.queued, p...)
	} else if rest := c.send(p); len(rest) > 0 {
		c.queued = append(c.queued, rest...)
		return len(p), c.loop.watch(unix.EPOLL_CTL_MOD, c.fd, unix.EPOLLIN|unix.EPOLLOUT)
	}
	return len(p), nil
}

// send returns what must wait for room. A broken socket takes nothing more, and its reader reports it.
func (c *kernelSocket) send(p []byte) (rest []byte) {
	n, errno := transmit(c.fd, p)
	if errno != 0 && errno != unix.EAGAIN && errno != unix.EINTR {
		return nil
	}
	c.written += uint64(n)
	if n < len(p) {
		c.stuck = time.Now()
	}
	return p[n:]
}

func (c *kernelSocket) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Waiting for room is the server's delay. Ours began when we last saw none.
	c.writeLag = max(c.writeLag, time.Since(later(c.stuck, c.loop.quiet)))
	if c.queued = c.send(c.queued); len(c.queued) == 0 {
		c.queued = nil
		_ = c.loop.watch(unix.EPOLL_CTL_MOD, c.fd, unix.EPOLLIN) // cannot fail for a listed socket
	}
}

func (c *kernelSocket) Begin(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.begun.Store(int64(now.Sub(c.born)))
	c.reads.Store(0)
	c.mark, c.writeLag = c.written, 0
	if !c.awaited && !c.closed {
		c.awaited = true
		if c.loop.awaited.Add(1) == 1 {
			c.loop.wake()
		}
	}
}

func (c *kernelSocket) End() (time.Duration, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.awaited {
		c.awaited = false
		c.loop.awaited.Add(-1)
	}
	return c.writeLag, len(c.queued) == 0
}

func (c *kernelSocket) Interrupt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.interrupted.Store(true)
		_ = unix.Shutdown(c.fd, unix.SHUT_RDWR) // a socket that is already broken wakes its reader anyway
	}
}

func (c *kernelSocket) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	if c.detached {
		return unix.Close(c.fd)
	}
	return c.Conn.Close()
}

func (c *kernelSocket) Arrival() Arrival { return c.arrival }
func (c *kernelSocket) Setup() Setup     { return c.setup }
