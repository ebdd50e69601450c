//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// usage is what a client's processes have used so far. Start-up and reporting
// are left out of CPU figures by taking it twice, while the load is steady.
type usage struct {
	at        time.Time
	cpu       time.Duration
	megabytes float64 // pages that the processes share count once
}

// stolenFrom returns how long the hypervisor has kept these cores waiting, in all. stat is the text of /proc/stat.
func stolenFrom(stat []byte, cores ...int) (total time.Duration) {
	const column, unit = 8, 10 * time.Millisecond
	for line := range strings.Lines(string(stat)) {
		fields := strings.Fields(line)
		if len(fields) > column && slices.ContainsFunc(cores, func(core int) bool { return fields[0] == fmt.Sprint("cpu", core) }) {
			ticks, _ := strconv.Atoi(fields[column])
			total += time.Duration(ticks) * unit
		}
	}
	return total
}

// usageOf sums over a process group. Weighing memory stalls a process, so it is done only on request.
func usageOf(group int, weigh bool) usage {
	var members []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if pgid, _ := unix.Getpgid(pid); pgid == group {
				members = append(members, pid)
			}
		}
	}
	u := usage{at: time.Now()}
	for _, pid := range members {
		var cpu unix.Timespec
		if unix.ClockGettime(int32(^pid<<3|2), &cpu) == nil { // the id that clock_getcpuclockid would give
			u.cpu += time.Duration(cpu.Nano())
		}
	}
	if !weigh || len(members) == 1 { // a lone process has its own record of its peak
		return u
	}
	for _, pid := range members {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		_, after, _ := bytes.Cut(text, []byte("\nPss:"))
		var kibibytes float64
		if _, err := fmt.Sscan(string(after), &kibibytes); err == nil {
			u.megabytes += kibibytes * 1024 / 1e6
		}
	}
	return u
}
