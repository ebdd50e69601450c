package transport

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestARoundReadsYoungRepliesFirstAndEverySocketOnce(t *testing.T) {
	l := &loop{conns: map[int32]*kernelSocket{}}
	var events []unix.EpollEvent
	var order []int
	for fd, reads := range []int32{50, 0, youngReads, youngReads - 1, 7} {
		c := &kernelSocket{resume: func() (struct{}, bool) { order = append(order, fd); return struct{}{}, true }}
		c.reads.Store(reads)
		l.conns[int32(fd)] = c
		events = append(events, unix.EpollEvent{Fd: int32(fd), Events: unix.EPOLLIN})
	}
	if l.handleAll(events); !slices.Equal(order, []int{1, 3, 0, 2, 4}) {
		t.Errorf("read in the order %v", order)
	}
}
