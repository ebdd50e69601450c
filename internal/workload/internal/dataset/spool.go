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

// entry is a Row as the index holds it, with the place of its payload.
type entry struct {
	Offset              int64
	Stamp               stamp
	Size, Input, Output int32
	Kind                Kind
}

var entrySize = int64(binary.Size(entry{}))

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
	e := entry{f.written, at, int32(len(payload)), int32(row.Input), int32(row.Output), row.Kind}
	f.Rows, f.written = f.Rows+1, f.written+int64(len(payload))
	_, err := f.payloads.Write(payload)
	return spoolError(err, binary.Write(f.index, binary.LittleEndian, &e))
}

// entries reads the index from one row on.
func (f *File) entries(from, count int) *io.SectionReader {
	return io.NewSectionReader(f.index.file, int64(f.dropped+from)*entrySize, int64(count)*entrySize)
}

func readEntry(index io.Reader) (e entry, err error) {
	err = binary.Read(index, binary.LittleEndian, &e)
	return e, spoolError(err)
}

func (f *File) readRow(index io.Reader) (Row, error) {
	e, err := readEntry(index)
	at, _ := f.clock.offset(e.Stamp) // Open has checked every stamp
	return Row{At: at, Input: int(e.Input), Output: int(e.Output), Kind: e.Kind, size: e.Size, offset: e.Offset}, err
}

// Row returns the i-th usable row, in the order of the file.
func (f *File) Row(i int) (Row, error) { return f.readRow(f.entries(i, 1)) }

// All yields the usable rows in the order of the file.
func (f *File) All() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		index := bufio.NewReaderSize(f.entries(0, f.Rows), 1<<16)
		for range f.Rows {
			if !yield(f.readRow(index)) {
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
