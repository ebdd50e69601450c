// Package pace lets one goroutine keep deadlines more closely than the
// runtime's timers do. It knows nothing of what is due.
package pace

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// procs mirrors GOMAXPROCS, which belongs to the process and so to all its runners.
var procs struct {
	sync.Mutex
	own, reserved    int
	allowed, granted atomic.Bool
}

// Allow lets Reserve and Headroom alter the process from now on, and keeps a large heap from doubling between collections.
func Allow() {
	if !procs.allowed.Swap(true) {
		followCollections(struct{}{})
	}
}

// Allowed reports whether Allow was called.
func Allowed() bool { return procs.allowed.Load() }

// MayHold reports whether every reserved P was granted, so that a sleeper may keep its own and hide
// its sleep from the runtime. No other goroutine then takes the P, and the runtime's monitor stays
// asleep: each time that it takes a P back from a system call, it wakes over fifty times.
func MayHold() bool { return procs.granted.Load() }

// Cores is the number of cores that the process may use, whatever is reserved.
// Unlike runtime.NumCPU, it respects a container's CPU quota.
func Cores() int {
	procs.Lock()
	defer procs.Unlock()
	if procs.reserved > 0 {
		return min(procs.own, runtime.NumCPU())
	}
	return min(runtime.GOMAXPROCS(0), runtime.NumCPU())
}

// Reserve adds n to GOMAXPROCS, and shortens the threads' time slices, until
// release is called. A goroutine that wakes from a system call needs a free P;
// on one core it would otherwise queue behind whatever else the process is doing.
// Until Allow is called, it does nothing.
func Reserve(n int) (release func()) {
	if !Allowed() {
		return func() {}
	}
	adjust(n)
	return sync.OnceFunc(func() { adjust(-n) })
}

func adjust(n int) {
	procs.Lock()
	defer procs.Unlock()
	if procs.reserved == 0 {
		procs.own = runtime.GOMAXPROCS(0)
		shortenSlices(true)
	}
	if procs.reserved += n; procs.reserved == 0 {
		shortenSlices(false)
	}
	// Hundreds of Ps on a few cores, as many agents in one process would ask for, stall it for seconds.
	granted := min(procs.reserved, 2*procs.own+6)
	procs.granted.Store(granted > 0 && granted == procs.reserved)
	runtime.GOMAXPROCS(procs.own + granted)
}
