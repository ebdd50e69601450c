package store

import (
	"bufio"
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
	"github.com/loadline/loadline/loadcore"
)

// maxLine bounds one line, so that a small hostile file cannot unpack into all of memory.
const maxLine = 256 << 20

// row is one line of an attempt's table. Seq joins it to attempt.json.
type row[T any] struct {
	Seq   int `json:"seq"`
	Value *T  `json:",embed"` //nolint:staticcheck // it knows only the options of encoding/json
}

// pack writes rows as one gzip member. A file of several members reads as one stream.
func pack[T any](r *Recording, w io.Writer, values iter.Seq2[T, error]) error {
	r.zip.Reset(w)
	out := jsontext.NewEncoder(r.zip, r.encoding)
	line := row[T]{Seq: r.seq, Value: new(T)}
	for value, err := range values {
		if *line.Value = value; err == nil {
			err = json.MarshalEncode(out, &line)
		}
		if err != nil {
			return err
		}
	}
	return r.zip.Close()
}

// packRecords is pack for the table that is written while the load runs.
func (r *Recording) packRecords(w io.Writer, records []loadcore.Record) error {
	r.zip.Reset(w)
	var core pace.Turn
	for i := range records {
		core.Share()
		r.line = appendRecord(r.line[:0], r.seq, &records[i], r.hide)
		if _, err := r.zip.Write(r.line); err != nil {
			return err
		}
	}
	return r.zip.Close()
}

// unpack streams the rows of one of an attempt's tables. A file that is missing or empty has none.
func unpack[T any](d disk, seq int, table string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		name := AttemptPath(seq, table)
		if info, err := os.Lstat(d.path(name)); errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
			return
		}
		file, err := d.open(name)
		if err == nil {
			defer file.Close()
			if err = scanRows(file, seq, yield); err == nil {
				return
			}
			err = fmt.Errorf("%s: %w", name, err)
		}
		yield(*new(T), err)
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

// heal cuts a journal of gzip members back to the whole ones. One that is left empty is removed, as it is not gzip.
func (j *journal) heal() error {
	file, err := os.Open(j.path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	j.size, err = wholeMembers(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if j.size == 0 {
		return os.Remove(j.path)
	}
	return j.append(nil)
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
