//go:build linux

package main

import (
	"net"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// epollSet is a set of sockets that are watched for input.
type epollSet struct {
	fd     int
	events []unix.EpollEvent
}

// newEpollSet returns an empty set, which lasts as long as the process.
func newEpollSet() (*epollSet, error) {
	fd, err := unix.EpollCreate1(0)
	return &epollSet{fd: fd, events: make([]unix.EpollEvent, 256)}, err
}

// Add watches fd until it is closed.
func (s *epollSet) Add(fd int) error {
	return unix.EpollCtl(s.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)})
}

// Wait returns the sockets with input, after at most the given time. It needs Linux 5.11.
func (s *epollSet) Wait(most time.Duration) ([]unix.EpollEvent, error) {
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

// detach takes a connection's socket away from the runtime.
func detach(conn net.Conn) (fd int, err error) {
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
