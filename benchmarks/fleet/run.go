//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
)

type bench struct{ binary, dir, coordinatorFile, agentFile string }

type load struct {
	agents, rate, seconds int
	// crowded gives each agent one thread at the lowest priority. Otherwise a large
	// fleet takes the cores from its coordinator, which in use has a host of its own.
	crowded bool
}

func (l load) requests() int { return l.rate * l.seconds }

// run is what one trial showed.
type run struct {
	// arrivals are at the server, and scheduled in the records; both by index, from the start instant.
	arrivals, scheduled []time.Duration
	widestBound         time.Duration
	// The coordinator's CPU time while the load ran and in all, and its peak memory in bytes.
	trialCPU, totalCPU time.Duration
	memory             int64
}

// run makes one trial through agent processes, over mutual TLS. It fails unless
// the server saw each request once and each has one record, as completed.
func (b *bench) run(ctx context.Context, l load) (*run, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(l.seconds)*time.Second+3*time.Minute)
	defer cancel()
	out, err := os.MkdirTemp(b.dir, "run-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(out)
	var pid atomic.Int64
	var edges []time.Duration
	handler := newServer(l.requests(), func() { edges = append(edges, processCPU(int(pid.Load()))) })
	engine := httptest.NewServer(handler)
	defer engine.Close()

	// Client delay is what is being measured here, so its gate is opened wide.
	coordinator := exec.CommandContext(ctx, b.binary, "bench", "--base-url", engine.URL, "--request-id-prefix", requestIDPrefix,
		"--request-rate", strconv.Itoa(l.rate), "--num-prompts", strconv.Itoa(l.requests()), "--seed", "1", "--max-lag", "10s",
		"--random-input-len", "16", "--random-output-len", strconv.Itoa(outputTokens), "--out", out,
		"--listen", "127.0.0.1:0", "--agents", strconv.Itoa(l.agents), "--credentials", b.coordinatorFile)
	if err := b.runFleet(ctx, coordinator, l, &pid); err != nil {
		return nil, err
	}
	engine.Close()
	if handler.count != l.requests() || slices.Contains(handler.arrivals, time.Time{}) {
		return nil, fmt.Errorf("the server saw %d requests of %d", handler.count, l.requests())
	}
	state := coordinator.ProcessState
	r := &run{trialCPU: edges[1] - edges[0], totalCPU: state.UserTime() + state.SystemTime(), memory: state.SysUsage().(*syscall.Rusage).Maxrss << 10}
	return r, r.read(out, l, handler.arrivals)
}

func (b *bench) runFleet(ctx context.Context, coordinator *exec.Cmd, l load, pid *atomic.Int64) error {
	progress, err := coordinator.StderrPipe()
	if err == nil {
		err = coordinator.Start()
	}
	if err != nil {
		return err
	}
	pid.Store(int64(coordinator.Process.Pid))
	var log strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(progress, &log)); lines.Scan(); {
		_, rest, found := strings.Cut(lines.Text(), "--join ")
		for ; found && l.agents > 0; l.agents-- {
			args := []string{b.binary, "agent", "--join", strings.Fields(rest)[0], "--once", "--credentials", b.agentFile}
			if l.crowded {
				args = append([]string{"env", "GOMAXPROCS=1", "nice", "-n", "19"}, args...)
			}
			agent := exec.CommandContext(ctx, args[0], args[1:]...)
			if err := agent.Start(); err != nil {
				return err
			}
			defer func() {
				_ = agent.Process.Kill() // it has been dismissed, unless the run failed
				_ = agent.Wait()
			}()
		}
	}
	if err := coordinator.Wait(); err != nil {
		return fmt.Errorf("the coordinator failed: %w\n%s", err, &log)
	}
	return nil
}

func (r *run) read(dir string, l load, arrivals []time.Time) error {
	folder, err := store.Open(dir)
	if err != nil {
		return err
	}
	attempt := &folder.Attempts[0]
	r.scheduled = make([]time.Duration, l.requests())
	completed := map[int]bool{}
	for record, err := range folder.Records(attempt) {
		if err != nil {
			return err
		}
		if record.Outcome != loadcore.Completed || completed[record.Index] {
			return fmt.Errorf("request %d is %s, or has two records", record.Index, record.Outcome)
		}
		completed[record.Index], r.scheduled[record.Index] = true, record.Scheduled
	}
	if len(completed) != l.requests() || len(attempt.Agents) != l.agents {
		return fmt.Errorf("%d records from %d agents, want %d from %d", len(completed), len(attempt.Agents), l.requests(), l.agents)
	}
	for _, at := range arrivals {
		r.arrivals = append(r.arrivals, at.Sub(attempt.Started))
	}
	for _, agent := range attempt.Agents {
		r.widestBound = max(r.widestBound, agent.Clock.Bound)
	}
	return nil
}

// processCPU reads another process's CPU clock, whose id is made as clock_getcpuclockid(3) makes it.
func processCPU(pid int) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &now)
	return time.Duration(now.Nano())
}
