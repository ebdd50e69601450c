//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
)

type bench struct {
	binary, dir, coordinatorFile, agentFile string
	bundle                                  *wire.Bundle // of agentFile
}

type load struct {
	agents, rate, seconds int
	// simulated makes all agents but one send nothing, and only report that they did.
	simulated bool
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

// run makes one trial over mutual TLS. It fails unless
// each request has one record, as completed, and the server saw each once that was not simulated.
func (b *bench) run(ctx context.Context, l load) (*run, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(l.seconds)*time.Second+3*time.Minute)
	defer cancel()
	out, err := os.MkdirTemp(b.dir, "run-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(out)
	var pid atomic.Int64
	var first, last time.Duration
	handler := newServer(l.requests(), func() {
		last = processCPU(int(pid.Load()))
		first = cmp.Or(first, last)
	})
	engine, err := handler.start()
	if err != nil {
		return nil, err
	}
	defer engine.Close()

	// Client delay is what is being measured here, so its gate is opened wide.
	coordinator := exec.CommandContext(ctx, b.binary, "bench", "--base-url", engine.URL, "--request-id-prefix", requestIDPrefix,
		"--request-rate", strconv.Itoa(l.rate), "--num-prompts", strconv.Itoa(l.requests()), "--seed", "1", "--max-lag", "10s",
		"--random-input-len", "16", "--random-output-len", strconv.Itoa(outputTokens), "--out", out,
		"--listen", "127.0.0.1:0", "--agents", strconv.Itoa(l.agents), "--credentials", b.coordinatorFile)
	memory := make(chan int64, 1)
	go func() { memory <- peakMemory(ctx, &pid) }()
	if err := b.runFleet(ctx, coordinator, l, &pid); err != nil {
		return nil, err
	}
	cancel()
	engine.Close()
	if !l.simulated && (handler.count != l.requests() || slices.Contains(handler.arrivals, time.Time{})) {
		return nil, fmt.Errorf("the server saw %d requests of %d", handler.count, l.requests())
	}
	state := coordinator.ProcessState
	r := &run{trialCPU: last - first, totalCPU: state.UserTime() + state.SystemTime(), memory: <-memory}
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
	var agents sync.WaitGroup
	defer agents.Wait()
	ctx, stopAgents := context.WithCancel(ctx)
	defer stopAgents()
	var log strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(progress, &log)); lines.Scan(); {
		if _, rest, found := strings.Cut(lines.Text(), "--join "); found {
			for i := range l.agents {
				agents.Go(func() { b.runAgent(ctx, strings.Fields(rest)[0], i, l.simulated && i > 0) })
			}
			l.agents = 0
		}
	}
	if err := coordinator.Wait(); err != nil {
		return fmt.Errorf("the coordinator failed: %w\n%s", err, &log)
	}
	return nil
}

// runAgent leaves it to the coordinator to report an agent that fails. The first by name is asked to make the preflight.
func (b *bench) runAgent(ctx context.Context, join string, number int, simulated bool) {
	if name := fmt.Sprintf("agent-%04d", number); simulated {
		simulate(ctx, name, join, b.bundle)
	} else {
		_ = exec.CommandContext(ctx, b.binary, "agent", "--name", name, "--join", join, "--once", "--credentials", b.agentFile).Run()
	}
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
	for _, sender := range attempt.Agents {
		r.widestBound = max(r.widestBound, sender.Clock.Bound)
	}
	return nil
}
