//go:build linux

// Package epoll is the little that the reference server and the floor client
// share. Neither uses any of loadline's code.
package epoll

import (
	"net"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Set is a set of sockets that are watched for input.
type Set struct {
	fd     int
	events []unix.EpollEvent
}

// New returns an empty set, which lasts as long as the process.
func New() (*Set, error) {
	fd, err := unix.EpollCreate1(0)
	return &Set{fd: fd, events: make([]unix.EpollEvent, 256)}, err
}

// Add watches fd until it is closed.
func (s *Set) Add(fd int) error {
	return unix.EpollCtl(s.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// Wait returns the sockets with input, after at most the given time. It needs Linux 5.11.
func (s *Set) Wait(most time.Duration) ([]unix.EpollEvent, error) {
	timeout := unix.NsecToTimespec(int64(max(most, 0)))
	n, _, errno := unix.Syscall6(unix.SYS_EPOLL_PWAIT2, uintptr(s.fd),
		uintptr(unsafe.Pointer(&s.events[0])), uintptr(len(s.events)), uintptr(unsafe.Pointer(&timeout)), 0, 0)
	switch errno {
	case 0:
		return s.events[:n], nil
	case unix.EINTR:
		return nil, nil
	}
	return nil, errno
}

// Detach takes a connection's socket away from the runtime.
func Detach(conn net.Conn) (fd int, err error) {
	defer conn.Close()
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	if failed := raw.Control(func(own uintptr) { fd, err = unix.Dup(int(own)) }); failed != nil {
		return 0, failed
	}
	return fd, err
}
