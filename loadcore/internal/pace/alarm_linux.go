package pace

import (
	"runtime"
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
)

// Alarm is a sleep that another goroutine can cut short.
type Alarm struct{ state atomic.Uint32 }

// NewAlarm returns an alarm that has not been rung.
func NewAlarm() *Alarm { return &Alarm{} }

// Sleep returns at the deadline, or earlier: at once, if Ring was called since it last returned.
func (a *Alarm) Sleep(deadline time.Time) {
	if left := time.Until(deadline); left > 0 && a.state.CompareAndSwap(awake, asleep) {
		timeout := unix.NsecToTimespec(int64(left))
		_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&a.state)), futexWait, asleep, uintptr(unsafe.Pointer(&timeout)), 0, 0)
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
	// From Linux 6.12 on, a thread with a shorter slice may preempt the running one when it wakes.
	if attr, err := unix.SchedGetAttr(0, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Runtime = uint64(100 * time.Microsecond)
		_ = unix.SchedSetAttr(0, attr, 0)
	}
}
