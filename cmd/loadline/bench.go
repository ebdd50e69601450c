package main

import (
	"context"
	"errors"

	"github.com/loadline/loadline/internal/compat/vllm"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
)

type benchCmd struct {
	Point  pointFlags  `embed:""`
	VLLM   vllm.Flags  `embed:""`
	Remote remoteFlags `embed:"" group:"Service"`
}

func (*benchCmd) Help() string {
	return `Its figures divide by the time until the last request has ended, as vLLM's do. That counts the
drain, so use sweep for a capacity. A command line of vllm bench serve works with the first word changed;
each of its flags is honoured, accepted with a note, or refused by name.

Example:
    loadline bench --base-url http://127.0.0.1:8000 --request-rate 20 --num-prompts 500 --goodput ttft:500 tpot:50`
}

func (cmd *benchCmd) Run(ctx context.Context, c *console) error {
	if err := cmd.VLLM.Output.Check(cmd.Point.Folder.Out); err != nil {
		return err
	}
	if err := cmd.Remote.apply(c, &cmd.Point.Load, &cmd.Point.Folder); err != nil {
		return err
	}
	run, cause := cmd.measure(ctx, c)
	if errors.Is(cause, errDetached) {
		return nil
	}
	if err := errors.Join(cause, cmd.VLLM.Output.Without(c.secrets.Secrets()).Write(c.stdout, c.stderr, c.terminal(), run, cause)); err != nil {
		return err
	}
	return exitFor(run.Report.State)
}

// measure returns whatever is known of the run, however it ended.
func (cmd *benchCmd) measure(ctx context.Context, c *console) (report.Source, error) {
	r, o, err := cmd.request(c)
	if err != nil {
		return report.Source{}, err
	}
	ended, err := c.measure(ctx, r, o)
	return ended.Source, err
}

func (cmd *benchCmd) request(c *console) (study.Request, study.Options, error) {
	r, o, err := cmd.Point.request(c, spec.Bench)
	if err != nil {
		return r, o, err
	}
	notes, err := cmd.VLLM.Apply(&r, &o)
	c.note("", notes)
	return r, o, err
}
