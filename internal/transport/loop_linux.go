package transport

import (
	"iter"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/loadline/loadline/internal/pace"
)

// tick is the longest that a loop sleeps while a reply is awaited. Each return
// proves the quiet sockets empty, so it is the resolution of the blur bound.
const tick = time.Millisecond

// A loop with many streams naps between rounds that would otherwise follow each
// other closely. The stamps do not move, and one wake-up serves many chunks.
const (
	nap     = 400 * time.Microsecond
	napFrom = 64 // streams
)

// youngReads bring a reply's head, its role and its first token.
const youngReads = 3

// loop runs its connections' readers as coroutines. Unlike the runtime's
// poller, it knows when it last saw each socket empty, and it needs one system
// call for a chunk where the runtime needs two.
type loop struct {
	epoll, wakeup int
	awaited       atomic.Int64 // connections between Begin and End
	born          time.Time
	caughtUp      atomic.Int64 // quiet, as an offset from born
	closing       atomic.Bool
	clockStepped  atomic.Bool
	stampBalance  atomic.Int64 // reads with a stamp, less those without

	mu      sync.Mutex
	joining []*kernelSocket

	// The rest belongs to run.
	conns  map[int32]*kernelSocket
	events []unix.EpollEvent
	clock  wallClock
	round  int
	woke   time.Time // when this round's wait returned
	quiet  time.Time // a socket that the previous round did not list was still empty at this time
	unread bool      // a socket still had bytes at the end of its turn
	inbox  inbox
}

func newLoop() (*loop, error) {
	l := &loop{conns: map[int32]*kernelSocket{}, clock: newWallClock(systemClocks), born: time.Now()}
	var err error
	if l.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	if l.wakeup, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK); err == nil {
		err = l.watch(unix.EPOLL_CTL_ADD, l.wakeup, unix.EPOLLIN|unix.EPOLLET)
	}
	if err != nil {
		l.close()
		return nil, os.NewSyscallError("eventfd", err)
	}
	return l, nil
}

func (l *loop) close() {
	unix.Close(l.wakeup)
	unix.Close(l.epoll)
}

func (l *loop) watch(operation, fd int, events uint32) error {
	return unix.EpollCtl(l.epoll, operation, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

func (l *loop) wake() {
	_, _ = unix.Write(l.wakeup, []byte{1, 0, 0, 0, 0, 0, 0, 0}) // fails only after 2^64 wake-ups
}

// add hands c to the loop, which starts its reader at its first event.
func (l *loop) add(c *kernelSocket) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.loop = l
	if err := l.watch(unix.EPOLL_CTL_ADD, c.fd, unix.EPOLLIN); err != nil {
		c.loop = nil
		return os.NewSyscallError("epoll_ctl", err)
	}
	l.joining = append(l.joining, c)
	l.wake()
	return nil
}

func (l *loop) admit() {
	l.mu.Lock()
	joining := l.joining
	l.joining = nil
	l.mu.Unlock()
	for _, c := range joining {
		l.conns[int32(c.fd)] = c
		c.listed = l.round
		c.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
			c.yield = yield
			c.reader()
		})
		l.step(c)
	}
}

// step runs c's reader until it needs more bytes.
func (l *loop) step(c *kernelSocket) {
	if _, waiting := c.resume(); !waiting {
		delete(l.conns, int32(c.fd))
		// A child process between fork and exec holds a copy, so closing alone might leave it listed.
		_ = l.watch(unix.EPOLL_CTL_DEL, c.fd, 0)
		c.End()
		c.Close()
	}
}

func (l *loop) run() {
	for {
		if l.closing.Load() {
			if l.admit(); len(l.conns) == 0 {
				return
			}
		}
		if len(l.events) <= len(l.conns) {
			l.events = make([]unix.EpollEvent, 2*len(l.conns)+64)
		}
		n, looked, errno := l.wait()
		if errno == unix.EINTR {
			continue
		} else if errno != 0 {
			panic(os.NewSyscallError("epoll_wait", errno)) // only a bug can make its arguments wrong
		}
		l.round++
		l.woke = l.clock.now()
		l.handleAll(l.events[:n])
		if n == 0 {
			l.quiet = looked.Add(tick)
		} else if n < len(l.events) {
			l.quiet = looked
		}
		l.caughtUp.Store(int64(l.quiet.Sub(l.born)))
		if !l.clock.stepped.IsZero() {
			l.clockStepped.Store(true)
		}
	}
}

// handleAll takes first the replies that have only just begun. A long round may
// blur a stamp, and TTFT and TPOT both rest on the first token's.
func (l *loop) handleAll(events []unix.EpollEvent) {
	older := events[:0]
	for _, event := range events {
		if c := l.conns[event.Fd]; c != nil && c.reads.Load() < youngReads {
			l.handle(event)
		} else {
			older = append(older, event)
		}
	}
	for _, event := range older {
		l.handle(event)
	}
}

func (l *loop) behind() bool {
	return l.awaited.Load() >= napFrom && time.Since(l.born)-time.Duration(l.caughtUp.Load()) > 5*tick
}

// wait takes the nap if one is due, and lists the sockets that are ready. looked is when it began to look.
func (l *loop) wait() (n int, looked time.Time, errno unix.Errno) {
	awaited, looked := l.awaited.Load(), time.Now()
	busy, timeout := awaited >= napFrom && !l.unread, int(tick/time.Millisecond)
	l.unread = false
	if left := nap - looked.Sub(l.woke); busy && left > 0 {
		sleepBriefly(left, pace.MayHold())
		looked = time.Now()
	} else if awaited == 0 {
		timeout = -1
	}
	n, errno = ready(l.epoll, l.events, timeout, awaited > 0 && pace.MayHold())
	return n, looked, errno
}

func (l *loop) handle(event unix.EpollEvent) {
	c := l.conns[event.Fd]
	if c == nil { // the wakeup, or a newcomer, which the next round lists again
		l.admit()
		return
	}
	if c.listed < l.round-1 {
		c.empty = later(c.empty, l.quiet)
	}
	c.listed = l.round
	if event.Events&unix.EPOLLOUT != 0 {
		c.flush()
	}
	if event.Events&^unix.EPOLLOUT != 0 {
		l.step(c)
	}
}
