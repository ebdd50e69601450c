//go:build linux

// Command fleet measures what a fleet costs: how closely 16 agent processes keep
// the schedule of one, and what each agent and each record costs the coordinator.
// For sessions, it measures how late their turns leave and what they cost an agent.
// It runs the real binary against a server of its own, all on loopback.
//
//	go build -o loadline ./cmd/loadline && go run ./benchmarks/fleet ./loadline
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/wire"
)

func main() {
	only := flag.String("only", "", "run one benchmark: schedule, scale, turns or memory")
	repeats := flag.Int("repeats", 3, "how often to repeat each")
	flag.Parse()
	if flag.NArg() != 1 || *repeats < 1 || !slices.Contains([]string{"", "schedule", "scale", "turns", "memory"}, *only) {
		fmt.Fprintln(os.Stderr, "usage: fleet [-only schedule|scale|turns|memory] [-repeats N] PATH_OF_LOADLINE")
		os.Exit(2)
	}
	if err := measure(flag.Arg(0), *only, *repeats); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func measure(binary, only string, repeats int) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var b bench
	if b.binary, err = filepath.Abs(binary); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "loadline-fleet-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.coordinatorFile, b.agentFile, err = wire.Keygen(b.dir, 24*time.Hour); err != nil {
		return err
	}
	if b.bundle, err = wire.LoadBundle(b.agentFile, wire.Agent); err != nil {
		return err
	}
	for _, one := range []struct {
		name string
		run  func(context.Context, int) error
	}{{"schedule", b.schedule}, {"scale", b.scale}, {"turns", b.turns}, {"memory", b.memory}} {
		if err == nil && (only == "" || only == one.name) {
			err = one.run(ctx, repeats)
		}
	}
	return err
}
