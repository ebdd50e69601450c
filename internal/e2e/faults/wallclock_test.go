//go:build linux

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/loadline/loadline/internal/e2e"
	"github.com/loadline/loadline/loadcore"
)

// No namespace has a wall clock of its own, so this test boots a kernel that
// has: User Mode Linux, with the host's files as its read-only root. The guest
// steps its clock, by hours and by less than a latency, for as long as a sweep runs.
const guestInit = `#!/bin/sh
[ $$ = 1 ] || exit 1
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mount -t proc proc /proc && grep -q 'User Mode Linux' /proc/cpuinfo || exit 1
mount -t tmpfs none /run; mount -t hostfs -o %[1]s none /mnt; ip link set lo up
export TMPDIR=/run
echo booted
%[2]s sim --listen 127.0.0.1:8000 --step-cost %[3]s &
for name in one two; do %[2]s agent --join 127.0.0.1:7447 --name $name --once & done
(%[2]s %[4]s --listen 127.0.0.1:7447 --agents 2 --ready-check-timeout-sec 60; echo "exit $?"; touch /run/done) &
steps=0
until [ -e /run/done ]; do
	for step in '+1 hour' '-0.08 seconds' '-1 hour' '+0.08 seconds'; do
		date -s "$step" >/dev/null && steps=$((steps + 1))
		sleep 0.25
	done
done
cp -r /run/results /mnt/ && sync
echo "steps $steps."
echo o >/proc/sysrq-trigger; sleep 10
`

func TestStepsOfTheWallClockChangeNoFigure(t *testing.T) {
	e2e.Slow(t) // and alone: the guest crawls when it must share a core
	need(t, "linux.uml", "--version")
	const seconds = 4
	dir := t.TempDir()
	sweep := sweepArgs("http://127.0.0.1:8000", seconds, "/run/results", "--runs", "1")
	init := filepath.Join(dir, "init")
	check(t, os.WriteFile(init, fmt.Appendf(nil, guestInit, dir, e2e.Binary(), latency, strings.Join(sweep, " ")), 0o700))
	// Each of the guest's system calls passes between two processes, which is ten times slower across cores.
	boot := exec.Command("taskset", "-c", lastCore(t), "linux.uml", "mem=512M",
		"uml_dir="+dir, "root=/dev/root", "rootfstype=hostfs", "ro", "quiet", "con=null", "con0=null,fd:1", "init="+init)
	boot.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // it signals its whole group when it ends
	guest := e2e.StartCommand(t, boot)
	if guest.ExitCode(); !strings.Contains(guest.Out(), "booted") {
		t.Skipf("User Mode Linux does not boot here: %s", guest)
	}
	if steps, _ := strconv.Atoi(guest.Await(`steps (\d+)\.`)); steps < seconds || guest.Await(`exit (\d+)`) != "0" {
		t.Fatal(guest)
	}

	results := filepath.Join(dir, "results")
	e2e.Run(t, 0, "verify", results)
	e := open(t, results)
	e.mustShowTheTrueFigure(1)
	// A first token takes at least one step of the simulator, so a stamp that moved with the clock would show.
	for _, r := range e.records(len(e.Attempts)) {
		if r.Outcome != loadcore.Completed || r.TTFT < latency-5*time.Millisecond || r.E2EL > 5*time.Second || r.SendLag > 5*time.Second {
			t.Errorf("%+v", r)
		}
	}
}

// lastCore names a core that this process may use.
func lastCore(t *testing.T) string {
	var allowed unix.CPUSet
	check(t, unix.SchedGetaffinity(0, &allowed))
	core := -1
	for left := allowed.Count(); left > 0; {
		if core++; allowed.IsSet(core) {
			left--
		}
	}
	return strconv.Itoa(core)
}
