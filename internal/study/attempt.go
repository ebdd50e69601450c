package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// attempt runs the protocol once and stores what happened: check readiness,
// warm, drain, flush, measure. A fault in it is a verdict, not an error.
func (r *runner) attempt(ctx context.Context, t *trial) (*analysis.Trial, error) {
	if err := r.awaitAgents(ctx); err != nil {
		return nil, err
	}
	a, sentBefore := &result.Attempt{Trial: t.Trial, Number: 1, Started: time.Now().UTC(), Salt: t.name}, false
	for _, earlier := range r.writer.Folder().Attempts {
		if earlier.Trial == t.Trial {
			a.Number, sentBefore = a.Number+1, sentBefore || earlier.Requests > 0
		}
	}
	a.Cache.State = result.CacheUncontrolled
	var recording *store.Recording
	var outcome fleet.Outcome
	err := r.prepare(ctx, t, a)
	if err == nil {
		if sentBefore && a.Cache.State != result.CacheCold {
			a.Salt = fmt.Sprintf("%s/retry-%d", t.name, a.Number)
		}
		outcome, recording, err = r.send(ctx, t, a)
		a.Ended = time.Now().UTC()
		if err == nil && ctx.Err() == nil && len(outcome.Faults) == 0 {
			a.IdleAfter, err = r.checkEngine(ctx, t)
		}
	}
	a.Ended, a.Agents, a.Faults = cmp.Or(a.Ended, time.Now().UTC()), outcome.Agents, outcome.Faults
	if !outcome.Started.IsZero() {
		a.Started = outcome.Started.UTC()
	}
	if ctx.Err() != nil && recording == nil {
		return nil, ctx.Err()
	}
	if err != nil {
		a.Faults = append(a.Faults, faultOf(err))
	}
	var stop error
	if errors.Is(err, preflight.ErrChanged) {
		stop = err
	}
	judged, err := r.judge(a, recording, outcome.Histograms)
	if err != nil {
		return nil, err
	}
	r.attempted = true
	r.display.ended(judged)
	return judged, cmp.Or(ctx.Err(), stop)
}

// prepare brings an engine to the state in which a window starts: warm, idle and with a cold cache.
func (r *runner) prepare(ctx context.Context, t *trial, a *result.Attempt) (err error) {
	target, own := r.targets[t.Arm], fmt.Sprintf("%s/%d", t.name, a.Number)
	r.display.detail("checking readiness")
	if err := target.AwaitReady(ctx); err != nil {
		return asHung(err)
	}
	if a.IdleBefore, err = r.checkEngine(ctx, t); err != nil {
		return err
	}
	if t.phases.Warmup > 0 {
		// The warm-up returns when its last request has ended, which is the drain.
		warmup := &trial{Trial: t.Trial, name: "warm-up/" + own, window: t.phases.Warmup}
		if err := r.sendUnscored(ctx, warmup, func(*loadcore.Record) { a.WarmupRequests++ }); err != nil {
			return fmt.Errorf("warming up: %w", err)
		}
	}
	if !t.keepCache {
		r.display.detail("flushing")
		a.Cache, err = target.Flush(ctx)
	}
	return err
}

func (r *runner) burst(ctx context.Context, t *trial) (finding, error) {
	found := finding{Trial: t.Trial, state: result.Measured}
	err := r.sendUnscored(ctx, t, func(record *loadcore.Record) {
		if record.Outcome == loadcore.Completed {
			found.completed, found.took = found.completed+1, max(found.took, record.Ended)
		}
	})
	if err != nil {
		return found, fmt.Errorf("sizing %s: %w", t.Arm, err)
	}
	return found, nil
}

