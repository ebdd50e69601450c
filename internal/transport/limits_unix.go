//go:build unix

package transport

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Descriptors returns how many more this process may open, and makes room in
// its table for as many as expected: growing it later would stall every thread.
func Descriptors(expected int) int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 1 << 30
	}
	most := int(min(limit.Cur, 1<<30))
	open, _ := os.ReadDir("/dev/fd") // unreadable only makes the answer generous
	if null, err := os.Open(os.DevNull); err == nil {
		defer null.Close()
		if fd, err := unix.FcntlInt(null.Fd(), unix.F_DUPFD_CLOEXEC, min(len(open)+expected, most-1, 1<<18)); err == nil {
			unix.Close(fd)
		}
	}
	return most - len(open)
}

// Exhausted reports whether err says that this host ran out of descriptors, ports or memory.
func Exhausted(err error) bool {
	var errno unix.Errno
	if !errors.As(err, &errno) {
		return false
	}
	switch errno {
	case unix.EMFILE, unix.ENFILE, unix.EADDRNOTAVAIL, unix.EADDRINUSE, unix.ENOBUFS, unix.ENOMEM, unix.ENOSPC:
		return true
	}
	return false
}
