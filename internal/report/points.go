package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

// row is a line of the results: an arm at one rate, or one stage of a carry-over.
type row struct {
	arm string
	// stage is "" at a rate.
	stage result.Purpose
	*analysis.Point
}

func rows(r *analysis.Report) (all []row) {
	for _, arm := range r.Arms {
		for i := range arm.Points {
			all = append(all, row{arm.Name, "", &arm.Points[i]})
		}
	}
	for _, c := range r.Carryover {
		for _, t := range []*analysis.Trial{c.First, c.Repeat, c.Flushed} {
			if t != nil {
				all = append(all, row{c.Arm, t.Purpose, pointOf(t)})
			}
		}
	}
	return all
}

func pointOf(t *analysis.Trial) *analysis.Point {
	return &analysis.Point{
		Rate: t.Rate, Runs: 1, Verdict: t.Verdict, Figures: t.Figures, Growing: t.Growing, Agents: t.Agents, Endpoints: t.Endpoints,
		Trials: []*analysis.Trial{t},
	}
}

// name is what tells a row from the others of its arm.
func (w row) name() string { return cmp.Or(string(w.stage), levelText(w.Level())) }

// where names a row in a sentence.
func (w row) where() string {
	if w.Users > 0 {
		return w.arm + " with " + w.Level().String()
	}
	return w.arm + " at " + rateText(w.Rate) + cmp.Or(when(w.Sessions != nil, " sessions/s"), " req/s") + when(w.stage != "", ", "+string(w.stage))
}

// trials lists those that are in a figure.
func trials(r *analysis.Report) (all []*analysis.Trial) {
	for _, w := range rows(r) {
		all = append(all, w.Trials...)
	}
	return all
}

// attempts lists every attempt, in the order that they ran.
func attempts(r *analysis.Report) []*analysis.Trial {
	all := slices.Concat(r.Search, r.SetAside, trials(r))
	slices.SortFunc(all, func(a, b *analysis.Trial) int { return a.Seq - b.Seq })
	return slices.CompactFunc(all, func(a, b *analysis.Trial) bool { return a.Seq == b.Seq })
}

func trialName(r *analysis.Report, t *analysis.Trial) string {
	return join(", ", t.Arm+" at "+cmp.Or(when(t.Users > 0, t.Level().String()), rateText(t.Rate)+" "+loadUnit(r)), when(r.Kind.Steady() || r.Kind.Staged(), runName(t)),
		when(t.Attempt > 1 || t.State != result.Measured && r.Kind.Steady(), "attempt "+strconv.Itoa(t.Attempt)))
}

func runName(t *analysis.Trial) string {
	return cmp.Or(when(t.Purpose == result.Measure, "run "+strconv.Itoa(t.Run)), string(t.Purpose))
}

// armColor is the arm's position, which it keeps in every table and chart.
func armColor(r *analysis.Report, name string) int {
	return max(0, slices.IndexFunc(r.Arms, func(arm analysis.Arm) bool { return arm.Name == name }))
}

func armCell(r *analysis.Report, name string) page.Cell {
	return page.Cell{Text: name, Tone: page.Color(armColor(r, name))}
}

func measuredRates(r *analysis.Report) (rates []spec.Number) {
	for _, w := range rows(r) {
		if w.Runs > 0 {
			rates = append(rates, w.Rate)
		}
	}
	slices.Sort(rates)
	return slices.Compact(rates)
}

// inDepth lists the rows that are shown in depth: those at the rate asked for, or else at the highest
// that every arm with a capacity can carry. Where each arm had rates of its own, it is each one's longest.
func inDepth(r *analysis.Report, asked float64) ([]row, error) {
	if asked == 0 && r.Kind.Steered() {
		longest := rows(r)
		slices.SortStableFunc(longest, func(a, b row) int { return cmp.Or(armColor(r, a.arm)-armColor(r, b.arm), b.Completed-a.Completed) })
		return slices.CompactFunc(longest, func(a, b row) bool { return a.arm == b.arm }), nil
	}
	rates := measuredRates(r)
	at := slices.IndexFunc(rates, func(rate spec.Number) bool { return sameRate(rate, asked) })
	if at < 0 && asked != 0 {
		return nil, fmt.Errorf("--rate %v was not measured; its rates are: %s", asked, join(" ", collect(rates, rateText)...))
	}
	for _, arm := range r.Arms {
		if c := capacityOf(&arm); asked == 0 && c != nil {
			above, _ := slices.BinarySearch(rates, spec.Number(math.Nextafter(c.Rate, math.Inf(1))))
			if i := max(above-1, 0); at < 0 || i < at {
				at = i
			}
		}
	}
	return slices.DeleteFunc(rows(r), func(w row) bool { return len(rates) > 0 && w.Rate != rates[max(at, 0)] }), nil
}

// atRate ends the title of a part that shows only those rows.
func atRate(r *analysis.Report, focus []row) string {
	rates := distinct(nil, collect(focus, func(w row) string { return rateText(w.Rate) })...)
	return when(len(rates) > 0 && r.Kind.Steady(), ", at "+plain.Some(rates, 4)+" "+loadUnit(r))
}

// latency is one of the four latencies, under its names.
type latency struct {
	metric      stats.Metric
	short, long string
}

var latencies = []latency{
	{stats.TTFT, "TTFT", "Time to first token"},
	{stats.TPOT, "TPOT", "Time per output token"},
	{stats.ITL, "ITL", "Gap between chunks"},
	{stats.E2EL, "E2EL", "End-to-end latency"},
}

func (l latency) of(p *analysis.Figures) *analysis.Distribution {
	return orUnknown(map[stats.Metric]*analysis.Distribution{stats.TTFT: p.TTFT, stats.TPOT: p.TPOT, stats.ITL: p.ITL, stats.E2EL: p.E2EL}[l.metric])
}

// limit is NaN where there is no objective.
func (l latency) limit(o stats.Objectives) float64 {
	return value(map[stats.Metric]*float64{stats.TTFT: o.TTFT, stats.TPOT: o.TPOT, stats.E2EL: o.E2EL}[l.metric])
}

// orUnknown gives NaN for the percentiles of no samples.
func orUnknown(d *analysis.Distribution) *analysis.Distribution {
	return cmp.Or(d, &analysis.Distribution{P50: math.NaN(), P90: math.NaN(), P95: math.NaN(), P99: math.NaN(), Max: math.NaN()})
}

// percentiles are those that tables show, and percentileNames their names.
func percentiles(d *analysis.Distribution) []float64 { return []float64{d.P50, d.P90, d.P99} }

var percentileNames = []string{"p50", "p90", "p99"}

func p50(d *analysis.Distribution) string { return Figure(orUnknown(d).P50) }
func p99(d *analysis.Distribution) string { return Figure(orUnknown(d).P99) }

// objectivesText says what makes a request good.
func objectivesText(o stats.Objectives) string {
	return join(", ", collect(latencies, func(l latency) string {
		return when(!math.IsNaN(l.limit(o)), l.short+" ≤ "+spec.Number(l.limit(o)).String()+" ms")
	})...)
}
