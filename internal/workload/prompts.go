package workload

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/workload/internal/dataset"
	"github.com/loadline/loadline/loadcore"
)

// saltWords are one token each in nearly any vocabulary. Stored plans depend on this list.
const saltWords = `bad bag ban bar bat bed bet bid big bin bit bug bus but den did dig dog dot fan far fat fed fit for fun gap gas
get got gun kid kit lab leg let lip log lot mad man map mat men met mid net nor not pad pan pen pet pin pop pot put ran red run sad set sit top`

// saltLength words of 64 give a billion salts.
const saltLength = 5

// drawPrompts serves the files that hold prompts.
func (b *Batch) drawPrompts() error {
	rows, err := b.chooseRows()
	if err != nil {
		return err
	}
	s, words := b.source, strings.Fields(saltWords)
	b.lengths = func(i int) (input, output int) { return rows[i%len(rows)].Input, s.outputOf(rows[i%len(rows)]) }
	b.appendItem = func(buf []byte, i int) (Item, error) {
		row, pass := rows[i%len(rows)], i/len(rows)
		prompt, err := s.file.Prompt(row)
		if err != nil {
			return Item{}, err
		}
		form := b.form
		if prompt.Fields != nil {
			form = s.settings.form(prompt.Fields, b.fit.Omit)
		}
		if row.Kind != dataset.MessagesPrompt {
			buf = form.OpenPrompt(buf)
		}
		start := len(buf)
		buf = append(buf, prompt.Before...)
		if pass > 0 || !b.draw.Verbatim {
			buf = b.appendSalt(buf, words, row.Kind, pass)
		}
		if buf = append(buf, prompt.After...); row.Kind != dataset.MessagesPrompt {
			buf = form.ClosePrompt(buf)
		} else if buf, err = form.AppendMessages(buf[:start], slices.Clone(buf[start:])); err != nil {
			return Item{}, fmt.Errorf("a row of %s cannot be sent: %w", s.spec.Path, err)
		}
		return Item{Body: form.Finish(buf, s.outputOf(row)), AskedPrompt: loadcore.NoCount, AskedOutput: s.outputOf(row)}, nil
	}
	if API(s.spec).Streams() {
		b.warnOfLengths(rows)
	}
	return b.measureSharing(rows)
}

// appendSalt gives all prompts of a pass one salt, so that what they share in the file they still share.
func (b *Batch) appendSalt(buf []byte, words []string, kind dataset.Kind, pass int) []byte {
	first, end := ordinaryIDs(b.fit.VocabSize)
	for i := range uint64(saltLength) {
		d := b.dice.fork(forSalt, uint64(pass)).fork(forSalt, i)
		if kind == dataset.IDsPrompt {
			buf = append(strconv.AppendInt(buf, int64(first+d.below(end-first)), 10), ',')
		} else {
			buf = append(append(buf, words[d.below(len(words))]...), ' ')
		}
	}
	return buf
}

func (b *Batch) warnOfLengths(rows []dataset.Row) {
	s := b.source
	forced := cmp.Or(s.settings.output, s.spec.OutputLen)
	var replaced, defaulted, beyondVLLM int
	for _, row := range rows {
		if row.Output == 0 {
			defaulted++
		} else if row.Output != forced {
			replaced++
		}
		if row.Input > 1024 || row.Input+s.outputOf(row) > 2048 {
			beyondVLLM++
		}
	}
	if s.spec.Dataset == ShareGPT && beyondVLLM > 0 {
		b.warn("%s kept that vllm bench serve would drop: over about 1,024 prompt tokens, or 2,048 in all", plain.Count(beyondVLLM, "row"))
	}
	switch {
	case forced != 0 && replaced > 0 && s.spec.Dataset != ShareGPT:
		b.warn("%s changed: the output length is %d in place of the row's own, which --output-len -1 would keep", plain.Count(replaced, "row"), forced)
	case forced == 0 && defaulted > 0:
		b.warn("%s without an output length: %d is used; see --output-len", plain.Count(defaulted, "row"), defaultOutput)
	}
}

// measureSharing compares prompts eight bytes at a time. A salt counts as shared, since it is.
func (b *Batch) measureSharing(rows []dataset.Row) error {
	var shared reuse
	salt := []byte(strings.Repeat("abc ", saltLength))
	if b.draw.Verbatim && b.draw.Count <= len(rows) {
		salt = nil
	}
	for _, row := range rows {
		prompt, err := b.source.file.Prompt(row)
		if err != nil {
			return err
		}
		// A template puts tools ahead of the messages.
		text := slices.Concat(prompt.Fields["tools"], salt, prompt.After)
		var prefix uint64
		for chunk := range slices.Chunk(text, 8) {
			var block [8]byte
			copy(block[:], chunk)
			prefix = shared.add(prefix, binary.LittleEndian.Uint64(block[:]), len(chunk))
		}
	}
	b.cachedShare = shared.repeated() / float64(max(1, shared.total))
	return nil
}
