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
	millions                                int
}

type load struct {
	// With no agents, the coordinator sends from its own process.
	agents, rate, seconds, tokens int
	// simulated makes all agents but one send nothing, and only report that they did.
	simulated bool
}

func (l load) requests() int { return l.rate * l.seconds }

// run is what one trial showed.
type run struct {
	// arrivals are at the server, and scheduled in the records; both by index, from the start instant.
	arrivals, scheduled []time.Duration
	widestBound         time.Duration
	trialCPU            time.Duration // the coordinator's, while the load ran
	// What the three commands took.
	bench, report, verify usage
}

// run makes one trial, over mutual TLS if it has agents. It fails unless the folder verifies,
// each request has one record, as completed, and the server saw each once that was not simulated.
func (b *bench) run(ctx context.Context, l load) (*run, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(l.requests())*time.Millisecond+5*time.Minute)
	defer cancel()
	out, err := os.MkdirTemp(b.dir, "run-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(out)
	var pid atomic.Int64
	var first, last time.Duration
	handler := newServer(l.requests(), l.tokens, func() {
		last = processCPU(int(pid.Load()))
		first = cmp.Or(first, last)
	})
	engine, err := handler.start()
	if err != nil {
		return nil, err
	}
	defer engine.Close()

	// Client delay is what is being measured here, so its gate is opened wide.
	flags := fmt.Sprintf("bench --seed 1 --max-lag 10s --random-input-len 16 --random-output-len %d --request-rate %d --num-prompts %d", l.tokens, l.rate, l.requests())
	coordinator := exec.CommandContext(ctx, b.binary, append(strings.Fields(flags), "--base-url", engine.URL, "--request-id-prefix", requestIDPrefix, "--out", out)...)
	if l.agents > 0 {
		coordinator.Args = append(coordinator.Args, "--listen", "127.0.0.1:0", "--agents", strconv.Itoa(l.agents), "--credentials", b.coordinatorFile)
	} else { // a host that falls behind then takes longer, and opens no more streams
		coordinator.Args = append(coordinator.Args, "--max-concurrency", "1000")
	}
	r := &run{}
	if r.bench, err = b.runFleet(ctx, coordinator, l, &pid); err != nil {
		return nil, err
	}
	engine.Close()
	if r.trialCPU = last - first; !l.simulated && (handler.count != l.requests() || slices.Contains(handler.arrivals, time.Time{})) {
		return nil, fmt.Errorf("the server saw %d requests of %d", handler.count, l.requests())
	}
	if r.report, err = b.readBack(ctx, "report", out); err != nil {
		return nil, fmt.Errorf("report: %w", err)
	}
	if r.verify, err = b.readBack(ctx, "verify", out); err != nil {
		return nil, fmt.Errorf("verify: %w", err)
	}
	return r, r.read(out, l, handler.arrivals)
}

func (b *bench) runFleet(ctx context.Context, coordinator *exec.Cmd, l load, pid *atomic.Int64) (usage, error) {
	progress, err := coordinator.StderrPipe()
	if err == nil {
		err = coordinator.Start()
	}
	if err != nil {
		return usage{}, err
	}
	pid.Store(int64(coordinator.Process.Pid))
	wait := watch(coordinator)
	var agents sync.WaitGroup
	defer agents.Wait()
	ctx, stopAgents := context.WithCancel(ctx)
	defer stopAgents()
	var log strings.Builder
	started := false
	for lines := bufio.NewScanner(io.TeeReader(progress, &log)); lines.Scan(); {
		if _, rest, found := strings.Cut(lines.Text(), "--join "); found && !started {
			for i := range l.agents {
				agents.Go(func() { b.runAgent(ctx, strings.Fields(rest)[0], i, l) })
			}
			started = true
		}
	}
	used, err := wait()
	if err != nil {
		err = fmt.Errorf("the coordinator failed: %w\n%s", err, &log)
	}
	return used, err
}

// runAgent leaves it to the coordinator to report an agent that fails. The first by name is asked to make the preflight.
func (b *bench) runAgent(ctx context.Context, join string, number int, l load) {
	if name := fmt.Sprintf("agent-%04d", number); l.simulated && number > 0 {
		simulate(ctx, name, join, l, b.bundle)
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
	completed := make([]bool, l.requests())
	for record, err := range folder.Records(attempt) {
		if err != nil {
			return err
		}
		if record.Outcome != loadcore.Completed || completed[record.Index] {
			return fmt.Errorf("request %d is %s, or has two records", record.Index, record.Outcome)
		}
		completed[record.Index], r.scheduled[record.Index] = true, record.Scheduled
	}
	if missing := slices.Index(completed, false); missing >= 0 || len(attempt.Agents) != max(l.agents, 1) {
		return fmt.Errorf("%d agents of %d took part, and the first request without a record is %d", len(attempt.Agents), l.agents, missing)
	}
	for _, at := range arrivals {
		r.arrivals = append(r.arrivals, at.Sub(attempt.Started))
	}
	for _, sender := range attempt.Agents {
		r.widestBound = max(r.widestBound, sender.Clock.Bound)
	}
	return nil
}
