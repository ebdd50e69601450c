//go:build linux

package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// stampingListener's connections know when the kernel received what they last
// read, so that the server's own wait for a core is in no arrival.
type stampingListener struct{ net.Listener }

type stampingConn struct {
	*net.TCPConn
	arrived atomic.Int64 // on the wall clock
}

func newStampingListener(l net.Listener) (net.Listener, error) {
	raw, err := l.(*net.TCPListener).SyscallConn()
	if err != nil {
		return nil, err
	}
	controlErr := raw.Control(func(fd uintptr) { // connections inherit it
		err = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS_NEW, 1)
	})
	return stampingListener{l}, cmp.Or(controlErr, err)
}

func (l stampingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &stampingConn{TCPConn: conn.(*net.TCPConn)}, nil
}

func (c *stampingConn) Read(p []byte) (n int, err error) {
	raw, err := c.SyscallConn()
	if err != nil {
		return 0, err
	}
	var control [64]byte
	var size int
	waitErr := raw.Read(func(fd uintptr) bool {
		n, size, _, _, err = unix.Recvmsg(int(fd), p, control[:], 0)
		return !errors.Is(err, unix.EAGAIN)
	})
	if err = cmp.Or(waitErr, err); err != nil || n == 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	if size >= unix.CmsgLen(16) {
		stamp := control[unix.CmsgLen(0):]
		c.arrived.Store(int64(binary.NativeEndian.Uint64(stamp))*int64(time.Second) + int64(binary.NativeEndian.Uint64(stamp[8:])))
	}
	return n, nil
}
