package coordinator

import (
	"context"
	"errors"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// Bench measures one arm at one rate, once. Its figures divide by the time
// until its last request has ended. It never tries again.
//
// The error is what stopped the run early; an attempt that ran and was INVALID
// shows only in the result. Unless the input was bad, the folder is sealed either way.
func Bench(ctx context.Context, e Experiment, o Options) (Result, error) {
	return run(ctx, spec.Bench, e, o, func(s *session, ctx context.Context) error {
		j := s.job(result.Trial{Arm: s.arms[0].Name, Rate: s.plan.Load.Rates[0], Run: 1, Purpose: result.Measure})
		return s.runOnce(ctx, []job{j})
	})
}

// Carryover measures how much a warm prefix cache flatters an arm. It sends one
// load on a cold cache, again without a flush, and again after one. It needs a
// flush route, and returns as Bench does.
func Carryover(ctx context.Context, e Experiment, o Options) (Result, error) {
	if e.Flush == "off" {
		return Result{State: string(result.Invalid)}, errors.New("carryover compares runs with and without a flush, so it cannot take --flush off")
	}
	e.Runs, e.Flush = 1, "require"
	return run(ctx, spec.Carryover, e, o, func(s *session, ctx context.Context) error {
		var jobs []job
		for _, purpose := range []result.Purpose{result.First, result.Repeat, result.Flushed} {
			j := s.job(result.Trial{Arm: s.arms[0].Name, Rate: s.plan.Load.Rates[0], Run: 1, Purpose: purpose})
			j.name, j.keepCache = "carryover", purpose == result.Repeat
			if purpose != result.First {
				j.phases.Warmup = 0
			}
			jobs = append(jobs, j)
		}
		return s.runOnce(ctx, jobs)
	})
}

// runOnce gives each job one attempt, and stops at the first that does not stand.
func (s *session) runOnce(ctx context.Context, jobs []job) error {
	if err := s.storePlan(); err != nil {
		return err
	}
	s.tracker.expect("trial", 0, s.durations(jobs))
	for _, j := range jobs {
		s.tracker.next(j)
		if trial, err := s.attempt(ctx, j); err != nil || trial.State != result.Measured {
			return err
		}
	}
	return nil
}
