package workload

import (
	"fmt"
	"math"
	"time"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/workload/internal/dataset"
)

// drawTrace makes up a prompt of each row's length. A block's text follows from
// its hash id alone, so rows that share ids share text and really hit a cache.
func (b *Batch) drawTrace() error {
	s := b.source
	filler, err := newFiller(b.fit, s.spec.TokenIDs)
	if err != nil {
		return err
	}
	rows, err := b.chooseRows()
	if err != nil {
		return err
	}
	if err := b.fitLengths(rows, filler.overhead); err != nil {
		return err
	}
	b.lengths = func(i int) (input, output int) { return rows[i%len(rows)].Input, rows[i%len(rows)].Output }
	b.appendItem = func(buf []byte, i int) (Item, error) {
		row, pass := rows[i%len(rows)], b.dice.fork(forBlock, uint64(i/len(rows)))
		runs, err := b.blockRuns(row, filler.overhead, pass, b.dice.fork(forText, uint64(i)))
		if err != nil {
			return Item{}, err
		}
		buf = b.form.ClosePrompt(filler.appendPrompt(b.form.OpenPrompt(buf), runs...))
		return Item{Body: b.form.Finish(buf, row.Output), AskedPrompt: row.Input, AskedOutput: row.Output}, nil
	}
	if s.Timed() {
		if b.times, err = replayTimes(rows, b.draw.Count); err != nil {
			return err
		}
	}
	b.cachedShare, err = blockReuse(s.file, max(0, filler.overhead), func(yield func(dataset.Row, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	})
	return err
}

// fitLengths changes rows to the lengths that will be asked for. A clipped
// prompt loses its end, so that it keeps the prefix which it shares.
func (b *Batch) fitLengths(rows []dataset.Row, overhead int) error {
	s, limit, shortest := b.source, b.room(), max(1, overhead+1)
	if limit > 0 && limit < 2*shortest {
		return fmt.Errorf("a context of %d tokens leaves no room for a prompt and an output", limit)
	}
	var clipped, padded, lost, all int
	for i := range rows {
		row := &rows[i]
		if row.Output = s.outputOf(*row); row.Input < shortest {
			row.Input = shortest
			padded++
		}
		length := row.Input + row.Output
		all += length
		if limit > 0 && length > limit {
			row.Output = min(row.Output, max(limit/2, limit-row.Input))
			// SGLang refuses a prompt that ends within a few tokens of the limit, however short the output.
			row.Input = max(shortest, min(row.Input, limit-max(row.Output, min(8, limit/16))))
			clipped, lost = clipped+1, lost+length-row.Input-row.Output
		}
	}
	if clipped > 0 {
		b.warn("%s of %d clipped to the context of %d tokens, which cuts %.1f%% of all tokens; see --overlong",
			plain.Count(clipped, "row"), len(rows), limit, 100*float64(lost)/float64(all))
	}
	if padded > 0 {
		b.warn("%s lengthened to %d tokens: the server adds %d to every prompt", plain.Count(padded, "row"), shortest, overhead)
	}
	return nil
}

// replayTimes leaves one mean gap between passes, so that reuse keeps the rate.
func replayTimes(rows []dataset.Row, count int) ([]time.Duration, error) {
	times := make([]time.Duration, count)
	if count == 0 {
		return times, nil
	}
	span := rows[len(rows)-1].At - rows[0].At
	period := int64(span) + int64(span)/int64(max(1, len(rows)-1))
	if float64(period)*float64(count/len(rows)+1) > math.MaxInt64 {
		return nil, fmt.Errorf("%d requests of this trace would take centuries; check --trace-time-unit", count)
	}
	for i := range times {
		times[i] = time.Duration(int64(i/len(rows))*period) + rows[i%len(rows)].At - rows[0].At
	}
	return times, nil
}
