package main

import (
	"context"
	"fmt"

	"github.com/loadline/loadline/internal/compat/szl"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
)

type compareCmd struct {
	Model              string   `default:"local-model" help:"The model that requests name."`
	Prompt             string   `default:"Explain hash-chained receipts in one sentence." help:"The prompt of every run."`
	Runs               int      `default:"3" help:"Requests to each engine, one after another."`
	MaxTokens          int      `default:"32" help:"Most tokens in a reply."`
	SLO                float64  `name:"slo-ttft-ms" default:"200" help:"A run is good if its TTFT is at most this."`
	TimeoutSeconds     float64  `default:"120" help:"Longest wait for a connection or for more of a reply."`
	Engines            []string `type:"list" placeholder:"NAME" help:"Any of vllm, sglang, llamacpp, mlx, tgi and transformers; all by default."`
	Manifest           string   `placeholder:"FILE" help:"The declaration, in the schema szl.engine-comparison/v1."`
	UnboundDiagnostics bool     `help:"Measure without a manifest, labelled UNBOUND_METRICS_ONLY."`
	SignKey            string   `placeholder:"FILE" help:"Sign the receipt with this Ed25519 private key, in PEM."`
}

func (*compareCmd) Help() string {
	return `Each engine's base URL comes from a variable such as VLLM_ENDPOINT or SGLANG_ENDPOINT. The output is JSON with a receipt, in every state. The exit code is 2 if a comparison with --manifest is not MEASURED, and otherwise 0. For behaviour under load, use sweep.

Example:

	loadline compare --engines vllm sglang --model my-model --runs 10 --manifest comparison.json`
}

func (f *compareCmd) Run(ctx context.Context, c *console) error {
	key, err := store.LoadPrivateKey(f.SignKey)
	if err != nil {
		return err
	}
	printed, verdict, err := szl.Run(ctx, szl.Options{
		Model: f.Model, Prompt: f.Prompt, Runs: f.Runs, MaxTokens: f.MaxTokens, SLO: f.SLO, TimeoutSeconds: f.TimeoutSeconds,
		Engines: f.Engines, Manifest: f.Manifest, Unbound: f.UnboundDiagnostics, Getenv: c.getenv, SignKey: key,
		Starting: func(engine string) { fmt.Fprintf(c.stderr, "measuring %s\n", engine) },
	})
	if err != nil {
		return err
	}
	if _, err := c.stdout.Write(printed); err != nil {
		return err
	}
	if ctx.Err() != nil || verdict.State == result.Measured {
		return ctx.Err()
	}
	fmt.Fprintf(c.stderr, "loadline: %s: %s\n", verdict.State, plain.Line(verdict.Reason))
	if f.Manifest != "" {
		return exitCode(exitInvalid)
	}
	return nil
}
