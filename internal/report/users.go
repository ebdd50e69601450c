package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
)

const usersMeaning = "Tokens/s a user is 1 / median TPOT, as InferenceX's interactivity is, so it leaves out the wait for the first token; vLLM's plots count that wait, " +
	"and AIPerf averages each request's own speed. Throughput counts output tokens only; InferenceX's headline adds the input."

// levelText is a rate, or a number of users, without its unit.
func levelText(l spec.Level) string {
	return cmp.Or(when(l.Users > 0, strconv.Itoa(l.Users)), rateText(l.Rate))
}

// levelColumn heads the column of levelText.
func levelColumn(r *analysis.Report, group string) []page.Column {
	if r.ByUsers() {
		return grouped("", "users")
	}
	return grouped(group, loadUnit(r))
}

// unit is what an arm's throughput is shared among: its GPUs if they were given, or else its replicas.
func (s Source) unit(arm string) (name string, count float64) {
	replicas := float64(endpointsOf(s.Report, arm))
	if gpus := s.GPUs[arm]; gpus > 0 {
		return "GPU", replicas * float64(gpus)
	}
	return "replica", replicas
}

// usersAnswer gives the two ends of an arm's frontier.
func usersAnswer(s Source, a page.Answer) page.Answer {
	frontier := slices.DeleteFunc(slices.Clone(s.Report.Arms[a.Color].Points), func(p analysis.Point) bool { return !*cmp.Or(p.OnFrontier, new(false)) })
	if len(frontier) == 0 {
		a.Verb = "has no speeds: they need token counts from the server, and replies of two tokens or more that come as a stream."
		return a
	}
	unit, count := s.unit(a.Arm)
	slices.SortFunc(frontier, func(p, q analysis.Point) int { return cmp.Compare(*p.Output, *q.Output) })
	fastest, fullest := frontier[0], frontier[len(frontier)-1]
	a.Verb, a.Figure = "made up to", thousands(*fullest.Output/count)+" output tokens/s a "+unit
	a.Rest = fmt.Sprintf("with %s, each at %s tokens/s.", fullest.Level(), thousands(*fullest.PerUser))
	a.Lines = cells(when(len(frontier) > 1, fmt.Sprintf("A user was fastest at %s tokens/s, with %s and %s tokens/s a %s.",
		thousands(*fastest.PerUser), fastest.Level(), thousands(*fastest.Output/count), unit)))
	return a
}

// usersBlocks follow the answer of a sweep over users.
func usersBlocks(s Source, full bool) []page.Block {
	r := s.Report
	meaning := page.Cell{Text: usersMeaning, Tone: page.Muted}
	if !full {
		return []page.Block{usersTable(s), meaning, firstNotes(append(caveats(r), setAside(r)...), 4),
			page.Cell{Text: "loadline report --full adds every latency and the provenance.", Tone: page.Muted}}
	}
	return []page.Block{
		page.Charts{Charts: []*page.Chart{frontierChart(s)},
			Caption: "Up and to the right is better. Each point bears its number of users, and its bars are 95% intervals. A hollow point is off its arm's frontier."},
		page.Section{Title: "Results", Blocks: []page.Block{usersTable(s), meaning, latencyTable(r), failures(r), fold("Tokens and the client's own figures", false, tokensTable(r), clientTable(r))}},
		classesSection(r), caveatsSection(r), provenanceSection(s), attemptsSection(r),
	}
}

func usersTable(s Source) *page.Table {
	r := s.Report
	unit, _ := s.unit(r.Arms[0].Name)
	speed := func(figure *float64, interval *analysis.Interval, among float64) []page.Cell {
		if interval == nil {
			return cells(thousands(value(figure)/among), unknown)
		}
		return cells(thousands(*figure/among), thousands(interval.Low/among)+"–"+thousands(interval.High/among))
	}
	return byRow(r, func(w row) []page.Cell {
		_, count := s.unit(w.arm)
		note := remark(r, w)
		if note.Text == "" && !*cmp.Or(w.OnFrontier, new(true)) {
			note = page.Cell{Text: "off the frontier", Tone: page.Muted}
		}
		return slices.Concat(speed(w.PerUser, w.PerUserInterval, 1), speed(w.Output, w.OutputInterval, count),
			cells(p50(w.TTFT), p99(w.TTFT), Share(w.Attainment)), []page.Cell{note})
	}, grouped("a user", "tokens/s", "95%"), grouped("a "+unit, "tokens/s", "95%"), grouped("TTFT ms", "p50", "p99"), grouped("", "good"), words(""))
}

func frontierChart(s Source) *page.Chart {
	r := s.Report
	unit, _ := s.unit(r.Arms[0].Name)
	c := &page.Chart{
		Title: "Throughput against speed, closed loop",
		X:     page.Axis{Name: "tokens/s a user (1 / median TPOT)"}, Y: page.Axis{Name: "output tokens/s a " + unit},
	}
	for i, arm := range r.Arms {
		_, count := s.unit(arm.Name)
		frontier := page.Line{Label: page.Shorten(arm.Name, 64), Color: i, Stroke: page.Solid, Dots: true}
		beaten := page.Line{Color: i, Stroke: page.Solid, Dots: true}
		for _, p := range arm.Points {
			if p.OnFrontier == nil {
				continue
			}
			x, y := cmp.Or(p.PerUserInterval, &analysis.Interval{}), cmp.Or(p.OutputInterval, &analysis.Interval{})
			point := page.Point{
				X: *p.PerUser, Left: x.Low, Right: x.High, Y: *p.Output / count, Low: y.Low / count, High: y.High / count,
				Hollow: !*p.OnFrontier, Label: when(len(r.Arms) <= mostAnswers, strconv.Itoa(p.Users)),
			}
			if *p.OnFrontier {
				frontier.Points = append(frontier.Points, point)
			} else {
				beaten.Points = append(beaten.Points, point, page.Point{X: point.X, Y: math.NaN()})
			}
		}
		slices.SortFunc(frontier.Points, func(a, b page.Point) int { return cmp.Compare(a.X, b.X) })
		c.Lines = append(c.Lines, frontier, beaten)
	}
	return c
}
