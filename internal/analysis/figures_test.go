package analysis

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// even is a sweep point with evenly spaced arrivals and nothing around its window.
func even(t *testing.T, requests int, objectives string, rate spec.Number) *lab {
	l := newLab(t, requests, objectives, rate).around(0, 0)
	l.plan.Load.Burstiness = spec.Number(math.Inf(1))
	return l
}

func (l *lab) bench() *lab {
	l.plan.Kind = spec.Bench
	return l
}

// Chunks arrive at .05 .06 .07 .4 .45 .5 .55 and .6 s.
func TestITLPercentiles(t *testing.T) {
	l := even(t, 1, "", 1).bench()
	trial := l.trial(unlimited(50*ms, 600*ms).then(func(r *loadcore.Record) {
		r.Gaps = []uint32{10_000, 10_000, 330_000, 50_000, 50_000, 50_000, 50_000}
	}))
	near(t, "TTFT", &trial.TTFT.P50, 50, 0)
	near(t, "p50", &trial.ITL.P50, 50, 0)
	near(t, "p95", &trial.ITL.P95, 246, 0)
	near(t, "p99", &trial.ITL.P99, 313.2, 0)
	near(t, "the mean", &trial.ITL.Mean, 550.0/7, 0)
	near(t, "the deviation", &trial.ITL.Std, 104.1192, 1e-4)
	near(t, "TPOT", &trial.TPOT.P50, 550.0/9, 1e-6)
	near(t, "the most chunks in a second", trial.MaxChunkRate, 8, 0)
	p25, _ := trial.ITL.Percentile(25)
	near(t, "p25", &p25, 30, 0)

	l.attempts[0].GapsDropped = true
	rounded := l.judge(&l.attempts[0])
	near(t, "p99 from the histogram", &rounded.ITL.P99, 313.2, 0.32)
	near(t, "the maximum from the histogram", &rounded.ITL.Max, 330, 0)
	if !rounded.ITL.FromHistogram || trial.ITL.FromHistogram || rounded.MaxChunkRate != nil {
		t.Error("only ITL without raw gaps comes from the histogram, and then the chunk rate is unknown")
	}
}

func TestTwoDenominators(t *testing.T) {
	slow := unlimited(time.Second, 10*time.Second)
	l := even(t, 100, "e2el:10000", 5).sized(0, 10*time.Second)
	l.plan.Protocol.RefillPrompts, l.plan.Protocol.TailPrompts = nil, nil
	point := l.trial(slow)
	near(t, "a sweep's goodput", point.Goodput, 5, 0)
	near(t, "a sweep's throughput", point.Throughput, 5, 0)
	near(t, "its output tokens a second", point.OutputThroughput, 50, 0)
	near(t, "its window", point.Seconds, 20, 0)
	if len(point.Warnings) > 0 || point.MaxInFlight != 50 {
		t.Errorf("%d were in flight, with warnings %q", point.MaxInFlight, point.Warnings)
	}

	bench := even(t, 100, "e2el:10000", 5).bench().trial(slow)
	near(t, "bench's goodput", bench.Goodput, 100.0/30, 0)
	near(t, "bench's throughput", bench.Throughput, 100.0/30, 0)
	near(t, "bench's scheduled rate", bench.ScheduledRate, 5, 0)

	bare := even(t, 100, "e2el:10000", 5).trial(slow)
	near(t, "throughput without a lead-in", bare.Throughput, 2.5, 0)
	wantSaid(t, bare.Warnings, "raise --refill-prompts", "raise --tail-prompts")
}

func TestOnlyTheWindowIsScored(t *testing.T) {
	trial := even(t, 10, "ttft:100", 10).around(5, 5).trial(unlimited(10*ms, 100*ms).then(func(r *loadcore.Record) {
		switch r.Index {
		case 0:
			complete(r, 5*time.Second, 5*time.Second)
		case 18:
			r.Phase = loadcore.Probe
			complete(r, 7*ms, 7*ms)
		case 19:
			fail(r, loadcore.HTTPError, 500)
		}
	}))
	// The window is (0.5 s, 1.5 s]: a request that ends at its start is out, and one that ends at its end is in.
	near(t, "throughput", trial.Throughput, 10, 0)
	near(t, "the longest TTFT", &trial.TTFT.Max, 10, 0)
	near(t, "the probe", &trial.Probes.E2EL.Max, 7, 0)
	if trial.Offered != 10 || trial.Good != 10 || len(trial.Failures) != 0 || trial.LeadInRequests != 5 || trial.TailRequests != 4 {
		t.Errorf("got %+v", trial.Figures)
	}
	scheduled, finished := 0, 0
	for _, bin := range trial.Timeline.Bins {
		scheduled, finished = scheduled+bin.Scheduled, finished+bin.Finished
	}
	if bins := trial.Timeline.Bins; scheduled != 19 || finished != 18 || len(bins) > timelineSteps || bins[len(bins)-1].InFlight != 0 {
		t.Errorf("the timeline has %d scheduled and %d finished in %d bins", scheduled, finished, len(bins))
	}
}

