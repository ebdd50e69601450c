// Package demo is the experiment that `loadline demo` runs: the capacity of two
// simulated engines that run out of different things, in under a minute.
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

const budget = 50 * time.Second

// Run serves the two engines on loopback for as long as run takes to measure them. A maxLag of 0 is the default.
func Run(ctx context.Context, maxLag time.Duration, o study.Options, run func(context.Context, study.Request, study.Options) (study.Result, error)) (outcome study.Result, err error) {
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
	e.Protocol.MaxLag, o.TimeBudget = maxLag, budget
	return run(ctx, e, o)
}

// models are two designs: one has few slots, and the other many, but is slow to read prompts.
// Both are far quicker than a real engine, since an interval narrows with requests and not with time.
func models() []sim.Model {
	narrow, wide := sim.DefaultModel(), sim.DefaultModel()
	narrow.MaxBatch, narrow.PrefillCost = 20, 2*time.Microsecond
	wide.PrefillCost = 35 * time.Microsecond
	return []sim.Model{narrow, wide}
}

func experiment() study.Request {
	return study.Request{Given: spec.Given{Spec: spec.Spec{
		Kind:       spec.Capacity,
		Arms:       []spec.Arm{{Name: "narrow"}, {Name: "wide"}},
		Workload:   loadcore.Workload{Dataset: "random", InputLen: 64, OutputLen: 8, OutputRangeRatio: 0.5},
		Objectives: stats.Objectives{TTFT: new(100.0), TPOT: new(20.0)},
		Goal:       spec.Goal{Precision: 0.05},
		Load:       spec.Load{RequestTimeout: 10 * time.Second},
	}}}
}
