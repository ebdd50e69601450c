package results

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/store"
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
	// Unchecked says, for a person, what this check could not cover, and Checked what it did.
	Unchecked, Checked []string
	// State is that of the results, which hold whatever it is. It is empty for receipts alone.
	State string
	// Signer is a public key in hexadecimal, or "" for unsigned receipts.
	Signer string
	// ManifestSHA256 is the digest of the manifest that the results were held to, or "".
	ManifestSHA256 string
}

func (v *Verified) checked(format string, args ...any) {
	v.Checked = append(v.Checked, fmt.Sprintf(format, args...))
}

func (v *Verified) unchecked(format string, args ...any) {
	v.Unchecked = append(v.Unchecked, fmt.Sprintf(format, args...))
}

// Mismatch is the first thing that does not hold. Any other error of Verify means that no check could be made.
type Mismatch struct{ Err error }

func (m *Mismatch) Error() string { return m.Err.Error() }
func (m *Mismatch) Unwrap() error { return m.Err }

// Verify makes the checks of loadline verify on a result folder, a receipt or
// the output of a comparison. Its error names the first thing that differs.
func Verify(ctx context.Context, path string, trust Trust) (*Verified, error) {
	trust.Head = strings.ToLower(strings.TrimSpace(trust.Head))
	if digest, err := hex.DecodeString(trust.Head); trust.Head != "" && (err != nil || len(digest) != 32) {
		return nil, errors.New("the expected head must be a whole hash, of 64 hexadecimal digits")
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	var v *Verified
	switch _, noPlan := os.Stat(filepath.Join(filepath.Dir(path), store.PlanFile(1))); {
	case info.IsDir():
		v, err = verifyFolder(ctx, path, trust)
	case filepath.Base(path) == store.ReceiptsFile && noPlan == nil:
		v, err = verifyFolder(ctx, filepath.Dir(path), trust)
	default:
		v, err = verifyFile(path, trust)
	}
	switch {
	case err == nil:
		return v, nil
	case ctx.Err() != nil, errors.Is(err, store.ErrNewerFormat), errors.Is(err, os.ErrPermission):
		return nil, err
	}
	return nil, &Mismatch{err}
}

// check holds a chain, which has one signer or none, to what the checker knows.
func (t Trust) check(chain store.Chain) (*Verified, error) {
	v := &Verified{Head: chain.Head(), Signer: chain[0].Signer()}
	if t.Head != "" && t.Head != v.Head {
		if i := slices.IndexFunc(chain, func(r store.Receipt) bool { return r.SelfHash == t.Head }); i >= 0 {
			return nil, fmt.Errorf("the expected head is receipt %d of %d: the chain has grown since, and its head is now %s", i+1, len(chain), v.Head)
		}
		return nil, fmt.Errorf("the head is %s, not the expected %s: these are other results, or their chain was cut or made anew", v.Head, t.Head)
	}
	switch key := hex.EncodeToString(t.PublicKey); {
	case key == "":
		if t.Head == "" {
			v.unchecked("who made these results: anyone can make a whole chain anew, so pass --expect-head or --public-key")
		}
	case v.Signer == "":
		return nil, fmt.Errorf("the receipts are %s, so the public key signed none of them", store.Unsigned)
	case v.Signer != key:
		return nil, fmt.Errorf("the receipts are signed by %s, not by the public key %s", v.Signer, key)
	default:
		v.checked("every receipt is signed by the given key")
	}
	if t.Head != "" {
		v.checked("the head is the expected one")
	}
	return v, nil
}
