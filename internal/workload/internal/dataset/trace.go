package dataset

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"math/bits"
	"strconv"
	"strings"
	"time"
)

func (r *reader) addTrace(row record) error {
	if model := r.asked.TraceModel; model != "" && !row.has(modelColumn) {
		return fmt.Errorf("there is no model column in which to look for %q; for the whole trace pass --dataset-name trace alone", model)
	} else if model != "" && !strings.EqualFold(row.text(modelColumn), model) {
		return r.skip("its model is not " + model)
	}
	clock := &r.file.clock
	if clock.spelling == "" {
		clock.usualUnit = usualUnit(row.header)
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

// blockSizes narrows down the powers of two that hash ids may stand for. Bit k of a mask rules out 2^k.
type blockSizes struct {
	seen bool
	// Some traces give the last, partial block an id and some do not.
	notWithPartial, notAtAll uint32
}

const largestBlockPower = 14

func fits(input, ids, size int) (withPartial, atAll bool) {
	withPartial = ids == (input+size-1)/size
	return withPartial, withPartial || ids == input/size
}

func (b *blockSizes) add(input, ids, given int) error {
	b.seen = true
	if given != 0 {
		if ids > (input+given-1)/given {
			return fmt.Errorf("%d hash ids are too many for %d tokens in blocks of %d; check --trace-block-size", ids, input, given)
		}
		return nil
	}
	for power := range largestBlockPower + 1 {
		withPartial, atAll := fits(input, ids, 1<<power)
		if !withPartial {
			b.notWithPartial |= 1 << power
		}
		if !atAll {
			b.notAtAll |= 1 << power
		}
	}
	if bits.OnesCount32(b.notAtAll) > largestBlockPower {
		return fmt.Errorf("no one block size gives %d hash ids for %d tokens and suits the rows above too; pass --trace-block-size", ids, input)
	}
	return nil
}

// choose prefers the sizes of the published traces where several fit.
func (b *blockSizes) choose() int {
	ruledOut := b.notWithPartial
	if bits.OnesCount32(ruledOut) > largestBlockPower {
		ruledOut = b.notAtAll
	}
	for _, size := range []uint32{512, 16} {
		if ruledOut&size == 0 {
			return int(size)
		}
	}
	return 1 << bits.TrailingZeros32(^ruledOut)
}

func (r *reader) finishTrace() error {
	f := r.file
	if r.blocks.seen {
		f.BlockSize = cmp.Or(r.asked.BlockSize, r.blocks.choose())
	}
	assumed, err := f.clock.settle()
	if err != nil {
		return err
	}
	first, err := f.Row(0)
	if err != nil {
		return err
	}
	var earliest, latest time.Duration
	origin := first.entry.Stamp
	f.clock.origin, f.Sorted = origin, true
	for row, err := range f.All() {
		if err != nil {
			return err
		}
		at, ok := f.clock.offset(row.entry.Stamp)
		if at < earliest {
			earliest, origin = at, row.entry.Stamp
		}
		f.Sorted, latest = f.Sorted && at >= latest, max(latest, at)
		if !ok || latest-earliest > 99*365*day {
			return errors.New("the times are more than a century apart; check them, and --trace-time-unit")
		}
	}
	f.clock.origin, f.Span = origin, latest-earliest
	// Whole milliseconds beside hash ids are Mooncake's own layout, which needs no remark.
	if assumed && (f.clock.unit != time.Millisecond || !r.blocks.seen) {
		f.Notes = append(f.Notes, fmt.Sprintf("times are taken to be in %s, so the trace lasts %s; if not, pass --trace-time-unit",
			strings.TrimPrefix(f.clock.unit.String(), "1"), f.Span.Round(time.Millisecond)))
	}
	return nil
}
