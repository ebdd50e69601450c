package report

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
)

// StateCell gives a state its tone.
func StateCell(state result.State) page.Cell {
	return page.Cell{Text: string(state), Tone: cmp.Or(when(state == result.Measured, page.Good), page.Bad)}
}

func cells(texts ...string) []page.Cell {
	return collect(texts, func(text string) page.Cell { return page.Cell{Text: text} })
}

func note(tone page.Tone, about, text string) page.Note {
	return page.Note{About: page.Cell{Text: about, Tone: tone}, Text: text}
}

func fold(title string, open bool, blocks ...page.Block) page.Section {
	return page.Section{Title: title, Folded: true, Open: open, Blocks: blocks}
}

func newTable(columns ...[]page.Column) *page.Table {
	return &page.Table{Columns: slices.Concat(columns...)}
}

func grouped(group string, names ...string) []page.Column {
	return collect(names, func(name string) page.Column { return page.Column{Group: group, Name: name} })
}

func words(name string) []page.Column { return []page.Column{{Name: name, Words: true}} }
