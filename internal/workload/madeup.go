package workload

import "fmt"

// drawMadeUp serves random and prefix_repetition; the first is the second with one prefix.
func (b *Batch) drawMadeUp() error {
	spec, count := b.source.spec, b.draw.Count
	filler, err := newFiller(b.fit, spec.TokenIDs)
	if err != nil {
		return err
	}
	inputs := around(spec.InputLen-filler.overhead, spec.InputRangeRatio, spec.RangeStyle)
	outputs := around(spec.OutputLen, spec.OutputRangeRatio, spec.RangeStyle)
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
	if longest := max(common+inputs.high, outputs.high); longest > maxTokens {
		return fmt.Errorf("with its prefix and range a length reaches %d tokens; the limit is %d", longest, maxTokens)
	}
	prefixes := max(1, spec.NumPrefixes)
	if count > 0 {
		mean := float64(common) + float64(inputs.low+inputs.high)/2
		shared := max(0, count-prefixes)*spec.PrefixLen + (count-1)*max(0, filler.overhead)
		b.cachedShare = float64(shared) / (float64(count) * mean)
	}
	b.lengths = func(i int) (input, output int) {
		return common + inputs.draw(b.dice.fork(forInputLen, uint64(i))), outputs.draw(b.dice.fork(forOutputLen, uint64(i)))
	}
	b.appendItem = func(buf []byte, i int) (Item, error) {
		// Prefixes are dealt evenly and then shuffled over the whole batch, as vLLM
		// does: taking turns would be the worst case for a cache that evicts.
		prefix := 0
		if prefixes > 1 {
			prefix = b.dice.fork(forOrder, 0).shuffled(i, count) % prefixes
		}
		prompt, output := b.lengths(i)
		shared, input := spec.PrefixLen, prompt-common
		if room := b.room(); room > 0 && prompt+output > room {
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
