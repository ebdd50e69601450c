// Package demo is the experiment that `loadline demo` runs: two simulated
// engines that swap places along the curve, swept in about half a minute.
package demo

import (
	"context"
	"errors"
	"net"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Run serves the two engines on loopback for as long as it takes to sweep them.
func Run(ctx context.Context, o study.Options) (outcome study.Result, err error) {
	serveCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var servers errgroup.Group
	defer func() {
		stop()
		err = errors.Join(err, servers.Wait())
	}()
	e := experiment()
	for i, model := range models() {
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
	return study.Run(ctx, e, o)
}

// models are two designs. The nimble one is quick over every reply until its
// small batch is full. The packing one takes a far larger batch, but its longest
// replies miss the objective at any load.
func models() []sim.Model {
	nimble, packing := sim.DefaultModel(), sim.DefaultModel()
	nimble.StepCost, nimble.DecodeCost, nimble.MaxBatch = 3*time.Millisecond, 50*time.Microsecond, 11
	packing.StepCost, packing.DecodeCost, packing.MaxBatch = 6*time.Millisecond, 2*time.Microsecond, 34
	nimble.PrefillCost, packing.PrefillCost = 2*time.Microsecond, 2*time.Microsecond
	return []sim.Model{nimble, packing}
}

// experiment has far shorter phases than a real engine needs.
func experiment() study.Request {
	return study.Request{Given: spec.Given{Spec: spec.Spec{
		Kind:       spec.Sweep,
		Arms:       []spec.Arm{{Name: "nimble"}, {Name: "packing"}},
		Workload:   loadcore.Workload{Dataset: "random", InputLen: 64, OutputLen: 14, OutputRangeRatio: 0.7},
		Objectives: stats.Objectives{E2EL: new(132.0)},
		Attainment: 0.7,
		Load:       spec.Load{Rates: []spec.Number{120, 170, 280, 480}, Runs: 3, NumPrompts: 70, Burstiness: 4, RequestTimeout: 10 * time.Second},
		Protocol:   spec.Protocol{WarmupPrompts: new(0), RefillPrompts: new(70), TailPrompts: new(25)},
	}}}
}
