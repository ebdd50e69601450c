package analysis

import (
	"iter"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Judge scores one attempt under the plan's objectives and decides whether its
// figures stand. Records may come in any order. records, h and samples may be
// nil. Its only error is one that records gave.
func Judge(plan *spec.Spec, a *result.Attempt, records iter.Seq2[loadcore.Record, error], h *stats.Histograms, samples []result.Sample) (*Trial, error) {
	t, err := newTally(plan, a, records, h)
	if err != nil {
		return nil, err
	}
	return judge(t, samples), nil
}

func judge(t *tally, samples []result.Sample) *Trial {
	trial := describe(t.plan, t.attempt)
	trial.Figures = pool(t)
	trial.WindowStart, trial.WindowEnd = t.from.Seconds(), t.to.Seconds()
	trial.LeadInRequests, trial.TailRequests = t.phases[leadIn], t.phases[tail]
	trial.MaxInFlight, trial.MaxChunkRate = mostInFlight(t), mostChunks(t)
	trial.Agents, trial.Endpoints = agentParts(&trial.Figures, t), endpointParts(&trial.Figures, t)
	trial.Timeline = timelineOf(t, samples)
	trial.Growing = growing(t)

	trial.applyGates(t)
	trial.warnOfOutage(t)
	if trial.State = trial.Findings.state(); trial.State == measured {
		trial.Observed, trial.blocks = t.observed, blocksOf(t)
		if t.observed != nil {
			trial.strain = strainOf(t, trial.Growing, samples)
		}
		trial.ObservedSessions = observeSessions(t)
		trial.warnOfFailures()
		trial.warnOfLengths(t)
		trial.warnOfStreams(t)
		trial.warnOfUnsteadiness(t)
		trial.warnOfCache(t)
		trial.warnOfForeignTraffic(t, samples)
	}
	return trial
}

// describe is what is known of an attempt without its records.
func describe(plan *spec.Spec, a *result.Attempt) *Trial {
	return &Trial{
		Seq: a.Seq, Trial: a.Trial, Attempt: a.Number, Started: a.Started,
		WorkloadSHA256: a.WorkloadSHA256, Salt: a.Salt,
		WarmupRequests: a.WarmupRequests, StoppedEarly: a.StoppedEarly,
		MaxLag: millis(MaxLag(plan)), IdleBefore: millis(a.IdleBefore), IdleAfter: millis(a.IdleAfter),
		Cache: a.Cache, DesignedCachedShare: a.DesignedCachedShare,
	}
}

// MaxLag is the limit on p99 client delay: the plan's, or else 5% of the TTFT
// objective but at least 10 ms, or 25 ms without that objective.
func MaxLag(plan *spec.Spec) time.Duration {
	switch ttft := plan.Strictest().TTFT; {
	case plan.Protocol.MaxLag > 0:
		return plan.Protocol.MaxLag
	case ttft != nil:
		share := min(*ttft*float64(time.Millisecond)/20, float64(24*time.Hour))
		return max(time.Duration(share), 10*time.Millisecond)
	}
	return 25 * time.Millisecond
}

// MaxClockBound is the limit on the error of an agent's clock offset. It is
// looser than MaxLag, because that error shifts arrivals and never enters a latency.
func MaxClockBound(plan *spec.Spec) time.Duration { return max(MaxLag(plan), 50*time.Millisecond) }
