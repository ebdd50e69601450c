package workload

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/workload/internal/dataset"
)

// defaultOutput is for prompts that come without an output length, as in vLLM.
const defaultOutput = 256

// outputOf returns the output length that a row's request asks for.
func (s *Source) outputOf(row dataset.Row) int {
	return cmp.Or(s.settings.output, s.spec.OutputLen, row.Output, defaultOutput)
}

// tooLong reports whether a row is left out because it exceeds the context.
func (s *Source) tooLong(row dataset.Row, limit int) bool {
	return limit > 0 && s.spec.Overlong == skip && row.Input+s.outputOf(row) > limit
}

// RowsWithin returns the requests that a draw can make before it must use a row again:
// Rows, less those that are skipped for exceeding the context, over the rows in a request.
func (s *Source) RowsWithin(fit Fit) (int, error) {
	limit := s.contextLimit(fit)
	if s.file != nil && s.file.Sessions != nil {
		within, err := s.sessionsWithin(limit)
		return len(within), err
	}
	if s.file == nil || limit == 0 || s.spec.Overlong != skip {
		return s.Rows() / s.promptsEach(), nil
	}
	within := 0
	for row, err := range s.file.All() {
		if err != nil {
			return 0, err
		}
		if !s.tooLong(row, limit) {
			within++
		}
	}
	return within / s.promptsEach(), nil
}

// chooseRows returns the rows of a batch's first pass over the file. Request i
// uses row i modulo their number.
func (b *Batch) chooseRows() ([]dataset.Row, error) {
	s, limit := b.source, b.source.contextLimit(b.fit)
	within, err := s.RowsWithin(b.fit)
	if err != nil {
		return nil, err
	}
	b.warnings = append(b.warnings, s.file.Notes...)
	estimated := ""
	if s.spec.Dataset != Trace {
		estimated = fmt.Sprintf(", at an estimated %d bytes a token", dataset.BytesPerToken)
	}
	if within == 0 {
		return nil, fmt.Errorf("%s: every row exceeds the context of %d tokens%s; lower --output-len, or see --overlong", s.spec.Path, limit, estimated)
	}
	if skipped := s.file.Rows - within; skipped > 0 {
		b.warn("%s skipped: longer than the context of %d tokens%s", plain.Count(skipped, "row"), limit, estimated)
	}
	if b.draw.Count > within && s.spec.NoReuse {
		return nil, fmt.Errorf("%d requests are needed but %s has %s to use; ask for fewer, or drop --no-oversample",
			b.draw.Count, s.spec.Path, plain.Count(within, "row"))
	} else if b.draw.Count > within {
		b.warn("the file has only %s to use, so it is reused; a new salt keeps each pass out of the cache", plain.Count(within, "row"))
	}
	want := min(b.draw.Count, within)
	if s.Timed() || s.spec.Dataset == Trace && s.spec.InOrder {
		from := b.draw.Skip % (within - want + 1)
		rows, err := s.earliestRows(from+want, limit)
		return rows[min(from, len(rows)):], err
	}
	// The salt plays no part in the order, so that every rate of a sweep meets the same rows.
	rows, order := make([]dataset.Row, 0, want), newDice(s.spec.Seed, "").fork(forOrder, 0)
	for i := b.draw.Skip; len(rows) < want; i++ {
		at := i % s.file.Rows
		if !s.spec.InOrder {
			at = order.shuffled(at, s.file.Rows)
		}
		row, err := s.file.Row(at)
		if err != nil {
			return nil, err
		}
		if !s.tooLong(row, limit) {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// earliestRows never holds much more than the rows wanted. Rows of one instant keep the file's order.
func (s *Source) earliestRows(want, limit int) ([]dataset.Row, error) {
	room := want
	if !s.file.Sorted {
		room = min(s.file.Rows, want+want/2+1000)
	}
	rows := make([]dataset.Row, 0, room)
	keepEarliest := func() {
		slices.SortStableFunc(rows, func(a, b dataset.Row) int { return cmp.Compare(a.At, b.At) })
		rows = rows[:min(want, len(rows))]
	}
	for row, err := range s.file.All() {
		if err != nil {
			return nil, err
		}
		if len(rows) == room && s.file.Sorted {
			return rows, nil
		} else if len(rows) == room {
			keepEarliest()
		}
		if !s.tooLong(row, limit) {
			rows = append(rows, row)
		}
	}
	keepEarliest()
	return rows, nil
}
