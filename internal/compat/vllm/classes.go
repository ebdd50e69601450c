package vllm

import (
	"cmp"
	"fmt"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/page"
)

// printGroups adds the figures of each class, or of each adapter, which vLLM's pool.
func (s *sheet) printGroups(title string, groups []analysis.Group) {
	if len(groups) > 0 {
		s.rule(title, "-")
	}
	for _, g := range groups {
		name := page.Shorten(g.Name, 20)
		s.lines(figure{"", name + ": good", fmt.Sprintf("%d of %d (%s)", g.Good, g.Offered, report.Share(g.Attainment))},
			figure{"", labelIf(g.TTFT != nil, name+": P99 TTFT (ms)"), cmp.Or(g.TTFT, &analysis.Distribution{}).P99},
			figure{"", labelIf(g.E2EL != nil, name+": P99 E2EL (ms)"), cmp.Or(g.E2EL, &analysis.Distribution{}).P99})
	}
}
