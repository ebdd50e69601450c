package results

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/packed"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// checkAttempt holds the records to the schedule, and the histograms and the state to the records, in one pass.
func checkAttempt(ctx context.Context, f *store.Folder, a *result.Attempt) error {
	in := func(file string, err error) error { return fmt.Errorf("%s: %w", store.AttemptPath(a.Seq, file), err) }
	due, err := readSchedule(f, a)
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
	fromRecords := new(stats.Histograms)
	trial, err := analysis.Judge(f.PlanOf(a), a, func(yield func(loadcore.Record, error) bool) {
		for r, err := range f.Records(a) {
			if err = cmp.Or(err, ctx.Err()); err == nil {
				if err = due.account(&r); err != nil {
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
	if index := slices.Index(due.seen, false); index >= 0 {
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

// schedule is what each record is held to. A body's digest is kept as a hash of
// a quarter its size, under a seed that whoever wrote the folder cannot know.
type schedule struct {
	slots  loadcore.Schedule
	seed   maphash.Seed
	bodies packed.Table
	seen   []bool
}

func readSchedule(f *store.Folder, a *result.Attempt) (*schedule, error) {
	s := &schedule{seed: maphash.MakeSeed()}
	for entry, err := range f.Schedule(a) {
		if err != nil {
			return nil, err
		}
		s.slots.Append(entry.Slot)
		s.bodies.Append(s.hash(entry.BodySHA256))
	}
	s.seen = make([]bool, s.slots.Len())
	return s, nil
}

func (s *schedule) hash(body loadcore.Digest) int64 { return int64(maphash.Comparable(s.seed, body)) }

func (s *schedule) account(r *loadcore.Record) error {
	if r.Index < 0 || r.Index >= len(s.seen) {
		return fmt.Errorf("request %d is not in the schedule", r.Index)
	}
	if s.seen[r.Index] {
		return fmt.Errorf("request %d has two outcomes", r.Index)
	}
	s.seen[r.Index] = true
	switch due := s.slots.At(r.Index); {
	case r.Phase != due.Phase || r.Scheduled != due.Offset || r.Endpoint != due.Endpoint:
		return fmt.Errorf("request %d has another phase, instant or endpoint than the schedule gives it", r.Index)
	case r.Class != due.Class || r.Adapter != due.Adapter:
		return fmt.Errorf("request %d has another class or adapter than the schedule gives it", r.Index)
	case r.Turn != due.Turn || r.Repeated != due.Repeated:
		return fmt.Errorf("request %d has another place in its session than the schedule gives it", r.Index)
	case r.WasSent() && s.hash(r.BodySHA256) != s.bodies.First(r.Index):
		return fmt.Errorf("request %d was sent with other bytes than the schedule gives it", r.Index)
	}
	return nil
}
