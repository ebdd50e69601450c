package transport

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// inbox holds the arguments of recvmsg, which unix.Recvmsg would allocate on every call.
type inbox struct {
	header  unix.Msghdr
	vector  unix.Iovec
	control struct {
		unix.Cmsghdr
		stamp unix.Timespec
	}
}

// receive reads from a socket that never blocks. stamp is the wall-clock time
// at which the last of the bytes arrived, or 0 if the kernel does not say.
func (b *inbox) receive(fd int, p []byte) (n int, stamp int64, errno unix.Errno) {
	b.vector.Base = unsafe.SliceData(p)
	b.vector.SetLen(len(p))
	b.header.Iov, b.header.Iovlen = &b.vector, 1
	b.header.Control = (*byte)(unsafe.Pointer(&b.control))
	b.header.SetControllen(int(unsafe.Sizeof(b.control)))
	count, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&b.header)), 0)
	if errno != 0 {
		return 0, 0, errno
	}
	if b.header.Controllen > 0 && b.control.Level == unix.SOL_SOCKET && b.control.Type == unix.SCM_TIMESTAMPNS {
		stamp = b.control.stamp.Nano()
	}
	return int(count), stamp, 0
}

// tcpInfo is unix.GetsockoptTCPInfo without its allocation.
func tcpInfo(fd int) (info unix.TCPInfo, err error) {
	size := uint32(unix.SizeofTCPInfo)
	_, _, errno := unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.IPPROTO_TCP, unix.TCP_INFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return info, errno
	}
	return info, nil
}

// transmit writes to a socket that never blocks, without giving up the caller's P.
func transmit(fd int, p []byte) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// sleepBriefly sleeps for a moment, or less.
func sleepBriefly(d time.Duration, holdP bool) {
	length := unix.NsecToTimespec(int64(d))
	if holdP {
		_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&length)), 0, 0)
	} else {
		_ = unix.Nanosleep(&length, nil)
	}
}

// ready is epoll_wait. With holdP, the timeout must be short: the runtime is not told of the wait.
func ready(epoll int, events []unix.EpollEvent, timeoutMs int, holdP bool) (int, unix.Errno) {
	if holdP {
		n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), uintptr(timeoutMs), 0, 0)
		return int(n), errno
	}
	n, _, errno := unix.Syscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), uintptr(timeoutMs), 0, 0)
	return int(n), errno
}
