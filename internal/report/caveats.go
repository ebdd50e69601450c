package report

import (
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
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
		notes = append(notes, page.Note{About: page.Cell{Text: plain.Some(r.places, 3), Tone: r.tone}, Text: r.text})
	}
	return notes
}

// doubts is every reason that the figures or the comparison may mislead, with the attempts that did not stand last.
func doubts(r *analysis.Report) page.Notes {
	var all remarks
	if c := r.Comparison; c != nil && len(measuredRates(r)) > 0 {
		all.add(page.Bad, "comparison "+string(c.State), c.Reasons...)
	}
	all.add(page.Warn, "", r.Warnings...)
	if aside := setAside(r); len(aside) > 0 {
		text := "in no figure"
		if len(aside) > mostSetAside {
			text += "; the first follow, and the full report lists them all"
		}
		all.add(page.Warn, plain.Count(len(aside), "attempt")+" did not stand", text)
	}
	return all.notes()
}

// setAside is for a sweep. The top of any other report already says why a trial does not stand.
func setAside(r *analysis.Report) (notes page.Notes) {
	for _, t := range r.SetAside {
		if t.State != result.Measured && r.Kind.Steady() {
			notes = append(notes, page.Note{
				About: page.Cell{Text: string(t.State), Tone: page.Bad}, Text: trialName(r, t) + ": " + strings.Join(t.Reasons, "; "),
			})
		}
	}
	return notes
}

func caveatsSection(r *analysis.Report) page.Section {
	aside := setAside(r)
	shown := min(len(aside), mostSetAside)
	return page.Section{Title: "Reasons for doubt", Blocks: []page.Block{
		append(doubts(r), aside[:shown]...),
		page.Fold{Title: "More attempts that did not stand", Blocks: []page.Block{aside[shown:]}},
	}}
}
