package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/mattn/go-runewidth"

	"github.com/loadline/loadline/internal/plain"
)

const longestCell = 34

// table splits one that is too wide, between its groups if it can, and repeats its first column.
func (t Terminal) table(table Table) string {
	for _, gap := range []int{2, 1} {
		if lines := t.grid(table, gap); !slices.ContainsFunc(lines, func(l string) bool { return width(l) > t.Columns() }) {
			return strings.Join(lines, "\n") + "\n"
		}
	}
	if len(table.Columns) <= 2 {
		return strings.Join(t.grid(table, 1), "\n") + "\n"
	}
	cut := (len(table.Columns) + 1) / 2
	if groups := table.Groups(); len(groups) > 2 {
		cut = groups[(len(groups)+1)/2].First
	}
	return t.table(table.only(1, cut)) + "\n" + t.table(table.only(cut, len(table.Columns)))
}

// only keeps the first column and those from one position up to another.
func (t Table) only(from, to int) Table {
	part := Table{Columns: slices.Concat(t.Columns[:1], t.Columns[from:to])}
	for _, band := range t.Bands {
		rows := make([][]Cell, len(band.Rows))
		for i, row := range band.Rows {
			rows[i] = slices.Concat(row[:1], row[from:to])
		}
		band.Rows = rows
		part.Bands = append(part.Bands, band)
	}
	return part
}

func (t Terminal) grid(table Table, gap int) (lines []string) {
	widths := table.widths(gap)
	space := strings.Repeat(" ", gap)
	row := func(cells []Cell) string {
		parts := make([]string, len(cells))
		for i, cell := range cells {
			align := text.AlignRight
			if table.Columns[i].Words {
				align = text.AlignLeft
			}
			parts[i] = align.Apply(t.Paint(Cell{fit(cell.Text), cell.Tone}), widths[i])
		}
		return strings.TrimRight(strings.Join(parts, space), " ")
	}
	var upper []string
	for _, g := range table.Groups() {
		room := spanned(widths, g, gap)
		name := text.AlignRight.Apply(g.Name, room)
		if g.Span > 1 && room >= width(g.Name)+2 {
			dashes := room - width(g.Name) - 2
			name = strings.Repeat("─", dashes/2) + " " + g.Name + " " + strings.Repeat("─", dashes-dashes/2)
		}
		upper = append(upper, name)
	}
	if line := strings.TrimRight(strings.Join(upper, space), " "); line != "" {
		lines = append(lines, t.Paint(Cell{line, Muted}))
	}
	names := make([]Cell, len(table.Columns))
	for i, column := range table.Columns {
		names[i] = Cell{cmp.Or(column.Short, column.Name), Muted}
	}
	lines = append(lines, row(names))
	for _, band := range table.Bands {
		if band.Title != "" {
			lines = append(lines, t.arm(band.Title, band.Color))
		}
		for _, cells := range band.Rows {
			lines = append(lines, row(cells))
		}
	}
	return lines
}

func fit(s string) string { return Shorten(s, longestCell) }

// Shorten cuts a name to so many columns in its middle, since names and addresses tend to differ at their ends.
func Shorten(name string, columns int) string {
	name = plain.Line(name)
	width := new(runewidth.Condition).StringWidth // whatever the locale, since a sealed page must draw the same anywhere
	if width(name) <= columns {
		return name
	}
	runes := []rune(name)
	for half := min(columns, len(runes)) / 2; ; half-- {
		if short := string(runes[:half]) + "…" + string(runes[len(runes)-half:]); width(short) <= columns {
			return short
		}
	}
}

func (t Table) widths(gap int) []int {
	widths := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		widths[i] = width(fit(cmp.Or(column.Short, column.Name)))
	}
	for _, band := range t.Bands {
		for _, row := range band.Rows {
			for i, cell := range row {
				widths[i] = max(widths[i], width(fit(cell.Text)))
			}
		}
	}
	for _, g := range t.Groups() {
		widths[g.First] += max(0, width(g.Name)-spanned(widths, g, gap))
	}
	return widths
}

func spanned(widths []int, g Group, gap int) int {
	room := gap * (g.Span - 1)
	for _, w := range widths[g.First : g.First+g.Span] {
		room += w
	}
	return room
}
