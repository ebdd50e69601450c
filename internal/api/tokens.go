package api

import "time"

// NoCount stands for a token count that the server did not report.
const NoCount = -1

// BurstGap is the least gap between two steps of an engine. Events that are closer arrived together.
const BurstGap = 100 * time.Microsecond

// FewTokens is as many as an engine that holds nothing back may send at once, by speculative decoding.
const FewTokens = 4

// usage holds the server's token counts as it gave them, or NoCount.
type usage struct {
	prompt, output, cached, reasoning, total int
	// split holds the parts of a prompt, where an API counts them apart.
	split [3]int
}

const (
	uncached = iota
	cacheRead
	cacheWritten
)

func noUsage() usage {
	return usage{NoCount, NoCount, NoCount, NoCount, NoCount, [3]int{NoCount, NoCount, NoCount}}
}

// add keeps the larger of each. Counts only grow, and a gateway may follow the engine's with zeros.
func (u *usage) add(v usage) {
	*u = usage{max(u.prompt, v.prompt), max(u.output, v.output), max(u.cached, v.cached), max(u.reasoning, v.reasoning), max(u.total, v.total), u.split}
	if max(v.split[uncached], v.split[cacheRead], v.split[cacheWritten]) <= 0 {
		return
	}
	// Tokens move between the parts once a cache has been consulted, so the latest of each holds.
	whole := 0
	for i, part := range v.split {
		if part != NoCount {
			u.split[i] = part
		}
		whole += max(u.split[i], 0)
	}
	if u.cached = u.split[cacheRead]; u.split[uncached] != NoCount {
		u.prompt = whole
	}
}

// Tokens are a reply's counts, which mean the same on every API and server.
type Tokens struct {
	// These may be NoCount. Output includes all reasoning.
	Prompt, Output, Cached int
	// Hidden is the part of Output that is reasoning which was never streamed.
	Hidden int
	// FirstBurst estimates how many came with the first content; 0 without content or usage.
	FirstBurst int
	// Buffered says that they arrived too nearly at once to show how fast they were made.
	Buffered bool
}

// Tokens reconciles the server's usage with what it streamed.
func (r *Reply) Tokens() Tokens {
	t := Tokens{Prompt: r.usage.prompt, Output: r.usage.output, Cached: r.usage.cached}
	if t.Output == NoCount || !r.api.Streams() {
		return t
	}
	apart := r.reasoningApart()
	t.Output += apart
	// A placeholder that the stream contradicts would pass for a one-token reply, which meets any TPOT.
	if t.Output == 0 && r.Chunks > 0 || t.Output == 1 && r.Chunks > FewTokens {
		t.Output = NoCount
		return t
	}
	// Reasoning that came as plain content shows as more chunks than the answer has tokens.
	if thought := max(r.usage.reasoning, apart); r.reasoned == 0 && r.Chunks > 0 && r.Chunks <= t.Output-thought {
		t.Hidden = thought
	}
	streamed := t.Output - t.Hidden
	if r.Chunks > 0 {
		// The first burst has its share of the text, but every later chunk holds a token at least.
		share := (streamed*r.first.textBytes + r.textBytes/2) / r.textBytes
		t.FirstBurst = max(min(share, streamed-(r.Chunks-r.first.chunks)), 1)
	}
	t.Buffered = streamed > 1 && r.buffered(streamed, t.FirstBurst)
	return t
}

// reasoningApart counts the reasoning tokens that the server left out of its output count.
func (r *Reply) reasoningApart() int {
	u := r.usage
	if u.prompt == NoCount || u.total < u.prompt+u.output {
		// With no total to go by, only an output count that is too small to hold them shows it.
		if u.reasoning > 0 && (u.reasoning > u.output || r.Chunks > u.output+FewTokens) {
			return u.reasoning
		}
		return 0
	}
	switch excess := u.total - u.prompt - u.output; {
	case u.reasoning > 0 && (excess >= u.reasoning || u.reasoning > u.output):
		return u.reasoning
	case u.reasoning == NoCount && excess != u.cached: // some totals add the cached tokens again
		return excess
	}
	return 0
}

func (r *Reply) buffered(tokens, firstBurst int) bool {
	span := r.End - r.First
	tpot := span / time.Duration(tokens-1)
	switch {
	case tpot < BurstGap: // faster than any engine
		return true
	case firstBurst > FewTokens && 4*firstBurst > 3*tokens: // what trails behind is not the pace of the reply
		return true
	}
	// A proxy that was interrupted while it emptied its buffer: a long wait, then a few large bursts in a moment.
	return tokens > FewTokens*max(r.Bursts, 1) && tpot < time.Millisecond && 10*span < r.First
}
