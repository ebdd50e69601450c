package report

import (
	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
)

const mostSetAside = 3

// caveatsSection holds the labels, the warnings, and the attempts that did not stand.
func caveatsSection(r *analysis.Report) page.Section {
	notes := collect(r.Labels, func(label analysis.Label) page.Note { return note(page.Strong, label.Name, label.Meaning) })
	if c := r.Comparison; c != nil && len(measuredRates(r)) > 0 {
		notes = append(notes, collect(c.Reasons, func(reason string) page.Note { return note(page.Bad, "comparison "+string(c.State), reason) })...)
	}
	notes = append(notes, collect(distinct(nil, r.Warnings...), func(warning string) page.Note { return note(page.Warn, "", warning) })...)
	var aside page.Notes
	for _, t := range r.SetAside {
		if t.State != result.Measured && r.Kind.Steady() { // the top of any other report says why already
			aside = append(aside, note(page.Bad, string(t.State), trialName(r, t)+": "+join("; ", t.Reasons...)))
		}
	}
	return page.Section{Title: "Notes", Blocks: []page.Block{
		page.Notes(notes), fold(plain.Count(len(aside), "attempt")+" did not stand, and count in no figure", len(aside) <= mostSetAside, aside),
	}}
}
