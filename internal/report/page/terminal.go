package page

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/plain"
)

// Terminal is the layout for a terminal or a log.
type Terminal struct {
	Color bool
	// Width is in columns, and 0 off a screen. Text is never set wider than 100, which is also the default.
	Width int
}

const widest, narrowest, longestCell = 100, 40, 34

func (t Terminal) room() int { return min(max(cmp.Or(t.Width, widest), narrowest), widest) }

// escapes holds the parameters of each tone's ANSI sequence.
var escapes = map[Tone]string{
	Muted: "2", Strong: "1", Good: "32", Warn: "33", Bad: "31",
	"c0": "1;34", "c1": "1;33", "c2": "1;32", "c3": "1;35", "c4": "1;93", "c5": "1;31", "c6": "1;36", "c7": "1",
}

// Paint makes a cell safe to print, in its tone.
func (t Terminal) Paint(c Cell) string {
	if !t.Color || c.Text == "" || c.Tone == "" {
		return plain.Line(c.Text)
	}
	return "\x1b[" + escapes[c.Tone] + "m" + plain.Line(c.Text) + "\x1b[0m"
}

// flow sets cells as running text, after a lead. It breaks inside a word only if no line could hold it.
func (t Terminal) flow(lead string, indent int, cells ...Cell) string {
	var out strings.Builder
	at := 0
	for _, cell := range cells {
		for word := range strings.FieldsSeq(plain.Line(cell.Text)) {
			for piece := range strings.SplitSeq(columns.Wrap(word, t.room()-indent), "\n") {
				gap := " "
				if out.Len() == 0 {
					gap = lead
				} else if at+1+width(piece) > t.room() {
					out.WriteString("\n")
					gap, at = strings.Repeat(" ", indent), 0
				}
				out.WriteString(gap + t.Paint(Cell{piece, cell.Tone}))
				at += len(gap) + width(piece)
			}
		}
	}
	if out.Len() == 0 {
		return ""
	}
	return out.String() + "\n"
}

// Write prints the pages one after another.
func (t Terminal) Write(w io.Writer, pages []Page) error {
	parts := each(pages, t.page)
	_, err := io.WriteString(w, strings.Join(parts, "\n"+strings.Repeat("═", t.room())+"\n\n"))
	return err
}

func (t Terminal) page(p Page) string { return t.blocks(slices.Concat(p.Lead, []Block{p}, p.Blocks)) }

// Lines is the length of the page as text of the default width.
func (p Page) Lines() int { return strings.Count(Terminal{}.page(p), "\n") }

func (t Terminal) blocks(blocks []Block) string { return strings.Join(each(blocks, t.Block), "\n") }

// Block sets one block. Of a page it sets the heading.
func (t Terminal) Block(block Block) string {
	switch b := block.(type) {
	case Page:
		var head []Cell
		for _, badge := range b.Badges {
			head = append(head, badge, Cell{"·", Muted})
		}
		return t.flow("", 0, append(head, Cell{b.Title, Strong})...) + t.flow("", 0, Cell{b.Subtitle, Muted})
	case Section:
		return t.section(b)
	case Cell:
		return t.flow("", 0, b)
	case Code:
		return t.Block(b.Caption) + b.indented("  ")
	case Notes:
		return strings.Join(each(b, func(note Note) string { return t.note("- ", 2, note) }), "")
	case Answers:
		return strings.Join(each(b, t.answer), "")
	case Facts:
		return strings.Join(each(b, func(topic Topic) string { return t.flow("", 0, Cell{topic.Title, Strong}) + t.Block(topic.Notes) }), "")
	case *Table:
		return t.table(b)
	}
	return ""
}

func (t Terminal) section(s Section) string {
	body, title := t.blocks(s.Blocks), Shorten(s.Title, t.room()-4)
	switch {
	case body == "":
		return ""
	case s.Folded:
		return t.flow("", 0, Cell{s.Title, Strong}) + body
	}
	return t.flow("", 0, Cell{title, Strong}, Cell{strings.Repeat("─", t.room()-width(title)-1), Muted}) + body
}

