package report

import (
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
)

func carryoverSection(r *analysis.Report) page.Section {
	table := newTable(words("figure"), grouped("", "first", "repeat", "flushed"), grouped("repeat less cold", "difference", "relative"), grouped("cold", "trial"))
	for _, c := range r.Carryover {
		for _, e := range c.Effects {
			write := Figure
			if e.Figure == "attainment" || strings.HasSuffix(e.Figure, "_share") {
				write = func(v float64) string { return percent("%.1f", &v) }
			}
			table.Add(armCell(r, c.Arm), cells(figureName(e.Figure), write(e.First), write(e.Repeat), write(e.Flushed),
				when(e.Difference > 0, "+")+write(e.Difference), percent("%+.1f", e.Relative), string(c.Baseline))...)
		}
	}
	return page.Section{
		Title:  "What a warm cache does",
		Help:   "One load, sent three times: first, again without a flush, and again after one. The repeat's gain bounds what leftover cache could add to any comparison.",
		Blocks: []page.Block{table},
	}
}

// figureName turns a key such as "ttft_p50_ms" into words.
var figureName = strings.NewReplacer("ttft", "TTFT", "tpot", "TPOT", "e2el", "E2EL", "_ms", " (ms)", "_", " ",
	"goodput", "goodput (req/s)", "throughput", "throughput (req/s)").Replace
