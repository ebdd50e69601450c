package result

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"iter"
)

// Entries stream a schedule, in index order. An error ends them.
type Entries = iter.Seq2[Entry, error]

// WorkloadDigest digests a schedule, in index order: for each entry its offset
// in nanoseconds as 8 big-endian bytes, then the 32 bytes of its WorkSHA256.
type WorkloadDigest struct {
	// Requests counts the entries so far.
	Requests int
	sum      hash.Hash
	line     []byte
}

// Add takes the next entry.
func (d *WorkloadDigest) Add(e *Entry) {
	if d.Requests++; d.sum == nil {
		d.sum = sha256.New()
	}
	d.line = append(binary.BigEndian.AppendUint64(d.line[:0], uint64(e.Offset)), e.WorkSHA256[:]...)
	d.sum.Write(d.line)
}

// String is the WorkloadSHA256 of an attempt, which is "" without a schedule.
func (d *WorkloadDigest) String() string {
	if d.sum == nil {
		return ""
	}
	return hex.EncodeToString(d.sum.Sum(nil))
}
