//go:build unix

package agent

import (
	"syscall"
	"time"
)

// processCPU is the time that this process has spent on any core.
func processCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
