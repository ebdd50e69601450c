package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/gate"
	"github.com/loadline/loadline/stats"
)

type reportCmd struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Result folders, or result files of loadline bench or vllm bench serve."`

	Format string  `group:"Output" placeholder:"NAME" help:"text, markdown, json, csv, html, svg (one chart) or hlog (HdrHistogram log). The default follows the extension of --output, else text."`
	Output string  `group:"Output" short:"o" placeholder:"FILE" help:"Write to a file instead of standard output."`
	Full   bool    `group:"Output" help:"Add to a text report every fact, table and attempt."`
	Rate   float64 `group:"Output" placeholder:"RATE" help:"Show percentile curves, timelines and breakdowns at this rate. The default is the lowest capacity."`
	Chart  string  `group:"Output" placeholder:"NAME" help:"The chart of --format svg: goodput, attainment, ttft, tpot, itl, e2el, or ttft-percentiles and the like."`

	Goodput    []string `group:"Scoring" type:"pairs" placeholder:"NAME:MS" help:"Rescore under these objectives, such as ttft:500 tpot:50."`
	Attainment *float64 `group:"Scoring" placeholder:"SHARE" help:"Find the capacity at this share of good requests, such as 0.99."`
	GroupBy    []string `group:"Scoring" type:"list" placeholder:"KEY" help:"The metadata that tell the arms of result files apart. The default is all of it."`

	Require  []string `group:"Gates" type:"pairs" placeholder:"GATE" help:"Exit 3 unless every arm meets goodput:RATE, capacity:RATE, attainment:SHARE or no-drop[:PERCENT%]."`
	Baseline string   `group:"Gates" placeholder:"DIR" help:"The result folder that no-drop compares with."`
}

func (*reportCmd) Help() string {
	return `Every figure is computed afresh from the stored records; nothing is sent and no folder is changed.

Example:

    loadline report results --goodput ttft:300 tpot:40 --output strict.html`
}

func (cmd *reportCmd) Run(ctx context.Context, c *console) error {
	objectives, required := cmd.lessPaths(cmd.Goodput), cmd.lessPaths(cmd.Require)
	scoring, err := cmd.scoring(objectives)
	if err != nil {
		return err
	}
	gates, err := gate.Parse(required, cmd.Baseline != "")
	if err != nil {
		return err
	}
	format, err := report.ChooseFormat(cmd.Format, cmd.Output, cmd.Chart)
	if err != nil {
		return err
	}
	if len(cmd.Paths) == 0 {
		return errors.New("name a result folder or a result file, as in: loadline report results")
	}
	sources, unread := report.Open(cmd.Paths, scoring, cmd.GroupBy)
	if len(sources) == 0 {
		return unread
	}
	missed, undecided := report.Require(sources, gates, cmd.Baseline, scoring)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	unwritten := cmd.write(c, format, sources)
	if format != "text" || cmd.Output != "" { // else they are on the screen already
		for _, line := range slices.Concat(report.Faults(sources), missed) {
			if unread == nil || !strings.Contains(line, unread.Error()) {
				fmt.Fprintln(c.stderr, "loadline:", plain.Line(line))
			}
		}
	}
	if err := errors.Join(unwritten, unread, undecided); err != nil {
		return err
	}
	if len(missed) > 0 {
		return exitCode(exitGateMissed)
	}
	return exitFor(report.State(sources))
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

func (cmd *reportCmd) scoring(pairs []string) (scoring analysis.Options, err error) {
	if cmd.Attainment != nil {
		if scoring.Attainment = *cmd.Attainment; !(scoring.Attainment > 0 && scoring.Attainment <= 1) {
			return scoring, fmt.Errorf("--attainment is a share above 0 and at most 1, such as 0.99, not %v", scoring.Attainment)
		}
	}
	if len(pairs) > 0 {
		scoring.Objectives = new(stats.Objectives)
		*scoring.Objectives, err = stats.ParseObjectives(pairs)
	}
	return scoring, err
}

func (cmd *reportCmd) write(c *console, format string, sources []report.Source) error {
	var options report.Options
	if cmd.Output == "" {
		options = c.reportOptions()
	}
	options.Full, options.Rate, options.Chart = cmd.Full, cmd.Rate, cmd.Chart
	if cmd.Output == "" {
		return report.WriteAll(c.stdout, format, sources, options)
	}
	var rendered bytes.Buffer
	if err := report.WriteAll(&rendered, format, sources, options); err != nil {
		return err
	}
	return report.Save(cmd.Output, rendered.Bytes(), cmd.Paths)
}
