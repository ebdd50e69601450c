package workload

// Adapter counts from 1 the LoRA module that request i names, and is 0 if the workload has none.
func (b *Batch) Adapter(i int) int {
	if len(b.source.spec.LoRAModules) == 0 {
		return 0
	}
	return b.modelOf(i) + 1
}

func (b *Batch) modelOf(i int) int {
	models := len(b.source.settings.models)
	if b.source.spec.LoRARoundRobin {
		return i % models
	}
	return b.dice.fork(forAdapter, uint64(i)).below(models)
}

// DesignedCachedShare is that of batches which are sent together, each weighed by its prompt tokens.
func DesignedCachedShare(batches []*Batch) (share float64) {
	total := 0
	for _, b := range batches {
		tokens := 0
		for i := range b.draw.Count {
			input, _ := b.lengths(i)
			tokens += input
		}
		total += tokens
		share += (b.DesignedCachedShare() - share) * (float64(tokens) / float64(max(total, 1)))
	}
	return share
}
