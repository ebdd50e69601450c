package main

import (
	"context"
	"os"

	"github.com/loadline/loadline/internal/compat/vllm"
	"github.com/loadline/loadline/internal/report"
)

type reportCmd struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Result folders, or result files of loadline bench or vllm bench serve."`

	Request report.Request `embed:""`
}

func (*reportCmd) Help() string {
	return `Every figure is computed afresh from the stored records; nothing is sent and no folder is changed.

Example:

    loadline report results --goodput ttft:300 tpot:40 --output strict.html`
}

func (cmd *reportCmd) Run(ctx context.Context, c *console) error {
	request := &cmd.Request
	request.Terminal, request.ReadFiles = c.terminal(), vllm.Read
	for _, list := range []*[]string{&request.Goodput, &request.Require, &request.Fleet.GPUs, &request.Fleet.Prices} {
		*list = cmd.lessPaths(*list)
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
