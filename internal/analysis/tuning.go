package analysis

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// Tuning is the answer of a tune. Each arm has its own Setting, and the comparison has the ranking.
type Tuning struct {
	// Winner is "" until a setting is chosen, and where the settings cannot be compared.
	Winner string `json:"winner"`
	// Command starts the winner. It is quoted for a POSIX shell, and has no keys.
	Command string `json:"command"`
	// Tied names the settings that were not shown to be behind the winner.
	Tied []string `json:"tied"`
	// Fresh is the winner's capacity on traffic that had no part in choosing it, and is then its
	// Estimate; nil if that was not measured. Selection is the estimate for which it was chosen.
	Fresh     *Estimate `json:"fresh"`
	Selection *Estimate `json:"selection"`
}

// HighestRatio is the upper end of the 95% interval of a's capacity over b's.
func HighestRatio(a, b capacity.Result) float64 {
	return *cmp.Or(ratioOf(bareEstimate(a), bareEstimate(b)).High, new(math.Inf(1)))
}

// failedSetting has no figures, whatever it carried before it died.
func (b *builder) failedSetting(planned *spec.Arm) Arm {
	for i := range b.Attempts {
		if b.Attempts[i].Arm == planned.Name {
			trial, _ := b.judge(&b.Attempts[i])
			trial.Findings.reject(measured, "setting_failed", nil)
			b.report.SetAside = append(b.report.SetAside, trial)
		}
	}
	arm := Arm{Name: planned.Name, Findings: quote(result.Failed, planned.Setting.Failure)}
	arm.State = result.Failed
	return arm
}

// freshTrials are those that an arm's estimate rests on. The best of many estimates
// is likely to be a lucky one, so a winner's rests only on trials that ran after it was chosen.
func (b *builder) freshTrials(arm *Arm, trials []*Trial) []*Trial {
	planned := b.Plan.Arm(arm.Name)
	if !planned.Won() {
		return trials
	}
	of := func(purpose result.Purpose) []*Trial {
		return slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return t.Purpose != purpose })
	}
	earlier, later := of(result.Estimate), of(result.Confirm)
	selection, fresh := estimateCapacity(b.Plan, earlier), estimateCapacity(b.Plan, later)
	b.report.Tuning = &Tuning{Winner: arm.Name, Command: planned.Setting.Command}
	if selection.Rate > 0 {
		b.report.Tuning.Selection = bareEstimate(selection)
	}
	// A search that was cut short has only the low rates that it began with.
	ended := planned.Stopped != "" && planned.Stopped != string(capacity.OutOfTime)
	if !ended && (fresh.Kind != capacity.Bounded || planned.Stopped == "") {
		arm.Findings.doubt(0, "winner_unconfirmed", nil)
		return earlier
	}
	if fresh.Rate == 0 {
		arm.Findings.doubt(0, "winner_fell", nil)
		return earlier
	}
	b.report.Tuning.Fresh = bareEstimate(fresh)
	return later
}

// compareSettings sets every other setting against the winner, or until there is one against the best so far.
func (b *builder) compareSettings() *Comparison {
	r, c := b.report, &Comparison{}
	r.Tuning = cmp.Or(r.Tuning, &Tuning{})
	var ranked []*Arm
	for i := range r.Arms {
		arm := &r.Arms[i]
		if arm.Setting = &b.Plan.Arms[i].Setting; arm.Estimate != nil {
			ranked = append(ranked, arm)
		}
	}
	won := func(a *Arm) int { return one(a.Name == r.Tuning.Winner) }
	slices.SortStableFunc(ranked, func(a, b *Arm) int { return cmp.Or(won(b)-won(a), cmp.Compare(b.Estimate.Rate, a.Estimate.Rate)) })
	for _, arm := range ranked[min(1, len(ranked)):] {
		c.checkTokens(ranked[0], arm)
		c.checkSetUp(b.Plan, ranked[0], arm)
	}
	if c.State = c.Findings.state(); c.State == measured && len(ranked) > 0 {
		c.Ranking = place(ranked)
	}
	if len(c.Ranking) == 0 || c.Ranking[0].Arm != r.Tuning.Winner {
		r.Tuning = &Tuning{}
		return c
	}
	if r.Tuning.Fresh != nil {
		r.Tuning.Fresh = ranked[0].Estimate
	}
	for i := 1; i < len(c.Ranking); i++ {
		rank := c.Ranking[i]
		if rank.Place == 1 {
			r.Tuning.Tied = append(r.Tuning.Tied, rank.Arm)
		}
		if rank.Low > 1 {
			ranked[0].Findings.doubt(0, "winner_overtaken", Values{"by": rank.Arm})
		}
	}
	return c
}

// outOfTheRunning says that a finding only tells how roughly a setting that lost was measured.
func (r *Report) outOfTheRunning(arm string, f Finding) bool {
	rough := strings.HasPrefix(string(f.Code), "estimate_") || f.Code == NoCapacity
	return rough && r.Tuning != nil && r.Tuning.Winner != "" && r.Tuning.Winner != arm
}
