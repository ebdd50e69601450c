package report

import (
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
)

// pageOf leads with the answer, and ends either briefly or with all the detail.
func pageOf(s Source, o Options) (page.Page, error) {
	r := s.Report
	if r.Tuning != nil {
		return tuningPage(s, o), nil
	}
	focus, err := inDepth(r, o.Rate)
	p := page.Page{Title: title(s), Subtitle: subtitle(s), Badges: badges(r), Lead: lead(s, o.Full)}
	if s.Files != nil { // whose figures they are must be known first
		p.Lead, p.Blocks = nil, p.Lead
	}
	above := len(p.Blocks)
	if r.ByUsers() {
		p.Blocks = usersBlocks(s, o.Full)
		return p, err
	}
	if !o.Full {
		p = shorten(p, s) // a fleet was asked for, so it is never cut, and nothing is cut for it
	}
	if p.Blocks = slices.Insert(p.Blocks, above, page.Block(fleetSection(s))); !o.Full {
		return p, err
	}
	p.Blocks = append(p.Blocks, changeChart(s), leadChart(r), carryoverSection(r), resultsSection(r), sessionsSection(r), classesSection(r), caveatsSection(r), curvesSection(r),
		distributionSection(r, focus), timelineSection(r, focus), partsSection(r, focus), provenanceSection(s), attemptsSection(r))
	return p, err
}

func title(s Source) string {
	switch kind := s.Report.Kind; {
	case s.Files != nil:
		return "Result files of " + s.Files.Client
	case s.Report.ByUsers():
		return "Throughput against speed"
	case kind.Staged():
		return "Cache carry-over"
	case kind.Grid():
		return "Goodput against offered load"
	case kind.Steady():
		return "Capacity"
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
	return join(" · ", s.Path, when(models != "", "model "+models), when(goodText(r) != "", "good means "+goodText(r)), date)
}

func badges(r *analysis.Report) []page.Cell {
	all := []page.Cell{standing(r)}
	if n := len(doubts(r)); n > 0 && all[0].Tone == page.Good {
		all[0] = page.Cell{Text: all[0].Text + ", with " + plain.Count(n, "doubt"), Tone: page.Warn}
	}
	for _, label := range r.Labels {
		if label.Name != analysis.LabelUnbound && !strings.EqualFold(label.Name, all[0].Text) { // unbound is the usual case
			all = append(all, page.Cell{Text: label.Name, Tone: page.Warn})
		}
	}
	return all
}

func labelNames(r *analysis.Report) []string {
	return collect(r.Labels, func(label analysis.Label) string { return label.Name })
}
