//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// processCPU reads another process's CPU clock, whose id is made as clock_getcpuclockid(3) makes it.
func processCPU(pid int) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &now)
	return time.Duration(now.Nano())
}

// peakMemory follows a process until ctx ends. The figure that wait(2) gives would include its parent's peak.
func peakMemory(ctx context.Context, pid *atomic.Int64) (bytes int64) {
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid.Load()))
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		var kilobytes int64
		_, _ = fmt.Sscan(peak, &kilobytes)
		bytes = max(bytes, kilobytes<<10)
	}
	return bytes
}
