//go:build linux

package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/e2e"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
)

// need skips a test unless a command succeeds, as it does where its program and privileges are present.
func need(t *testing.T, command ...string) {
	t.Helper()
	if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Skipf("needs `%s`, which failed: %v %s", strings.Join(command, " "), err, output)
	}
}

// hold starts a process whose namespaces last as long as the test, and returns its id.
func hold(t *testing.T, namespace, setup string) int {
	t.Helper()
	holder := e2e.StartCommand(t, exec.Command("unshare", namespace, "sh", "-ec", setup+"; echo ready; exec sleep 600"))
	holder.Await("ready")
	return holder.Process.Pid
}

// smallDisk is a file system of 8 MB, mounted where nothing else can see it.
func smallDisk(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	need(t, "unshare", "--mount", "mount", "-t", "tmpfs", "none", dir)
	return fmt.Sprintf("/proc/%d/root%s", hold(t, "--mount", "mount -t tmpfs -o size=8m none "+dir), dir)
}

func fill(t *testing.T, disk string) (free func()) {
	t.Helper()
	ballast := filepath.Join(disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 9<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk did not fill: %v", err)
	}
	return func() { check(t, os.Remove(ballast)) }
}

func TestTheCoordinatorsDiskFills(t *testing.T) {
	slow(t)
	disk := smallDisk(t)
	dir := filepath.Join(disk, "results")
	args := sweepArgs(newEngine(t).URL, 4, dir, "--runs", "2")
	coordinator, address := coordinate(t, args)
	join(t, address, "steady", "--once")
	join(t, address, "victim", "--once")
	awaitLoad(t, dir, 2)
	free := fill(t, disk)
	coordinator.Expect(2).Await("no space left")
	if e := open(t, dir); len(e.Attempts) == 0 || e.Attempts[0].Verdict.State != result.Measured {
		t.Errorf("the first trial did not survive: %+v", e.Attempts)
	}

	free()
	e2e.Run(t, 0, args...)
	e := inspect(t, dir, result.Measured, result.Invalid, result.Measured)
	e.mustShowTheTrueFigure(2)
	if e.outcomes(2)[loadcore.Completed] == 0 {
		t.Errorf("the records from before the disk filled are gone: %v", e.outcomes(2))
	}
}

func TestAnAgentsDiskFills(t *testing.T) {
	slow(t)
	disk, dir := smallDisk(t), t.TempDir()
	coordinator, address := coordinate(t, sweepArgs(newEngine(t).URL, 10, dir, "--runs", "1", "--retries", "1"))
	join(t, address, "steady")
	join(t, address, "victim", "--spool-dir", disk, "--weight", "4")
	awaitLoad(t, dir, 1)
	fill(t, disk)
	coordinator.Await("cannot spool.*no space left")
	// The spool of the spoiled attempt is freed, and is too small for the next.
	coordinator.Expect(2)
	e := inspect(t, dir, result.Invalid, result.Invalid)
	e.mustBlame(1, "agent victim: cannot spool")
	e.mustBlame(2, "--spool-dir")
}

func TestTheEngineDiesInATrial(t *testing.T) {
	slow(t)
	dir := t.TempDir()
	sim := e2e.Start(t, "sim", "--listen", "127.0.4.1:0")
	coordinator, address := coordinate(t, sweepArgs(sim.Await(`http://\S+:\d+`), 5, dir, "--runs", "2"))
	join(t, address, "steady")
	join(t, address, "victim")
	awaitLoad(t, dir, 1)
	signal(t, sim, syscall.SIGKILL)
	sim.ExitCode()
	killed := time.Now()
	if coordinator.ExitCode() == 0 {
		t.Fatalf("the sweep passed: %s", coordinator)
	}
	e := open(t, dir)
	// An engine's failures are data, but a crash must never pass for a steady load.
	for _, a := range e.Attempts {
		if a.Verdict.State == result.Measured && !strings.Contains(strings.Join(a.Verdict.Warnings, "\n"), "OUTAGE") {
			t.Errorf("a dead engine's goodput stands without a warning: %+v", a.Verdict)
		}
	}
	if completed := e.outcomes(1)[loadcore.Completed]; completed > int(killed.Sub(e.Attempts[0].Started).Seconds()*rate)+2 {
		t.Errorf("%d requests completed, more than were due before the engine died", completed)
	}
	if outcomes := e.outcomes(1); outcomes[loadcore.ConnectError] == 0 || outcomes[loadcore.Lost]+outcomes[loadcore.ClientError] > 0 {
		t.Errorf("the engine's death was not laid at its door: %v", outcomes)
	}
}

func TestTheAPIKeyReachesEveryRouteAndNoFileOrLog(t *testing.T) {
	slow(t)
	const key = "sk-faults-4f7a1c9e02"
	dir, keys := t.TempDir(), t.TempDir()
	e2e.Run(t, 0, "keygen", keys)
	// The simulator refuses any request, scrape or flush that lacks the key.
	url := e2e.Start(t, "sim", "--listen", "127.0.0.1:0", "--api-key", key).Await(`http://\S+:\d+`)
	coordinator, address := coordinate(t, []string{
		"sweep", "--arm", "a=" + url, "--rates", "20,30,40", "--runs", "1", "--num-prompts", "20", "--random-input-len", "64", "--random-output-len", "4",
		"--warmup-prompts", "4", "--refill-prompts", "4", "--tail-prompts", "4", "--goodput", "ttft:5000", "--max-lag", "5s", "--flush", "require",
		"--api-key", key, "--credentials", filepath.Join(keys, "coordinator.pem"), "--log-level", "debug", "--out", dir,
	})
	processes := []*e2e.Process{coordinator}
	for name := range sourceOf {
		processes = append(processes, join(t, address, name, "--once", "--credentials", filepath.Join(keys, "agent.pem"), "--log-level", "debug"))
	}
	for _, p := range processes {
		if p.Expect(0); strings.Contains(p.Out()+p.Err(), key) {
			t.Errorf("the key was printed by %s", p)
		}
	}
	e := inspect(t, dir, result.Measured, result.Measured, result.Measured)
	for i, a := range e.Attempts {
		samples, err := e.Samples(&a)
		if e.outcomes(i + 1)[loadcore.Completed] != a.Requests || a.Cache.State != result.CacheCold || err != nil || len(samples) < 2 {
			t.Errorf("attempt %d: outcomes %v, cache %s, %d samples, %v", i+1, e.outcomes(i+1), a.Cache.State, len(samples), err)
		}
	}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := exec.Command("gzip", "--decompress", "--force", "--stdout", path).Output() // passes other files through
		if bytes.Contains(data, []byte(key)) {
			t.Errorf("the key is in %s", path)
		}
		return err
	}))
}
