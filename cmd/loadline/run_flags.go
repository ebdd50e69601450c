package main

import (
	"context"
	"time"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
)

// runFlags say how a study that can be continued is run and shown.
type runFlags struct {
	Folder     folderFlags   `embed:"" group:"Output"`
	TimeBudget time.Duration `type:"timeout" placeholder:"TIME" help:"Longest that the command may take, such as 45m."`
	MaxRate    positive      `placeholder:"R" help:"Most requests a second that any trial offers, for an engine that others use."`
	Baseline   string        `placeholder:"DIR" help:"Measure the workload and levels of this result folder again, so that report can compare the two."`
	Retries    int           `group:"Trials" default:"2" help:"More attempts for a trial that was INVALID."`
	DryRun     bool          `group:"Dry run" help:"Print every step and the time that it takes, and send nothing."`
	Mu         positive      `group:"Dry run" placeholder:"RATE" help:"For --dry-run: a guess at the requests a second that the engine serves when saturated."`
	Latency    time.Duration `group:"Dry run" type:"timeout" placeholder:"TIME" help:"For --dry-run: a guess at how long one request takes on the idle engine."`
	Output     outputFlags   `embed:"" group:"Output"`
}

// outputFlags say how a run's report is printed.
type outputFlags struct {
	Format string `default:"text" enum:"text,markdown,json,csv" help:"Format of the report on standard output: text, markdown, json or csv."`
	Full   bool   `help:"Print every table and the provenance, and not only the answer."`
}

func (f *runFlags) run(ctx context.Context, c *console, r study.Request, o study.Options) error {
	r.Goal.MaxRate, o.TimeBudget, o.Retries = float64(f.MaxRate), f.TimeBudget, f.Retries
	r.Baseline, r.Guess = f.Baseline, spec.Sizing{Throughput: float64(f.Mu), Latency: f.Latency}
	if err := f.Folder.apply(&o, string(r.Kind)); err != nil {
		return err
	}
	if f.DryRun {
		return study.DryRun(c.stdout, r, o)
	}
	ended, err := c.measure(ctx, r, o)
	return c.conclude(ctx, f.Output, ended, err)
}
