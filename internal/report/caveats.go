package report

import (
	"slices"
	"strings"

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
	var all, aside remarks
	if c := r.Comparison; c != nil {
		all.add(page.Bad, "comparison "+string(c.State), c.Reasons...)
	}
	all.add(page.Warn, "", r.Warnings...)
	for _, t := range r.SetAside {
		// The top of the report already says why a lone trial does not stand.
		if t.State != result.Measured && r.Kind == result.Sweep {
			aside.add(page.Bad, trialName(r, t)+" was "+string(t.State), strings.Join(t.Reasons, "; "))
		}
	}
	shown := aside.notes()
	var rest page.Notes
	if len(shown) > mostSetAside {
		shown, rest = shown[:mostSetAside], shown[mostSetAside:]
		all.add(page.Warn, "", count(len(r.SetAside), "attempt")+" did not stand, and are in no figure; the first follow, and --full lists them all")
	}
	return page.Section{Title: "Reasons for doubt", Blocks: []page.Block{
		append(all.notes(), shown...), page.Fold{Title: "More attempts that did not stand", Blocks: []page.Block{rest}},
	}}
}
