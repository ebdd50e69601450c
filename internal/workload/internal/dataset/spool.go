package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Kind is the form of a row's prompt.
type Kind uint8

// A trace's rows have no prompt.
const (
	NoPrompt Kind = iota
	TextPrompt
	MessagesPrompt
	IDsPrompt
)

// Row is the small part of a row. File.Prompt and File.Blocks fetch the rest.
type Row struct {
	// At is a trace row's time, counted from the earliest.
	At time.Duration
	// Input is estimated for text. Output is 0 where a prompt's row gives none.
	Input, Output int
	Kind          Kind

	// The payload is at offset in the spool.
	size   int32
	offset int64
}

// entrySize is that of a Row in the index. It is laid out by hand, since reflection doubles the time to read a trace.
const entrySize = 37

// spool keeps entries of one size in an index, and what varies in size beside it.
type spool struct {
	index, payloads scratch
	written         int64
	// dropped counts the entries at the top of the index that are no longer rows.
	dropped int
}

type scratch struct {
	file *os.File
	*bufio.Writer
}

func (s *scratch) create() (err error) {
	if s.file, err = os.CreateTemp("", "loadline-dataset-"); err == nil {
		s.Writer = bufio.NewWriterSize(s.file, 1<<16)
		// Where an open file can be removed, not even a crash leaves prompts behind. Elsewhere close removes it.
		_ = os.Remove(s.file.Name())
	}
	return err
}

func (s *scratch) close() error {
	if s.file == nil {
		return nil
	}
	defer os.Remove(s.file.Name())
	return s.file.Close()
}

// Close removes the spool.
func (s *spool) Close() error { return errors.Join(s.index.close(), s.payloads.close()) }

func spoolError(errs ...error) error {
	if err := cmp.Or(errs...); err != nil {
		return fmt.Errorf("cannot keep a working copy of the dataset: %w; point TMPDIR at a folder with room", err)
	}
	return nil
}

func (f *File) add(row Row, at stamp, payload []byte) error {
	order := binary.LittleEndian
	b := order.AppendUint64(order.AppendUint64(f.index.AvailableBuffer(), uint64(f.written)), uint64(at.whole))
	for _, n := range []int{int(at.billionths), int(at.swapDays), len(payload), row.Input, row.Output} {
		b = order.AppendUint32(b, uint32(n))
	}
	f.Rows, f.written = f.Rows+1, f.written+int64(len(payload))
	_, indexErr := f.index.Write(append(b, byte(row.Kind)))
	_, payloadErr := f.payloads.Write(payload)
	return spoolError(indexErr, payloadErr)
}

// entries reads the index from one row on.
func (f *File) entries(from, count int) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(f.index.file, int64(f.dropped+from)*entrySize, int64(count)*entrySize), min(count, 2000)*entrySize)
}

func (f *File) next(entries *bufio.Reader) (Row, stamp, error) {
	b, err := entries.Peek(entrySize)
	if err != nil {
		return Row{}, stamp{}, spoolError(err)
	}
	order := binary.LittleEndian
	small := func(i int) int32 { return int32(order.Uint32(b[16+4*i:])) }
	at := stamp{int64(order.Uint64(b[8:])), small(0), small(1)}
	row := Row{offset: int64(order.Uint64(b)), size: small(2), Input: int(small(3)), Output: int(small(4)), Kind: Kind(b[36])}
	row.At, _ = f.clock.offset(at) // Open has checked every stamp
	_, err = entries.Discard(entrySize)
	return row, at, err
}

// Row returns the i-th usable row, in the order of the file.
func (f *File) Row(i int) (Row, error) {
	row, _, err := f.next(f.entries(i, 1))
	return row, err
}

// All yields the usable rows in the order of the file.
func (f *File) All() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		entries := f.entries(0, f.Rows)
		for range f.Rows {
			if row, _, err := f.next(entries); !yield(row, err) {
				return
			}
		}
	}
}

func (f *File) payload(row Row) ([]byte, error) {
	payload := make([]byte, row.size)
	_, err := f.payloads.file.ReadAt(payload, row.offset)
	return payload, spoolError(err)
}

// Prompt is a JSON value, cut where its text or its ids begin so that a salt can go between.
type Prompt struct {
	Before, After []byte
	// Fields are the row's own body fields, or nil.
	Fields map[string]jsontext.Value
}

// Prompt fetches a row's prompt.
func (f *File) Prompt(row Row) (Prompt, error) {
	payload, err := f.payload(row)
	if err != nil {
		return Prompt{}, err
	}
	parts := bytes.Split(payload, []byte{0}) // JSON holds no zero byte
	p := Prompt{Before: parts[0], After: parts[1]}
	if len(parts[2]) > 0 {
		err = json.Unmarshal(parts[2], &p.Fields, lenient())
	}
	return p, err
}

// Blocks fetches a trace row's hash ids. Equal ids in the file are equal here.
func (f *File) Blocks(row Row) ([]uint64, error) {
	payload, err := f.payload(row)
	ids := make([]uint64, len(payload)/8)
	return ids, cmp.Or(err, binary.Read(bytes.NewReader(payload), binary.LittleEndian, ids))
}
