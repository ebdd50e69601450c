package main

import (
	"errors"
	"io"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/loadline/loadline/internal/compat/vllm"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

type planCmd struct {
	Format string `default:"text" enum:"text,json" help:"How to print the plan: ${enum}."`

	Question study.Question `embed:""`
	SLOTTFT  string         `group:"Engine" name:"slo-ttft" placeholder:"MS" help:"Objective for the time to the first token."`
	SLOTPOT  string         `group:"Engine" name:"slo-tpot" placeholder:"MS" help:"Objective for the time of each later token."`

	Trace      string               `group:"Trace" placeholder:"FILE" help:"Describe a trace's rate, burstiness, lengths and prefix reuse."`
	File       workload.FileFlags   `group:"Trace" embed:""`
	TimedTrace vllm.TimedTraceFlags `embed:""`
}

func (*planCmd) Help() string {
	return `It sends nothing. It gives the time that a queue takes to settle at each load, the least difference that a number of runs can show, and how long capacity and sweep will take.

Example:

  loadline plan --mu 25 --rho 0.9 --cv 0.03 --mde 0.04 --slo-ttft 500 --slo-tpot 50`
}

func (p *planCmd) Run(parsed *kong.Context, c *console) error {
	var pairs []string
	if p.SLOTTFT != "" {
		pairs = append(pairs, "ttft:"+p.SLOTTFT)
	}
	if p.SLOTPOT != "" {
		pairs = append(pairs, "tpot:"+p.SLOTPOT)
	}
	objectives, err := stats.ParseObjectives(pairs)
	if err != nil {
		return err
	}
	p.Question.Objectives = objectives
	p.Question.Listed = slices.ContainsFunc(parsed.Path, func(step *kong.Path) bool { return step.Flag != nil && step.Flag.Name == "rho" })
	answer, err := study.Plan(p.Question)
	if err != nil {
		return err
	}
	if answer.Trace, err = p.describeTrace(); err != nil {
		return err
	}
	if p.Format == "text" {
		_, err = io.WriteString(c.stdout, answer.Text())
		return err
	}
	return printJSON(c.stdout, answer)
}

func (p *planCmd) describeTrace() (*workload.TraceSummary, error) {
	if p.Trace == "" {
		return nil, nil
	}
	spec := loadcore.Workload{Path: p.Trace}
	if err := errors.Join(p.TimedTrace.Apply(&spec), p.File.Apply(&spec)); err != nil {
		return nil, err
	}
	summary, err := workload.Describe(spec)
	return &summary, err
}
