package dataset

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const delimiters = ",;\t|"

// findHeader reports whether a line heads a table of trace rows or of prompts.
func (v vocabulary) findHeader(line string) (header, bool) {
	for _, delimiter := range delimiters {
		cells := csv.NewReader(strings.NewReader(line))
		cells.Comma, cells.LazyQuotes = delimiter, true
		names, err := cells.Read()
		if err != nil {
			continue
		}
		h := v.header(names)
		h.delimiter = delimiter
		// A sentence may hold the word "prompt" between commas; a header has only short names.
		prose := slices.ContainsFunc(names, func(name string) bool { return len(strings.Fields(name)) > 2 })
		if h.isTrace() || (h.has(promptColumn) && simplify(h.name(promptColumn)) == "prompt" && !prose) {
			return h, true
		}
	}
	return header{}, false
}

// rowLimiter fails once too much has been read since the last row ended.
type rowLimiter struct {
	io.Reader
	read int
}

func (l *rowLimiter) Read(p []byte) (int, error) {
	if l.read > MaxRowBytes {
		return 0, errRowTooLong
	}
	n, err := l.Reader.Read(p)
	l.read += n
	return n, err
}

// readTable reads the rows below a header, which was on r.line.
func (r *reader) readTable(text io.Reader, h header) error {
	above, layout := r.line, Custom
	if h.isTrace() {
		layout = Trace
	}
	if err := errors.Join(h.check(), r.setLayout(layout)); err != nil {
		return atLine(r.line, err)
	}
	limiter := &rowLimiter{Reader: text}
	rows := csv.NewReader(limiter)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord, rows.TrimLeadingSpace = h.delimiter, -1, true, h.delimiter != '\t'
	for {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if broken, ok := errors.AsType[*csv.ParseError](err); ok && limiter.read <= MaxRowBytes {
			return atLine(above+broken.StartLine, broken.Err)
		} else if ok {
			return atLine(above+broken.StartLine, errRowTooLong)
		} else if err != nil {
			return atLine(r.line+1, err)
		}
		line, _ := rows.FieldPos(0)
		r.line, limiter.read = above+line, 0
		if err := r.tableRow(&h, cells); err != nil {
			return atLine(r.line, err)
		}
	}
}

func (r *reader) tableRow(h *header, cells []string) error {
	filled := len(cells)
	for filled > 0 && trim(cells[filled-1]) == "" {
		filled--
	}
	var row record
	for c, place := range h.places {
		if place != 0 && place <= len(cells) {
			row[c] = trim(cells[place-1])
		}
	}
	switch {
	case filled == 0:
		return nil
	case filled == 1 && len(h.names) > 1 && h.places[promptColumn] != 1 && isRemark(cells[0]), h.isTrace() && strings.HasPrefix(cells[0], "# "):
		r.count("passed over", "a comment")
		return nil
	case h.has(outputColumn) && row[outputColumn] == h.name(outputColumn):
		r.count("passed over", "the header again")
		return nil
	case filled > len(h.names):
		return fmt.Errorf("the row has %d cells but the header has %d; quote any value that holds %q", filled, len(h.names), h.delimiter)
	case h.isTrace():
		return r.addTrace(h, &row)
	}
	output, err := optionalCount(h, &row, outputColumn)
	if err != nil {
		return err
	}
	return r.addText(string(r.asUTF8([]byte(row[promptColumn]))), Row{Output: output}, nil)
}
