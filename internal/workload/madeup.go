package workload

import (
	"fmt"
	"math"
)

// lengths is an inclusive range of token counts.
type lengths struct{ low, high int }

// around follows vLLM: from floor(L(1-r)) to ceil(L(1+r)), and at least 1.
func around(length int, ratio float64) lengths {
	return lengths{
		low:  max(1, int(math.Floor(float64(length)*(1-ratio)))),
		high: max(1, int(math.Ceil(float64(length)*(1+ratio)))),
	}
}

func (l lengths) draw(d dice) int { return l.low + d.below(l.high-l.low+1) }

// drawMadeUp serves random and prefix_repetition; the first is the second with one prefix.
func (b *Batch) drawMadeUp() error {
	spec, count := b.source.spec, b.draw.Count
	filler, err := newFiller(b.fit, spec.TokenIDs)
	if err != nil {
		return err
	}
	inputs := around(spec.InputLen-filler.overhead, spec.InputRangeRatio)
	outputs := around(spec.OutputLen, spec.OutputRangeRatio)
	if fixed := b.source.settings.output; fixed != 0 {
		outputs = lengths{fixed, fixed}
	}
	common := filler.overhead + spec.PrefixLen
	if spec.InputLen <= filler.overhead {
		b.warn("the server adds %d tokens to every prompt, so prompts have %d tokens instead of %d",
			filler.overhead, common+1, spec.PrefixLen+spec.InputLen)
	}
	if limit := b.source.contextLimit(b.fit); limit > 0 && common+inputs.high+outputs.high > limit {
		return fmt.Errorf("a prompt of %d tokens and an output of %d do not fit the context of %d; shorten them, or pass --overlong send",
			common+inputs.high, outputs.high, limit)
	}
	prefixes := max(1, spec.NumPrefixes)
	if count > 0 {
		mean := float64(common) + float64(inputs.low+inputs.high)/2
		shared := max(0, count-prefixes)*spec.PrefixLen + (count-1)*max(0, filler.overhead)
		b.cachedShare = float64(shared) / (float64(count) * mean)
	}
	b.appendItem = func(buf []byte, i int) (Item, error) {
		// Prefixes are dealt evenly and then shuffled over the whole batch, as vLLM
		// does: taking turns would be the worst case for a cache that evicts.
		prefix := 0
		if prefixes > 1 {
			prefix = b.dice.fork(forOrder, 0).shuffled(i, count) % prefixes
		}
		input := inputs.draw(b.dice.fork(forInputLen, uint64(i)))
		output := outputs.draw(b.dice.fork(forOutputLen, uint64(i)))
		shared := spec.PrefixLen
		if room := b.room(); room > 0 && common+input+output > room {
			tokens := max(1, room-output-filler.overhead)
			shared = min(shared, tokens-1)
			input = min(input, tokens-shared)
		}
		buf = filler.appendPrompt(b.form.OpenPrompt(buf),
			run{b.dice.fork(forPrefix, uint64(prefix)), shared},
			run{b.dice.fork(forText, uint64(i)), input})
		return Item{Body: b.form.Finish(b.form.ClosePrompt(buf), output), AskedPrompt: filler.overhead + shared + input, AskedOutput: output}, nil
	}
	return nil
}
