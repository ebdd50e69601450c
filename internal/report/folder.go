package report

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
)

// folderPage leads with the answer. Provenance stands above the table, and every doubt below it.
func folderPage(s Source, o Options) page.Page {
	r := s.Report
	rate := focusRate(r, o.Rate)
	blocks := slices.Concat(answer(s), curveBlocks(r))
	blocks = append(blocks,
		carryoverSection(r),
		page.Section{Title: "Provenance", Help: "What was measured, on what, and how. A manifest fills in what is missing, as does --metadata with the keys revision, tokenizer, quantization, gpu, driver, build and flags.",
			Blocks: []page.Block{provenance(s)}},
		resultsSection(r),
		caveatsSection(r),
		distributionSection(r, rate),
		timelineSection(r, rate),
		partsSection(r, rate),
		attemptsSection(r),
	)
	return page.Page{
		Title: title(r), Subtitle: subtitle(s), State: StateCell(r.State), Badges: badges(r), Blocks: blocks, Recap: recap(s),
		More: when(len(attempts(r)) > 0, "loadline report --full adds every fact, table and attempt; --format html adds the charts."),
	}
}

func answer(s Source) []page.Block {
	return []page.Block{reasons(s.Report), gates(s), cards(s.Report), verdictOfComparison(s.Report), labels(s.Report)}
}

// recap repeats the answer, with only the names of its labels.
func recap(s Source) []page.Block {
	names := []string{string(s.Report.State)}
	for _, note := range labels(s.Report) {
		names = append(names, note.About.Text)
	}
	blocks := answer(s)
	blocks[len(blocks)-1] = page.Paragraph{Text: strings.Join(names, " · "), Tone: page.Muted}
	return blocks
}

func title(r *analysis.Report) string {
	switch r.Kind {
	case spec.Bench:
		return "One load point"
	case spec.Carryover:
		return "Cache carry-over"
	}
	return "Goodput against offered load"
}

func subtitle(s Source) string {
	r := s.Report
	var models []string
	date := ""
	if r.Plan != nil {
		date = r.Plan.Created.UTC().Format("2 Jan 2006")
		for _, arm := range r.Plan.Arms {
			models = distinct(models, arm.Model)
		}
	}
	good := ""
	if !r.Objectives.Empty() {
		good = "good means " + objectivesText(r.Objectives)
	}
	if len(models) > 0 {
		models[0] = "model " + models[0]
	}
	return join(" · ", s.Path, plain.Some(models, 3), good, date)
}

// trials yields each trial that is in a figure, with the position of its arm.
func trials(r *analysis.Report) iter.Seq2[int, *analysis.Trial] {
	return func(yield func(int, *analysis.Trial) bool) {
		var all []*analysis.Trial
		for _, arm := range r.Arms {
			for _, point := range arm.Points {
				all = append(all, point.Trials...)
			}
		}
		for _, c := range r.Carryover {
			all = append(all, c.First, c.Repeat, c.Flushed)
		}
		for _, trial := range all {
			if trial != nil && !yield(armIndex(r, trial.Arm), trial) {
				return
			}
		}
	}
}

// attempts lists every attempt, in the order that they ran.
func attempts(r *analysis.Report) []*analysis.Trial {
	all := slices.Concat(r.Search, r.SetAside)
	for _, trial := range trials(r) {
		all = append(all, trial)
	}
	slices.SortFunc(all, func(a, b *analysis.Trial) int { return a.Seq - b.Seq })
	return slices.CompactFunc(all, func(a, b *analysis.Trial) bool { return a.Seq == b.Seq })
}

func armIndex(r *analysis.Report, name string) int {
	return max(0, slices.IndexFunc(r.Arms, func(arm analysis.Arm) bool { return arm.Name == name }))
}

func measuredRates(r *analysis.Report) (rates []spec.Number) {
	for _, arm := range r.Arms {
		for _, point := range arm.Points {
			if point.Runs > 0 {
				rates = append(rates, point.Rate)
			}
		}
	}
	slices.Sort(rates)
	return slices.Compact(rates)
}

// focusRate is the one rate that is shown in depth: the one asked for, or else
// the highest that every arm with a capacity can carry.
func focusRate(r *analysis.Report, asked float64) spec.Number {
	rates := measuredRates(r)
	if i := slices.IndexFunc(rates, func(rate spec.Number) bool { return sameRate(float64(rate), asked) }); i >= 0 {
		return rates[i]
	}
	rate := math.Inf(1)
	for _, arm := range r.Arms {
		if arm.Capacity != nil {
			rate = min(rate, arm.Capacity.Rate)
		}
	}
	if math.IsInf(rate, 1) && len(rates) > 0 {
		return rates[0]
	}
	return spec.Number(rate)
}

func pointAt(arm analysis.Arm, rate spec.Number) *analysis.Point {
	if i := slices.IndexFunc(arm.Points, func(p analysis.Point) bool { return p.Rate == rate }); i >= 0 {
		return &arm.Points[i]
	}
	return nil
}
