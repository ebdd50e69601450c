package result

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// WorkloadSHA256 digests a schedule, in index order: for each entry its offset
// in nanoseconds as 8 big-endian bytes, then the 32 bytes of its WorkSHA256.
func WorkloadSHA256(schedule []Entry) string {
	sum := sha256.New()
	var line []byte
	for i := range schedule {
		line = binary.BigEndian.AppendUint64(line[:0], uint64(schedule[i].Offset))
		sum.Write(append(line, schedule[i].WorkSHA256[:]...))
	}
	return hex.EncodeToString(sum.Sum(nil))
}
