package report

import (
	"slices"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
)

// remarks gathers texts, each once, with every place that it is about.
type remarks []remark

type remark struct {
	tone   page.Tone
	places []string
	text   string
}

func (m *remarks) add(tone page.Tone, place string, texts ...string) {
	for _, text := range texts {
		i := slices.IndexFunc(*m, func(r remark) bool { return r.text == text })
		if i >= 0 {
			(*m)[i].places = distinct((*m)[i].places, place)
		} else if text != "" {
			*m = append(*m, remark{tone, distinct(nil, place), text})
		}
	}
}

func (m remarks) notes() (notes page.Notes) {
	for _, r := range m {
		notes = append(notes, page.Note{About: page.Cell{Text: some(r.places, 3), Tone: r.tone}, Text: r.text})
	}
	return notes
}

func caveatsSection(r *analysis.Report) page.Section {
	var all remarks
	if c := r.Comparison; c != nil {
		all.add(page.Bad, "comparison "+string(c.State), c.Reasons...)
		all.add(page.Warn, "comparison", c.Warnings...)
	}
	for _, arm := range r.Arms {
		all.add(page.Bad, arm.Name+" "+string(arm.State), arm.Reasons...)
		all.add(page.Warn, arm.Name, arm.Warnings...)
	}
	all.add(page.Warn, "", r.Warnings...)
	for _, t := range r.SetAside {
		if t.State != result.Measured {
			all.add(page.Bad, trialName(r, t)+" "+string(t.State), t.Reasons...)
		}
	}
	return page.Section{Title: "Reasons for doubt", Blocks: []page.Block{all.notes()}}
}
