package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/loadline/loadline/internal/demo"
	"github.com/loadline/loadline/internal/study"
)

type demoCmd struct {
	Out    string        `placeholder:"DIR" help:"A new result folder; by default one under loadline-results."`
	MaxLag time.Duration `type:"lag" placeholder:"TIME" help:"p99 client delay that makes a trial INVALID (10ms). Raise it on a busy machine."`
	Output outputFlags   `embed:""`
}

func (*demoCmd) Help() string {
	return `It needs no GPU and sends nothing beyond this machine. Its figures are labelled simulated.

Example:
    loadline demo --out demo-results`
}

func (cmd *demoCmd) Run(ctx context.Context, c *console) error {
	if entries, _ := os.ReadDir(cmd.Out); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; give the demo a new folder", cmd.Out)
	}
	// A trial is short, so one stall of a busy laptop spoils it, and another try costs little.
	o := study.Options{LocalAgents: localAgents(2, nil, c.log), Retries: 9, Progress: c.stderr, Logger: c.log}
	if err := (&folderFlags{Out: cmd.Out}).apply(&o, "demo"); err != nil {
		return err
	}
	ended, err := demo.Run(ctx, cmd.MaxLag, o)
	return c.conclude(ctx, cmd.Output, ended, err)
}
