package dataset

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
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

	stamp stamp
	// The payload is at offset in the spool. In a prompt's, the text begins at head and any fields at fieldsAt.
	offset               int64
	size, head, fieldsAt int
}

// rowSize is that of a Row in the index. A trace's stamp and a prompt's places share 16 bytes.
const rowSize = 37

// spool keeps rows of one size in an index, and what varies in size beside it.
type spool struct {
	index, payloads *scratch
	written         int64
}

type scratch struct {
	*os.File
	writer   *bufio.Writer
	unlinked bool
}

func newScratch() (*scratch, error) {
	file, err := os.CreateTemp("", "loadline-dataset-")
	if err != nil {
		return nil, spoolError(err)
	}
	// Where an open file can be removed, not even a crash leaves prompts behind.
	return &scratch{File: file, writer: bufio.NewWriterSize(file, 1<<16), unlinked: os.Remove(file.Name()) == nil}, nil
}

func (s *scratch) close() error {
	err := s.Close()
	if err == nil && !s.unlinked {
		err = os.Remove(s.Name())
	}
	return err
}

func spoolError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot keep a working copy of the dataset: %w; point TMPDIR at a folder with room", err)
}

func newSpool() (*spool, error) {
	index, err := newScratch()
	if err != nil {
		return nil, err
	}
	payloads, err := newScratch()
	if err != nil {
		return nil, errors.Join(err, index.close())
	}
	return &spool{index: index, payloads: payloads}, nil
}

func (s *spool) add(row Row, payload []byte) error {
	order := binary.LittleEndian
	b := append(s.index.writer.AvailableBuffer(), byte(row.Kind))
	b = order.AppendUint32(order.AppendUint32(b, uint32(row.Input)), uint32(row.Output))
	b = order.AppendUint32(order.AppendUint64(b, uint64(s.written)), uint32(len(payload)))
	if row.Kind == NoPrompt {
		b = order.AppendUint64(b, uint64(row.stamp.whole))
		b = order.AppendUint32(order.AppendUint32(b, uint32(row.stamp.billionths)), uint32(row.stamp.swapDays))
	} else {
		b = order.AppendUint64(order.AppendUint64(b, uint64(row.head)), uint64(row.fieldsAt))
	}
	s.written += int64(len(payload))
	_, indexErr := s.index.writer.Write(b)
	_, payloadErr := s.payloads.writer.Write(payload)
	return spoolError(errors.Join(indexErr, payloadErr))
}

func (s *spool) flush() error {
	return spoolError(errors.Join(s.index.writer.Flush(), s.payloads.writer.Flush()))
}

func (s *spool) close() error { return errors.Join(s.index.close(), s.payloads.close()) }

func (f *File) decodeRow(b *[rowSize]byte) Row {
	order := binary.LittleEndian
	row := Row{
		Kind: Kind(b[0]), Input: int(order.Uint32(b[1:])), Output: int(order.Uint32(b[5:])),
		offset: int64(order.Uint64(b[9:])), size: int(order.Uint32(b[17:])),
	}
	if row.Kind != NoPrompt {
		row.head, row.fieldsAt = int(order.Uint64(b[21:])), int(order.Uint64(b[29:]))
		return row
	}
	row.stamp = stamp{int64(order.Uint64(b[21:])), int32(order.Uint32(b[29:])), int32(order.Uint32(b[33:]))}
	row.At, _ = f.clock.offset(row.stamp) // Read has checked every stamp
	return row
}

// Row returns the i-th usable row, in the order of the file.
func (f *File) Row(i int) (Row, error) {
	var b [rowSize]byte
	if _, err := f.spool.index.ReadAt(b[:], int64(i)*rowSize); err != nil {
		return Row{}, spoolError(err)
	}
	return f.decodeRow(&b), nil
}

// All yields the usable rows in the order of the file.
func (f *File) All() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		in := bufio.NewReaderSize(io.NewSectionReader(f.spool.index, 0, int64(f.Rows)*rowSize), 1<<16)
		var b [rowSize]byte
		for range f.Rows {
			if _, err := io.ReadFull(in, b[:]); err != nil {
				yield(Row{}, spoolError(err))
				return
			}
			if !yield(f.decodeRow(&b), nil) {
				return
			}
		}
	}
}

func (f *File) payload(row Row) ([]byte, error) {
	payload := make([]byte, row.size)
	_, err := f.spool.payloads.ReadAt(payload, row.offset)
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
	p := Prompt{Before: payload[:row.head], After: payload[row.head:row.fieldsAt]}
	if row.fieldsAt < row.size {
		err = json.Unmarshal(payload[row.fieldsAt:], &p.Fields, lenient())
	}
	return p, err
}

// Blocks fetches a trace row's hash ids. Equal ids in the file are equal here.
func (f *File) Blocks(row Row) ([]uint64, error) {
	payload, err := f.payload(row)
	ids := make([]uint64, 0, len(payload)/8)
	for id := range slices.Chunk(payload, 8) {
		ids = append(ids, binary.LittleEndian.Uint64(id))
	}
	return ids, err
}
