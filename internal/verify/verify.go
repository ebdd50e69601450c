// Package verify checks results offline: a result folder, the output of a
// comparison, or receipts alone. It changes nothing and contacts nothing.
package verify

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

	"github.com/loadline/loadline/internal/receipt"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
)

// Options are what the checker knows from elsewhere. Without them, a chain that was made anew passes.
type Options struct {
	// Head is the hash that the last receipt must have.
	Head string
	// PublicKey must have signed every receipt.
	PublicKey ed25519.PublicKey
}

// Summary says what was checked.
type Summary struct {
	// State is that of the results, which hold whatever it is. It is empty for receipts alone.
	State result.State
	// Interrupted says that the run sealed its folder before its last trial.
	Interrupted bool
	Head        string
	// Signer is a public key in hexadecimal, or "".
	Signer         string
	ManifestSHA256 string
	// Checked and Unchecked are phrases for a person.
	Checked, Unchecked []string
}

// Mismatch is the first thing that does not hold. Any other error means that no check could be made.
type Mismatch struct{ Err error }

func (m *Mismatch) Error() string { return m.Err.Error() }
func (m *Mismatch) Unwrap() error { return m.Err }

// Path checks whatever is at path.
func Path(ctx context.Context, path string, o Options) (*Summary, error) {
	o.Head = strings.ToLower(strings.TrimSpace(o.Head))
	if digest, err := hex.DecodeString(o.Head); o.Head != "" && (err != nil || len(digest) != 32) {
		return nil, errors.New("the expected head must be a whole hash, of 64 hexadecimal digits")
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	var s *Summary
	switch {
	case info.IsDir():
		s, err = folder(ctx, path, o)
	case filepath.Base(path) == store.ReceiptsFile && exists(filepath.Join(filepath.Dir(path), store.PlanFile(1))):
		s, err = folder(ctx, filepath.Dir(path), o)
	default:
		s, err = file(path, o)
	}
	switch {
	case err == nil:
		return s, nil
	case ctx.Err() != nil, errors.Is(err, store.ErrNewerFormat), errors.Is(err, os.ErrPermission):
		return nil, err
	}
	return nil, &Mismatch{err}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// trust holds a chain, which has one signer or none, to what the checker knows.
func (o Options) trust(chain receipt.Chain) (*Summary, error) {
	s := &Summary{Head: chain.Head(), Signer: chain[0].Signer()}
	if o.Head != "" && o.Head != s.Head {
		if i := slices.IndexFunc(chain, func(r receipt.Receipt) bool { return r.SelfHash == o.Head }); i >= 0 {
			return nil, fmt.Errorf("the expected head is receipt %d of %d: the chain has grown since, and its head is now %s", i+1, len(chain), s.Head)
		}
		return nil, fmt.Errorf("the head is %s, not the expected %s: these are other results, or their chain was cut or made anew", s.Head, o.Head)
	}
	switch key := hex.EncodeToString(o.PublicKey); {
	case key == "":
		if o.Head == "" {
			s.Unchecked = append(s.Unchecked, "who made these results: anyone can make a whole chain anew, so pass --expect-head or --public-key")
		}
	case s.Signer == "":
		return nil, fmt.Errorf("the receipts are %s, so the public key signed none of them", receipt.Unsigned)
	case s.Signer != key:
		return nil, fmt.Errorf("the receipts are signed by %s, not by the public key %s", s.Signer, key)
	default:
		s.Checked = append(s.Checked, "every receipt is signed by the given key")
	}
	if o.Head != "" {
		s.Checked = append(s.Checked, "the head is the expected one")
	}
	return s, nil
}

func (s *Summary) checked(format string, args ...any) {
	s.Checked = append(s.Checked, fmt.Sprintf(format, args...))
}
