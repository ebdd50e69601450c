package results

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/compat/szl"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/store"
)

// maxFile bounds a file that is read whole.
const maxFile = 256 << 20

func verifyFile(path string, trust Trust) (*Verified, error) {
	if err := store.RefuseForeign(path, "prev_hash", "benchmark_version"); err != nil {
		return nil, err
	}
	data, err := canon.ReadFile(path, maxFile)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(filepath.Ext(path), ".jsonl") {
		return verifyChain(data, trust)
	}
	tree, err := canon.ParseDocument(data, maxFile)
	if err != nil {
		return nil, err
	}
	document, _ := tree.(map[string]any)
	switch {
	case document["receipt"] != nil || document["chain_valid"] != nil:
		return verifyComparison(document, trust)
	case document["self_hash"] != nil || document["prev_hash"] != nil:
		link, err := store.ReceiptFromTree(tree)
		if err != nil {
			return nil, err
		}
		return verifyAlone(store.Chain{link}, trust)
	}
	return nil, errors.New("it is neither a receipt nor the output of compare; for a sweep or a bench, name its result folder")
}

func verifyComparison(document map[string]any, trust Trust) (*Verified, error) {
	compared, err := szl.Verify(document)
	if err != nil {
		return nil, err
	}
	v, err := trust.check(store.Chain{compared.Receipt})
	if err != nil {
		return nil, err
	}
	v.State, v.ManifestSHA256 = string(compared.State), compared.ManifestSHA256
	v.checked("the receipt, and the digests of %s", plain.Count(compared.Results, "result"))
	v.checked("every figure and the verdict, recomputed from %s", plain.Count(compared.Runs, "run"))
	return v, nil
}

// verifyChain reads receipts that have left their folder, and may have been saved again on the way. Their hashes cover only their content.
func verifyChain(data []byte, trust Trust) (*Verified, error) {
	var chain store.Chain
	for i, line := range bytes.Split(data, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		tree, err := canon.ParseDocument(line, maxFile)
		var next store.Receipt
		if err == nil {
			next, err = chain.Next(append(canon.Encode(tree), '\n'))
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		chain = append(chain, next)
	}
	if len(chain) == 0 {
		return nil, errors.New("it holds no receipt")
	}
	var last struct {
		Type string `json:"type"`
	}
	if err := chain[len(chain)-1].Decode(&last); err != nil {
		return nil, err
	}
	if last.Type == "plan" || last.Type == "attempt" {
		return nil, store.ErrUnsealed
	}
	return verifyAlone(chain, trust)
}

func verifyAlone(chain store.Chain, trust Trust) (*Verified, error) {
	v, err := trust.check(chain)
	if err != nil {
		return nil, err
	}
	v.checked("the hash of %s", plain.Count(len(chain), "receipt"))
	v.unchecked("the results that it anchors: name their folder, or the whole output of compare")
	return v, nil
}
