package launch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// supervisorCommand runs this very program, even if its file has been replaced.
func supervisorCommand() (*exec.Cmd, error) { return inOwnSession("/proc/self/exe"), nil }

// adoptOrphans keeps even a daemon that leaves its session among this process's descendants.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// stopChildren returns once every descendant is gone, and so has given back its GPU memory.
func stopChildren(exited <-chan struct{}) {
	gone := make(chan struct{})
	go func() {
		<-exited
		for err := error(nil); err == nil || errors.Is(err, syscall.EINTR); {
			_, err = syscall.Wait4(-1, nil, 0, nil)
		}
		close(gone)
	}()
	// One that is stuck in a driver, or is another user's, must not hold the study for ever.
	signal, pause := syscall.SIGTERM, grace
	for began := time.Now(); time.Since(began) < time.Minute; signal, pause = syscall.SIGKILL, 100*time.Millisecond {
		for _, pid := range descendants() {
			_ = syscall.Kill(pid, signal) // it may just have ended
		}
		select {
		case <-gone:
			return
		case <-time.After(pause):
		}
	}
}

func descendants() []int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		var state string
		var parent int
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		delete(children, found[i])
	}
	return found
}
