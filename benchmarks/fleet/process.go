//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// processCPU reads another process's CPU clock, whose id is made as clock_getcpuclockid(3) makes it.
func processCPU(pid int) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &now)
	return time.Duration(now.Nano())
}

// usage is what a process took in all: CPU time, and peak resident memory.
type usage struct{ seconds, megabytes float64 }

// watch follows a process that has started, until wait is called. The peak that wait(2) gives would include its parent's.
func watch(cmd *exec.Cmd) (wait func() (usage, error)) {
	peak := make(chan float64, 1)
	go func() {
		var kilobytes float64
		for ; ; time.Sleep(20 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			_, after, _ := strings.Cut(string(status), "VmHWM:")
			if _, err := fmt.Sscan(after, &kilobytes); err != nil { // it has ended
				peak <- kilobytes * 1024 / 1e6
				return
			}
		}
	}()
	return func() (usage, error) {
		err := cmd.Wait()
		return usage{(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), <-peak}, err
	}
}

// readBack runs report or verify, which must succeed, on a folder.
func (b *bench) readBack(ctx context.Context, command, folder string) (usage, error) {
	cmd := exec.CommandContext(ctx, b.binary, command, folder)
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return usage{}, err
	}
	return watch(cmd)()
}
