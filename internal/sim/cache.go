package sim

import (
	"container/list"
	"hash/maphash"
	"slices"
)

// blockTokens is the unit of caching, as in vLLM.
const blockTokens = 16

// blockHash names a block of a prompt together with all that precedes it.
type blockHash uint64

func hashBlocks(seed maphash.Seed, tokens []token) []blockHash {
	type link struct {
		previous blockHash
		tokens   [blockTokens]token
	}
	blocks := make([]blockHash, len(tokens)/blockTokens)
	var previous blockHash
	for i := range blocks {
		previous = blockHash(maphash.Comparable(seed, link{previous, [blockTokens]token(tokens[i*blockTokens:])}))
		blocks[i] = previous
	}
	return blocks
}

// prefixCache keeps the most recently used blocks.
type prefixCache struct {
	capacity int
	recent   list.List // of blockHash, newest first
	index    map[blockHash]*list.Element
}

func newPrefixCache(tokens int) *prefixCache {
	return &prefixCache{capacity: tokens / blockTokens, index: map[blockHash]*list.Element{}}
}

// match counts the leading blocks that are cached.
func (c *prefixCache) match(blocks []blockHash) int {
	for i, block := range blocks {
		if c.index[block] == nil {
			return i
		}
	}
	return len(blocks)
}

func (c *prefixCache) insert(blocks []blockHash) {
	// Backwards, so that a prompt's tail is evicted before the head that it depends on.
	for _, block := range slices.Backward(blocks) {
		if element := c.index[block]; element != nil {
			c.recent.MoveToFront(element)
		} else {
			c.index[block] = c.recent.PushFront(block)
		}
	}
	for c.recent.Len() > c.capacity {
		delete(c.index, c.recent.Remove(c.recent.Back()).(blockHash))
	}
}

// empty forgets everything and returns how many tokens that was.
func (c *prefixCache) empty() int {
	tokens := c.recent.Len() * blockTokens
	c.recent.Init()
	clear(c.index)
	return tokens
}
