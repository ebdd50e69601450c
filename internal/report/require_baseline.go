package report

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// against looks for a resolved drop in goodput at any rate of the baseline.
func (g Gate) against(r *analysis.Report, arm *analysis.Arm, baseline *analysis.Report) (met bool, detail string, err error) {
	before, err := counterpart(r, arm, baseline)
	if err != nil {
		return false, "", err
	}
	if sound, why := undoubted(before, "the baseline is MEASURED"); !sound {
		return false, "", errors.New(why)
	}
	var drops []string
	blindest, anyGood := 0.0, false
	for _, old := range before.Points {
		now, err := pointAt(arm, old.Rate)
		if err != nil {
			return false, "", err
		}
		d := analysis.Differ(&old, now)
		if d.Detectable == nil {
			return false, "", errOneRun
		}
		if err := sameWork(&old, now); err != nil {
			return false, "", err
		}
		if d.Resolved && d.Relative != nil && *d.Relative < -g.limit {
			drops = append(drops, fmt.Sprintf("by %.3g/s (%.1f%%) at %v/s", -d.Mean, -100**d.Relative, d.Rate))
		}
		blindest, anyGood = max(blindest, *d.Detectable), anyGood || old.Good > 0
	}
	switch {
	case !anyGood:
		return false, "", errors.New("no request of the baseline was good, so nothing could drop; choose lower rates or looser objectives")
	case len(drops) > 0:
		return false, "goodput fell " + strings.Join(drops, ", "), nil
	}
	allowed := ""
	if g.limit > 0 {
		allowed = " past what is allowed"
	}
	met, detail = undoubted(arm, fmt.Sprintf("no significant drop%s; at the noisiest rate these runs could miss one of %.3g/s", allowed, blindest))
	return met, detail, nil
}

var errOneRun = errors.New("one run cannot show that a change is significant; sweep both with --runs 3 or more")

// counterpart is the arm of a comparable baseline that arm is set against.
func counterpart(r *analysis.Report, arm *analysis.Arm, baseline *analysis.Report) (*analysis.Arm, error) {
	if err := alike(r, baseline); err != nil {
		return nil, err
	}
	for i, old := range baseline.Arms {
		if old.Name == arm.Name || len(r.Arms) == 1 && len(baseline.Arms) == 1 {
			return &baseline.Arms[i], nil
		}
	}
	return nil, fmt.Errorf("the baseline has no arm named %s", arm.Name)
}

func pointAt(arm *analysis.Arm, rate spec.Number) (*analysis.Point, error) {
	if i := slices.IndexFunc(arm.Points, func(p analysis.Point) bool { return p.Rate == rate }); i >= 0 {
		return &arm.Points[i], nil
	}
	return nil, fmt.Errorf("%s was not measured at the baseline's %v/s; sweep with --baseline", arm.Name, rate)
}

// undoubted covers every rate. It passes over doubts about the capacity, and over short phases, which flatter both runs alike.
func undoubted(arm *analysis.Arm, detail string) (bool, string) {
	return unlessDoubted(true, detail, arm, spec.Number(math.Inf(1)), aboutEstimate, "not_monotone", "short_", "unsettled")
}

// alike refuses a baseline that was offered another load, or scored another way.
func alike(r, baseline *analysis.Report) error {
	if r.Plan == nil {
		return errors.New("result files do not record their workload; a baseline needs two result folders")
	}
	if baseline.State != result.Measured || baseline.Labelled(analysis.LabelUnfinished) {
		return fmt.Errorf("the baseline is unfinished or does not stand (%s); see its own report", baseline.State)
	}
	found := differing(conditions(r), conditions(baseline))
	differences := collect(found, func(d Difference) string {
		return fmt.Sprintf("%s: %s here and %s there", d.Setting, d.Values[0], d.Values[1])
	})
	switch {
	case len(found) == 1 && found[0].Setting == "objectives":
		return fmt.Errorf("the baseline is not comparable: %s; pass --goodput to score both alike", differences[0])
	case len(differences) > 0:
		return fmt.Errorf("the baseline is not comparable: %s; measure with the baseline's settings", strings.Join(differences, "; "))
	}
	return nil
}

// sameWork catches an engine that seems as fast only because it now writes less.
func sameWork(old, now *analysis.Point) error {
	if old.OutputTokens == nil || now.OutputTokens == nil || old.Failed+now.Failed > 0 {
		return nil
	}
	before, after := float64(*old.OutputTokens)/float64(old.Completed), float64(*now.OutputTokens)/float64(now.Completed)
	tolerance := 0.02
	if !slices.EqualFunc(old.Trials, now.Trials, func(a, b *analysis.Trial) bool { return a.WorkloadSHA256 == b.WorkloadSHA256 }) {
		// Other draws of one workload differ by chance: allow four standard errors at a CV of 1.
		tolerance += 4 * math.Sqrt(1/float64(old.Completed)+1/float64(now.Completed))
	}
	if math.Abs(after-before) > tolerance*before {
		return fmt.Errorf("the baseline is not comparable: at %v/s a reply has %.1f tokens here and %.1f there; make both engines honour ignore_eos", old.Rate, after, before)
	}
	return nil
}
