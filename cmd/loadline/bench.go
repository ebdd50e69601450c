package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"

	"github.com/alecthomas/kong"

	"github.com/loadline/loadline/coordinator"
	"github.com/loadline/loadline/internal/report/benchout"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
)

type benchCmd struct {
	Point pointFlags `embed:""`

	RampUpStrategy  string  `group:"Load" placeholder:"KIND" help:"Raise the rate from request to request: linear or exponential."`
	RampUpStartRPS  float64 `group:"Load" name:"ramp-up-start-rps" placeholder:"R" help:"Rate of the first request."`
	RampUpEndRPS    float64 `group:"Load" name:"ramp-up-end-rps" placeholder:"R" help:"Rate of the last request."`
	SelfTimed       *bool   `group:"Load" negatable:"" help:"Keep a trace's own times, or with --no-self-timed take only its lengths."`
	RequestIDPrefix *string `group:"Request" name:"request-id-prefix" placeholder:"TEXT" help:"Send x-request-id as this and the request's index; by default bench-<random>-."`

	PercentileMetrics []string  `group:"Output" type:"list" placeholder:"ttft,tpot,itl" help:"Latencies to report: ttft, tpot, itl, e2el."`
	MetricPercentiles []float64 `group:"Output" type:"list" placeholder:"99" help:"Percentiles to report."`
	SaveResult        bool      `group:"Output" help:"Write vLLM's result file."`
	SaveDetailed      bool      `group:"Output" help:"Put each request's figures and text in it."`
	AppendResult      bool      `group:"Output" help:"Add a line to the result file."`
	ResultDir         string    `group:"Output" placeholder:"DIR" help:"Folder of the result file."`
	ResultFilename    string    `group:"Output" placeholder:"NAME" help:"Name of the result file."`
	Label             string    `group:"Output" help:"Label of the result, and the start of its file's name."`
	DisableTqdm       bool      `group:"Output" help:"Print progress as plain lines, even on a terminal."`

	Foreign foreignFlags `embed:""`
	given   []*kong.Flag
}

func (*benchCmd) Help() string {
	return `Its figures divide by the time until the last request has ended, as vLLM's do. That counts the
drain, so use sweep for a capacity. A command line of vllm bench serve works with the first word changed;
each of its flags is honoured, accepted with a note, or refused by name.

Example:
    loadline bench --base-url http://127.0.0.1:8000 --request-rate 20 --num-prompts 500 --goodput ttft:500 tpot:50`
}

func (cmd *benchCmd) Run(ctx context.Context, c *console) error {
	output := cmd.output()
	saving := cmd.saving()
	if err := output.Validate(); err != nil {
		return err
	}
	if saving {
		if err := cmd.checkDestination(output); err != nil {
			return err
		}
	}
	run := cmd.measure(ctx, c)
	bench, err := benchout.New(run, output)
	if err != nil {
		return err
	}
	if run.Folder != nil && len(run.Folder.Attempts) > 0 {
		err = bench.Print(c.stdout, c.reportOptions())
		fmt.Fprintf(c.stderr, "evidence: %s\n", run.Folder.Dir)
	}
	if saving {
		path, saveErr := bench.Save()
		if err = errors.Join(err, saveErr); saveErr == nil {
			fmt.Fprintf(c.stderr, "result file: %s\n", path)
		}
	}
	if err = errors.Join(run.Err, err); err != nil {
		return err
	}
	return exitFor(run.Report.State)
}

func (cmd *benchCmd) checkDestination(output benchout.Options) error {
	file := cmp.Or(output.Filename, "the result file")
	if !filepath.IsAbs(file) {
		file = filepath.Join(output.Dir, file)
	}
	if folder := cmd.Point.Folder.Out; folder != "" {
		if err := store.CheckOutside(folder, file); err != nil {
			return err
		}
	}
	return output.CheckDestination()
}

func (cmd *benchCmd) output() benchout.Options {
	return benchout.Options{
		Metrics: cmd.PercentileMetrics, Percentiles: cmd.MetricPercentiles, Detailed: cmd.SaveDetailed, Append: cmd.AppendResult,
		Dir: cmd.ResultDir, Filename: cmd.ResultFilename, Label: cmd.Label, Backend: cmd.Point.Load.Engine.Backend, Model: cmd.Point.Model,
		Tokenizer: cmd.Foreign.Tokenizer,
	}
}

// measure returns whatever is known of the run, however it ended.
func (cmd *benchCmd) measure(ctx context.Context, c *console) (run benchout.Run) {
	e, o, err := cmd.experiment(c)
	if err != nil {
		return benchout.Run{Err: err}
	}
	outcome, cause := coordinator.Bench(ctx, e, o)
	if outcome.Head != "" {
		if run.Folder, run.Report, err = analyze(o.Dir); err == nil {
			run.Plan = run.Folder.Plan
		}
	}
	run.Err = errors.Join(cause, err)
	return run
}

func (cmd *benchCmd) experiment(c *console) (e coordinator.Experiment, o coordinator.Options, err error) {
	if err := cmd.refuseForeign(); err != nil {
		return e, o, err
	}
	if e, o, err = cmd.Point.experiment(c, string(spec.Bench)); err != nil {
		return e, o, err
	}
	if err := cmd.applyTiming(&e); err != nil {
		return e, o, err
	}
	o.KeepText = cmd.SaveDetailed && cmd.saving()
	o.RequestIDPrefix = firstGiven(fmt.Sprintf("bench-%08x-", rand.Uint32()), cmd.RequestIDPrefix)
	if cmd.DisableTqdm {
		// What is not seen to be a terminal gets plain lines.
		o.Progress = struct{ io.Writer }{o.Progress}
	}
	for _, note := range cmd.notes(&e) {
		fmt.Fprintf(c.stderr, "note: %s\n", note)
	}
	return e, o, nil
}

func (cmd *benchCmd) saving() bool { return cmd.SaveResult || cmd.AppendResult }
