package coordinator

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/schedule"
	"github.com/loadline/loadline/internal/sizing"
	"github.com/loadline/loadline/internal/sizing/search"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
)

// job is a trial with all that is needed to attempt it.
type job struct {
	result.Trial
	arm *preflight.Target
	// name seeds the load. It is the same for every arm, and for no other trial.
	name   string
	phases sizing.Phases
	window int
	// keepCache leaves the flush out.
	keepCache bool
}

func (s *session) job(trial result.Trial) job {
	j := job{Trial: trial, name: fmt.Sprintf("%s/%v/%d", trial.Purpose, trial.Rate, trial.Run), window: s.plan.Load.NumPrompts}
	for _, arm := range s.arms {
		if arm.Name == trial.Arm {
			j.arm = arm
		}
	}
	j.phases = sizing.Counts(s.plan, float64(trial.Rate))
	return j
}

// attempt runs the protocol once and stores what happened: check readiness,
// warm, drain, flush, measure. A spoiled attempt is a verdict, not an error.
func (s *session) attempt(ctx context.Context, j job) (*analysis.Trial, error) {
	if err := s.awaitAgents(ctx); err != nil {
		return nil, err
	}
	earlier := attemptsAt(s.writer.Folder().Attempts, j.Trial)
	a := &result.Attempt{Trial: j.Trial, Number: len(earlier) + 1, Started: time.Now().UTC(), Salt: j.name}
	a.Cache.State = result.CacheUncontrolled
	var recording *store.Recording
	var outcome fleet.Outcome
	err := s.ready(ctx, j, a)
	if err == nil {
		if a.Cache.State != result.CacheCold && slices.ContainsFunc(earlier, func(e result.Attempt) bool { return e.Requests > 0 }) {
			a.Salt = fmt.Sprintf("%s/retry-%d", j.name, a.Number)
		}
		outcome, err = s.measure(ctx, j, a, &recording)
	}
	a.Ended, a.Agents, a.Faults, a.StoppedEarly = time.Now().UTC(), outcome.Agents, outcome.Faults, outcome.Stopped
	if !outcome.Started.IsZero() {
		a.Started = outcome.Started.UTC()
	}
	if ctx.Err() != nil && recording == nil {
		return nil, ctx.Err()
	}
	if err != nil {
		a.Faults = append(a.Faults, result.Fault{State: result.StateOf(err), Reason: err.Error()})
	}
	trial, err := s.finish(a, recording, &outcome)
	if err != nil {
		return nil, err
	}
	s.tracker.ended(s.display, trial)
	return trial, ctx.Err()
}

func attemptsAt(attempts []result.Attempt, trial result.Trial) []result.Attempt {
	return slices.DeleteFunc(slices.Clone(attempts), func(a result.Attempt) bool { return a.Trial != trial })
}

// ready brings an engine to the state in which a window starts: warm, idle and with a cold cache.
func (s *session) ready(ctx context.Context, j job, a *result.Attempt) (err error) {
	s.tracker.step(s.display, "checking readiness")
	if err := j.arm.AwaitReady(ctx); err != nil {
		return err
	}
	own := fmt.Sprintf("%s/%d", j.name, a.Number)
	if j.phases.Warmup > 0 {
		// The warm-up returns when its last request has ended, which is the drain.
		err := s.unscored(ctx, j.arm, "warm-up/"+own, float64(j.Rate), j.phases.Warmup, func(*loadcore.Record) { a.WarmupRequests++ })
		if err != nil {
			return fmt.Errorf("warming up: %w", err)
		}
	}
	if !j.keepCache {
		s.tracker.step(s.display, "flushing")
		a.Cache, err = j.arm.Flush(ctx, own)
	}
	return err
}

