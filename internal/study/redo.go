package study

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// markRedone sets aside the standing attempts that the request chooses, so that their trials are pending again.
func (r *resolved) markRedone() error {
	for _, choice := range r.request.Redo {
		if !r.frozen || !r.plan.Kind.Grid() {
			return errors.New("--redo repeats trials of a stored sweep; name its folder with --out")
		}
		matched := false
		for _, a := range r.stored.Attempts {
			// The estimate rests on the search too, so that goes with the whole of an arm. It is not repeated.
			whole := choice == "all" || choice == a.Arm
			if !whole && (a.Purpose != result.Measure || !chooses(choice, a.Trial)) {
				continue
			}
			// Otherwise the trial would be set aside and not repeated.
			if len(r.request.Arms) > 0 && !r.names(a.Arm) {
				continue
			}
			if matched = matched || a.Purpose == result.Measure; a.Verdict.State == result.Measured && !slices.Contains(r.plan.Redone, a.Seq) {
				r.plan.Redone = append(r.plan.Redone, a.Seq)
			}
		}
		if !matched {
			last := r.stored.Attempts[len(r.stored.Attempts)-1]
			return fmt.Errorf("--redo %s matches no stored trial of this command's arms; write ARM, RATE, ARM@RATE or ARM@RATE/RUN, such as %s@%v/%d",
				choice, last.Arm, cmp.Or(spec.Number(last.Users), last.Rate), last.Run)
		}
	}
	return nil
}

func chooses(choice string, t result.Trial) bool {
	text, run, hasRun := strings.Cut(strings.TrimPrefix(choice, t.Arm+"@"), "/")
	rate, err := strconv.ParseFloat(text, 64)
	return err == nil && rate == float64(cmp.Or(spec.Number(t.Users), t.Rate)) && (!hasRun || run == strconv.Itoa(t.Run))
}

// names reports whether the request gives that arm.
func (r *resolved) names(arm string) bool {
	return slices.ContainsFunc(r.request.Arms, func(given spec.Arm) bool { return given.Name == arm })
}
