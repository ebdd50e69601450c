package coordinator

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

const (
	smallestBurst = 8
	largestBurst  = 4096
	// A burst four times larger that gains less than this has filled the engine.
	burstGain = 1.25
	// longBurst is long enough that filling and emptying the batch hardly count.
	longBurst = 20 * time.Second
)

// size measures roughly how fast each arm is, once, so that lead-ins can be sized alike for all.
func (s *session) size(ctx context.Context) error {
	protocol := &s.plan.Protocol
	for _, arm := range s.arms {
		size := spec.Sizing{Arm: arm.Name, Latency: arm.Latency}
		if s.needsBurst() {
			s.tracker = tracker{title: "sizing " + arm.Name}
			var err error
			if size.Throughput, err = s.burstThroughput(ctx, arm); err != nil {
				return fmt.Errorf("sizing %s: %w", arm.Name, err)
			}
			s.display.Printf("%s: served %.3g requests/s in a burst, which sizes the warm-up and the lead-in", arm.Name, size.Throughput)
		}
		protocol.Sizing = append(protocol.Sizing, size)
	}
	return nil
}

// needsBurst says that something rests on the engines' throughput: a phase, the search, or the length of an overloaded trial.
func (s *session) needsBurst() bool {
	protocol := &s.plan.Protocol
	return protocol.WarmupPrompts == nil || protocol.RefillPrompts == nil || len(s.plan.Load.Rates) == 0 || s.options.TimeBudget > 0
}

// burstThroughput sends ever larger bursts until the engine is full, or is
// plainly faster than any rate that will be offered to it.
func (s *session) burstThroughput(ctx context.Context, arm *preflight.Target) (float64, error) {
	enough, count := math.Inf(1), smallestBurst
	if rates := s.plan.Load.Rates; len(rates) > 0 {
		enough = 2 * float64(slices.Max(rates))
		count = max(count, int(min(1.1*enough*arm.Latency.Seconds(), 128)))
	}
	if s.plan.Workload.NoReuse {
		count = min(count, s.prompts.Rows())
	}
	for best := 0.0; ; count *= 4 {
		completed, took := 0, time.Duration(1)
		err := s.unscored(ctx, arm, fmt.Sprintf("burst/%d", count), math.Inf(1), count, func(r *loadcore.Record) {
			if r.Outcome == loadcore.Completed {
				completed, took = completed+1, max(took, r.Ended)
			}
		})
		throughput := float64(completed) / took.Seconds()
		full := throughput < burstGain*best || completed < count || took > max(longBurst, 8*arm.Latency)
		best = max(best, throughput)
		outOfRows := s.plan.Workload.NoReuse && 4*count > s.prompts.Rows()
		if err != nil || full || best >= enough || 4*count > largestBurst || outOfRows || !s.affords(4*took, searchShare/2) {
			return best, err
		}
	}
}
