package results

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// checkAttempt holds the records to the schedule, and the histograms and the state to the records, in one pass.
func checkAttempt(ctx context.Context, f *store.Folder, a *result.Attempt) error {
	in := func(file string, err error) error { return fmt.Errorf("%s: %w", store.AttemptPath(a.Seq, file), err) }
	schedule, err := f.Schedule(a)
	if err != nil {
		return err
	}
	merged, err := f.Histograms(a)
	if err != nil {
		return err
	}
	samples, err := f.Samples(a)
	if err != nil {
		return err
	}
	seen, fromRecords := make([]bool, len(schedule)), new(stats.Histograms)
	trial, err := analysis.Judge(f.PlanOf(a), a, func(yield func(loadcore.Record, error) bool) {
		for r, err := range f.Records(a) {
			if err = cmp.Or(err, ctx.Err()); err == nil {
				if err = account(&r, schedule, seen); err != nil {
					err = in(store.RecordsFile, err)
				}
				fromRecords.Add(&r)
			}
			if !yield(r, err) {
				return
			}
		}
	}, merged, samples)
	if err != nil {
		return err
	}
	if index := slices.Index(seen, false); index >= 0 {
		return in(store.RecordsFile, fmt.Errorf("request %d has no outcome", index))
	}
	if a.Method == analysis.Method && trial.State != a.Verdict.State {
		return in(store.AttemptFile, fmt.Errorf("its state is %s, but its records make it %s", a.Verdict.State, trial.State))
	}
	switch {
	case a.Verdict.State != result.Measured: // a lost agent takes its histograms with it
		return nil
	case merged == nil:
		return in(store.HistogramsFile, errors.New("a MEASURED attempt must have it"))
	}
	if err := merged.Agree(fromRecords, a.GapsDropped); err != nil {
		return in(store.HistogramsFile, err)
	}
	return nil
}

func account(r *loadcore.Record, schedule []result.Entry, seen []bool) error {
	if r.Index < 0 || r.Index >= len(schedule) {
		return fmt.Errorf("request %d is not in the schedule", r.Index)
	}
	if seen[r.Index] {
		return fmt.Errorf("request %d has two outcomes", r.Index)
	}
	seen[r.Index] = true
	switch due := &schedule[r.Index]; {
	case r.Phase != due.Phase || r.Scheduled != due.Offset || r.Endpoint != due.Endpoint:
		return fmt.Errorf("request %d has another phase, instant or endpoint than the schedule gives it", r.Index)
	case r.Class != due.Class || r.Adapter != due.Adapter:
		return fmt.Errorf("request %d has another class or adapter than the schedule gives it", r.Index)
	case r.Turn != due.Turn || r.Repeated != due.Repeated:
		return fmt.Errorf("request %d has another place in its session than the schedule gives it", r.Index)
	case r.WasSent() && r.BodySHA256 != due.BodySHA256:
		return fmt.Errorf("request %d was sent with other bytes than the schedule gives it", r.Index)
	}
	return nil
}
