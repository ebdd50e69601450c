package workload

import "maps"

// maxDistinct bounds the prefixes that a reuse remembers.
const maxDistinct = 1 << 17

// reuse finds the share of prompt that repeats the beginning of another prompt,
// which is what a cache without a limit would hit. Past maxDistinct prefixes it
// follows an ever smaller sample of them, chosen by hash, so memory stays flat.
type reuse struct {
	total int64
	// Only prefixes whose hashes end in level zero bits are kept, each with the size of its last block.
	level    int
	distinct map[uint64]int
}

// add counts one block, and returns the hash of the prefix that ends with it.
func (r *reuse) add(prefix, block uint64, size int) uint64 {
	prefix = mix(prefix*0x9e3779b97f4a7c15 + mix(block) + 1)
	r.total += int64(size)
	if prefix&(1<<r.level-1) != 0 {
		return prefix
	}
	if r.distinct == nil {
		r.distinct = map[uint64]int{}
	}
	r.distinct[prefix] = max(r.distinct[prefix], size)
	if len(r.distinct) > maxDistinct {
		r.level++
		maps.DeleteFunc(r.distinct, func(hash uint64, _ int) bool { return hash&(1<<r.level-1) != 0 })
	}
	return prefix
}

// addBlocks counts so many tokens of a trace row, after a prefix. Those beyond its ids are its own.
func (r *reuse) addBlocks(prefix uint64, ids []uint64, blockSize, tokens int) {
	for _, id := range ids {
		size := min(blockSize, tokens)
		prefix, tokens = r.add(prefix, id, size), tokens-size
	}
}

// repeated returns how much of all that was added had been seen before.
func (r *reuse) repeated() float64 {
	var fresh int64
	for _, size := range r.distinct {
		fresh += int64(size)
	}
	return float64(max(0, r.total-fresh<<r.level))
}
