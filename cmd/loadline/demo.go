package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/loadline/loadline/internal/server"
	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

type demoCmd struct {
	Out    string        `placeholder:"DIR" help:"A new result folder; by default one under loadline-results."`
	MaxLag time.Duration `type:"lag" placeholder:"TIME" help:"p99 client delay that makes a trial INVALID (10ms). Raise it on a busy machine."`
	Serve  bool          `help:"Open the web page of loadline serve over the engines, with this study as its first run."`
	HTTP   string        `name:"http" default:"127.0.0.1:7448" placeholder:"HOST:PORT" help:"For --serve: the address of the page (default: ${default})."`
	Output outputFlags   `embed:""`
}

func (*demoCmd) Help() string {
	return `It needs no GPU and sends nothing beyond this machine. Its figures are labelled simulated.

Example:
    loadline demo --out demo-results`
}

func (cmd *demoCmd) Run(ctx context.Context, c *console) (err error) {
	if entries, _ := os.ReadDir(cmd.Out); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; give the demo a new folder", cmd.Out)
	}
	// A trial is short, so one stall of a busy laptop spoils it, and another try costs little.
	o := study.Options{LocalAgents: localAgents(2, nil, c.log), Retries: 3, TimeBudget: demoBudget, Progress: c.stderr, Logger: c.log}
	if err := (&folderFlags{Out: cmd.Out}).apply(&o, "demo"); err != nil {
		return err
	}
	r := demoRequest()
	r.Protocol.MaxLag = cmd.MaxLag
	// The engines outlive an interrupt, so that a trial is cut short and does not fail.
	serveCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var servers errgroup.Group
	defer func() {
		stop()
		err = cmp.Or(servers.Wait(), err)
	}()
	for i, model := range demoModels() {
		engine, listener, err := openSim(sim.Config{Model: model}, "127.0.0.1:0")
		if err != nil {
			return err
		}
		servers.Go(func() error {
			defer engine.Close()
			return engine.Serve(serveCtx, listener)
		})
		r.Arms[i].Endpoints = []string{"http://" + listener.Addr().String()}
	}
	if cmd.Serve {
		return cmd.serve(ctx, c, r, o)
	}
	ended, err := study.Run(ctx, r, o)
	return c.conclude(ctx, cmd.Output, ended, err)
}

// serve queues the demo's study on a service, whose form offers the same for each engine alone.
func (cmd *demoCmd) serve(ctx context.Context, c *console, r study.Request, o study.Options) error {
	config := server.Config{Data: o.Dir, HTTP: cmd.HTTP, Fleet: o}
	for _, arm := range r.Arms {
		values := map[string]string{
			"run-name": arm.Name + " alone", "arm": arm.Name + "=" + arm.Endpoints[0], "goodput": r.Objectives.String(), "time-budget": "30s",
			"random-input-len": strconv.Itoa(r.Workload.InputLen), "random-output-len": strconv.Itoa(r.Workload.OutputLen),
			"request-timeout":    r.Load.RequestTimeout.String(),
			"random-range-ratio": fmt.Sprintf(`{"input":0,"output":%g}`, r.Workload.OutputRangeRatio),
		}
		if cmd.MaxLag > 0 {
			values["max-lag"] = cmd.MaxLag.String()
		}
		config.AllowTargets = append(config.AllowTargets, arm.Endpoints...)
		config.Demo = append(config.Demo, server.Preset{Name: "Simulated: " + arm.Name, Help: "One of the demo's engines, in half a minute.", Kind: r.Kind, Values: values})
	}
	first, err := server.NewSubmission(r, o)
	if err != nil {
		return err
	}
	first.Name = "Two simulated engines"
	s, err := c.openService(config)
	if err != nil {
		return err
	}
	if _, err := s.Submit(first); err != nil {
		c.log.Error("cannot queue the first run", "error", err)
	}
	return s.Serve(ctx)
}

const demoBudget = 50 * time.Second

// demoModels are two designs: one has few slots, and the other many, but is slow to read prompts.
// Both are far quicker than a real engine, since an interval narrows with requests and not with time.
func demoModels() []sim.Model {
	narrow, wide := sim.DefaultModel(), sim.DefaultModel()
	narrow.MaxBatch, narrow.PrefillCost = 20, 2*time.Microsecond
	wide.PrefillCost = 35 * time.Microsecond
	return []sim.Model{narrow, wide}
}

func demoRequest() study.Request {
	return study.Request{Given: spec.Given{Spec: spec.Spec{
		Kind:       spec.Capacity,
		Arms:       []spec.Arm{{Name: "narrow"}, {Name: "wide"}},
		Workload:   loadcore.Workload{Dataset: "random", InputLen: 64, OutputLen: 8, OutputRangeRatio: 0.5},
		Objectives: stats.Objectives{TTFT: new(100.0), TPOT: new(20.0)},
		Goal:       spec.Goal{Precision: 0.05},
		Load:       spec.Load{RequestTimeout: 10 * time.Second},
	}}}
}
