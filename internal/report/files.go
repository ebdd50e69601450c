package report

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
)

// filesPage shows one client's result files. They hold totals, so it has less to show than a folder's.
func filesPage(s Source) page.Page {
	r := s.Report
	var facts page.Facts
	results := 0
	for i, arm := range s.Files.Arms {
		group := page.FactGroup{Title: r.Arms[i].Name}
		for _, key := range slices.Sorted(maps.Keys(arm.Setup)) {
			group.Facts = append(group.Facts, fact(brief(key, 80), arm.Setup[key]))
		}
		group.Facts = slices.Concat(group.Facts,
			[]page.Fact{fact("saved", join(" to ", distinct(distinct(nil, slices.Min(arm.Dates)), slices.Max(arm.Dates))...))},
			minor(fact("files", plain.Some(arm.Files, 12))),
			[]page.Fact{{Name: "asked lengths"}, {Name: "seed"}, {Name: "flush"}})
		if arm.Setup["objectives"] == "" {
			group.Facts = append(group.Facts, page.Fact{Name: "objectives", Value: objectivesText(r.Objectives), Minor: true})
		}
		facts, results = append(facts, group), results+len(arm.Files)
	}
	blocks := slices.Concat(answer(s), curveBlocks(r), []page.Block{
		page.Section{Title: "Provenance", Help: "The files hold only the client's arguments and its --metadata.", Blocks: []page.Block{facts}},
		resultsSection(r),
		caveatsSection(r),
	})
	return page.Page{
		Title: "Result files of " + s.Files.Client, Subtitle: join(" · ", plain.Count(results, "result"), subtitle(s)),
		State: StateCell(r.State), Badges: badges(r), Blocks: blocks, Recap: recap(s),
	}
}
