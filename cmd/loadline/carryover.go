package main

import (
	"context"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
)

type carryoverCmd struct {
	Point  pointFlags  `embed:""`
	Output outputFlags `embed:"" group:"Output"`
}

func (*carryoverCmd) Help() string {
	return `It sends one load on a cold cache, again without a flush, and again after one. The difference bounds
how much of any result could be an artefact of the cache.

Example:
    loadline carryover --base-url http://127.0.0.1:8000 --request-rate 10 --num-prompts 200 --goodput ttft:500`
}

func (cmd *carryoverCmd) Run(ctx context.Context, c *console) error {
	r, o, err := cmd.Point.request(c, spec.Carryover)
	if err != nil {
		return err
	}
	ended, err := study.Run(ctx, r, o)
	return c.conclude(ctx, cmd.Output, ended, err)
}
