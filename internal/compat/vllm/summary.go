package vllm

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
)

// sheet is a summary in vLLM's layout, whose labels scripts search for.
type sheet struct {
	strings.Builder
	terminal page.Terminal
}

const sheetWidth = 50

func (s *sheet) rule(title, fill string) {
	room := max(0, sheetWidth-len(title))
	s.WriteString(strings.Repeat(fill, room/2) + title + strings.Repeat(fill, room-room/2) + "\n")
}

// line leaves out a figure that has no label.
func (s *sheet) line(label string, value any) {
	if label != "" {
		fmt.Fprintf(s, "%-40s %s\n", plain.Line(label+":"), s.terminal.Paint(cellOf(value)))
	}
}

func (s *sheet) lines(figures ...figure) {
	for _, f := range figures {
		s.line(f.label, f.value)
	}
}

func cellOf(value any) page.Cell {
	switch v := reflect.Indirect(reflect.ValueOf(value)); {
	case !v.IsValid():
		return page.Cell{Text: "UNAVAILABLE", Tone: page.Muted}
	case v.CanFloat():
		return page.Cell{Text: fmt.Sprintf("%.2f", v.Float())}
	case v.Type() == reflect.TypeFor[page.Cell]():
		return value.(page.Cell)
	default:
		return page.Cell{Text: fmt.Sprint(v)}
	}
}

// summary has the verdict last, where a terminal leaves it in sight.
func (b *bench) summary(terminal page.Terminal) string {
	s, state := &sheet{terminal: terminal}, report.StateCell(b.verdict.State)
	s.rule(" Serving Benchmark Result ", "=")
	if b.verdict.State != result.Measured && b.Completed > 0 {
		s.WriteString(terminal.Block(page.Cell{Text: state.Text + ": these figures only help to find why.", Tone: page.Bad}))
	}
	if b.Offered > 0 {
		b.printFigures(s)
		b.printSessions(s)
		s.printGroups("Classes", b.Classes)
		s.printGroups("LoRA Adapters", b.Adapters)
		b.printClient(s)
	}
	s.line("State", state)
	s.rule("", "=")
	return s.String() + terminal.Block(b.notes(state))
}

func (b *bench) printFigures(s *sheet) {
	s.lines(b.counts()...)
	if b.Completed > 0 {
		s.lines(b.totals()...)
	}
	if b.Probes != nil {
		s.rule("Probe Requests", "-")
		s.lines(b.probes()...)
	}
	for _, m := range b.chosen() {
		if b.Completed > 0 {
			s.rule(m.heading, "-")
			s.lines(b.statistics(m)...)
		}
	}
}

func (b *bench) printClient(s *sheet) {
	s.rule("Load Generator", "-")
	s.line("Agents", len(b.Agents))
	if b.ScheduledRate != nil {
		s.line("Scheduled rate ("+b.arrivals()+"/s)", b.ScheduledRate)
		s.line("Achieved rate ("+b.arrivals()+"/s)", b.AchievedRate)
	}
	if wait := b.SlotWait; wait != nil {
		s.line("Mean client wait for a slot (ms)", wait.Mean)
		s.line("P99 client wait for a slot (ms)", wait.P99)
	}
	if lag := b.SendLag; lag != nil {
		s.line("Median send lag (ms)", lag.P50)
		s.line("P99 send lag (ms)", lag.P99)
		s.line("Max send lag (ms)", lag.Max)
	}
	if delay := b.ClientDelay; delay != nil {
		s.line("P99 client delay (ms)", fmt.Sprintf("%.2f (limit %.4g)", delay.P99, b.MaxLag))
	}
	s.line(labelIf(b.Cache.State != "", "Prefix cache"), b.Cache.State)
}

func (b *bench) notes(state page.Cell) (notes page.Notes) {
	add := func(about string, tone page.Tone, text string) {
		notes = append(notes, page.Note{About: page.Cell{Text: about, Tone: tone}, Text: text})
	}
	for _, reason := range b.verdict.Reasons {
		add(state.Text, state.Tone, reason)
	}
	for _, failure := range b.Failures {
		if failure.Message != "" && !strings.Contains(strings.Join(b.verdict.Reasons, "\n"), failure.Message) {
			add("first "+failure.Kind, page.Bad, failure.Message)
		}
	}
	for _, label := range b.run.Report.Labels {
		// The others are true of nearly every bench run, and the lines above show the cache.
		if label.Name == analysis.LabelSimulated || label.Name == analysis.LabelClosedLoop {
			add(label.Name, page.Warn, label.Meaning)
		}
	}
	for _, warning := range b.verdict.Warnings {
		add("warning", page.Warn, warning)
	}
	return notes
}

// printSessions adds what vLLM's figures, which count turns, cannot show.
func (b *bench) printSessions(s *sheet) {
	f := b.Sessions
	if f == nil {
		return
	}
	s.rule("Sessions", "-")
	s.line("Sessions offered", f.Offered)
	s.line("Sessions completed", f.Completed)
	if b.goodput() != nil {
		s.line("Sessions good in every turn", f.Good)
		s.line("Session goodput (sessions/s)", f.Goodput)
	}
	if f.Time != nil {
		s.line("Median session time (s)", f.Time.P50/1000)
		s.line("P99 session time (s)", f.Time.P99/1000)
	}
	s.line(labelIf(f.Allowed != nil, "Cache hits that sessions allow"), report.Share(f.Allowed))
	s.line("Cache hits that the engine reports", known(report.Share(f.Reported), f.Reported != nil))
	for _, t := range f.ByTurn {
		s.line("Median TTFT of turn "+report.TurnName(t)+" (ms)", known(cmp.Or(t.TTFT, &analysis.Distribution{}).P50, t.TTFT != nil))
	}
}

// arrivals abbreviates what the offered rate counts.
func (b *bench) arrivals() string {
	return cmp.Or(labelIf(b.plan.HasSessions(), "sessions"), "req")
}

// printGroups adds the figures of each class, or of each adapter, which vLLM's pool.
func (s *sheet) printGroups(title string, groups []analysis.Group) {
	if len(groups) > 0 {
		s.rule(title, "-")
	}
	for _, g := range groups {
		name := page.Shorten(g.Name, 20)
		s.line(name+": good", fmt.Sprintf("%d of %d (%s)", g.Good, g.Offered, report.Share(g.Attainment)))
		s.line(labelIf(g.TTFT != nil, name+": P99 TTFT (ms)"), cmp.Or(g.TTFT, &analysis.Distribution{}).P99)
		s.line(labelIf(g.E2EL != nil, name+": P99 E2EL (ms)"), cmp.Or(g.E2EL, &analysis.Distribution{}).P99)
	}
}
