package dataset

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/plain"
)

func (r *reader) addTrace(row record) error {
	if model := r.asked.TraceModel; model != "" && !row.has(modelColumn) {
		return fmt.Errorf("there is no model column in which to look for %q; for the whole trace pass --dataset-name trace alone", model)
	} else if model != "" && !strings.EqualFold(row.text(modelColumn), model) {
		return r.skip("its model is not " + model)
	}
	clock := &r.file.clock
	if clock.spelling == "" {
		first := row.text(timeColumn)
		clock.usualUnit = usualUnit(row.header)
		clock.compact = clock.unit == 0 && len(first) <= maxValueBytes && spelledOut(first) != first && r.corrects("dates without separators are taken for numbers")
	}
	at, timeErr := clock.parse(row.text(timeColumn), row.delimiter == ';', r.line)
	input, inputErr := row.count(inputColumn)
	output, outputErr := row.count(outputColumn)
	switch err := cmp.Or(row.blame(timeColumn, timeErr), inputErr, outputErr); {
	case err != nil:
		return err
	case output == 0:
		return r.skip("no output tokens, which marks a failed request")
	case input == 0:
		return r.skip("no prompt tokens")
	}
	blocks, err := parseBlocks(row.raw(blocksColumn))
	if err = row.blame(blocksColumn, err); err == nil && len(blocks) > 0 {
		err = r.blocks.add(input, len(blocks)/8, r.asked.BlockSize)
	}
	if err != nil {
		return err
	}
	return r.addLengths(input, output, at, blocks)
}

func (r *reader) addLengths(input, output int, at stamp, blocks []byte) error {
	if r.mostRows > 0 && r.file.Rows == r.mostRows {
		return fmt.Errorf("the trace goes on past %d requests, which is the limit of a trial; it is replayed whole unless --num-prompts is given", r.mostRows)
	}
	return r.file.add(Row{Input: input, Output: output}, at, blocks)
}

// usualUnit goes by the names of the columns. A day marks the layout that should have dates.
func usualUnit(h *header) time.Duration {
	switch name, input := simplify(h.name(timeColumn)), simplify(h.name(inputColumn)); {
	case strings.HasSuffix(name, "ms"):
		return time.Millisecond
	case name == "timestamps" || name == "times" || input == "requesttokens":
		return time.Second
	case input == "contexttokens":
		return day
	}
	return 0
}

// parseBlocks packs a list of hash ids, 8 bytes each. Only their equality matters,
// so each is hashed as text: that suits signed, unsigned and hexadecimal ids alike.
func parseBlocks(list string) ([]byte, error) {
	if list == "" {
		return nil, nil
	}
	if list[0] != '[' || list[len(list)-1] != ']' || strings.ContainsAny(list[1:len(list)-1], "[]{}") {
		return nil, errors.New("which is not a list of ids such as [0, 1, 2]")
	}
	var packed []byte
	hash := fnv.New64a()
	for id := range strings.FieldsFuncSeq(list[1:len(list)-1], func(r rune) bool { return r == ',' || r == '"' || r <= ' ' }) {
		if strings.Contains(id, ".") {
			value, err := strconv.ParseFloat(id, 64)
			if err != nil || value != float64(int64(value)) || max(value, -value) >= 1<<53 {
				return nil, fmt.Errorf("where %s has lost digits or is no id; save ids as integers or strings", excerpt(id))
			}
			id = strconv.FormatInt(int64(value), 10)
		} else if id == "null" {
			return nil, errors.New("which holds a null")
		}
		hash.Reset()
		hash.Write([]byte(id))
		packed = binary.LittleEndian.AppendUint64(packed, hash.Sum64())
	}
	return packed, nil
}

// blockSizes counts, for each power of two, the rows whose hash ids may stand for blocks of that size.
type blockSizes struct {
	rows int
	// Some traces give the last, partial block an id and some do not.
	withPartial, atAll [15]int
}

func (b *blockSizes) add(input, ids, given int) error {
	b.rows++
	if given != 0 && ids > (input+given-1)/given {
		return fmt.Errorf("%d hash ids are too many for %d tokens in blocks of %d; check --trace-block-size", ids, input, given)
	}
	for power := range b.atAll {
		switch ids {
		case (input + 1<<power - 1) >> power:
			b.withPartial[power]++
			fallthrough
		case input >> power:
			b.atAll[power]++
		}
	}
	return nil
}

// choose returns the size that fits most rows, and how many it does not fit.
func (b *blockSizes) choose() (size, misfits int) {
	score := func(power int) int { return b.atAll[power] + b.withPartial[power]/b.rows }
	// Of equals the first wins, so the sizes of the published traces lead.
	powers := []int{9, 4, 0, 1, 2, 3, 5, 6, 7, 8, 10, 11, 12, 13, 14}
	best := slices.MaxFunc(powers, func(p, q int) int { return score(p) - score(q) })
	return 1 << best, b.rows - b.atAll[best]
}

func (r *reader) finishTrace() error {
	f := r.file
	if r.blocks.rows > 0 {
		size, misfits := r.blocks.choose()
		if f.BlockSize = cmp.Or(r.asked.BlockSize, size); misfits > 0 && r.asked.BlockSize == 0 {
			f.Notes = append(f.Notes, fmt.Sprintf("no one block size fits the hash ids, so a block size of %d tokens is assumed, which does not fit %s of %d; "+
				"their lengths stand, but their sharing may not; see --trace-block-size", size, plain.Count(misfits, "row"), r.blocks.rows))
		}
	}
	assumed, err := f.clock.settle()
	if err != nil {
		return err
	}
	var earliest, latest time.Duration
	var origin stamp
	entries := f.entries(0, f.Rows)
	for i := range f.Rows {
		_, given, err := f.next(entries)
		if err != nil {
			return err
		}
		if i == 0 {
			origin, f.clock.origin, f.Sorted = given, given, true
		}
		at, ok := f.clock.offset(given)
		if at < earliest {
			earliest, origin = at, given
		}
		f.Sorted, latest = f.Sorted && at >= latest, max(latest, at)
		if !ok || latest-earliest > 99*365*day {
			return errors.New("the times are more than a century apart; check them, and --trace-time-unit")
		}
	}
	f.clock.origin, f.Span = origin, latest-earliest
	// Whole milliseconds beside hash ids are Mooncake's own layout, which needs no remark.
	if assumed && (f.clock.unit != time.Millisecond || r.blocks.rows == 0) {
		f.Notes = append(f.Notes, fmt.Sprintf("times are taken to be in %s, so the trace lasts %s; if not, pass --trace-time-unit",
			strings.TrimPrefix(f.clock.unit.String(), "1"), f.Span.Round(time.Millisecond)))
	}
	return nil
}
