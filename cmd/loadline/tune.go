package main

import (
	"cmp"
	"context"
	"time"

	"github.com/loadline/loadline/internal/launch"
	"github.com/loadline/loadline/internal/spec"
)

type tuneCmd struct {
	Launch string   `group:"Tune" required:"" placeholder:"COMMAND" help:"Starts the engine on this host, with {port} and each {NAME} filled in. No shell runs it."`
	Vary   []string `group:"Tune" type:"pairs" placeholder:"NAME=A,B" help:"Values for {NAME}. Repeat it for more names; every combination is a setting."`
	Port   int      `group:"Tune" placeholder:"N" help:"Port that the engine listens on; by default a free one for each start."`
	Host   string   `group:"Tune" default:"127.0.0.1" placeholder:"ADDR" help:"Address of this host at which the agents reach the engine (default: ${default})."`

	Steady    steadyFlags `embed:"" group:"Tune"`
	Precision share       `group:"Tune" placeholder:"3%" help:"Half-width of the winner's 95% interval, and the least difference that is worth finding."`
	Study     runFlags    `embed:"" group:"Tune"`
	Load      loadFlags   `embed:""`
}

// startPatience is how long an engine may take to load its model, unless --ready-check-timeout-sec says.
const startPatience = 15 * time.Minute

func (*tuneCmd) Help() string {
	return `It starts the engine with each setting in turn and measures its capacity roughly, looks closer at those that
could be the best, and measures the winner again on fresh traffic. It prints the ranking and the winning command.
An engine has 15 minutes to start, or --ready-check-timeout-sec. The same command with the same --out resumes.

Example:
    loadline tune --launch 'vllm serve Qwen/Qwen3-8B --port {port} --max-num-seqs {seqs}' \
        --vary seqs=64,128,256 --goodput ttft:500 tpot:50`
}

func (cmd *tuneCmd) Run(ctx context.Context, c *console) error {
	launcher, err := launch.New(launch.Config{Command: cmd.Launch, Vary: cmd.Vary, Host: cmd.Host, Port: cmd.Port, Keys: &c.secrets})
	if err != nil {
		return err
	}
	var arms []spec.Arm
	for _, name := range launcher.Settings() {
		arms = append(arms, spec.Arm{Name: name, Endpoints: []string{launcher.URL()}})
	}
	r, o, err := cmd.Steady.request(c, spec.Tune, arms, &cmd.Load)
	if err != nil {
		return err
	}
	r.Goal.Precision, r.Goal.MaxRequests, r.Load.NumPrompts = float64(cmd.Precision), r.Load.NumPrompts, 0
	o.Launcher, o.ReadyTimeout = launcher, cmp.Or(o.ReadyTimeout, startPatience)
	return cmd.Study.run(ctx, c, r, o)
}
