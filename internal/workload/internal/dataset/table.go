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
func (v vocabulary) findHeader(line string) (*header, bool) {
	for _, delimiter := range delimiters {
		cells := csv.NewReader(strings.NewReader(line))
		cells.Comma, cells.LazyQuotes = delimiter, true
		names, err := cells.Read()
		if err != nil {
			continue
		}
		h := v.header(names, delimiter)
		// A sentence may hold the word "prompt" between commas; a header has only short names.
		prose := slices.ContainsFunc(names, func(name string) bool { return len(strings.Fields(name)) > 2 })
		if h.isTrace() || (h.has(promptColumn) && simplify(h.name(promptColumn)) == "prompt" && !prose) {
			return h, true
		}
	}
	return nil, false
}

// readTable reads the rows below a header, which was on r.line.
func (r *reader) readTable(text io.Reader, h *header) error {
	above := r.line
	if err := h.check(r.layoutOf(h)); err != nil {
		return atLine(r.line, err)
	}
	limited := &io.LimitedReader{R: text}
	rows := csv.NewReader(limited)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord, rows.TrimLeadingSpace = h.delimiter, -1, true, h.delimiter != '\t'
	for {
		limited.N = MaxRowBytes + headSize // the parser reads ahead
		cells, err := rows.Read()
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			r.line, err = above+broken.StartLine, broken.Err
		} else if err == nil {
			line, _ := rows.FieldPos(0)
			r.line = above + line
		}
		switch {
		case limited.N == 0:
			err = errRowTooLong
		case errors.Is(err, io.EOF):
			return nil
		case err == nil:
			err = r.tableRow(h, cells)
		}
		if err != nil {
			return atLine(r.line, err)
		}
	}
}

func (r *reader) tableRow(h *header, cells []string) error {
	comment := h.isTrace() && strings.HasPrefix(cells[0], "# ")
	filled := 0
	for i := range cells {
		if cells[i] = r.asUTF8(trim(cells[i])); cells[i] != "" {
			filled = i + 1
		}
	}
	row := record{h, cells}
	switch {
	case filled == 0:
	case comment, filled == 1 && len(h.names) > 1 && h.places[promptColumn] != 1 && isRemark(cells[0]):
		r.count("passed over", "a comment")
	case h.has(outputColumn) && row.raw(outputColumn) == h.name(outputColumn):
		r.count("passed over", "the header again")
	case filled > len(h.names):
		return fmt.Errorf("the row has %d cells but the header has %d; quote any value that holds %q", filled, len(h.names), h.delimiter)
	default:
		return r.addRow(row)
	}
	return nil
}
