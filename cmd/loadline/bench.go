package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/loadline/loadline/coordinator"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/vllmresult"
)

type benchCmd struct {
	Point pointFlags `embed:""`

	RampUpStrategy  string  `group:"Load" placeholder:"KIND" help:"Raise the rate from request to request: linear or exponential."`
	RampUpStartRPS  float64 `group:"Load" name:"ramp-up-start-rps" placeholder:"R" help:"Rate of the first request."`
	RampUpEndRPS    float64 `group:"Load" name:"ramp-up-end-rps" placeholder:"R" help:"Rate of the last request."`
	RequestIDPrefix string  `group:"Request" name:"request-id-prefix" placeholder:"TEXT" help:"Send x-request-id as this and the request's index."`

	PercentileMetrics []string  `group:"Output" type:"list" placeholder:"ttft,tpot,itl" help:"Latencies to report: ttft, tpot, itl, e2el."`
	MetricPercentiles []float64 `group:"Output" type:"list" placeholder:"99" help:"Percentiles to report."`
	SaveResult        bool      `group:"Output" help:"Write vLLM's result file."`
	SaveDetailed      bool      `group:"Output" help:"Put each request's figures and text in it."`
	AppendResult      bool      `group:"Output" help:"Add a line to the result file."`
	ResultDir         string    `group:"Output" placeholder:"DIR" help:"Folder of the result file."`
	ResultFilename    string    `group:"Output" placeholder:"NAME" help:"Name of the result file."`
	Label             string    `group:"Output" help:"Label of the result, and the start of its file's name."`
}

func (*benchCmd) Help() string {
	return `Its figures divide by the time from the start to the last completion, as vLLM's do. That counts the
drain, so use sweep for a capacity.

Example:
    loadline bench --base-url http://127.0.0.1:8000 --request-rate 20 --num-prompts 500 --goodput ttft:500 tpot:50`
}

func (cmd *benchCmd) Run(ctx context.Context, c *console) error {
	output := cmd.output()
	saving := cmd.SaveResult || cmd.AppendResult
	if err := output.Validate(); err != nil {
		return err
	}
	if saving {
		if err := output.CheckDestination(); err != nil {
			return err
		}
	}
	run := cmd.measure(ctx, c)
	bench, err := vllmresult.New(run, output)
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

func (cmd *benchCmd) output() vllmresult.Options {
	return vllmresult.Options{
		Metrics: cmd.PercentileMetrics, Percentiles: cmd.MetricPercentiles, Detailed: cmd.SaveDetailed, Append: cmd.AppendResult,
		Dir: cmd.ResultDir, Filename: cmd.ResultFilename, Label: cmd.Label, Backend: cmd.Point.Load.Engine.Backend, Model: cmd.Point.Model,
	}
}

// measure returns whatever is known of the run, however it ended.
func (cmd *benchCmd) measure(ctx context.Context, c *console) (run vllmresult.Run) {
	e, o, err := cmd.Point.experiment(c, string(result.Bench))
	if err != nil {
		return vllmresult.Run{Err: err}
	}
	if ramp := (coordinator.Ramp{Strategy: cmd.RampUpStrategy, StartRPS: cmd.RampUpStartRPS, EndRPS: cmd.RampUpEndRPS}); ramp != (coordinator.Ramp{}) {
		e.Ramp = &ramp
	}
	o.KeepText, o.RequestIDPrefix = cmd.SaveDetailed, cmd.RequestIDPrefix
	outcome, cause := coordinator.Bench(ctx, e, o)
	if outcome.Head != "" {
		if run.Folder, run.Report, err = analyze(o.Dir); err == nil {
			run.Plan = run.Folder.Plan
		}
	}
	run.Err = errors.Join(cause, err)
	return run
}
