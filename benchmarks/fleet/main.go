//go:build linux

// Command fleet measures what a fleet costs: how closely 16 agent processes keep
// the schedule of one, and what a thousand agents or millions of requests cost the coordinator.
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
	var b bench
	flag.IntVar(&b.millions, "millions", 1, "the size of the benchmarks requests and records")
	only := flag.String("only", "", "run one benchmark: schedule, scale, requests, records, turns or memory")
	repeats := flag.Int("repeats", 3, "how often to repeat each")
	flag.Parse()
	if flag.NArg() != 1 || min(*repeats, b.millions) < 1 || !slices.Contains([]string{"", "schedule", "scale", "requests", "records", "turns", "memory"}, *only) {
		fmt.Fprintln(os.Stderr, "usage: fleet [-only schedule|scale|requests|records|turns|memory] [-repeats N] [-millions N] PATH_OF_LOADLINE")
		os.Exit(2)
	}
	if err := b.measure(flag.Arg(0), *only, *repeats); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (b *bench) measure(binary, only string, repeats int) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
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
	}{{"schedule", b.schedule}, {"scale", b.scale}, {"requests", b.requests}, {"records", b.records}, {"turns", b.turns}, {"memory", b.memory}} {
		if err == nil && (only == "" || only == one.name) {
			err = one.run(ctx, repeats)
		}
	}
	return err
}