// sendUnscored sends load that no figure rests on, and shows each record to see.
func (r *runner) sendUnscored(ctx context.Context, t *trial, see func(*loadcore.Record)) error {
	load := &schedule{plan: r.plan, trial: t, salt: t.name}
	if err := load.build(r.prompts.classes...); err != nil {
		return err
	}
	job := r.fleetTrial(t.name, load)
	job.DropGaps = true
	outcome, err := r.runLoad(ctx, job, fleet.Sink{
		Records: func(records []loadcore.Record) error {
			for i := range records {
				see(&records[i])
			}
			return nil
		},
		Progress: func(live fleet.Live) {
			r.display.detail(fmt.Sprintf("warming, %d of %d sent, %d in flight", live.Sent, t.window, live.InFlight))
		},
	})
	if err == nil && len(outcome.Faults) > 0 {
		err = result.Errorf(outcome.Faults[0].State, "%s", outcome.Faults[0].Reason)
	}
	return err
}

func (r *runner) fleetTrial(name string, load *schedule) fleet.Trial {
	t := load.trial
	return fleet.Trial{
		ID: t.Arm + "/" + name, Endpoints: r.targets[t.Arm].Replicas, Slots: load.slots, Request: load.request, ScratchDir: r.options.Dir,
		Timeout: r.plan.Load.RequestTimeout, MaxConcurrency: cmp.Or(t.Users, r.plan.Load.MaxConcurrency), Unpaced: t.Rate.IsInf(),
		MaxClockBound: analysis.MaxClockBound(r.plan), MaxLag: analysis.MaxLag(r.plan), Objectives: r.plan.ClassObjectives(),
	}
}

// send sends the lead-in, the window and the tail. There is a recording once the schedule is stored.
func (r *runner) send(ctx context.Context, t *trial, a *result.Attempt) (outcome fleet.Outcome, recording *store.Recording, err error) {
	r.display.detail("preparing requests")
	load := &schedule{plan: r.plan, trial: t, salt: a.Salt, scored: true, latency: r.targets[t.Arm].Latency}
	if load.stored, err = storedSchedule(r.writer.Folder(), a); err == nil {
		err = load.build(r.prompts.classes...)
	}
	if err != nil {
		return outcome, nil, err
	}
	a.WindowStart, a.WindowEnd = load.windowStart, load.windowEnd
	a.DesignedCachedShare, a.GapsDropped = workload.DesignedCachedShare(load.windows), load.overGapBudget()

	job := r.fleetTrial(fmt.Sprintf("%s/%d", t.name, a.Number), load)
	load.describeSessions(&job, a.Started)
	job.Sample, job.DropGaps = true, a.GapsDropped
	job.KeepText, job.RequestIDPrefix = r.options.KeepText, r.options.RequestIDPrefix
	outcome, err = r.runLoad(ctx, job, fleet.Sink{
		Ready: func(entries result.Entries) error {
			err := load.stored.check(entries)
			if err == nil {
				recording, err = r.writer.Begin(a, entries)
			}
			return err
		},
		Records: func(records []loadcore.Record) error {
			if recording == nil {
				return nil // the attempt ended before it had a stored schedule
			}
			return recording.AddRecords(records)
		},
		Samples: func(samples []result.Sample) error {
			if recording == nil {
				return nil
			}
			return recording.AddSamples(samples)
		},
		Progress: func(live fleet.Live) {
			r.display.live(load, live)
		},
	})
	return outcome, recording, err
}

// judge scores an attempt from its stored records, and adds it to the chain.
func (r *runner) judge(a *result.Attempt, recording *store.Recording, histograms *stats.Histograms) (judged *analysis.Trial, err error) {
	if recording == nil {
		histograms = nil
		if recording, err = r.writer.Begin(a, nil); err != nil {
			return nil, err
		}
	}
	samples, err := recording.Samples()
	if err != nil {
		return nil, err
	}
	if judged, err = r.scorer.Judge(r.plan, a, recording.Records(), histograms, samples); err != nil {
		return nil, err
	}
	a.Verdict = judged.Verdict
	return judged, recording.Finish(a, histograms)
}
