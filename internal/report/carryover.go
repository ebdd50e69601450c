package report

import (
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
)

func carryoverHeadlines(r *analysis.Report, arm string) []page.Headline {
	for _, c := range r.Carryover {
		if c.Arm == arm && c.Summary != "" {
			return []page.Headline{{Name: "Carry-over", Sentence: c.Summary}}
		}
	}
	return nil
}

func carryoverSection(r *analysis.Report) page.Section {
	table := page.Table{Columns: []page.Column{
		{Name: "figure", Words: true}, {Name: "first"}, {Name: "repeat"}, {Name: "flushed"},
		{Group: "repeat less cold", Name: "difference"}, {Group: "repeat less cold", Name: "relative"}, {Group: "cold", Name: "trial"},
	}}
	for _, c := range r.Carryover {
		band := page.Band{Title: c.Arm, Color: armIndex(r, c.Arm)}
		for _, e := range c.Effects {
			write := figure
			if isShare(e.Figure) {
				write = func(v float64) string { return percent("%.1f", &v) }
			}
			difference := write(e.Difference)
			if e.Difference > 0 {
				difference = "+" + difference
			}
			band.Rows = append(band.Rows, cells(figureName(e.Figure), write(e.First), write(e.Repeat), write(e.Flushed),
				difference, percent("%+.1f", e.Relative), string(c.Baseline)))
		}
		table.Bands = append(table.Bands, band)
	}
	return page.Section{
		Title:  "What a warm cache does",
		Help:   "One load, sent three times: first, again without a flush, and again after one. The repeat's gain bounds what leftover cache could add to any comparison.",
		Blocks: []page.Block{table},
	}
}

func isShare(key string) bool { return key == "attainment" || strings.HasSuffix(key, "_share") }

// figureName turns a key such as "ttft_p50_ms" into words.
func figureName(key string) string {
	words := strings.Split(key, "_")
	for _, l := range latencies {
		if words[0] == string(l.metric) {
			words[0] = l.short
		}
	}
	name := strings.Join(words, " ")
	if key == "goodput" || key == "throughput" {
		return name + " (req/s)"
	}
	return strings.Replace(name, " ms", " (ms)", 1)
}
