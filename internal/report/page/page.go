// Package page lays one document out for a terminal, as Markdown and as HTML.
// Every string in a page is plain text, which each layout keeps from acting as
// markup. It knows nothing of what the figures mean.
package page

import (
	"slices"

	"github.com/loadline/loadline/internal/report/chart"
)

// Page is the report of one source.
type Page struct {
	Title    string
	Subtitle string
	State    Cell
	// Badges stand beside the state in HTML, where the blocks that explain them may be a screen away.
	Badges []Cell
	Blocks []Block
	// More tells the reader of a short text report how to see the rest.
	More string
	// Recap ends a long page on a screen, where its top has scrolled away.
	Recap []Block
}

// Block is one of the types below.
type Block interface{ kind() string }

// Tone says how much a text should catch the eye.
type Tone string

// A tone only ever repeats what the words say.
const (
	Plain  Tone = ""
	Muted  Tone = "muted"
	Strong Tone = "strong"
	Good   Tone = "good"
	Warn   Tone = "warn"
	Bad    Tone = "bad"
)

// Cell is a text with its tone.
type Cell struct {
	Text string
	Tone Tone
}

// Section is a titled part of a page. It is left out where none of its blocks shows.
type Section struct {
	Title string
	// Help explains the section to a reader who is new to it. A terminal leaves it out.
	Help   string
	Blocks []Block
}

// Fold holds detail: closed in HTML and Markdown, and shown in a terminal only on request.
type Fold struct {
	// Open unfolds it in HTML.
	Open   bool
	Title  string
	Blocks []Block
}

// Paragraph is running text.
type Paragraph Cell

// Notes is a list of remarks.
type Notes []Note

// Note is a remark, after the few words that say what it is about.
type Note struct {
	About Cell
	Text  string
}

// Cards are the headline figures, one card for each arm.
type Cards []Card

// Card is one arm's headline.
type Card struct {
	Title, Subtitle string
	Color           int
	State           Cell
	Figures         []Headline
}

// Headline is a figure with all that qualifies it.
type Headline struct {
	Name     string
	Sentence string
	// HTML takes the sentence apart: the value in large type, and its notes a line each.
	Meaning, Value, Unit string
	Notes                []Cell
}

// Facts are groups of named values.
type Facts []FactGroup

// FactGroup is the facts on one topic.
type FactGroup struct {
	Title string
	Facts []Fact
}

// Fact is a named value. An empty value is shown as missing.
type Fact struct {
	Name, Value string
	// Minor facts are shown in a terminal only on request.
	Minor bool
}

// Table has rows of figures, in bands that each have a title.
type Table struct {
	Columns []Column
	Bands   []Band
}

// Column is headed by its name, under a group that its neighbours may share.
type Column struct {
	Group, Name string
	// Short, if it is set, is the name in a terminal.
	Short string
	// Words are set on the left, and figures on the right.
	Words bool
}

// Band is the rows of one arm.
type Band struct {
	Title string
	Color int
	Rows  [][]Cell
}

// Charts stand together under one legend. Only HTML draws them all.
type Charts struct {
	Layout Layout
	Charts []*chart.Chart
	// Caption says how to read them.
	Caption string
	// Sketch, if it is set, titles a terminal's drawing of the first chart's solid lines.
	Sketch string
}

// Layout is the way that charts share the width of a page.
type Layout string

// On a narrow screen, each is one column.
const (
	Lead  Layout = "lead"  // one large chart
	Grid  Layout = "grid"  // side by side, under the first one's legend
	Strip Layout = "strip" // side by side and low, each with its own legend
)

func (Section) kind() string   { return "section" }
func (Fold) kind() string      { return "fold" }
func (Paragraph) kind() string { return "paragraph" }
func (Notes) kind() string     { return "notes" }
func (Cards) kind() string     { return "cards" }
func (Facts) kind() string     { return "facts" }
func (Table) kind() string     { return "table" }
func (Charts) kind() string    { return "charts" }

// prune drops the blocks that keep refuses, and then those that are left with nothing to show.
func prune(blocks []Block, keep func(Block) bool) (kept []Block) {
	for _, block := range blocks {
		if !keep(block) {
			continue
		}
		size := 1
		switch b := block.(type) {
		case Section:
			b.Blocks = prune(b.Blocks, keep)
			block, size = b, len(b.Blocks)
		case Fold:
			b.Blocks = prune(b.Blocks, keep)
			block, size = b, len(b.Blocks)
		case Charts:
			b.Charts = slices.DeleteFunc(slices.Clone(b.Charts), (*chart.Chart).Empty)
			block, size = b, len(b.Charts)
		case Table:
			b.Bands = slices.DeleteFunc(slices.Clone(b.Bands), func(band Band) bool { return len(band.Rows) == 0 })
			block, size = b, len(b.Bands)
		case Paragraph:
			size = len(b.Text)
		case Notes:
			size = len(b)
		case Cards:
			size = len(b)
		case Facts:
			size = len(b)
		}
		if size > 0 {
			kept = append(kept, block)
		}
	}
	return kept
}

// Group is a run of columns under one heading.
type Group struct {
	Name        string
	First, Span int
}

// Groups returns the upper row of headings. A column without a group stands alone.
func (t Table) Groups() (groups []Group) {
	for i, column := range t.Columns {
		if i > 0 && column.Group != "" && column.Group == t.Columns[i-1].Group {
			groups[len(groups)-1].Span++
		} else {
			groups = append(groups, Group{Name: column.Group, First: i, Span: 1})
		}
	}
	return groups
}
