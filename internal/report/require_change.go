package report

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/stats"
)

// defaultAllowance is the loss that a gate against a baseline lets through.
const defaultAllowance = 0.05

// The gates on a change from a baseline. A latency's is such as ttft-p99-rise.
const (
	capacityDrop = "capacity-drop"
	goodputDrop  = "goodput-drop"
)

var latencyRise = regexp.MustCompile(`^(ttft|tpot|itl|e2el)-p(50|90|95|99)-rise$`)

func onChange(name string) bool {
	return name == capacityDrop || name == goodputDrop || latencyRise.MatchString(name)
}

// Change is a figure against a baseline's, as a share of that. Each end holds with 95% confidence, and is nil where nothing bounds it.
type Change struct {
	Value float64  `json:"value"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
	// Decides is about how long each side must be measured for, where the answer is undecided.
	Decides float64 `json:"decides_s,omitzero"`
}

// change answers a gate with pass, regressed or undecided.
func (g Gate) change(answer *GateResult, r *analysis.Report, arm *analysis.Arm, baseline *analysis.Report) error {
	old, err := counterpart(r, arm, baseline)
	if err != nil {
		return err
	}
	loss, err := g.loss(r, old, arm)
	if err != nil {
		return err
	}
	decision, times := loss.Decide(g.limit)
	c := &Change{Value: loss.Value, Low: finite(loss.Low), High: finite(loss.High), Decides: times * max(engineTime(arm), engineTime(old))}
	figure := strings.ReplaceAll(strings.TrimSuffix(g.name, "-rise"), "-", " ")
	if name, drops := strings.CutSuffix(g.name, "-drop"); drops {
		figure, c.Value, c.Low, c.High = name, -loss.Value, finite(-loss.High), finite(-loss.Low)
	}
	detail := fmt.Sprintf("%s changed by %s%s (%s to %s), where a loss of %g%% is allowed",
		figure, percentChange(&c.Value), when(loss.Rate > 0, fmt.Sprintf(" at %v/s", loss.Rate)), percentChange(c.Low), percentChange(c.High), 100*g.limit)
	switch outrun := cmp.Or(old.Findings.Find("estimate_outrun"), arm.Findings.Find("estimate_outrun")); {
	case outrun != nil: // such estimates of one unchanged engine can differ by half
		decision, c.Decides = analysis.Undecided, 0
		detail += ", but that is in doubt: " + outrun.Text
	case decision == analysis.Pass:
		var sound bool
		if sound, detail = g.sound(old, arm, detail); !sound {
			decision = analysis.Undecided
		}
	case decision == analysis.Undecided && times == 0:
		detail += "; a capacity that is only a lower bound cannot decide it, so raise --max-rate or add agents"
	case decision == analysis.Undecided:
		more := fmt.Sprintf("--runs %g", times*float64(r.Plan.Load.Runs))
		if r.Kind.Steered() {
			reached := (*arm.Estimate.High - arm.Estimate.Low) / 2 / arm.Estimate.Rate
			more = fmt.Sprintf("--precision %.2g%% --num-prompts %.0f", 100*reached/math.Sqrt(times), 1.5*times*float64(arm.Estimate.Requests))
		}
		detail += fmt.Sprintf("; about %v of each would decide it: continue both folders with %s", (time.Duration(c.Decides) * time.Second).Round(10*time.Second), more)
	}
	answer.Met, answer.Answer, answer.Change, answer.Detail = decision == analysis.Pass, decision, c, detail
	return nil
}

func (g Gate) loss(r *analysis.Report, old, arm *analysis.Arm) (analysis.Loss, error) {
	if g.name == capacityDrop {
		if old.Estimate == nil {
			return analysis.Loss{}, errors.New("the baseline has no estimate of its capacity; measure both with capacity or sweep")
		}
		for _, a := range []*analysis.Arm{old, arm} {
			if len(a.Points) == 0 {
				return analysis.Loss{}, fmt.Errorf("%s has no figures", a.Name)
			}
		}
		if arm.Estimate == nil && arm.Findings.Find(analysis.NoCapacity) == nil {
			return analysis.Loss{}, fmt.Errorf("%s has no estimate of its capacity; see its report, and measure it for longer or at lower rates", arm.Name)
		}
		return analysis.CapacityLoss(old.Estimate, arm.Estimate), sameWork(busiest(old), busiest(arm))
	}
	if !r.Kind.Grid() {
		return analysis.Loss{}, errors.New("it compares repeated runs of the same rates; measure both with sweep")
	}
	// Past the capacity, a latency only says how long the trial was.
	var rates []analysis.Paired
	for i := range old.Points {
		if was := &old.Points[i]; was.Passes {
			now, err := pointAt(arm, was.Rate)
			if err != nil {
				return analysis.Loss{}, err
			}
			pair, err := g.pair(was, now)
			if err != nil {
				return analysis.Loss{}, err
			}
			rates = append(rates, pair)
		}
	}
	if len(rates) == 0 {
		return analysis.Loss{}, errors.New("the baseline carried none of its rates; choose lower rates or looser objectives")
	}
	sign := 1.0
	if g.name == goodputDrop {
		sign = -1
	}
	return analysis.PairedLoss(rates, sign, g.limit), nil
}

func busiest(arm *analysis.Arm) *analysis.Point {
	return new(slices.MaxFunc(arm.Points, func(a, b analysis.Point) int { return a.Completed - b.Completed }))
}

// pair sets each run beside the baseline's of the same number, which had the same arrivals.
func (g Gate) pair(was, now *analysis.Point) (analysis.Paired, error) {
	p := analysis.Paired{Rate: was.Rate}
	for _, old := range was.Trials {
		if i := slices.IndexFunc(now.Trials, func(t *analysis.Trial) bool { return t.Run == old.Run }); i >= 0 {
			before, after := g.figure(&old.Figures), g.figure(&now.Trials[i].Figures)
			if !(before > 0) || math.IsNaN(after) {
				return p, fmt.Errorf("a run at %v/s has no such figure", was.Rate)
			}
			p.Old, p.Now = append(p.Old, before), append(p.Now, after)
		}
	}
	if len(p.Old) < 2 {
		return p, errOneRun
	}
	return p, sameWork(was, now)
}

func (g Gate) figure(f *analysis.Figures) float64 {
	parts := latencyRise.FindStringSubmatch(g.name)
	if parts == nil {
		return value(f.Goodput)
	}
	d := latency{metric: stats.Metric(parts[1])}.of(f)
	return map[string]float64{"50": d.P50, "90": d.P90, "95": d.P95, "99": d.P99}[parts[2]]
}

// sound withholds a pass that either report doubts, or that failed requests may have earned.
func (g Gate) sound(old, arm *analysis.Arm, detail string) (bool, string) {
	if g.name == capacityDrop {
		met, detail := unlessDoubted(true, detail, old, spec.Number(old.Estimate.Rate))
		return unlessDoubted(met, detail, arm, spec.Number(arm.Estimate.Rate))
	}
	for _, was := range old.Points {
		// Latencies are those of completed requests, so shedding the slow ones improves them.
		if now, err := pointAt(arm, was.Rate); err == nil && was.Passes && float64(now.Failed)/float64(now.Offered) > float64(was.Failed)/float64(was.Offered)+0.005 {
			return false, fmt.Sprintf("%s, but %d requests failed at %v/s, against %d", detail, now.Failed, was.Rate, was.Failed)
		}
	}
	if sound, why := undoubted(old, detail); !sound {
		return false, why
	}
	return undoubted(arm, detail)
}

// engineTime is about the seconds of load behind an arm's figures.
func engineTime(arm *analysis.Arm) (seconds float64) {
	for _, p := range arm.Points {
		for _, t := range p.Trials {
			seconds += float64(t.LeadInRequests+t.Offered+t.TailRequests) / float64(t.Rate)
		}
	}
	return seconds
}

func finite(x float64) *float64 {
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return nil
	}
	return &x
}

func percentChange(share *float64) string {
	if share == nil {
		return "unknown"
	}
	return fmt.Sprintf("%+.1f%%", 100**share)
}

// changeChart shows each gate's change with its interval, in the order of the list above it.
func changeChart(s Source) page.Charts {
	c := &page.Chart{Title: "Change from the baseline", X: page.Axis{Name: "gate"}, Y: page.Axis{Name: "% of the baseline"}, Rule: &page.Rule{Label: "baseline", Y: 100}}
	for _, answer := range s.Gates {
		if change, n := answer.Change, len(c.Lines); change != nil {
			percent := func(share *float64) float64 { return 100 + 100**cmp.Or(share, &change.Value) }
			c.Lines = append(c.Lines, page.Line{Label: fmt.Sprintf("%d: %s %s", n+1, page.Shorten(answer.Arm, 24), answer.Gate), Color: n, Stroke: page.Solid, Dots: true,
				Points: []page.Point{{X: float64(n + 1), Y: percent(nil), Low: percent(change.Low), High: percent(change.High), Hollow: answer.Answer == analysis.Undecided}}})
		}
	}
	return page.Charts{Charts: []*page.Chart{c}, Caption: "Each end of a bar holds with 95% confidence. A hollow point is undecided."}
}
