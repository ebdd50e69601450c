package report

import (
	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
)

// row is a line of the results: an arm at one rate, or one trial of a carry-over.
type row struct {
	arm     int
	purpose result.Purpose
	*analysis.Point
}

func rows(r *analysis.Report) (all []row) {
	for i, arm := range r.Arms {
		for j := range arm.Points {
			all = append(all, row{i, result.Measure, &arm.Points[j]})
		}
	}
	if r.Kind.Staged() {
		for arm, t := range trials(r) {
			all = append(all, row{arm, t.Purpose, &analysis.Point{
				Rate: t.Rate, Runs: 1, Verdict: t.Verdict, Figures: t.Figures, Growing: t.Growing, Agents: t.Agents, Endpoints: t.Endpoints,
			}})
		}
	}
	return all
}

// name is what tells a row from the others of its arm.
func (w row) name() string {
	if w.purpose != result.Measure {
		return string(w.purpose)
	}
	return rateText(w.Rate)
}

// where names a row in a sentence.
func (w row) where(r *analysis.Report) string {
	if w.purpose != result.Measure {
		return r.Arms[w.arm].Name + ", " + w.name()
	}
	return r.Arms[w.arm].Name + " at " + w.name() + " req/s"
}

// banded makes a table with a band for each arm. The columns and cells follow the one that names the row.
func banded(r *analysis.Report, columns []page.Column, cellsOf func(row) []page.Cell) page.Table {
	first := page.Column{Group: "rate", Name: "req/s"}
	if r.Kind.Staged() {
		first = page.Column{Name: "trial", Words: true}
	}
	table := page.Table{Columns: append([]page.Column{first}, columns...)}
	for i, arm := range r.Arms {
		table.Bands = append(table.Bands, page.Band{Title: when(len(r.Arms) > 1 || r.Kind.Steady(), arm.Name), Color: i})
	}
	for _, w := range rows(r) {
		if rest := cellsOf(w); rest != nil {
			table.Bands[w.arm].Rows = append(table.Bands[w.arm].Rows, append(cells(w.name()), rest...))
		}
	}
	return table
}

func grouped(group string, names ...string) (columns []page.Column) {
	for _, name := range names {
		columns = append(columns, page.Column{Group: group, Name: name})
	}
	return columns
}
