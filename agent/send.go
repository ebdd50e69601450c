package agent

import (
	"context"
	"sync"
	"time"

	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// watchEvery is how often the lease is checked between sends, and so the resolution of a pause.
const watchEvery = 100 * time.Millisecond

// send keeps the schedule from start, a reading of the coordinator's clock, until every request has a record.
func (a *attempt) send(ctx context.Context, runner *loadcore.Runner, start time.Duration, emit func(loadcore.Record), summary *pb.Summary) {
	s := a.session
	s.tracker.Steady(s.clock.Now())
	defer s.tracker.Release()
	held := s.lease.hold()
	allowed := func() bool {
		ok := held(s.clock.Now())
		if !ok {
			a.fail(errLapsed)
		}
		return ok
	}
	// Cancelling the runner, unlike StopSending, does not read the rest of the spool, which may be gigabytes.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stopIfOrdered := func() {
		if a.orders.Load().GetStep() > pb.Step_STEP_SEND {
			stop()
		}
	}
	stopIfOrdered()
	a.set(func() { a.stage = pb.Stage_STAGE_SENDING })
	began, cpuBefore := time.Now(), processCPU()
	if a.orders.Load().GetStep() == pb.Step_STEP_SEND {
		summary.LateStartNs = int64(max(began.Sub(s.localTime(start)), 0))
	}

	ended := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		tick := time.NewTicker(watchEvery)
		defer tick.Stop()
		for last, sending := began, true; sending; {
			select {
			case <-tick.C:
			case <-a.ordered:
				stopIfOrdered()
			case <-ended:
				sending = false
			}
			allowed()
			now := time.Now()
			summary.LongestPauseNs = max(summary.LongestPauseNs, int64(now.Sub(last)-watchEvery))
			last = now
		}
	})
	due := func(offset time.Duration) time.Time { return s.localTime(start + offset) }
	report, err := runner.Run(ctx, loadcore.Timing{Due: due, Allowed: allowed}, emit)
	close(ended)
	watcher.Wait()
	if err != nil {
		a.fail(err)
	}

	summary.Clock, summary.StampSource = s.clockEstimate(), report.StampSource
	summary.Cpu = (processCPU() - cpuBefore).Seconds() / max(time.Since(began), time.Millisecond).Seconds()
	for _, roundTrip := range report.RoundTrips {
		summary.EndpointRoundTripsNs = append(summary.EndpointRoundTripsNs, int64(roundTrip))
	}
}
