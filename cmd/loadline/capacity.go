package main

import (
	"context"

	"github.com/loadline/loadline/internal/spec"
)

type capacityCmd struct {
	Arms      armFlags    `embed:"" group:"Capacity"`
	Precision share       `group:"Capacity" placeholder:"3%" help:"Stop once the 95% interval is this close to the estimate on each side."`
	Study     runFlags    `embed:"" group:"Capacity"`
	Load      loadFlags   `embed:""`
	Remote    remoteFlags `embed:"" group:"Service"`
}

func (*capacityCmd) Help() string {
	return `It finds the highest Poisson rate at which 90% of requests meet the objectives, with a 95% interval. To do so it
overloads the engine for short spells. It stops at --precision, at --time-budget, or after 20,000 measured
requests. Given an --out that exists, it resumes there and adds any new arms.

Example:
    loadline capacity --arm vllm=http://127.0.0.1:8000 --goodput ttft:500 tpot:50`
}

func (cmd *capacityCmd) Run(ctx context.Context, c *console) error {
	if err := cmd.Remote.apply(c, &cmd.Load, &cmd.Study.Folder); err != nil {
		return err
	}
	r, o, err := cmd.Arms.request(c, spec.Capacity, &cmd.Load)
	if err != nil {
		return err
	}
	r.Goal.Precision, r.Goal.MaxRequests, r.Load.NumPrompts = float64(cmd.Precision), r.Load.NumPrompts, 0
	return cmd.Study.run(ctx, c, r, o)
}