// unscored sends load that no figure rests on, and shows each record to see.
func (s *session) unscored(ctx context.Context, arm *preflight.Target, name string, rate float64, count int, see func(*loadcore.Record)) error {
	load, err := schedule.Build(s.prompts, schedule.Spec{Plan: s.plan, Arm: arm.Arm, Rate: rate, Window: count, Name: name, Salt: name})
	if err != nil {
		return err
	}
	trial := s.fleetTrial(arm, name, rate, load)
	trial.DropGaps = true
	outcome, err := s.fleet.Run(ctx, trial, fleet.Sink{
		Records: func(records []loadcore.Record) error {
			for i := range records {
				see(&records[i])
			}
			return nil
		},
		Progress: func(live fleet.Live) bool {
			s.tracker.step(s.display, fmt.Sprintf("warming, %d of %d sent, %d in flight", live.Sent, count, live.InFlight))
			return false
		},
	})
	if err == nil && len(outcome.Faults) > 0 {
		err = result.Errorf(outcome.Faults[0].State, "%s", outcome.Faults[0].Reason)
	}
	return err
}

func (s *session) fleetTrial(arm *preflight.Target, name string, rate float64, load *schedule.Schedule) fleet.Trial {
	return fleet.Trial{
		ID: arm.Name + "/" + name, Endpoints: arm.Replicas, Slots: load.Slots, Request: load.Request,
		Timeout: s.plan.Load.RequestTimeout, MaxConcurrency: s.plan.Load.MaxConcurrency, Unpaced: math.IsInf(rate, 1),
		MaxClockBound: analysis.MaxClockBound(s.plan), MaxLag: analysis.MaxLag(s.plan), Objectives: s.plan.Objectives,
	}
}

// measure sends the lead-in, the window and the tail. It sets recording once the schedule is stored.
func (s *session) measure(ctx context.Context, j job, a *result.Attempt, recording **store.Recording) (fleet.Outcome, error) {
	s.tracker.step(s.display, "preparing requests")
	load, err := schedule.Build(s.prompts, schedule.Spec{
		Plan: s.plan, Arm: j.arm.Arm, Rate: float64(j.Rate), Name: j.name, Salt: a.Salt, Scored: true,
		LeadIn: j.phases.LeadIn, Window: j.window, Tail: j.phases.Tail, Latency: j.arm.Latency,
	})
	if err != nil {
		return fleet.Outcome{}, err
	}
	a.WindowStart, a.WindowEnd = load.WindowStart, load.WindowEnd
	a.DesignedCachedShare, a.GapsDropped = load.Prompts().DesignedCachedShare(), load.OverGapBudget()

	trial := s.fleetTrial(j.arm, fmt.Sprintf("%s/%d", j.name, a.Number), float64(j.Rate), load)
	trial.Sample, trial.DropGaps = true, a.GapsDropped
	trial.KeepText, trial.RequestIDPrefix = s.options.KeepText, s.options.RequestIDPrefix
	var entries []result.Entry
	return s.fleet.Run(ctx, trial, fleet.Sink{
		Ready: func() (err error) {
			if entries, err = load.Entries(); err == nil {
				*recording, err = s.writer.Begin(a, entries)
			}
			return err
		},
		Records: func(records []loadcore.Record) error {
			if *recording == nil {
				return nil // the attempt ended before it had a stored schedule
			}
			return (*recording).AddRecords(records)
		},
		Samples: func(samples []result.Sample) error {
			if *recording == nil {
				return nil
			}
			return (*recording).AddSamples(samples)
		},
		Progress: func(live fleet.Live) bool {
			s.tracker.live(s.display, j, load, live)
			return j.Purpose == result.Search && search.Hopeless(j.window, live.WindowGood, live.WindowBad, s.plan.Attainment)
		},
	})
}

// finish judges an attempt from its stored records, and adds it to the chain.
func (s *session) finish(a *result.Attempt, recording *store.Recording, outcome *fleet.Outcome) (trial *analysis.Trial, err error) {
	if recording == nil {
		outcome.Histograms = nil
		if recording, err = s.writer.Begin(a, nil); err != nil {
			return nil, err
		}
	}
	samples, err := recording.Samples()
	if err != nil {
		return nil, err
	}
	if trial, err = s.scorer.Judge(s.plan, a, recording.Records(), outcome.Histograms, samples); err != nil {
		return nil, err
	}
	a.Verdict = trial.Verdict
	return trial, recording.Finish(a, outcome.Histograms)
}
