//go:build unix

package launch

import (
	"os/exec"
	"syscall"
)

// inOwnSession keeps the supervisor clear of signals that are sent to loadline's group or terminal.
func inOwnSession(program string) *exec.Cmd {
	return &exec.Cmd{Path: program, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
}

// killGroup ends what a supervisor that was itself killed has left. There is usually nothing.
func killGroup(leader int) { _ = syscall.Kill(-leader, syscall.SIGKILL) }
