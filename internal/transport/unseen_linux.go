package transport

import (
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

// resetWait is how long a server may take between shutting a connection and closing it.
const resetWait = 250 * time.Millisecond

func (c *kernelSocket) Unseen(err error) func() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	is := func(unseen bool) func() bool { return func() bool { return unseen } }
	if c.written == c.mark {
		return is(true)
	}
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return is(false) // a bare reset may follow a read of the whole request
	}
	// A close that acknowledges none of the request left before the request came. The SYN counts as a byte.
	if info, err := tcpInfo(c.fd); err == nil && info.Bytes_acked > 0 && info.Bytes_acked-1 <= c.mark {
		return is(true)
	}
	fd, err := unix.FcntlInt(uintptr(c.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return is(false)
	}
	return func() bool {
		defer unix.Close(fd)
		// A reset that follows the FIN says that the peer closed with bytes unread.
		for limit := time.Now().Add(resetWait); ; time.Sleep(time.Millisecond) {
			pending, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR)
			if err != nil || pending != 0 || time.Now().After(limit) {
				return unix.Errno(pending) == unix.EPIPE
			}
		}
	}
}
