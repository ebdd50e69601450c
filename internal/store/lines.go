package store

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/pace"
)

// maxLine bounds one line, so that a small hostile file cannot unpack into all of memory.
const maxLine = 256 << 20

// row is one line of an attempt's table. Seq joins it to attempt.json.
type row[T any] struct {
	Seq   int `json:"seq"`
	Value *T  `json:",embed"` //nolint:staticcheck // it knows only the options of encoding/json
}

// packer writes rows as gzip members. A file of several members reads as one stream.
type packer struct {
	zip *gzip.Writer
}

func pack[T any](p *packer, w io.Writer, seq int, values []T) error {
	if p.zip == nil {
		p.zip, _ = gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	}
	p.zip.Reset(w)
	out := jsontext.NewEncoder(p.zip, jsonio.Options())
	line := row[T]{Seq: seq}
	var core pace.Turn
	for i := range values {
		core.Share()
		line.Value = &values[i]
		if err := json.MarshalEncode(out, &line); err != nil {
			return err
		}
	}
	return p.zip.Close()
}

// unpack streams the rows of the file that open gives. A nil file has none.
func unpack[T any](name string, seq int, open func() (*os.File, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		file, err := open()
		if file != nil {
			defer file.Close()
			if err = scanRows(file, seq, yield); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
		if err != nil {
			yield(*new(T), err)
		}
	}
}

func scanRows[T any](packed io.Reader, seq int, yield func(T, error) bool) error {
	zip, err := gzip.NewReader(bufio.NewReaderSize(packed, 64<<10))
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(zip)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	options := jsonio.Options()
	var value, zero T
	line := row[T]{Value: &value}
	for number := 1; lines.Scan(); number++ {
		value, line.Seq = zero, 0
		if err := json.Unmarshal(lines.Bytes(), &line, options); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		if line.Seq != seq {
			return fmt.Errorf("line %d belongs to attempt %d", number, line.Seq)
		}
		if !yield(value, nil) {
			return nil
		}
	}
	return lines.Err()
}

// table is a journal of rows, with one gzip member for each batch.
type table struct {
	journal
	packer packer
	member bytes.Buffer
}

func appendRows[T any](t *table, seq int, values []T) error {
	if len(values) == 0 {
		return nil
	}
	t.member.Reset()
	if err := pack(&t.packer, &t.member, seq, values); err != nil {
		return err
	}
	return t.append(t.member.Bytes())
}

// heal cuts a table back to its whole members. One that is left empty is removed, as it is not gzip.
func (t *table) heal() error {
	file, err := os.Open(t.path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	t.size, err = wholeMembers(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if t.size == 0 {
		return os.Remove(t.path)
	}
	return t.append(nil)
}

func wholeMembers(file *os.File) (size int64, err error) {
	in := bufio.NewReader(file)
	var zip gzip.Reader
	for {
		if err = zip.Reset(in); err == nil {
			zip.Multistream(false)
			_, err = io.Copy(io.Discard, struct{ io.Reader }{&zip})
		}
		if _, unreadable := errors.AsType[*os.PathError](err); unreadable {
			return 0, err
		}
		if err != nil {
			return size, nil
		}
		if size, err = file.Seek(0, io.SeekCurrent); err != nil {
			return 0, err
		}
		size -= int64(in.Buffered())
	}
}

func collect[T any](rows iter.Seq2[T, error]) ([]T, error) {
	var values []T
	for value, err := range rows {
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
