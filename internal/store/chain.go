package store

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/loadline/loadline/internal/canon"
)

// Chain is receipts in order, each following the one before.
type Chain []Receipt

// Head is the hash that stands for the whole chain.
func (c Chain) Head() string {
	if len(c) == 0 {
		return Genesis
	}
	return c[len(c)-1].SelfHash
}

func (c Chain) size() (bytes int) {
	for i := range c {
		bytes += len(c[i].Line())
	}
	return bytes
}

// ReadChain reads one canonical receipt a line. It returns the receipts before
// the first fault, and that fault. A last line that a crash cut short is no
// fault: it is returned as torn.
func ReadChain(data []byte) (chain Chain, torn []byte, err error) {
	for line := range bytes.Lines(data) {
		if !bytes.HasSuffix(line, []byte("\n")) && !overlong(line) {
			return chain, line, nil
		}
		next, err := chain.Next(line)
		if err != nil {
			return chain, nil, fmt.Errorf("line %d: %w", len(chain)+1, err)
		}
		chain = append(chain, next)
	}
	return chain, nil, nil
}

// overlong tells a whole receipt whose newline was overwritten from a receipt that was cut short.
func overlong(line []byte) bool {
	_, err := canon.Parse(line[:len(line)-1])
	return err == nil && line[0] == '{'
}

// Next reads line as the receipt that continues c.
func (c Chain) Next(line []byte) (Receipt, error) {
	tree, err := canon.Parse(line)
	if err != nil {
		return Receipt{}, err
	}
	r, err := ReceiptFromTree(tree)
	if err != nil {
		return r, err
	}
	if !bytes.Equal(line, r.Line()) {
		return r, errors.New("not in canonical form: an editor or a change of line endings rewrote it")
	}
	if err := r.Follows(c.Head()); err != nil {
		return r, err
	}
	if len(c) > 0 && r.Signer() != c[0].Signer() {
		return r, errors.New("its signer is not that of the first receipt")
	}
	return r, nil
}
