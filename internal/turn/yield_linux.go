package turn

import "golang.org/x/sys/unix"

// The runtime is told of the call, so that a collection need not wait for this thread's next turn.
func yield() { _, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
