package report

import (
	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
)

// pageOf leads with the answer. A short page ends with the results and the doubts; a full one goes on to all the detail.
func pageOf(s Source, o Options) (page.Page, error) {
	r := s.Report
	focus, err := inDepth(r, o.Rate)
	p := page.Page{
		Title: title(s), Subtitle: subtitle(s), Badges: badges(r),
		Lead:   []page.Block{reasons(r), gates(s), answers(r), comparison(r)},
		Blocks: []page.Block{leadChart(r), carryoverSection(r), resultsSection(r), caveatsSection(r)},
	}
	if s.Files != nil { // that they are files must be known first
		p.Lead, p.Blocks = nil, append(p.Lead, p.Blocks...)
	}
	if o.Full {
		p.Blocks = append(p.Blocks, curvesSection(r), distributionSection(r, focus), timelineSection(r, focus),
			partsSection(r, focus), provenanceSection(s), attemptsSection(r))
	}
	return p, err
}

func title(s Source) string {
	switch kind := s.Report.Kind; {
	case s.Files != nil:
		return "Result files of " + s.Files.Client
	case kind.Staged():
		return "Cache carry-over"
	case kind.Steady():
		return "Goodput against offered load"
	}
	return "One load point"
}

func subtitle(s Source) string {
	r := s.Report
	var models, date string
	if r.Plan != nil {
		date = r.Plan.Created.UTC().Format("2 Jan 2006")
		models = plain.Some(distinct(nil, collect(r.Plan.Arms, func(arm spec.Arm) string { return arm.Model })...), 3)
	}
	return join(" · ", s.Path, when(models != "", "model "+models), when(!r.Objectives.Empty(), "good means "+objectivesText(r.Objectives)), date)
}

func badges(r *analysis.Report) []page.Cell {
	all := []page.Cell{StateCell(r.State)}
	for _, label := range r.Labels {
		if label.Name != analysis.LabelUnbound { // the usual case, and no doubt about the figures
			all = append(all, page.Cell{Text: label.Name, Tone: page.Warn})
		}
	}
	return all
}

func labelNames(r *analysis.Report) []string {
	return collect(r.Labels, func(label analysis.Label) string { return label.Name })
}
