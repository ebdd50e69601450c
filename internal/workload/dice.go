package workload

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
)

// dice is a SplitMix64 generator. It is spelt out here, in integers only,
// because the bytes of stored plans depend on every value that it gives.
type dice uint64

// Each use of chance has its own stream, so that one setting never shifts another's draws.
const (
	forText uint64 = iota + 1
	forInputLen
	forOutputLen
	forPrefix
	forOrder
	forAdapter
	forSalt
	forBlock
	forQuery
	forMedia
)

func newDice(seed int64, salt string) dice {
	sum := sha256.Sum256(append(binary.BigEndian.AppendUint64(nil, uint64(seed)), salt...))
	return dice(binary.BigEndian.Uint64(sum[:]))
}

func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (d *dice) next() uint64 {
	*d += 0x9e3779b97f4a7c15
	return mix(uint64(*d))
}

// fork returns the independent stream that a purpose and a number name.
func (d dice) fork(purpose, n uint64) dice {
	return dice(mix(mix(uint64(d)+purpose) ^ mix(n+0x9e3779b97f4a7c15)))
}

// below returns a number from 0 to n-1.
func (d dice) below(n int) int {
	high, _ := bits.Mul64(d.next(), uint64(n))
	return int(high)
}

// shuffled returns where i goes in a permutation of 0 to n-1. A Feistel
// network, walked until it lands in range, needs no table of size n.
func (d dice) shuffled(i, n int) int {
	half := max(2, (bits.Len(uint(n-1))+1)/2)
	mask := uint64(1)<<half - 1
	at := uint64(i)
	for {
		left, right := at>>half, at&mask
		for round := range uint64(6) {
			left, right = right, left^uint64(d.fork(round, right))&mask
		}
		if at = left<<half | right; at < uint64(n) {
			return int(at)
		}
	}
}
