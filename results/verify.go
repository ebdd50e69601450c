package results

import (
	"context"
	"crypto/ed25519"

	"github.com/loadline/loadline/internal/verify"
)

// Trust is what the checker knows from somewhere other than the results.
// With neither field, results whose whole chain was made anew pass.
type Trust struct {
	// Head is the hash that the last receipt must have.
	Head string
	// PublicKey must have signed every receipt.
	PublicKey ed25519.PublicKey
}

// Verified describes results that hold.
type Verified struct {
	// Head is the hash of the last receipt, which stands for all of them.
	Head string
	// Interrupted says that the run was sealed before its last trial.
	Interrupted bool
	// Unchecked says, for a person, what this check could not cover.
	Unchecked []string
}

// Verify makes the checks of loadline verify on a result folder, a receipt or
// the output of a comparison. Its error names the first thing that differs.
func Verify(ctx context.Context, path string, trust Trust) (*Verified, error) {
	summary, err := verify.Path(ctx, path, verify.Options{Head: trust.Head, PublicKey: trust.PublicKey})
	if err != nil {
		return nil, err
	}
	return &Verified{Head: summary.Head, Interrupted: summary.Interrupted, Unchecked: summary.Unchecked}, nil
}
