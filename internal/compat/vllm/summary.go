package vllm

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/loadline/loadline/internal/plain"

	"github.com/loadline/loadline/internal/analysis"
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

func (s *sheet) lines(figures ...figure) {
	for _, f := range figures {
		if f.label != "" {
			fmt.Fprintf(s, "%-40s %s\n", plain.Line(f.label+":"), s.terminal.Paint(cellOf(f.value)))
		}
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
	s.lines(figure{"", "State", state})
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
	line := func(label string, value any) { s.lines(figure{"", label, value}) }
	s.rule("Load Generator", "-")
	line("Agents", len(b.Agents))
	if b.ScheduledRate != nil {
		line("Scheduled rate ("+b.arrivals()+"/s)", b.ScheduledRate)
		line("Achieved rate ("+b.arrivals()+"/s)", b.AchievedRate)
	}
	if wait := b.SlotWait; wait != nil {
		line("Mean client wait for a slot (ms)", wait.Mean)
		line("P99 client wait for a slot (ms)", wait.P99)
	}
	if lag := b.SendLag; lag != nil {
		line("Median send lag (ms)", lag.P50)
		line("P99 send lag (ms)", lag.P99)
		line("Max send lag (ms)", lag.Max)
	}
	if delay := b.ClientDelay; delay != nil {
		line("P99 client delay (ms)", fmt.Sprintf("%.2f (limit %.4g)", delay.P99, b.MaxLag))
	}
	line(labelIf(b.Cache.State != "", "Prefix cache"), b.Cache.State)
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