func (t Terminal) note(lead string, indent int, note Note) string {
	if note.About.Text != "" {
		note.About.Text += ":"
	}
	return t.flow(lead, indent, note.About, Cell{Text: note.Text})
}

func (t Terminal) answer(a Answer) string {
	lines := each(a.Lines, func(line Cell) string { return t.flow("  ", 4, line) })
	lines = append(lines, each(a.Doubts, func(doubt Note) string { return t.note("  ", 4, doubt) })...)
	return t.flow("", 4, Cell{a.Arm, Color(a.Color)}, Cell{Text: a.Verb}, Cell{a.Figure, Strong}, Cell{Text: a.Rest}) + strings.Join(lines, "")
}

// table splits one that is too wide, between its groups if it can, and repeats its first column.
func (t Terminal) table(table *Table) string {
	if len(table.Bands) == 0 {
		return ""
	}
	for _, gap := range []int{2, 1} {
		if widths := table.widths(gap); spanned(widths, gap) <= t.room() || gap == 1 && len(widths) <= 2 {
			return t.grid(table, widths, gap)
		}
	}
	cut := (len(table.Columns) + 1) / 2
	if groups := table.Groups(); len(groups) > 2 {
		cut = groups[(len(groups)+1)/2].First
	}
	return t.table(table.only(1, cut)) + "\n" + t.table(table.only(cut, len(table.Columns)))
}

// only keeps the first column and those from one position up to another.
func (t *Table) only(from, to int) *Table {
	part := &Table{Columns: slices.Concat(t.Columns[:1], t.Columns[from:to])}
	for _, band := range t.Bands {
		for _, row := range band.Rows {
			part.Add(band.Title, slices.Concat(row[:1], row[from:to])...)
		}
	}
	return part
}

func (t *Table) widths(gap int) []int {
	widths := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		widths[i] = width(column.Name)
		for _, band := range t.Bands {
			for _, row := range band.Rows {
				widths[i] = max(widths[i], width(Shorten(row[i].Text, longestCell)))
			}
		}
	}
	for _, g := range t.Groups() {
		widths[g.First] += max(0, width(g.Name)-spanned(widths[g.First:][:g.Span], gap))
	}
	return widths
}

func spanned(widths []int, gap int) int {
	room := -gap
	for _, w := range widths {
		room += gap + w
	}
	return room
}

func (t Terminal) grid(table *Table, widths []int, gap int) string {
	var out strings.Builder
	line := func(parts []string) {
		if text := strings.TrimRight(strings.Join(parts, strings.Repeat(" ", gap)), " "); text != "" {
			out.WriteString(text + "\n")
		}
	}
	row := func(cells []Cell) {
		parts := make([]string, len(cells))
		for i, cell := range cells {
			cell.Text = Shorten(cell.Text, longestCell)
			parts[i] = t.padded(cell, widths[i], table.Columns[i].Words)
		}
		line(parts)
	}
	var groups []string
	for _, g := range table.Groups() {
		room := spanned(widths[g.First:][:g.Span], gap)
		if dashes := room - width(g.Name) - 2; g.Span > 1 && dashes >= 2 {
			g.Name = strings.Repeat("─", dashes/2) + " " + g.Name + " " + strings.Repeat("─", dashes-dashes/2)
		}
		groups = append(groups, t.padded(Cell{g.Name, Muted}, room, table.Columns[g.First].Words))
	}
	line(groups)
	var names []Cell
	for _, column := range table.Columns {
		names = append(names, Cell{column.Name, Muted})
	}
	row(names)
	for _, band := range table.Bands {
		out.WriteString(t.flow("", 0, band.Title))
		for _, cells := range band.Rows {
			row(cells)
		}
	}
	return out.String()
}

func (t Terminal) padded(cell Cell, room int, left bool) string {
	space := strings.Repeat(" ", room-width(cell.Text))
	if left {
		return t.Paint(cell) + space
	}
	return space + t.Paint(cell)
}
