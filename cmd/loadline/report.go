package main

import (
	"context"
	"os"

	"github.com/loadline/loadline/internal/compat/vllm"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/workload"
)

type reportCmd struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Result folders, or result files of loadline bench or vllm bench serve."`

	Format string  `group:"Output" placeholder:"NAME" help:"text, markdown, summary (short Markdown, for a pull request), json, csv, html, svg (one chart) or hlog (HdrHistogram log). The default follows the extension of --output, else text."`
	Output string  `group:"Output" short:"o" placeholder:"FILE" help:"Write to a file, such as report.html, instead of standard output."`
	Full   bool    `group:"Output" help:"Print every table, note and attempt, and the provenance, and not only the answer."`
	Rate   float64 `group:"Output" placeholder:"RATE" help:"Show percentile curves, timelines and breakdowns at this rate. The default is the lowest capacity."`
	Chart  string  `group:"Output" placeholder:"NAME" help:"The chart of --format svg: goodput, attainment, cost, settings, ttft, tpot, itl, e2el, or ttft-percentiles and the like."`

	Goodput    []string `group:"Scoring" type:"pairs" placeholder:"NAME:MS" help:"Rescore under these objectives, such as ttft:500 tpot:50. CLASS=ttft:500 is for one class of a mix."`
	Attainment *float64 `group:"Scoring" placeholder:"SHARE" help:"Find the capacity at this share of good requests, such as 0.99."`
	GroupBy    []string `group:"Scoring" type:"list" placeholder:"KEY" help:"The metadata that tell the arms of result files apart. The default is all of it."`

	Demand        *string            `group:"Fleet" placeholder:"RATE|TRACE" help:"Size and price a fleet for so many requests a second, or for a trace's busiest minute."`
	GPUs          []string           `group:"Fleet" name:"gpus" type:"pairs" placeholder:"[ARM=]N" help:"The GPUs of one replica."`
	GPUPrice      []string           `group:"Fleet" name:"gpu-price" type:"pairs" placeholder:"[ARM=]PER_HOUR" help:"The price of one GPU for an hour, in any currency."`
	Headroom      *string            `group:"Fleet" placeholder:"SHARE" help:"Leave room for this much more demand, such as 20%."`
	SpareReplicas int                `group:"Fleet" placeholder:"N" help:"Add so many replicas, for failures and upgrades."`
	Trace         workload.FileFlags `group:"Fleet" embed:""`

	Require  []string `group:"Gates" type:"pairs" placeholder:"GATE" help:"Exit 3 unless every arm meets goodput:RATE, capacity:RATE, attainment:SHARE or, against --baseline, capacity-drop, goodput-drop, no-drop or one such as ttft-p99-rise. Each of those takes :PERCENT% to allow."`
	Baseline string   `group:"Gates" placeholder:"DIR" help:"The result folder that gates compare with."`
}

func (*reportCmd) Help() string {
	return `Every figure is computed afresh from the stored records; nothing is sent and no folder is changed.

Example:

    loadline report results --goodput ttft:300 tpot:40 --output strict.html`
}

func (cmd *reportCmd) Run(ctx context.Context, c *console) error {
	request := report.Request{
		Format: cmd.Format, Output: cmd.Output, Goodput: cmd.lessPaths(cmd.Goodput), Attainment: cmd.Attainment,
		GroupBy: cmd.GroupBy, Require: cmd.lessPaths(cmd.Require), Baseline: cmd.Baseline, ReadFiles: vllm.Read,
		Fleet: report.FleetRequest{
			Demand: cmd.Demand, GPUs: cmd.lessPaths(cmd.GPUs), Prices: cmd.lessPaths(cmd.GPUPrice), Headroom: cmd.Headroom, Spares: cmd.SpareReplicas, Trace: cmd.Trace,
		},
		Options: report.Options{Terminal: c.terminal(), Full: cmd.Full, Rate: cmd.Rate, Chart: cmd.Chart},
	}
	state, missedGate, err := request.Run(ctx, cmd.Paths, c.stdout, c.stderr)
	switch {
	case err != nil:
		return err
	case missedGate:
		return exitCode(exitGateMissed)
	}
	return exitFor(state)
}

// lessPaths splits a list flag's values, and gives back the paths that followed it on the command line.
func (cmd *reportCmd) lessPaths(values []string) (items []string) {
	for i, value := range values {
		if _, err := os.Stat(value); err == nil && i > 0 {
			cmd.Paths = append(cmd.Paths, value)
		} else {
			items = append(items, splitList(value)...)
		}
	}
	if len(values) > 0 && len(items) == 0 {
		return []string{""} // an empty variable must not switch a gate off
	}
	return items
}
