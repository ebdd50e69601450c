// Package page lays one document out for a terminal, as Markdown and as HTML,
// and draws its charts as static SVG. Every string in a page is plain text,
// which each layout keeps from acting as markup. It knows nothing of what the
// figures mean.
package page

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/loadline/loadline/internal/plain"
)

// Page is the report of one source.
type Page struct {
	Title, Subtitle string
	// Badges are the state, and the labels that a reader must know before any figure.
	Badges []Cell
	// Lead is the answer. In a terminal it stands even above the title.
	Lead   []Block
	Blocks []Block
}

// Block is a Section, Cell, Code, Notes, Answers, Facts, *Table or Charts. One that has nothing to show is left out.
type Block any

// Tone says how much a text should catch the eye. It only ever repeats what the words say.
type Tone string

// Color gives further tones.
const (
	Muted  Tone = "muted"
	Strong Tone = "strong"
	Good   Tone = "good"
	Warn   Tone = "warn"
	Bad    Tone = "bad"
)

const colors = 8

// Grey is the last of the colours, for what belongs to no arm.
const Grey = colors - 1

// Color is the tone of the lines of that colour in a chart.
func Color(color int) Tone { return Tone("c" + strconv.Itoa(color%colors)) }

// Cell is a text with its tone. As a block it is a paragraph.
type Cell struct {
	Text string
	Tone Tone
}

// Section is a titled part of a page.
type Section struct {
	Title string
	// Help explains the section to a reader who is new to it. A terminal leaves it out.
	Help string
	// A Folded section is detail, which HTML and Markdown close unless it is Open.
	Folded, Open bool
	Blocks       []Block
}

// Code is lines that are shown as they are and never broken, so that they can be copied.
type Code struct {
	Caption Cell
	Lines   []string
}

func (c Code) indented(indent string) string {
	return strings.Join(each(c.Lines, func(line string) string { return indent + plain.Line(line) + "\n" }), "")
}

// Notes is a list of remarks.
type Notes []Note

// Note is a remark, after the few words that say what it is about.
type Note struct {
	About Cell
	Text  string
}

// Answers say what each arm came to.
type Answers []Answer

// Answer is a sentence with its figure set off, and the lines that qualify it.
type Answer struct {
	Color                   int
	Arm, Verb, Figure, Rest string
	Lines                   []Cell
	Doubts                  Notes
}

// Facts are named values, by topic.
type Facts []Topic

// Topic has a note for each fact.
type Topic struct {
	Title string
	Notes Notes
}

// Charts stand side by side, or one alone fills the page. Only HTML draws them.
type Charts struct {
	Charts []*Chart
	// Low suits a row of timelines.
	Low     bool
	Caption string
}

// Drawn lists the charts that have a value to draw.
func (c Charts) Drawn() []*Chart { return slices.DeleteFunc(slices.Clone(c.Charts), (*Chart).Empty) }

// Table has rows of figures, in bands.
type Table struct {
	Columns []Column
	Bands   []Band
}

// Column is headed by its name, under a group that its neighbours may share.
type Column struct {
	Group, Name string
	// Words are set on the left, and figures on the right.
	Words bool
}

// Band is the rows under one title, such as an arm's name.
type Band struct {
	Title Cell
	Rows  [][]Cell
}

// Add appends a row, and starts a band where its title is not that of the row before.
func (t *Table) Add(band Cell, row ...Cell) {
	if len(t.Bands) == 0 || t.Bands[len(t.Bands)-1].Title != band {
		t.Bands = append(t.Bands, Band{Title: band})
	}
	last := &t.Bands[len(t.Bands)-1]
	last.Rows = append(last.Rows, row)
}

// Group is a run of columns under one heading.
type Group struct {
	Name        string
	First, Span int
}

// Groups returns the upper row of headings. A column without a group stands alone.
func (t *Table) Groups() (groups []Group) {
	for i, column := range t.Columns {
		if i > 0 && column.Group != "" && column.Group == t.Columns[i-1].Group {
			groups[len(groups)-1].Span++
		} else {
			groups = append(groups, Group{Name: column.Group, First: i, Span: 1})
		}
	}
	return groups
}

// each lays out every item, and leaves out those that come to nothing.
func each[T any](items []T, layOut func(T) string) (parts []string) {
	for _, item := range items {
		if part := layOut(item); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// columns measures text whatever the locale, since a sealed page must draw the same anywhere.
var columns runewidth.Condition

func width(s string) int { return columns.StringWidth(s) }

// Shorten cuts a name to so many columns in its middle, since names and addresses tend to differ at their ends.
func Shorten(name string, most int) string {
	if name = plain.Line(name); width(name) <= most {
		return name
	}
	half := (most - 1) / 2
	return columns.Truncate(name, half, "") + columns.TruncateLeft(name, width(name)-half, "…")
}
