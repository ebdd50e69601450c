package workload

import (
	"github.com/loadline/loadline/internal/workload/internal/dataset"
)

// planBlocks fits a trace's turns to the context, and finds what each shares with those before it.
func (b *Batch) planBlocks() error {
	file, limit := b.source.file, b.source.contextLimit(b.fit)
	if limit > 0 && b.source.spec.Overlong == skip {
		b.endEarly(func(t *turn) bool { return t.row.Input+t.row.Output <= limit })
	}
	var rows []dataset.Row
	for _, s := range b.sessions {
		for _, t := range s.turns {
			rows = append(rows, t.row)
		}
	}
	if err := b.fitLengths(rows, b.filler.overhead); err != nil {
		return err
	}
	seen := map[uint64]bool{}
	for _, s := range b.sessions {
		if file.OwnBlocks {
			clear(seen)
		}
		prefixes := make([][]uint64, len(s.turns))
		for k := range s.turns {
			t := &s.turns[k]
			t.row, t.prompt, rows = rows[0], rows[0].Input, rows[1:]
			ids, err := file.Blocks(t.row)
			if err != nil {
				return err
			}
			// Only whole blocks can be shared. Each id becomes that of the prefix which ends with it.
			ids = ids[:min(len(ids), (t.prompt-b.filler.overhead)/file.BlockSize)]
			for at := 1; at < len(ids); at++ {
				ids[at] = mix(ids[at-1]*0x9e3779b97f4a7c15 + ids[at])
			}
			prefixes[k] = ids
			for _, before := range t.After {
				if common := commonPrefix(ids, prefixes[before-1]); common > t.common {
					t.base, t.common = before, common
				}
			}
			hits := t.common + countSeen(seen, ids[t.common:])
			t.repeated = max(b.filler.overhead, 0) + hits*file.BlockSize
		}
	}
	return nil
}

// countSeen counts the ids that were seen before, and adds the rest.
func countSeen(seen map[uint64]bool, ids []uint64) (n int) {
	for _, id := range ids {
		if seen[id] {
			n++
		}
		seen[id] = true
	}
	return n
}

func commonPrefix(a, b []uint64) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// appendBlocks makes the stored body of a trace's turn: its prompt, less the start that it takes from an earlier turn.
func (b *Batch) appendBlocks(buf []byte, i, k int, item *Item) error {
	t, plan := &b.session(i).turns[k], item.Turn
	// Ids count from 1 in every file, so its digest keeps one from finding another's blocks in the cache.
	salted := b.dice.fork(forSalt, uint64(newDice(0, b.source.file.SHA256)))
	scope := salted.fork(forBlock, uint64(i/len(b.sessions)))
	if b.source.file.OwnBlocks {
		scope = salted.fork(forSession, uint64(i))
	}
	runs, err := b.blockRuns(t.row, b.filler.overhead, scope, salted.fork(forSession, uint64(i)).fork(forText, uint64(k)))
	if err != nil {
		return err
	}
	buf = b.form.OpenPrompt(buf)
	if plan.From = len(buf); t.common > 0 {
		// Less its closing quote or bracket, the prompt of the first runs begins that of all.
		plan.Base, plan.Shared = t.base, len(b.filler.appendPrompt(buf, runs[:t.common]...))-1-plan.From
	}
	buf = b.filler.appendPrompt(buf, runs...)
	buf = append(buf[:plan.From], buf[plan.From+plan.Shared:]...)
	plan.To, item.AskedPrompt = len(buf)-1, t.prompt
	item.Body = b.form.Finish(b.form.ClosePrompt(buf), t.row.Output)
	return nil
}

// blockRuns lays out a trace row's prompt. A block's text follows from scope and its hash id alone, and the rest from own.
func (b *Batch) blockRuns(row dataset.Row, overhead int, scope, own dice) ([]run, error) {
	ids, err := b.source.file.Blocks(row)
	runs, left := make([]run, 0, len(ids)+1), row.Input-overhead
	for _, id := range ids {
		size := min(b.source.file.BlockSize, left)
		runs, left = append(runs, run{scope.fork(forBlock, id), size}), left-size
	}
	return append(runs, run{own, left}), err
}
