package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/schedule"
	"github.com/loadline/loadline/internal/sizing"
	"github.com/loadline/loadline/internal/spec"
)

// Sweep draws each arm's curve of goodput against offered load, in steady state.
//
// If o.Dir holds a sweep, Sweep continues it: it runs the trials that are still
// missing, with any arms, rates or repeats that e adds. It returns as Bench does.
func Sweep(ctx context.Context, e Experiment, o Options) (Result, error) {
	return run(ctx, spec.Sweep, e, o, (*session).sweep)
}

func (s *session) sweep(ctx context.Context) error {
	if len(s.arms) == 0 {
		s.display.Printf("every planned trial is already in %s", s.options.Dir)
		return s.storePlan()
	}
	if !s.frozen {
		if err := s.size(ctx); err != nil {
			return err
		}
	}
	if len(s.plan.Load.Rates) == 0 {
		if err := s.search(ctx); err != nil {
			return err
		}
	}
	var jobs []job
	for _, trial := range s.pending(s.writer.Folder().Attempts) {
		jobs = append(jobs, s.job(trial))
	}
	if err := s.checkRows(jobs); err != nil {
		return err
	}
	if err := s.storePlan(); err != nil {
		return err
	}
	durations := s.durations(jobs)
	s.display.Printf("%s to run, in about %v; results go to %s", plain.Count(len(jobs), "trial"), sum(durations).Round(time.Second), s.options.Dir)
	s.tracker.expect("trial", len(s.selected)*len(s.plan.Load.Rates)*s.plan.Load.Runs-len(jobs), durations)
	return s.runGrid(ctx, jobs, durations)
}

// checkRows finds out before the first trial that a file which may not be reused is too short for a later one.
func (s *session) checkRows(jobs []job) error {
	if !s.plan.Workload.NoReuse {
		return nil
	}
	rows, err := s.prompts.RowsWithin(s.plan.Fit)
	if err != nil {
		return err
	}
	for _, j := range jobs {
		if need := schedule.RowsNeeded(s.prompts, j.phases.LeadIn, j.window, j.phases.Tail); max(need, j.phases.Warmup) > rows {
			return fmt.Errorf("a trial at %v/s takes a warm-up of %d, a lead-in of %d, a window of %d and a tail of %d requests, but the file has %d rows to use; ask for fewer, or drop --no-oversample",
				j.Rate, j.phases.Warmup, j.phases.LeadIn, j.window, j.phases.Tail, rows)
		}
	}
	return nil
}

// pending lists the selected arms' trials that have no attempt that stands, in
// the seeded order. A trial's place in it does not depend on what else is planned.
// Trials that broke the engine go last, or a resumed sweep would never get past them.
func (r *resolved) pending(attempts []result.Attempt) []result.Trial {
	stands, broke := map[result.Trial]bool{}, map[result.Trial]int{}
	for _, a := range attempts {
		if a.Verdict.State == result.Failed && a.Requests > 0 {
			broke[a.Trial]++
		}
		stands[a.Trial] = stands[a.Trial] || a.Verdict.State == result.Measured
	}
	var trials []result.Trial
	place := map[result.Trial]uint64{}
	for _, arm := range r.selected {
		for _, rate := range r.plan.Load.Rates {
			for run := 1; run <= r.plan.Load.Runs; run++ {
				if trial := (result.Trial{Arm: arm, Rate: rate, Run: run, Purpose: result.Measure}); !stands[trial] {
					trials = append(trials, trial)
					place[trial] = schedule.Seed(r.plan.Protocol.OrderSeed, "order", arm, rate, run)
				}
			}
		}
	}
	slices.SortFunc(trials, func(a, b result.Trial) int {
		return cmp.Or(cmp.Compare(broke[a], broke[b]), cmp.Compare(place[a], place[b]))
	})
	return trials
}

func (s *session) durations(jobs []job) []time.Duration {
	durations := make([]time.Duration, len(jobs))
	for i, j := range jobs {
		durations[i] = sizing.TrialTime(s.plan, j.Arm, float64(j.Rate), j.window)
	}
	return durations
}

func (s *session) runGrid(ctx context.Context, jobs []job, durations []time.Duration) error {
	abandoned, failedLast := map[string]bool{}, map[string]bool{}
	skipped := 0
	for i, j := range jobs {
		s.tracker.next(j)
		if abandoned[j.Arm] {
			continue
		}
		if !s.affords(durations[i], 1) {
			skipped++
			continue
		}
		trial, err := s.persist(ctx, j, durations[i])
		if err != nil {
			return err
		}
		// An engine that is down, or that cannot be flushed, would fail each further trial the same way.
		// One that failed under load may only have been overloaded, so it gets another trial.
		failed := trial.State == result.Failed
		if failed && failedLast[j.Arm] || trial.State != result.Measured && trial.Offered == 0 {
			abandoned[j.Arm] = true
			s.display.Printf("leaving out the remaining trials of %s; `loadline sweep --out %s` resumes them", j.Arm, s.options.Dir)
		}
		failedLast[j.Arm] = failed
	}
	if skipped > 0 {
		s.display.Printf("--time-budget left %s out; `loadline sweep --out %s` resumes the sweep", plain.Count(skipped, "trial"), s.options.Dir)
	}
	if skipped == len(jobs) && !s.frozen {
		return result.Errorf(result.Blocked, "no trial fits in --time-budget %v; the shortest takes about %v",
			s.options.TimeBudget, slices.Min(durations).Round(time.Second))
	}
	s.cutShort = skipped > 0 || len(abandoned) > 0
	return nil
}

// persist attempts a trial until it is not INVALID, or the retries or the time run out.
func (s *session) persist(ctx context.Context, j job, expected time.Duration) (*analysis.Trial, error) {
	for retry := 0; ; retry++ {
		trial, err := s.attempt(ctx, j)
		if err != nil || trial.State != result.Invalid || retry == s.options.Retries || !s.affords(expected, 1) {
			return trial, err
		}
		s.tracker.again()
	}
}
