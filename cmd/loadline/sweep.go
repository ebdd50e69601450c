package main

import (
	"context"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
)

// sweepFlags describe a sweep, to run it or to draft its manifest.
type sweepFlags struct {
	Arms            armFlags  `embed:"" group:"Sweep"`
	Rates           []float64 `group:"Sweep" type:"list" placeholder:"R" help:"Offered requests a second. Without them, loadline chooses rates around the capacity."`
	Users           []int     `group:"Sweep" type:"list" placeholder:"N" help:"In place of rates, keep so many requests in flight, and chart each user's speed against throughput."`
	Runs            count     `group:"Sweep" placeholder:"3" help:"Repeats of each point."`
	OrderSeed       *int64    `group:"Sweep" placeholder:"0" help:"Seed of the order of the trials."`
	AllowClosedLoop bool      `group:"Sweep" help:"Accept --max-concurrency, which hides overload."`

	Load loadFlags `embed:""`
}

type sweepCmd struct {
	Sweep    sweepFlags  `embed:""`
	Manifest string      `group:"Sweep" placeholder:"FILE" help:"Run the experiment that this manifest declares."`
	Redo     []string    `group:"Sweep" type:"pairs" placeholder:"ARM@RATE/RUN" help:"Repeat stored trials: all, ARM, RATE, ARM@RATE or ARM@RATE/RUN. The old attempts stay, set aside."`
	Study    runFlags    `embed:"" group:"Sweep"`
	Remote   remoteFlags `embed:"" group:"Service"`
}

func (*sweepCmd) Help() string {
	return `Goodput is the requests a second that meet every objective. Each rate is measured --runs times, in steady state
and on a cold cache. Given an --out that exists, it resumes there and adds any new arms, rates or runs.

Example:
    loadline sweep --arm vllm=http://127.0.0.1:8000 --goodput ttft:500 tpot:50 --out results`
}

func (cmd *sweepCmd) Run(ctx context.Context, c *console) error {
	if err := cmd.Remote.apply(c, &cmd.Sweep.Load, &cmd.Study.Folder); err != nil {
		return err
	}
	r, o, err := cmd.Sweep.request(c)
	if err != nil {
		return err
	}
	r.ManifestFile, r.Redo = cmd.Manifest, cmd.Redo
	return cmd.Study.run(ctx, c, r, o)
}

func (f *sweepFlags) request(c *console) (study.Request, study.Options, error) {
	r, o, err := f.Arms.request(c, spec.Sweep, &f.Load)
	for _, rate := range f.Rates {
		r.Load.Rates = append(r.Load.Rates, spec.Number(rate))
	}
	r.Load.Users, r.Load.Runs, r.OrderSeed, o.AllowClosedLoop = f.Users, int(f.Runs), f.OrderSeed, f.AllowClosedLoop
	return r, o, err
}
