//go:build unix && !linux

package launch

import (
	"os"
	"os/exec"
	"syscall"
	"time"
)

func supervisorCommand() (*exec.Cmd, error) {
	program, err := os.Executable()
	return inOwnSession(program), err
}

// adoptOrphans has no means here, so a child that leaves the process group is not followed.
func adoptOrphans() error { return nil }

// stopChildren ends the process group, which this process leads and ends with.
func stopChildren(exited <-chan struct{}) {
	_ = syscall.Kill(-os.Getpid(), syscall.SIGTERM) // SIGKILL follows in any case
	select {
	case <-exited:
	case <-time.After(grace):
	}
	killGroup(os.Getpid())
}
