package vllm

import (
	"cmp"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
)

// printSessions adds what vLLM's figures, which count turns, cannot show.
func (b *bench) printSessions(s *sheet) {
	f := b.Sessions
	if f == nil {
		return
	}
	line := func(label string, value any) { s.lines(figure{"", label, value}) }
	s.rule("Sessions", "-")
	line("Sessions offered", f.Offered)
	line("Sessions completed", f.Completed)
	if b.goodput() != nil {
		line("Sessions good in every turn", f.Good)
		line("Session goodput (sessions/s)", f.Goodput)
	}
	if f.Time != nil {
		line("Median session time (s)", f.Time.P50/1000)
		line("P99 session time (s)", f.Time.P99/1000)
	}
	line(labelIf(f.Allowed != nil, "Cache hits that sessions allow"), report.Share(f.Allowed))
	line("Cache hits that the engine reports", known(report.Share(f.Reported), f.Reported != nil))
	for _, t := range f.ByTurn {
		line("Median TTFT of turn "+report.TurnName(t)+" (ms)", known(cmp.Or(t.TTFT, &analysis.Distribution{}).P50, t.TTFT != nil))
	}
}

// arrivals abbreviates what the offered rate counts.
func (b *bench) arrivals() string {
	return cmp.Or(labelIf(b.plan.HasSessions(), "sessions"), "req")
}
