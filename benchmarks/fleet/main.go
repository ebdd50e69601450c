//go:build linux

// Command fleet measures what a fleet costs: how closely 16 agent processes keep
// the schedule of one, and what each agent and each record costs the coordinator.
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
	"time"

	"github.com/loadline/loadline/internal/wire"
)

func main() {
	only := flag.String("only", "", "run one benchmark: schedule or scale")
	repeats := flag.Int("repeats", 3, "how often to repeat each")
	flag.Parse()
	if flag.NArg() != 1 || *repeats < 1 || *only != "" && *only != "schedule" && *only != "scale" {
		fmt.Fprintln(os.Stderr, "usage: fleet [-only schedule|scale] [-repeats N] PATH_OF_LOADLINE")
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
	if only != "scale" {
		err = b.schedule(ctx, repeats)
	}
	if err == nil && only != "schedule" {
		err = b.scale(ctx, repeats)
	}
	return err
}
