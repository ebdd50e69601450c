package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
	"github.com/loadline/loadline/stats"
)

const (
	// longestPause invalidates an attempt even if it delayed too few scored requests to move their p99: the load was not the schedule's.
	longestPause = time.Second
	// latestStart matters only at an unbounded rate, where a late start shows in no latency.
	latestStart = 250 * time.Millisecond
	// maxFaults keeps a fleet-wide fault from being told once for each agent.
	maxFaults = 8
)

func (s *service) Conclude(_ context.Context, request *pb.ConcludeRequest) (*pb.ConcludeResponse, error) {
	a, p, err := s.part(request.GetSession(), request.GetAttempt())
	if err != nil {
		return nil, err
	}
	s.update(func() {
		if !p.over {
			a.conclude(p, request.GetSummary())
		}
	})
	return &pb.ConcludeResponse{}, nil
}

// conclude takes an agent's last word. The caller holds the lock.
func (a *attempt) conclude(p *part, summary *pb.Summary) {
	p.over, p.concluded, p.histograms = true, true, summary.GetHistograms()
	p.member.notify()
	p.agent.Clock = decodeClock(summary.GetClock())
	p.agent.StampSource = fmt.Sprintf("%.16s", plain.Line(summary.GetStampSource()))
	if wire.Finite(summary.GetCpu()) {
		p.agent.CPU = summary.GetCpu()
	}
	p.agent.EndpointRoundTrips = make([]time.Duration, len(a.trial.Endpoints))
	for i, roundTrip := range summary.GetEndpointRoundTripsNs() {
		if i < len(p.agent.EndpointRoundTrips) {
			p.agent.EndpointRoundTrips[i] = time.Duration(roundTrip)
		}
	}

	paused, late := time.Duration(summary.GetLongestPauseNs()), time.Duration(summary.GetLateStartNs())
	var problems []error
	for _, fault := range summary.GetFaults() {
		problems = append(problems, wire.DecodeFault(fault))
	}
	switch {
	case len(problems) > 0:
	case a.step < pb.Step_STEP_CONCLUDE:
		problems = append(problems, errors.New("it left before the end; see its log"))
	case paused > max(longestPause, a.trial.MaxLag):
		problems = append(problems, fmt.Errorf("its process stood still for %v, so the client limited the load; give it a host that is not paused, throttled or swapping", paused.Round(time.Millisecond)))
	case late > max(longestPause, a.trial.MaxLag) || a.trial.Unpaced && late > max(latestStart, a.trial.MaxLag):
		problems = append(problems, fmt.Errorf("it started %v late, so the client limited the load; check its host's load and the network", late.Round(time.Millisecond)))
	}
	for _, problem := range problems[:min(len(problems), maxFaults)] {
		a.addFault(fmt.Errorf("agent %s: %w", p.agent.Name, problem))
	}
}

func decodeClock(m *pb.Clock) result.Clock {
	clock := result.Clock{Offset: time.Duration(m.GetOffsetNs()), Bound: time.Duration(m.GetBoundNs()), RoundTrip: time.Duration(m.GetRoundTripNs())}
	if wire.Finite(m.GetDriftPpm()) {
		clock.DriftPPM = m.GetDriftPpm()
	}
	return clock
}

// checkClocks invalidates a healthy attempt whose agents may be too far out of step. The caller holds the lock.
func (a *attempt) checkClocks(bound func(*part) time.Duration) {
	if limit := a.trial.MaxClockBound; limit > 0 && len(a.parts) > 1 && a.healthy() {
		for _, p := range a.parts {
			if bound(p) > limit {
				a.addFault(fmt.Errorf("agent %s: its clock bound of %v is above the limit of %v; run the coordinator nearer to the agents, or raise --max-lag",
					p.agent.Name, bound(p).Round(time.Microsecond), limit))
			}
		}
	}
}

// reconcile gives every request that has no outcome the outcome Lost, and checks
// the agents' histograms against their records. The agents have been let go.
func (a *attempt) reconcile() {
	var lost []loadcore.Record
	count := 0
	for record, err := range a.ledger.unsettled(a.parts) {
		if err != nil {
			a.fleet.update(func() { a.fail(err) })
		}
		count++
		if lost = append(lost, record); len(lost) == commitRecords {
			_ = a.store(lost, nil) // a.failure keeps the error
			lost = lost[:0]
		}
	}
	_ = a.store(lost, nil)

	a.fleet.mu.Lock()
	defer a.fleet.mu.Unlock()
	if count > 0 {
		a.fleet.metrics.records.WithLabelValues(string(loadcore.Lost)).Add(float64(count))
		if a.healthy() {
			a.addFault(fmt.Errorf("the agents never reported %d requests; see their logs", count))
		}
	}
	a.checkClocks(func(p *part) time.Duration { return p.agent.Clock.Bound })
	merged, err := mergeHistograms(a.encodedHistograms())
	if err == nil {
		err = merged.Agree(a.ledger.histograms, a.trial.DropGaps)
	}
	if err == nil {
		a.ledger.histograms = merged
	} else if a.healthy() {
		a.addFault(fmt.Errorf("the agents' histograms disagree with their records: %w; run the same release of loadline on every host", err))
	}
}

// encodedHistograms lists each agent's latest. The caller holds the lock.
func (a *attempt) encodedHistograms() (encoded [][]byte) {
	for _, p := range a.parts {
		if len(p.histograms) > 0 {
			encoded = append(encoded, p.histograms)
		}
	}
	return encoded
}

func mergeHistograms(encoded [][]byte) (*stats.Histograms, error) {
	merged := new(stats.Histograms)
	for _, data := range encoded {
		var one stats.Histograms
		if err := one.UnmarshalBinary(data); err != nil {
			return nil, err
		}
		if err := merged.Merge(&one); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func (a *attempt) outcome() Outcome {
	a.fleet.mu.Lock()
	defer a.fleet.mu.Unlock()
	outcome := Outcome{Histograms: a.ledger.histograms, Faults: slices.Clone(a.faults)}
	outcome.Faults = slices.Compact(outcome.Faults)
	if more := len(outcome.Faults) - maxFaults; more > 0 {
		outcome.Faults = append(outcome.Faults[:maxFaults], result.Fault{State: result.Invalid, Reason: fmt.Sprintf("and %d more faults", more)})
	}
	if a.start != 0 {
		outcome.Started = a.fleet.clock.Time(a.start)
		// The wall clock may have been stepped since the fleet opened.
		outcome.Started = time.Now().Add(time.Until(outcome.Started))
	}
	for _, p := range a.parts {
		agent := p.agent
		if !p.concluded {
			agent.Clock = decodeClock(p.member.status.GetClock())
		}
		outcome.Agents = append(outcome.Agents, agent)
	}
	a.fleet.metrics.attempts.WithLabelValues(fmt.Sprint(!a.healthy())).Inc()
	return outcome
}