func TestOverloadHasNoGoodput(t *testing.T) {
	for seed := range uint64(10) {
		l := newLab(t, 300, "ttft:500", 30).sized(25, 40*ms)
		l.seed = seed
		trial := l.trial(md1(25))
		near(t, "goodput", trial.Goodput, 0, 0)
		near(t, "throughput", trial.Throughput, 25, 0.11)
		wantState(t, trial.Verdict, measured)
		if !trial.Growing {
			t.Error("the queue was not seen to grow")
		}
	}
}

func TestHalfRefused(t *testing.T) {
	trial := even(t, 100, "ttft:100", 10).trial(unlimited(ms, 10*ms).then(func(r *loadcore.Record) {
		if r.Index%2 == 1 {
			fail(r, loadcore.HTTPError, 429)
		}
	}))
	wantState(t, trial.Verdict, measured)
	near(t, "attainment", trial.Attainment, 0.5, 0)
	near(t, "good of completed", trial.GoodOfCompleted, 1, 0)
	if want := (Failure{"http_429", 50, "request 1"}); len(trial.Failures) != 1 || trial.Failures[0] != want || trial.TTFT.Count != 50 {
		t.Errorf("got %v and %d latencies", trial.Failures, trial.TTFT.Count)
	}
}

func TestPercentilesArePooled(t *testing.T) {
	l := even(t, 500, "", 10)
	l.plan.Load.Runs = 2
	l.run("a", 10, 1, unlimited(10*ms, 10*ms))
	l.run("a", 10, 2, unlimited(10*ms, 10*ms).then(func(r *loadcore.Record) {
		if r.Index%20 == 0 {
			r.Agent = "slow"
			complete(r, time.Second, time.Second)
		}
	}))
	p := l.report().Arms[0].Points[0]
	near(t, "p95", &p.TTFT.P95, 10, 0) // the runs' own are 10 and 59.5
	near(t, "p99", &p.TTFT.P99, 1000, 0)
	near(t, "goodput", p.Goodput, 10, 0)
	if p.Offered != 1000 || len(p.Agents) != 2 || p.Agents[0].Outlier != "" {
		t.Fatalf("%d offered through %+v", p.Offered, p.Agents)
	}
	wantSaid(t, []string{p.Agents[1].Outlier}, "median TTFT 1000 ms")
	curve := p.Curves[0].Points
	near(t, "the curve's start", &curve[0][1], 10, 0.01)
	near(t, "the curve's end", &curve[len(curve)-1][1], 1000, 0)
}

// A cap of 1, with 500 ms of service and 8 arrivals at 10/s.
func TestSlotWaitIsLatencyButNotClientDelay(t *testing.T) {
	l := even(t, 8, "", 10).bench()
	l.plan.Load.MaxConcurrency = 1
	trial := l.trial(md1(2).then(func(r *loadcore.Record) {
		r.SlotWait = r.E2EL - 500*ms
		r.Sent += r.SlotWait
	}))
	wantState(t, trial.Verdict, measured)
	near(t, "latency", &trial.E2EL.Mean, 1900, 0)
	near(t, "the wait", &trial.SlotWait.Mean, 1400, 0)
	near(t, "latency from the send", &trial.E2ELFromSend.Mean, 500, 0)
	near(t, "the achieved rate", trial.AchievedRate, 8/3.6, 0)
}

func TestUnknownIsNeverZero(t *testing.T) {
	trial := even(t, 10, "", 10).trial(unlimited(ms, 10*ms).then(func(r *loadcore.Record) {
		if r.Index == 3 {
			r.PromptTokens, r.OutputTokens = loadcore.NoCount, loadcore.NoCount
		}
	}))
	wantState(t, trial.Verdict, measured)
	wantSaid(t, trial.Warnings, "UNAVAILABLE")
	if trial.OutputTokens != nil || trial.InputTokens != nil || trial.OutputThroughput != nil || trial.CachedShare != nil || trial.ITL != nil || trial.SlotWait != nil {
		t.Errorf("got %+v", trial.Figures)
	}
}

func TestOrderOfRecordsChangesNothing(t *testing.T) {
	l := newLab(t, 200, "ttft:100", 20).around(20, 20)
	l.run("a", 20, 1, mm1().then(func(r *loadcore.Record) {
		r.Agent, r.Gaps = string(rune('a'+r.Index%3)), []uint32{uint32(r.Index)}
		if r.Index%7 == 0 {
			fail(r, loadcore.HTTPError, 500+r.Index%2)
		}
	}))
	before, records := encode(t, l.report()), l.records[0]
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	if encode(t, l.report()) != before {
		t.Error("the report depends on the order in which records arrived")
	}
}

func BenchmarkJudge(b *testing.B) {
	for _, requests := range []int{100_000, 1_000_000} {
		b.Run(strconv.Itoa(requests), func(b *testing.B) {
			l := newLab(b, requests, "ttft:200", 20).around(0, 0)
			a := l.run("a", 20, 1, mm1())
			for b.Loop() {
				if _, err := Judge(l.plan, a, l.Records(a), nil, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
