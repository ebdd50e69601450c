package study

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/workload"
)

// Text is the forecast for people to read.
func (f *Forecast) Text() string {
	var b strings.Builder
	if f.Trace != nil {
		writeTrace(&b, f.Trace)
	}
	if s := f.Sweep; s != nil {
		fmt.Fprintf(&b, "Time\n  capacity  About %s, and at most %s.\n", plain.Roughly(f.Capacity.Seconds), plain.Roughly(f.Capacity.MostSeconds))
		fmt.Fprintf(&b, "  sweep     About %s: %sarms %d x rates %d x runs %d, with %d requests in each window.\n\n",
			plain.Roughly(s.Seconds), map[bool]string{true: "a search, then "}[s.Searched], s.Arms, s.Trials/s.Arms/s.Runs, s.Runs, s.Requests)
		f.writeLoads(&b)
	}
	f.writeEffects(&b)
	fmt.Fprintf(&b, "\nTail percentiles\n  A p99 needs %d completions to have ten beyond it. With fewer than %d, even the maximum may lie below it.\n",
		f.P99Completions, f.P99Fewest)
	if f.Goodput != "" {
		fmt.Fprintf(&b, "\nObjectives\n  --goodput %s\n", f.Goodput)
	}
	if f.Mu == nil {
		b.WriteString("\nGive --mu, the engine's throughput in requests a second, to size the warm-up and the sweep's time.\n")
	}
	return b.String()
}

// table writes rows of cells that end in tabs, aligned to the right.
func table(b *strings.Builder, rows ...string) {
	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(w, strings.Join(rows, "\n"))
	w.Flush()
}

func (f *Forecast) writeLoads(b *strings.Builder) {
	fmt.Fprintf(b, "Warm-up, for an M/M/1 queue that serves %g requests/s\n", *f.Mu)
	rows := []string{"rho\trate/s\tt_rel\t3 t_rel\trequests\tin flight\tlead-in\ttrial\t"}
	for _, l := range f.Warmup {
		rows = append(rows, fmt.Sprintf("%g\t%.6g\t%.2f s\t%.2f s\t%d\t%d\t%d\t%s\t",
			l.Rho, l.Lambda, l.Relaxation, l.Warm, l.WarmRequests, l.RefillRequests, l.LeadInRequests, plain.Roughly(l.TrialSeconds)))
	}
	table(b, rows...)
	b.WriteString("  In flight is the refill that Little's law gives, which alone is too short for the queue to settle.\n" +
		"  Lead-in is what sweep discards before each window, with rho held at 0.9 or less.\n\n")
}

func (f *Forecast) writeEffects(b *strings.Builder) {
	fmt.Fprintf(b, "Least difference between arms that runs can show, at a CV of %.4g%% (5%% significance, 80%% power)\n", 100*f.CV)
	rows := []string{"runs\tnormal\tStudent t\t"}
	for _, e := range f.Effects {
		rows = append(rows, fmt.Sprintf("%d\t%.1f%%\t%.1f%%\t", e.Runs, 100*e.Normal, 100*e.Student))
	}
	table(b, rows...)
	fmt.Fprintf(b, "  A difference of %.4g%% needs %d runs of each arm, or %d by Student's t, which allows for not knowing the CV.\n",
		100*f.Target, f.RunsNeeded, f.RunsNeededT)
}

func writeTrace(b *strings.Builder, t *workload.TraceSummary) {
	line := func(name, format string, args ...any) {
		fmt.Fprintf(b, "  %-14s%s\n", name, fmt.Sprintf(format, args...))
	}
	b.WriteString("Trace\n")
	line("requests", "%d over %s, with %d skipped", t.Requests, plain.Roughly(t.DurationS), t.Skipped)
	switch {
	case t.Rate == nil:
		line("rate", "unknown")
	case t.PeakRate == nil:
		line("rate", "%.4g/s", *t.Rate)
	default:
		line("rate", "%.4g/s, and %.4g/s in the busiest minute", *t.Rate, *t.PeakRate)
	}
	switch {
	case t.GapCV == nil:
		line("burstiness", "unknown")
	case t.Burstiness == nil:
		line("burstiness", "--burstiness inf: the gaps are even")
	default:
		line("burstiness", "--burstiness %.3g: the CV of the gaps is %.3g, and 1 for Poisson", *t.Burstiness, *t.GapCV)
	}
	if t.Simultaneous > 1 {
		line("bunching", "up to %d requests at one instant", t.Simultaneous)
	}
	if t.PrefixReuse == nil {
		line("prefix reuse", "unknown: the trace names no prefix blocks")
	} else {
		line("prefix reuse", "%.1f%% of prompt tokens, in blocks of %d", 100**t.PrefixReuse, t.BlockSize)
	}
	lengths := func(name string, d workload.Distribution) string {
		return fmt.Sprintf("%s\t%.0f\t%d\t%.0f\t%.0f\t%.0f\t%d\t", name, d.Mean, d.Min, d.P50, d.P90, d.P99, d.Max)
	}
	table(b, "tokens\tmean\tmin\tp50\tp90\tp99\tmax\t", lengths("input", t.Input), lengths("output", t.Output))
	for _, warning := range t.Warnings {
		line("note", "%s", plain.Line(warning))
	}
	b.WriteString("\n")
}
