package benchout

import (
	"fmt"
	"io"
	"strings"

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

func (s *sheet) line(label string, value page.Cell) {
	fmt.Fprintf(s, "%-40s %s\n", s.terminal.Paint(page.Cell{Text: label + ":"}), s.terminal.Paint(value))
}

const unavailable = "UNAVAILABLE"

func (s *sheet) number(label string, value *float64) {
	if value == nil {
		s.line(label, page.Cell{Text: unavailable, Tone: page.Muted})
		return
	}
	s.line(label, page.Cell{Text: fmt.Sprintf("%.2f", *value)})
}

func (s *sheet) count(label string, value *int) {
	if value == nil {
		s.number(label, nil)
		return
	}
	s.line(label, page.Cell{Text: fmt.Sprint(*value)})
}

// Print writes the summary. The verdict comes last, where a terminal leaves it in sight.
func (b *Bench) Print(w io.Writer, o report.Options) error {
	s := &sheet{terminal: o.Terminal()}
	state := page.Cell{Text: string(b.verdict.State), Tone: page.Good}
	s.rule(" Serving Benchmark Result ", "=")
	if b.verdict.State != result.Measured {
		state.Tone = page.Bad
		if b.trial.Completed > 0 {
			s.WriteString(s.terminal.Paint(page.Cell{Text: state.Text + ": these figures only help to find why.", Tone: page.Bad}) + "\n")
		}
	}
	if b.trial.Offered > 0 {
		b.printTotals(s)
		b.printLatencies(s)
		b.printClient(s)
	}
	s.line("State", state)
	s.rule("", "=")
	s.WriteString(s.terminal.Notes(b.notes(state)))
	_, err := io.WriteString(w, s.String())
	return err
}

func (b *Bench) printTotals(s *sheet) {
	t := b.trial
	s.count("Successful requests", &t.Completed)
	s.count("Failed requests", &t.Failed)
	for _, failure := range t.Failures {
		s.count("  "+failure.Kind, &failure.Count)
	}
	if b.plan.Load.MaxConcurrency > 0 {
		s.count("Maximum request concurrency", &b.plan.Load.MaxConcurrency)
	}
	if rate := b.rate(); rate != nil && !rate.IsInf() {
		s.number("Request rate configured (RPS)", (*float64)(rate))
	}
	s.number("Benchmark duration (s)", t.Seconds)
	if t.Completed == 0 {
		return
	}
	s.count("Total input tokens", t.InputTokens)
	s.count("Total generated tokens", t.OutputTokens)
	s.number("Request throughput (req/s)", t.Throughput)
	if !b.plan.Objectives.Empty() {
		s.number("Request goodput (req/s)", b.goodput())
	}
	if b.goodput() != nil {
		s.line("Good of offered (attainment)", page.Cell{Text: report.Share(t.Attainment)})
		s.line("Good of completed", page.Cell{Text: report.Share(t.GoodOfCompleted)})
	}
	s.number("Output token throughput (tok/s)", t.OutputThroughput)
	s.number("Peak output rate (chunks/s)", t.MaxChunkRate)
	s.count("Peak concurrent requests", b.peakConcurrency())
	s.number("Total token throughput (tok/s)", t.TotalTokenThroughput)
}

func (b *Bench) printLatencies(s *sheet) {
	if p := b.trial.Probes; p != nil {
		s.rule("Probe Requests", "-")
		s.count("Probe requests completed", &p.Completed)
		s.count("Probe requests failed", &p.Failed)
		if p.E2EL != nil {
			s.number("Median probe E2EL (ms)", &p.E2EL.P50)
			s.number("P99 probe E2EL (ms)", &p.E2EL.P99)
			s.number("Max probe E2EL (ms)", &p.E2EL.Max)
		}
	}
	if b.trial.Completed == 0 {
		return
	}
	for _, m := range b.chosen() {
		s.rule(m.heading, "-")
		for _, statistic := range b.statistics(m) {
			if statistic.name != "std" {
				s.number(strings.ToUpper(statistic.name[:1])+statistic.name[1:]+" "+m.name+" (ms)", statistic.value)
			}
		}
		if answer := b.trial.Answer; answer != nil && m.key == "ttft" {
			s.number("Median time to the answer (ms)", &answer.P50)
		}
	}
}

func (b *Bench) printClient(s *sheet) {
	t := b.trial
	s.rule("Load Generator", "-")
	s.count("Agents", new(len(t.Agents)))
	if t.ScheduledRate != nil {
		s.number("Scheduled rate (req/s)", t.ScheduledRate)
		s.number("Achieved rate (req/s)", t.AchievedRate)
	}
	if wait := t.SlotWait; wait != nil {
		s.number("Mean client wait for a slot (ms)", &wait.Mean)
		s.number("P99 client wait for a slot (ms)", &wait.P99)
	}
	if lag := t.SendLag; lag != nil {
		s.number("Median send lag (ms)", &lag.P50)
		s.number("P99 send lag (ms)", &lag.P99)
		s.number("Max send lag (ms)", &lag.Max)
	}
	if delay := t.ClientDelay; delay != nil {
		s.line("P99 client delay (ms)", page.Cell{Text: fmt.Sprintf("%.2f (limit %.4g)", delay.P99, t.MaxLag)})
	}
	if t.Cache.State != "" {
		s.line("Prefix cache", page.Cell{Text: string(t.Cache.State)})
	}
}

func (b *Bench) notes(state page.Cell) (notes page.Notes) {
	add := func(about string, tone page.Tone, text string) {
		notes = append(notes, page.Note{About: page.Cell{Text: about, Tone: tone}, Text: text})
	}
	for _, reason := range b.verdict.Reasons {
		add(state.Text, state.Tone, reason)
	}
	for _, failure := range b.trial.Failures {
		if failure.Message != "" && !strings.Contains(strings.Join(b.verdict.Reasons, "\n"), failure.Message) {
			add("first "+failure.Kind, page.Bad, failure.Message)
		}
	}
	for _, label := range b.labels {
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
