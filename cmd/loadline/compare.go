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
	Options szl.Options `embed:""`
	SignKey string      `placeholder:"FILE" help:"Sign the receipt with this Ed25519 private key, in PEM."`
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
	o := f.Options
	o.Getenv, o.SignKey, o.Starting = c.getenv, key, func(engine string) { fmt.Fprintf(c.stderr, "measuring %s\n", engine) }
	printed, verdict, err := szl.Run(ctx, o)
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
	if o.Manifest != "" {
		return exitCode(exitInvalid)
	}
	return nil
}
