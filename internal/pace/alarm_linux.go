package pace

import (
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	awake = iota
	asleep
	rung

	futexWait = 0 | 128 // private to the process
	futexWake = 1 | 128

	pacerSlice = 100 * time.Microsecond // the least that Linux allows
	otherSlice = 200 * time.Microsecond
)

// Alarm is a sleep that another goroutine can cut short.
type Alarm struct{ state atomic.Uint32 }

// NewAlarm returns an alarm that has not been rung.
func NewAlarm() *Alarm { return &Alarm{} }

// Sleep returns at the deadline, or earlier: at once, if Ring was called since it last returned.
func (a *Alarm) Sleep(deadline time.Time) {
	if left := time.Until(deadline); left > 0 && a.state.CompareAndSwap(awake, asleep) {
		timeout := unix.NsecToTimespec(int64(left))
		if MayHold() {
			_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&a.state)), futexWait, asleep, uintptr(unsafe.Pointer(&timeout)), 0, 0)
		} else {
			_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&a.state)), futexWait, asleep, uintptr(unsafe.Pointer(&timeout)), 0, 0)
		}
	}
	a.state.Store(awake)
}

// Ring ends the current sleep, or the next.
func (a *Alarm) Ring() {
	if a.state.Swap(rung) == asleep {
		_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&a.state)), futexWake, 1)
	}
}

// OwnThread gives the calling goroutine a thread that wakes promptly, and that
// ends with it. Neither setting needs privileges; a refusal shows as send lag.
func OwnThread() {
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	setSlice(0, pacerSlice)
}

// shortenSlices makes the process's threads take short turns on a core, or ordinary ones again.
// Every 10 ms the runtime preempts the pacer and needs another thread to resume
// it, and any thread may hold a lock that it wants: none may wait for long.
func shortenSlices(short bool) {
	slice := time.Duration(0)
	if short {
		slice = otherSlice
	}
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads { // those made later inherit it
		if id, err := strconv.Atoi(thread.Name()); err == nil {
			setSlice(id, slice)
		}
	}
}

// setSlice has an effect from Linux 6.12 on, where a thread that wakes may preempt one with a longer slice.
func setSlice(thread int, slice time.Duration) {
	if attr, err := unix.SchedGetAttr(thread, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Runtime = uint64(slice)
		_ = unix.SchedSetAttr(thread, attr, 0)
	}
}

// The runtime is told of the call, so that a collection need not wait for this thread's next turn.
func yield() { _, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
