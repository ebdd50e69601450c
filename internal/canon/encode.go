// Package canon reads JSON and YAML strictly, checks them against a schema, and
// writes their canonical form: byte for byte what Python's json.dumps gives with
// sorted keys, no spaces and raw UTF-8. That is not RFC 8785. It knows no particular document.
package canon

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/loadline/loadline/internal/jsonio"
)

// Int is an integer of any size, in decimal. It hashes differently from the float of the same value.
type Int string

// MarshalJSON writes the digits.
func (n Int) MarshalJSON() ([]byte, error) { return []byte(n), nil }

// Options make json.Marshal spell every float64 as Python does.
func Options() json.Options {
	return json.JoinOptions(jsonio.Options(), json.WithMarshalers(json.MarshalFunc(func(f float64) ([]byte, error) {
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return nil, fmt.Errorf("JSON has no form for %v", f)
		}
		return appendFloat(nil, f), nil
	})))
}

// Tree converts any Go value to the form that Parse returns.
func Tree(v any) (any, error) {
	data, err := json.Marshal(v, Options())
	if err != nil {
		return nil, err
	}
	return Parse(data)
}

// Marshal returns the canonical form of any Go value.
func Marshal(v any) ([]byte, error) {
	tree, err := Tree(v)
	if err != nil {
		return nil, err
	}
	return Encode(tree), nil
}

// Encode returns the canonical form of a tree from Parse or Tree, or of lists of finite floats. The library
// escapes strings and sorts keys as Python does, which the tests hold it to.
func Encode(tree any) []byte {
	data, err := json.Marshal(tree, Options())
	if err != nil {
		panic(fmt.Sprintf("canon: not a tree: %v", err))
	}
	return data
}

// Digest is the SHA-256 of a tree's canonical form.
func Digest(tree any) string { return SHA256(Encode(tree)) }

// SHA256 is the digest of data, in lowercase hexadecimal.
func SHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// appendFloat writes Python's repr: the shortest digits, with an exponent outside [1e-4, 1e16).
func appendFloat(out []byte, f float64) []byte {
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.AppendFloat(out, f, 'e', -1, 64)
	}
	start := len(out)
	out = strconv.AppendFloat(out, f, 'f', -1, 64)
	if bytes.IndexByte(out[start:], '.') < 0 {
		out = append(out, ".0"...)
	}
	return out
}
