package report

import (
	"slices"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
)

const mostSetAside = 3

// caveats are the labels' meanings, the outliers and the warnings. Doubts are not among them, since they stand beside the answer.
func caveats(r *analysis.Report) (notes page.Notes) {
	for _, label := range r.Labels {
		if label.Name != analysis.LabelUnbound && label.Name != analysis.LabelUnfinished {
			notes = append(notes, note(page.Warn, label.Name, label.Meaning))
		}
	}
	notes = append(notes, outliers(r)...)
	beside := doubts(r)
	for _, warning := range distinct(nil, r.Warnings...) {
		if !slices.ContainsFunc(beside, func(f analysis.Finding) bool { return f.Text == warning }) {
			notes = append(notes, page.Note{Text: warning})
		}
	}
	return notes
}

// setAside is for a study of many trials. The top of any other report already says why one does not stand.
func setAside(r *analysis.Report) (notes page.Notes) {
	for _, t := range r.SetAside {
		if r.Kind.Steered() && slices.Contains(t.Reasons, result.Interrupted) {
			notes = append(notes, page.Note{Text: armTrial(t.Trial) + " was cut short by an interrupt or the time budget, so it is in no figure"})
		} else if t.State != result.Measured && r.Kind.Steady() {
			notes = append(notes, note(page.Warn, "set aside as "+string(t.State), trialName(r, t)+": "+join("; ", t.Reasons...)))
		}
	}
	return notes
}

func caveatsSection(r *analysis.Report) page.Section {
	aside := setAside(r)
	return page.Section{Title: "Notes", Blocks: []page.Block{
		caveats(r), fold(plain.Count(len(aside), "attempt")+" in no figure", len(aside) <= mostSetAside, aside),
	}}
}
