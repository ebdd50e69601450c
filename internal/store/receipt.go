package store

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/jsonio"
)

const (
	// Genesis is the prev_hash of a chain's first receipt.
	Genesis = "0000000000000000000000000000000000000000000000000000000000000000"
	// Unsigned is the signature of a receipt that claims integrity and order, but no author.
	Unsigned = "UNSIGNED_HONEST"
)

// Receipt is one link of a hash chain, in szl-engine-bench's form.
type Receipt struct {
	PrevHash  string `json:"prev_hash"`
	Time      string `json:"ts"`
	Signature string `json:"signature"`
	// Run is what the receipt anchors: a JSON object, in canonical form.
	Run      jsontext.Value `json:"run"`
	SelfHash string         `json:"self_hash"`
}

// NewReceipt makes the receipt that follows prev. A nil key leaves it unsigned.
func NewReceipt(prev string, at time.Time, run any, key ed25519.PrivateKey) (Receipt, error) {
	body, err := canon.Marshal(run)
	if err != nil {
		return Receipt{}, err
	}
	r := Receipt{PrevHash: prev, Time: at.UTC().Format(time.RFC3339), Signature: Unsigned, Run: body}
	if key != nil {
		r.Signature = sign(key, r.encode(false, false))
	}
	r.SelfHash = canon.SHA256(r.encode(true, false))
	return r, nil
}

// ReceiptFromTree reads a parsed receipt, and checks its own hash and its signature.
func ReceiptFromTree(tree any) (Receipt, error) {
	fields, _ := tree.(map[string]any)
	var r Receipt
	texts := map[string]*string{"prev_hash": &r.PrevHash, "ts": &r.Time, "signature": &r.Signature, "self_hash": &r.SelfHash}
	run, whole := fields["run"].(map[string]any)
	for key, text := range texts {
		var ok bool
		*text, ok = fields[key].(string)
		whole = whole && ok
	}
	if !whole || len(fields) != len(texts)+1 {
		return r, errors.New("not a receipt, which has exactly prev_hash, ts, signature, run and self_hash")
	}
	r.Run = canon.Encode(run)
	if actual := canon.SHA256(r.encode(true, false)); actual != r.SelfHash {
		return r, fmt.Errorf("changed: its self_hash is %.64q, but its content hashes to %q", r.SelfHash, actual)
	}
	if r.Signature != Unsigned {
		return r, checkSignature(r.Signature, r.encode(false, false))
	}
	return r, nil
}

// Follows checks that r comes straight after the receipt whose hash is prev.
func (r *Receipt) Follows(prev string) error {
	if r.PrevHash == prev {
		return nil
	}
	return fmt.Errorf("a receipt before it is missing, changed or out of order: its prev_hash is %.64q, not %q", r.PrevHash, prev)
}

// Decode reads Run into v.
func (r *Receipt) Decode(v any) error { return jsonio.Unmarshal(r.Run, v) }

// Line is the receipt's canonical form, with a newline.
func (r *Receipt) Line() []byte { return append(r.encode(true, true), '\n') }

// encode writes the canonical form. The signature covers the other fields, and the hash covers the signature.
func (r *Receipt) encode(withSignature, withHash bool) []byte {
	out := fmt.Appendf(nil, `{"prev_hash":%s,"run":%s`, canon.Encode(r.PrevHash), []byte(r.Run))
	if withHash {
		out = fmt.Appendf(out, `,"self_hash":%s`, canon.Encode(r.SelfHash))
	}
	if withSignature {
		out = fmt.Appendf(out, `,"signature":%s`, canon.Encode(r.Signature))
	}
	return fmt.Appendf(out, `,"ts":%s}`, canon.Encode(r.Time))
}
