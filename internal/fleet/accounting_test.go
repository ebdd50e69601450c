package fleet_test

import (
	"crypto/sha256"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
	"github.com/loadline/loadline/stats"
)

// nowhere is never dialled: puppets send no load.
const nowhere = "http://engine.invalid"

func TestPercentilesAreMergedAndNeverAveraged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := puppetFleet(t, &puppet{name: "a", weight: 99, latency: 10 * ms}, &puppet{name: "b", latency: 1000 * ms})
		a := run(t.Context(), t, f, evenTrial(1000, ms, nowhere), nil)
		a.mustBeWhole(t)
		p95, most := a.Histograms.Percentile(stats.TTFT, 95), a.Histograms.Max(stats.TTFT)
		if a.Agents[0].Requests != 990 || (p95-10*ms).Abs() > ms/100 || most != 1000*ms {
			t.Errorf("%d requests of 10 ms: p95 %v, maximum %v", a.Agents[0].Requests, p95, most)
		}
	})
}

func TestALatencyPastTheHistogramsRangeIsCountedAndIsTheMaximum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := puppetFleet(t, &puppet{name: "a", weight: 9, latency: 10 * ms}, &puppet{name: "b", latency: 30 * time.Hour})
		a := run(t.Context(), t, f, evenTrial(10, ms, nowhere), nil)
		a.mustBeWhole(t)
		if count, most := a.Histograms.Count(stats.E2EL), a.Histograms.Max(stats.E2EL); count != 10 || most != 30*time.Hour {
			t.Errorf("%d samples, maximum %v", count, most)
		}
	})
}

func TestAResentBatchCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resend := func(b []*pb.Batch, _ *pb.Summary) []*pb.Batch { return slices.Concat(b[:3], b, b[4:]) }
		run(t.Context(), t, puppetFleet(t, &puppet{name: "a", tamper: resend}), evenTrial(6, ms, nowhere), nil).mustBeWhole(t)
	})
}

func TestResultsThatCannotBeRightSpoilTheAttempt(t *testing.T) {
	first := func(change func(*pb.Record)) func([]*pb.Batch, *pb.Summary) []*pb.Batch {
		return func(b []*pb.Batch, _ *pb.Summary) []*pb.Batch { change(b[0].GetRecords()[0]); return b }
	}
	summary := func(change func(*pb.Summary)) func([]*pb.Batch, *pb.Summary) []*pb.Batch {
		return func(b []*pb.Batch, s *pb.Summary) []*pb.Batch { change(s); return b }
	}
	for words, tamper := range map[string]func([]*pb.Batch, *pb.Summary) []*pb.Batch{
		"batch 3 follows batch 1": func(b []*pb.Batch, _ *pb.Summary) []*pb.Batch { return slices.Delete(b, 1, 2) },
		"never reported 2":        func(b []*pb.Batch, _ *pb.Summary) []*pb.Batch { return b[:3] },
		"already has an outcome": func(b []*pb.Batch, _ *pb.Summary) []*pb.Batch {
			return append(b, &pb.Batch{Number: 6, Records: b[0].GetRecords()})
		},
		"request 0 is not its own":     first(func(r *pb.Record) { r.Index = 0 }),
		"request 10 is not its own":    first(func(r *pb.Record) { r.Index = 10 }),
		"contradicts the schedule":     first(func(r *pb.Record) { r.Phase = pb.Phase_PHASE_TAIL }),
		"changed on its way":           first(func(r *pb.Record) { r.BodySha256[0]++ }),
		"a negative time":              first(func(r *pb.Record) { r.SendLagNs = -1 }),
		"disagree with their records":  first(func(r *pb.Record) { r.TtftNs /= 2 }),
		"histograms disagree":          summary(func(s *pb.Summary) { s.Histograms = []byte("junk") }),
		"stood still for 2s":           summary(func(s *pb.Summary) { s.LongestPauseNs = int64(2 * time.Second) }),
		"started 300ms late":           summary(func(s *pb.Summary) { s.LateStartNs = int64(300 * ms) }),
		"clock bound of 11ms is above": summary(func(s *pb.Summary) { s.Clock.BoundNs = int64(11 * ms) }),
		"agent b: its disk is full":    summary(func(s *pb.Summary) { s.Faults = []*pb.Fault{{Reason: "its disk is full"}} }),
	} {
		t.Run(words, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := puppetFleet(t, &puppet{name: "a", latency: ms}, &puppet{name: "b", latency: ms, tamper: tamper})
				trial := evenTrial(10, 0, nowhere)
				trial.Unpaced, trial.MaxLag, trial.MaxClockBound = true, 10*ms, 10*ms
				a := run(t.Context(), t, f, trial, nil)
				a.mustHaveFault(t, result.Invalid, words)
				if got := a.Histograms.Count(stats.TTFT); got != int64(a.count(loadcore.Completed)) {
					t.Errorf("the histograms count %d of %d completed requests", got, a.count(loadcore.Completed))
				}
			})
		})
	}
}

