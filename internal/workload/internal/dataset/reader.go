package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// maxTitleLines is how far down a header, or the first JSON row, is looked for.
const maxTitleLines = 50

// reader is the state of one pass over a file.
type reader struct {
	options Options
	file    *File
	columns vocabulary
	// line is where the row in hand begins.
	line    int
	tallies []*tally
	fields  map[string]bool
	blocks  blockSizes
}

// tally counts the rows to which one thing was done.
type tally struct {
	action, reason  string
	rows, firstLine int
}

func newReader(o Options) (*reader, error) {
	columns, err := newVocabulary(o.Columns)
	if err != nil {
		return nil, err
	}
	f := &File{}
	if f.clock.unit, err = parseUnit(o.TimeUnit); err != nil {
		return nil, err
	}
	if f.spool, err = newSpool(); err != nil {
		return nil, err
	}
	return &reader{options: o, file: f, columns: columns, fields: map[string]bool{}}, nil
}

func (r *reader) count(action, reason string) {
	at := slices.IndexFunc(r.tallies, func(t *tally) bool { return t.reason == reason })
	if at < 0 {
		at = len(r.tallies)
		r.tallies = append(r.tallies, &tally{action: action, reason: reason, firstLine: r.line})
	}
	r.tallies[at].rows++
}

// skip leaves out the row in hand. It returns nil, for the caller to return in turn.
func (r *reader) skip(reason string) error {
	r.file.Skipped++
	r.count("skipped", reason)
	return nil
}

func (r *reader) readAll(text *bufio.Reader) error {
	head, err := text.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := refuseBinary(head); err != nil {
		return err
	}
	if r.options.Layout == Text {
		return r.readText(text)
	}
	lines := strings.Split(string(head), "\n")
	filled, tabular := 0, 0
	for i, line := range lines {
		if line = trim(line); line == "" || filled == maxTitleLines {
			continue
		}
		if filled++; looksTabular(line) {
			tabular++
		}
		if opensJSON(line, lines[i+1:]) {
			err := r.readJSON(text, 1+r.passTitle(text, i))
			if err != nil && r.options.Layout == "" && filled > 1 {
				return fmt.Errorf("%w; if the file is one prompt a line, pass --dataset-name text", err)
			}
			return err
		}
		// The lone word "prompt" is a header only at the very top.
		if header, found := r.columns.findHeader(line); found && (len(header.names) > 1 || filled == 1) {
			r.line = r.passTitle(text, i+1)
			return r.readTable(text, header)
		}
	}
	if filled == 0 && len(head) < headSize {
		return errors.New("the file is empty")
	}
	if r.options.Layout != "" || r.options.notText || 2*tabular >= filled {
		return fmt.Errorf("found neither JSON nor a known header in the first %d lines; a trace needs columns such as "+
			"TIMESTAMP,ContextTokens,GeneratedTokens, and for one prompt a line pass --dataset-name text", maxTitleLines)
	}
	return r.readText(text)
}

// passTitle drops lines that lie within the head, which is already buffered, and returns their number.
func (r *reader) passTitle(text *bufio.Reader, lines int) int {
	for i := range lines {
		line, _ := text.ReadString('\n')
		if _, header := r.columns.findHeader(trim(line)); !header && strings.Trim(trim(line), ",;|") != "" {
			r.line = i + 1
			r.count("passed over", "above the data, taken for a title")
		}
	}
	return lines
}

// isRemark spots a comment, or the fence that comes along when data is copied from Markdown.
func isRemark(line string) bool {
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "```")
}

func opensJSON(line string, following []string) bool {
	if !strings.HasPrefix(line, "{") && !strings.HasPrefix(line, "[") {
		return false
	}
	next := trim(line[1:] + strings.Join(following, ""))
	return next == "" || strings.ContainsAny(next[:1], `{}]"'`)
}

// looksTabular spots rows of numbers, which nobody means to send as prompts.
func looksTabular(line string) bool {
	cells := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(delimiters, r) })
	numbers := 0
	for _, cell := range cells {
		if cell = trim(cell); cell != "" && strings.Trim(cell, `0123456789.:-+/TZ" `) == "" {
			numbers++
		}
	}
	return numbers >= 2 && 2*numbers >= len(cells)
}

// trim also drops byte order marks, which joined files have midway, and the end mark of DOS.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\x1a' })
}

// asUTF8 reads a row that is not UTF-8 as Windows-1252, which is what Excel and Notepad write.
func (r *reader) asUTF8(row []byte) []byte {
	if utf8.Valid(row) {
		return row
	}
	r.count("read as Windows-1252", "not valid UTF-8")
	// Every byte has a reading in this encoding, so there is no error.
	decoded, _ := charmap.Windows1252.NewDecoder().Bytes(row)
	return decoded
}

var errRowTooLong = fmt.Errorf("the row that begins here does not end within the limit of %d MiB", MaxRowBytes>>20)

func (r *reader) readText(text *bufio.Reader) error {
	if err := r.setLayout(Text); err != nil {
		return err
	}
	var line []byte
	for r.line = 1; ; {
		part, err := text.ReadSlice('\n')
		switch line = append(line, part...); {
		case len(line) > MaxRowBytes+1:
			return atLine(r.line, errRowTooLong)
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && !errors.Is(err, io.EOF):
			return atLine(r.line, err)
		}
		if prompt := trim(string(r.asUTF8(bytes.TrimPrefix(line, []byte(byteOrderMark))))); prompt != "" {
			if err := r.addText(prompt, Row{}, nil); err != nil {
				return atLine(r.line, err)
			}
		}
		if err != nil {
			return nil
		}
		line, r.line = line[:0], r.line+1
	}
}

// setLayout holds every row to the layout of the first.
func (r *reader) setLayout(layout Layout) error {
	asked, found := r.options.Layout, r.file.Layout
	switch {
	case found != "" && found != layout:
		return fmt.Errorf("this row has the %s layout, but those above have the %s layout", layout, found)
	case asked != "" && (asked == Trace) != (layout == Trace):
		return fmt.Errorf("the file has the %s layout, not %s; pass --dataset-name %[1]s", layout, asked)
	}
	r.file.Layout = layout
	return nil
}

func (r *reader) finish() error {
	f := r.file
	for _, t := range r.tallies {
		rows := fmt.Sprintf("%d rows", t.rows)
		if t.rows == 1 {
			rows = "1 row"
		}
		f.Notes = append(f.Notes, fmt.Sprintf("%s %s: %s (first at line %d)", rows, t.action, t.reason, t.firstLine))
	}
	if f.Rows == 0 {
		return errors.New(strings.Join(append([]string{"the file holds no usable row"}, f.Notes...), "; "))
	}
	f.Fields = slices.Sorted(maps.Keys(r.fields))
	if err := f.spool.flush(); err != nil {
		return err
	}
	if f.Layout != Trace {
		return nil
	}
	return r.finishTrace()
}
