package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/results"
)

type verifyCmd struct {
	Path       string  `arg:"" help:"A result folder, a receipt, or the output of compare or of szl-engine-bench."`
	ExpectHead *string `placeholder:"HASH" help:"The hash that the last receipt must have, learnt from somewhere that you trust."`
	PublicKey  *string `placeholder:"FILE" help:"The Ed25519 public key, in PEM, that must have signed every receipt."`
}

func (*verifyCmd) Help() string {
	return `It checks the chain of receipts, every file's digest, and that each scheduled request has one outcome, then recomputes the published figures from the records. Estimates that another method made are named, and not recomputed. It exits 0 if all of that holds, 1 at the first thing that does not, and 2 if it could not check.

Example:

	loadline verify results --public-key sign.pub`
}

func (v *verifyCmd) Run(ctx context.Context, c *console) (err error) {
	// An unset shell variable must not turn a check off.
	for _, flag := range []*string{v.ExpectHead, v.PublicKey} {
		if flag != nil && strings.TrimSpace(*flag) == "" {
			return errors.New("--expect-head or --public-key is empty; give it a value or leave it out")
		}
	}
	trust := results.Trust{Head: *cmp.Or(v.ExpectHead, new(""))}
	if trust.PublicKey, err = store.LoadPublicKey(*cmp.Or(v.PublicKey, new(""))); err != nil {
		return err
	}
	verified, err := results.Verify(ctx, v.Path, trust)
	if mismatch, ok := errors.AsType[*results.Mismatch](err); ok {
		fmt.Fprintf(c.stdout, "FAILED  %s\n\n%s\n", plain.Line(v.Path), plain.Lines(mismatch.Error()))
		return exitCode(exitFailed)
	}
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(c.stdout, "VERIFIED  %s\n\n%s", plain.Line(v.Path), describeVerified(verified))
	return err
}

func describeVerified(v *results.Verified) string {
	var text strings.Builder
	rows := func(label string, values ...string) {
		for _, value := range values {
			if value != "" {
				fmt.Fprintf(&text, "%-13s%s\n", label, plain.Line(value))
				label = ""
			}
		}
	}
	if v.Interrupted {
		rows("Run", "unfinished: interrupted or stopped before its last trial, then sealed")
	} else if v.State != "" {
		rows("Run", "finished")
	}
	rows("State", v.State)
	rows("Head", v.Head)
	if v.Signer == "" {
		rows("Signature", store.Unsigned)
	} else {
		rows("Signature", "Ed25519 "+v.Signer)
	}
	rows("Manifest", v.ManifestSHA256)
	rows("Checked", v.Checked...)
	rows("Not checked", v.Unchecked...)
	return text.String()
}