func TestAnAgentThatDiesIsGivenUpOnlyAfterItsLeaseAndItsRequestsAreLost(t *testing.T) {
	for step, lost := range map[pb.Step]int{pb.Step_STEP_PREPARE: 0, pb.Step_STEP_ARM: 5, pb.Step_STEP_SEND: 5, pb.Step_STEP_CONCLUDE: 0} {
		synctest.Test(t, func(t *testing.T) {
			survivor := &puppet{name: "a"}
			f := puppetFleet(t, survivor, &puppet{name: "b", diesAt: step})
			began := time.Now()
			a := run(t.Context(), t, f, evenTrial(10, ms, nowhere), nil)
			a.mustHaveFault(t, result.Invalid, "agent b was lost")
			if took := time.Since(began); took < wire.Lease || took > 2*wire.Lease || a.count(loadcore.Lost) != lost {
				t.Errorf("%v: %d lost after %v, want %d", step, a.count(loadcore.Lost), took, lost)
			}
			if _, began := survivor.instants(); step <= pb.Step_STEP_ARM && began != 0 {
				t.Errorf("%v: one agent started although the other never acknowledged", step)
			}
			if lost > 0 && (a.records[1].Agent != "b" || a.records[1].BodySHA256 != sha256.Sum256(body(1))) {
				t.Errorf("%v: %+v", step, a.records[1])
			}
		})
	}
}

func TestAnAgentThatAnswersButNeverDeliversCannotHangTheRun(t *testing.T) {
	for _, step := range []pb.Step{pb.Step_STEP_PREPARE, pb.Step_STEP_ARM, pb.Step_STEP_SEND, pb.Step_STEP_CONCLUDE} {
		synctest.Test(t, func(t *testing.T) {
			f := puppetFleet(t, &puppet{name: "a"}, &puppet{name: "b", hangsAt: step})
			run(t.Context(), t, f, evenTrial(10, ms, nowhere), nil).mustHaveFault(t, result.Invalid, "agent b answers, but has delivered nothing")
		})
	}
}

func TestTheStartMovesUntilTheSlowestAgentHasAcknowledgedItInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quick, slow := &puppet{name: "a"}, &puppet{name: "b", slowAck: 700 * ms}
		a := run(t.Context(), t, puppetFleet(t, quick, slow), evenTrial(10, ms, nowhere), nil)
		a.mustBeWhole(t)
		acknowledged, began := slow.instants()
		// Puppets end the moment that they are told to send, so now is that moment.
		if _, other := quick.instants(); began != acknowledged || began != other || time.Until(a.Started) < slow.slowAck {
			t.Errorf("acknowledged %d, began %d and %d, with %v to spare", acknowledged, began, other, time.Until(a.Started))
		}
	})
}

func TestAWideClockBoundStopsTwoAgentsBeforeTheyStartButNotOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trial := evenTrial(10, ms, nowhere)
		trial.MaxClockBound = 10 * ms
		run(t.Context(), t, puppetFleet(t, &puppet{name: "far", bound: 20 * ms}), trial, nil).mustBeWhole(t)
		a := run(t.Context(), t, puppetFleet(t, &puppet{name: "near"}, &puppet{name: "far", bound: 20 * ms}), trial, nil)
		a.mustHaveFault(t, result.Invalid, "agent far: its clock bound of 20ms")
		if a.count(loadcore.NotSent) != 10 {
			t.Errorf("%d of 10 were held back", a.count(loadcore.NotSent))
		}
	})
}
