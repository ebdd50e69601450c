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

// findHeader returns nil unless a line heads a table of trace rows or of prompts.
// Unless the file's name says that it is a table, the column of prompts must be named prompt.
func (v vocabulary) findHeader(line string, knownTable bool) *header {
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
		prompts := h.has(promptColumn) && (knownTable || simplify(h.name(promptColumn)) == "prompt") || knownTable && h.has(instructionColumn)
		if h.isTrace() || prompts && !prose {
			return h
		}
	}
	return nil
}

// tableReader takes the rows of a table, or of several that were joined.
type tableReader struct {
	*reader
	header *header
	// fenced says that a closing fence has ended the table.
	fenced bool
}

// readTable reads the rows below a header, which was on r.line.
func (r *reader) readTable(text io.Reader, h *header) error {
	above, t := r.line, tableReader{reader: r, header: h}
	if err := h.check(r.layoutOf(h), false); err != nil {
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
			err = t.take(cells)
		}
		if err != nil {
			return atLine(r.line, err)
		}
	}
}

func (t *tableReader) take(cells []string) error {
	h := t.header
	comment := h.isTrace() && strings.HasPrefix(cells[0], "# ")
	filled := 0
	for i := range cells {
		if cells[i] = t.asUTF8(trim(cells[i])); cells[i] != "" {
			filled = i + 1
		}
	}
	row, next := record{h, cells}, t.nextHeader(cells[:filled])
	repeated := h.has(outputColumn) && row.raw(outputColumn) == h.name(outputColumn)
	switch {
	case filled == 0:
	case comment, filled == 1 && len(h.names) > 1 && h.places[promptColumn] != 1 && isRemark(cells[0]):
		t.count("passed over", "a comment")
	case filled == 1 && fence.MatchString(cells[0]) && t.corrects(fenceSent):
		t.fenced = true
		t.count("passed over", "a Markdown fence")
	case next != nil && (!repeated || next.places != h.places) && t.corrects("a header is taken for a row"):
		t.header = next
		fallthrough
	case repeated:
		t.fenced = false
		t.count("passed over", "the header again")
	case t.fenced:
		return errors.New("text follows the Markdown fence that ends the table; delete it, or the fence")
	case filled > len(h.names):
		return fmt.Errorf("the row has %d cells but the header has %d; quote any value that holds %q", filled, len(h.names), h.delimiter)
	default:
		return t.addRow(row)
	}
	return nil
}

// nextHeader returns the header of another table of prompts, whose columns may be in another order, or nil for a row.
func (t *tableReader) nextHeader(cells []string) *header {
	h, prompt := t.header, promptColumn
	if !h.has(prompt) {
		prompt = instructionColumn
	}
	if h.isTrace() || !slices.ContainsFunc(cells, func(cell string) bool { return strings.EqualFold(cell, h.name(prompt)) }) {
		return nil
	}
	for _, cell := range cells {
		if _, known := t.columns[simplify(cell)]; !known && !slices.ContainsFunc(h.names, func(name string) bool { return strings.EqualFold(cell, trim(name)) }) {
			return nil
		}
	}
	return t.columns.header(slices.Clone(cells), h.delimiter)
}
