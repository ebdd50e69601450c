package main

import (
	"context"
	"time"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
)

// sweepFlags describe a sweep, to run it or to draft its manifest.
type sweepFlags struct {
	Arm        []string `group:"Sweep" type:"pairs" placeholder:"NAME=URL" help:"An engine under test. Repeat it for more; NAME=URL,URL lists replicas."`
	Model      []string `group:"Sweep" type:"pairs" aliases:"served-model-name" placeholder:"NAME" help:"Model to ask for, or ARM=NAME. By default the one that each server lists."`
	EngineName []string `group:"Sweep" name:"engine" type:"list" placeholder:"NAME" help:"Dialect in place of the detected one, or ARM=NAME: ${engines}."`

	Rates           []float64 `group:"Sweep" type:"list" placeholder:"R" help:"Offered requests a second. Without them, loadline searches for the knee."`
	Runs            count     `group:"Sweep" placeholder:"3" help:"Repeats of each point."`
	Attainment      positive  `group:"Sweep" placeholder:"0.9" help:"Share of offered requests that must be good at the capacity."`
	WarmupPrompts   *int      `group:"Sweep" placeholder:"N" help:"Requests that warm the engine before the flush. Sized from its capacity by default."`
	RefillPrompts   *int      `group:"Sweep" placeholder:"N" help:"Requests of the discarded lead-in. Sized likewise."`
	TailPrompts     *int      `group:"Sweep" placeholder:"N" help:"Requests that keep the load on after the window. Sized likewise."`
	OrderSeed       *int64    `group:"Sweep" placeholder:"0" help:"Seed of the order of the trials."`
	AllowClosedLoop bool      `group:"Sweep" help:"Accept --max-concurrency, which hides overload."`

	Load loadFlags `embed:""`
}

type sweepCmd struct {
	Sweep sweepFlags `embed:""`

	Folder     folderFlags   `embed:"" group:"Sweep"`
	Manifest   string        `group:"Sweep" placeholder:"FILE" help:"Run the experiment that this manifest declares."`
	TimeBudget time.Duration `group:"Sweep" type:"timeout" placeholder:"TIME" help:"Longest that the sweep may take, such as 45m."`
	Retries    int           `group:"Sweep" default:"2" help:"More attempts for a trial that was INVALID."`
	Redo       []string      `group:"Sweep" type:"pairs" placeholder:"ARM@RATE/RUN" help:"Repeat stored trials: all, ARM, RATE, ARM@RATE or ARM@RATE/RUN. The old attempts stay, set aside."`
	DryRun     bool          `group:"Sweep" help:"Print every step and send nothing."`
	Format     string        `group:"Sweep" default:"text" enum:"text,markdown,json,csv" help:"Format of the report on standard output: ${enum}."`
}

func (*sweepCmd) Help() string {
	return `Each trial warms the engine, drains it, flushes its cache, discards a lead-in and measures a window.
On a folder that exists, sweep resumes it, and adds any new arms, rates or runs from the stored plan.

Example:
    loadline sweep --arm vllm=http://127.0.0.1:8000 --goodput ttft:500 tpot:50 --out results`
}

func (cmd *sweepCmd) Run(ctx context.Context, c *console) error {
	r, o, err := cmd.Sweep.request(c)
	if err != nil {
		return err
	}
	r.ManifestFile, r.Redo, o.TimeBudget, o.Retries = cmd.Manifest, cmd.Redo, cmd.TimeBudget, cmd.Retries
	if err := cmd.Folder.apply(&o, "sweep"); err != nil {
		return err
	}
	if cmd.DryRun {
		return study.DryRun(c.stdout, r, o)
	}
	ended, err := study.Run(ctx, r, o)
	return c.conclude(ctx, cmd.Format, ended, err)
}

func (f *sweepFlags) request(c *console) (study.Request, study.Options, error) {
	r, o, err := f.Load.request(c)
	if err != nil {
		return r, o, err
	}
	r.Kind, r.Load.Runs, r.Attainment, r.OrderSeed = spec.Sweep, int(f.Runs), float64(f.Attainment), f.OrderSeed
	r.Protocol.WarmupPrompts, r.Protocol.RefillPrompts, r.Protocol.TailPrompts = f.WarmupPrompts, f.RefillPrompts, f.TailPrompts
	o.AllowClosedLoop = f.AllowClosedLoop
	for _, rate := range f.Rates {
		r.Load.Rates = append(r.Load.Rates, spec.Number(rate))
	}
	for _, text := range f.Arm {
		arm, err := parseArm(text)
		if err != nil {
			return r, o, err
		}
		r.Arms = append(r.Arms, arm)
	}
	return r, o, describeArms(&r, f.Model, f.EngineName, &f.Load.Engine)
}
