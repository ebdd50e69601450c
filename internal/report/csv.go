package report

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
)

// writeCSV writes a row for each arm and rate. An unknown figure is an empty cell.
func writeCSV(w io.Writer, sources []Source) error {
	if slices.ContainsFunc(sources, func(s Source) bool { return s.foreign() != sources[0].foreign() }) {
		return errors.New("one table cannot hold both loadline's figures and another client's, which are defined differently; report them apart")
	}
	byUsers := slices.ContainsFunc(sources, func(s Source) bool { return s.Report.ByUsers() })
	blank := Source{Report: &analysis.Report{}}
	table := [][]string{csvLine(blank, row{Point: &analysis.Point{}}, byUsers).names}
	for _, source := range sources {
		for _, line := range rows(source.Report) {
			table = append(table, csvLine(source, line, byUsers).values)
		}
	}
	return csv.NewWriter(w).WriteAll(table)
}

// csvRow is one line of a table, with the name of each column.
type csvRow struct{ names, values []string }

func (r *csvRow) add(name, value string) {
	r.names, r.values = append(r.names, name), append(r.values, value)
}

// text keeps a spreadsheet from taking outside text for a formula, even if it splits cells at semicolons.
func (r *csvRow) text(name, value string) {
	parts := strings.Split(plain.Line(value), ";")
	for i, part := range parts {
		if trimmed := strings.TrimLeft(part, ` "`); trimmed != "" && strings.ContainsRune("=+-@＝＋－＠", []rune(trimmed)[0]) {
			parts[i] = "'" + part
		}
	}
	r.add(name, strings.Join(parts, ";"))
}

func (r *csvRow) number(name string, v float64) {
	r.add(name, when(!math.IsNaN(v), strconv.FormatFloat(v, 'f', -1, 64)))
}

func csvLine(s Source, w row, byUsers bool) (line csvRow) {
	r := s.Report
	counted := func(name string, n int) { line.add(name, when(w.Runs > 0, strconv.Itoa(n))) }
	line.text("arm", w.arm)
	line.add("rate", w.Rate.String())
	line.add("runs", strconv.Itoa(w.Runs))
	line.text("state", string(w.State))
	counted("offered", w.Offered)
	counted("completed", w.Completed)
	counted("failed", w.Failed)
	line.text("failures", join(" ", collect(w.Failures, func(f analysis.Failure) string { return f.Kind + ":" + strconv.Itoa(f.Count) })...))
	line.add("good", when(w.Goodput != nil, strconv.Itoa(w.Good)))
	line.number("throughput", value(w.Throughput))
	line.number("goodput", value(w.Goodput))
	spread := cmp.Or(w.GoodputSpread, &analysis.Spread{Interval: analysis.Interval{Low: math.NaN(), High: math.NaN()}})
	line.number("goodput_low", spread.Low)
	line.number("goodput_high", spread.High)
	line.number("goodput_cv", value(spread.CV))
	line.number("good_of_completed", value(w.GoodOfCompleted))
	line.number("attainment", value(w.Attainment))
	for _, l := range latencies {
		for i, ms := range percentiles(l.of(&w.Figures)) {
			line.number(string(l.metric)+"_"+percentileNames[i]+"_ms", ms)
		}
	}
	line.number("output_throughput", value(w.OutputThroughput))
	line.number("seconds", value(w.Seconds))
	line.text("denominator", r.Denominator)
	line.add("queue_growing", when(w.Runs > 0 && r.Plan != nil, strconv.FormatBool(w.Growing)))
	line.text("purpose", string(cmp.Or(w.stage, result.Measure)))
	line.text("objectives", scoringText(r))
	line.text("labels", join("|", labelNames(r)...))
	line.text("report_state", string(r.State))
	line.text("source", s.Name())
	if byUsers {
		line.add("users", when(w.Users > 0, strconv.Itoa(w.Users)))
		line.number("tokens_per_user_s", value(w.PerUser))
		line.number("output_tokens_s", value(w.Output))
	}
	work := cmp.Or(w.Work, &analysis.Work{})
	line.text("work_unit", work.Unit)
	line.number("work_throughput", value(work.Throughput))
	return line
}
