// Package demo is the experiment that `loadline demo` runs: two simulated
// engines that swap places along the curve, swept in about half a minute.
package demo

import (
	"context"
	"errors"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loadline/loadline/coordinator"
	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Run serves the two engines on loopback for as long as it takes to sweep them.
func Run(ctx context.Context, o coordinator.Options) (outcome coordinator.Result, err error) {
	serveCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var servers errgroup.Group
	defer func() {
		stop()
		err = errors.Join(err, servers.Wait())
	}()
	e := experiment()
	for i, model := range []sim.Model{sim.NimbleModel(), sim.PackingModel()} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return outcome, err
		}
		server, err := sim.New(sim.Config{Model: model})
		if err != nil {
			return outcome, errors.Join(err, listener.Close())
		}
		servers.Go(func() error {
			defer server.Close()
			return server.Serve(serveCtx, listener)
		})
		e.Arms[i].Endpoints = []string{"http://" + listener.Addr().String()}
	}
	return coordinator.Sweep(ctx, e, o)
}

// experiment has far shorter phases than a real engine needs, which these fast ones forgive.
func experiment() coordinator.Experiment {
	return coordinator.Experiment{
		Arms:       []coordinator.Arm{{Name: "nimble"}, {Name: "packing"}},
		Workload:   &loadcore.Workload{Dataset: "random", InputLen: 64, OutputLen: 16},
		Objectives: stats.Objectives{TTFT: new(100.0), TPOT: new(20.0)},
		Rates:      []float64{45, 70, 100, 125, 160},
		Runs:       2, NumPrompts: 50, Burstiness: 4,
		WarmupPrompts: new(0), RefillPrompts: new(35), TailPrompts: new(10),
		RequestTimeout: 10 * time.Second,
	}
}
