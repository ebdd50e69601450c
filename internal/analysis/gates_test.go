package analysis

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// between alters the records from one index up to another.
func between(from, to int, alter func(*loadcore.Record)) engine {
	return unlimited(ms, 10*ms).then(func(r *loadcore.Record) {
		if from <= r.Index && r.Index < to {
			alter(r)
		}
	})
}

func failing(outcome loadcore.Outcome, status int) func(*loadcore.Record) {
	return func(r *loadcore.Record) { fail(r, outcome, status) }
}

// The lead-in is requests 0 to 999, the window 1000 to 1199, and the tail the last 10.
func TestStatesFromRecords(t *testing.T) {
	late := func(send, read time.Duration) func(*loadcore.Record) {
		return func(r *loadcore.Record) { r.SendLag, r.ReadLag = send, read }
	}
	const end = 1210
	for _, c := range []struct {
		name   string
		serve  engine
		state  result.State
		reason string
	}{
		{"delay at the limit", between(0, end, late(20*ms, 5*ms)), measured, ""},
		{"late sends and reads add up", between(0, end, late(20*ms, 6*ms)), result.Invalid, "add agents"},
		{"one late request in 200", between(1000, 1001, late(time.Second, 0)), measured, ""},
		{"a lead-in does not dilute the window", between(1000, 1004, late(time.Second, 0)), result.Invalid, "client-limited"},
		{"a stall in the lead-in", between(900, 1000, late(time.Second, 0)), result.Invalid, "over the lead-in"},
		{"no descriptor in the lead-in", between(3, 4, failing(loadcore.ClientError, 0)), result.Invalid, "own host"},
		{"lost in the tail", between(1209, end, failing(loadcore.Lost, 0)), result.Invalid, "never reported"},
		{"cancelled", between(1100, 1101, failing(loadcore.Cancelled, 0)), result.Invalid, "cancelled"},
		{"not sent", between(1205, end, failing(loadcore.NotSent, 0)), result.Invalid, "not sent"},
		{"a probe not sent", between(1209, end, func(r *loadcore.Record) { r.Phase, r.Outcome = loadcore.Probe, loadcore.NotSent }), measured, ""},
		{"a record twice", between(5, 6, func(r *loadcore.Record) { r.Index = 4 }), result.Invalid, "not one for each"},
		{"tpot without usage", between(1100, 1101, func(r *loadcore.Record) { r.OutputTokens = loadcore.NoCount }), result.Invalid, "needs token counts"},
		{"all timed out", between(0, end, failing(loadcore.Timeout, 0)), measured, ""},
		{"all shed once the queue was full", between(10, end, failing(loadcore.HTTPError, 503)), measured, ""},
		{"all refused from the start", between(0, end, failing(loadcore.HTTPError, 429)), result.Failed, "200 http_429"},
		{"all errors", between(0, end, failing(loadcore.StreamError, 200)), result.Failed, "(request 1000)"},
		{"dead before the window", between(500, end, failing(loadcore.ConnectError, 0)), result.Failed, "connect_error"},
	} {
		t.Run(c.name, func(t *testing.T) {
			trial := even(t, 200, "ttft:500 tpot:50", 100).around(1000, 10).trial(c.serve)
			wantState(t, trial.Verdict, c.state, c.reason)
		})
	}
}

func TestStatesFromTheAttempt(t *testing.T) {
	wide := result.Agent{Name: "far", Clock: result.Clock{Bound: 51 * ms}}
	for _, c := range []struct {
		name   string
		alter  func(*lab, *result.Attempt)
		state  result.State
		reason string
	}{
		{"a wide clock bound", func(_ *lab, a *result.Attempt) { a.Agents = []result.Agent{{}, wide} }, result.Invalid, "far (51 ms)"},
		{"a lone agent's clock", func(_ *lab, a *result.Attempt) { a.Agents = []result.Agent{wide} }, measured, ""},
		{"a missing record", func(_ *lab, a *result.Attempt) { a.Requests++ }, result.Invalid, "10 records"},
		{"a fault before any load", func(l *lab, a *result.Attempt) {
			l.records[0], a.Requests, a.Faults = nil, 0, []result.Fault{{State: result.Blocked, Reason: "no flush route"}}
		}, result.Blocked, "no flush route"},
		{"a required flush that left the cache warm", func(l *lab, a *result.Attempt) {
			l.plan.Protocol.Flush, a.Cache = "require", result.Cache{State: result.CacheWarm, Advice: "pass --cache-ram 0"}
		}, result.Invalid, "--cache-ram 0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := even(t, 10, "", 10)
			a := l.run("a", 10, 1, unlimited(ms, ms))
			c.alter(l, a)
			wantState(t, l.judge(a).Verdict, c.state, c.reason)
		})
	}
}

func TestOnlyASearchMayStopEarly(t *testing.T) {
	l := even(t, 100, "", 10)
	a := l.run("a", 10, 1, between(20, 100, failing(loadcore.NotSent, 0)))
	a.StoppedEarly = true
	wantState(t, l.judge(a).Verdict, result.Invalid)
	a.Purpose = result.Search
	trial := l.judge(a)
	wantState(t, trial.Verdict, measured)
	if trial.Goodput != nil || *trial.Attainment != 0.2 {
		t.Errorf("got %+v", trial.Figures)
	}
}

func TestMaxLag(t *testing.T) {
	for objectives, want := range map[string]time.Duration{"": 25 * ms, "e2el:9000": 25 * ms, "ttft:100": 10 * ms, "ttft:2000": 100 * ms} {
		plan := newLab(t, 1, objectives).plan
		if got := MaxLag(plan); got != want {
			t.Errorf("%q gives %v, want %v", objectives, got, want)
		}
		if plan.Protocol.MaxLag = ms; MaxLag(plan) != ms {
			t.Error("a given limit did not win")
		}
	}
}

func TestEngineThatDies(t *testing.T) {
	l := even(t, 100, "", 10).bench()
	l.run("a", 10, 1, between(50, 100, failing(loadcore.ConnectError, 0)))
	r := l.report()
	wantState(t, r.Verdict, measured)
	wantSaid(t, r.Warnings[:1], "OUTAGE: http://a stopped answering 5.1 s into the trial and never came back")
	near(t, "goodput", r.Arms[0].Points[0].Goodput, 5, 0.001)

	wantSaid(t, even(t, 100, "", 10).trial(between(50, 60, failing(loadcore.HTTPError, 502))).Warnings, "came back later")
	wantUnsaid(t, even(t, 100, "", 10).trial(between(50, 52, failing(loadcore.ConnectError, 0))).Warnings, "OUTAGE")
}

func TestHangIsToldFromOverload(t *testing.T) {
	timeOut := func(r *loadcore.Record) {
		fail(r, loadcore.Timeout, 0)
		r.Ended = r.Start + time.Second
	}
	wantSaid(t, even(t, 100, "", 10).trial(between(80, 100, timeOut)).Warnings, "OUTAGE: http://a stopped answering 8.1 s into")
	overloaded := even(t, 100, "", 10).trial(md1(5).then(func(r *loadcore.Record) {
		if r.E2EL > time.Second {
			timeOut(r)
		}
	}))
	wantSaid(t, overloaded.Warnings, "91 timeout")
	wantUnsaid(t, overloaded.Warnings, "OUTAGE")
}

func TestWarningsOfLengths(t *testing.T) {
	warnings := func(prompt, output int) []string {
		return even(t, 10, "", 10).bench().trial(between(0, 10, func(r *loadcore.Record) { r.PromptTokens, r.OutputTokens = prompt, output })).Warnings
	}
	wantSaid(t, warnings(130, 7), "outputs were shorter than asked: 7 tokens on average, not 10", "prompts were longer")
	wantSaid(t, warnings(50, 12), "outputs were longer", "prompts were shorter")
	wantUnsaid(t, warnings(101, 10), "than asked")
}

func TestWarningsOfTheCache(t *testing.T) {
	warnings := func(designed float64, cached int, cache result.Cache) []string {
		l := even(t, 10, "", 10).bench()
		// Only half of the replies give a count; the others missed.
		a := l.run("a", 10, 1, between(0, 5, func(r *loadcore.Record) { r.CachedTokens = cached }))
		a.DesignedCachedShare, a.Cache = designed, cache
		return l.judge(a).Warnings
	}
	wantSaid(t, warnings(0, 96, result.Cache{}), "48% of prompt tokens came from the cache", "flatters")
	wantSaid(t, warnings(0.5, 0, result.Cache{}), "may be off")
	wantUnsaid(t, warnings(0.5, 96, result.Cache{}), "cache")
	wantSaid(t, warnings(0, 0, result.Cache{State: result.CacheWarm, Advice: "pass --cache-ram 0"}), "STILL_WARM", "--cache-ram 0")
}

// We send 100 requests of 100 tokens in and 10 out.
func TestForeignTraffic(t *testing.T) {
	for _, c := range []struct {
		name     string
		key      string
		readings []float64
		serve    engine
		foreign  bool
	}{
		{"a third more output", "output_tokens", []float64{500, 1000, 1800}, between(0, 0, nil), true},
		{"long prompts", "prompt_tokens", []float64{0, 15_000}, between(0, 0, nil), true},
		{"just ours", "output_tokens", []float64{500, 1000, 1500}, between(0, 0, nil), false},
		{"a first reading that lags", "output_tokens", []float64{420, 1500}, between(0, 0, nil), false},
		{"requests that ran on after timing out", "output_tokens", []float64{0, 1000}, between(0, 90, failing(loadcore.Timeout, 0)), false},
		{"probes", "output_tokens", []float64{0, 1000}, between(0, 50, func(r *loadcore.Record) { r.Phase = loadcore.Probe }), false},
		{"a counter with six digits", "output_tokens", []float64{1.23456e9, 1.23457e9}, between(0, 0, nil), false},
		{"replicas behind a balancer", "output_tokens", []float64{500, 100, 90_000}, between(0, 0, nil), false},
	} {
		l := even(t, 100, "", 10)
		for i, value := range c.readings {
			l.samples = append(l.samples, result.Sample{Offset: time.Duration(i), Source: "engine", Values: map[string]float64{c.key: value}})
		}
		t.Run(c.name, func(t *testing.T) {
			if warnings := l.trial(c.serve).Warnings; c.foreign {
				wantSaid(t, warnings, "other traffic")
			} else {
				wantUnsaid(t, warnings, "other traffic")
			}
		})
	}
}

// Whatever a server or a damaged agent reports, there is a verdict and every figure is a number or null.
func TestAbsurdRecordsGiveAReport(t *testing.T) {
	outcomes := []loadcore.Outcome{loadcore.Completed, loadcore.Completed, loadcore.Timeout, loadcore.ConnectError, loadcore.HTTPError, "new"}
	absurd := func(records []loadcore.Record, random *rand.Rand) {
		// Each trial has a few values of its own, so that some are all 0 or all huge.
		values := []int64{0, 1, -1, 1000, 1e9, math.MaxInt32, math.MaxInt64, math.MinInt64}[random.IntN(7):]
		values = values[:1+random.IntN(len(values))]
		pick := func() int64 { return values[random.IntN(len(values))] }
		for i := range records {
			r := &records[i]
			r.Outcome, r.Endpoint, r.Gaps = outcomes[random.IntN(len(outcomes))], random.IntN(3)-1, []uint32{uint32(pick())}
			for _, d := range []*time.Duration{&r.Scheduled, &r.Sent, &r.Ended, &r.TTFT, &r.E2EL, &r.Answer, &r.Connect} {
				*d = time.Duration(pick())
			}
			for _, n := range []*int{&r.PromptTokens, &r.OutputTokens, &r.CachedTokens, &r.AskedPrompt, &r.AskedOutput} {
				*n = int(pick())
			}
		}
	}
	for seed := range 150 {
		l := newLab(t, 1+seed%40, "ttft:1", 1, 2).around(2, 2)
		l.seed, l.plan.Load.Runs, l.plan.Kind = uint64(seed), 1+seed%2, []spec.Kind{spec.Sweep, spec.Sweep, spec.Bench}[seed%3]
		encode(t, l.sweep(absurd).report())
	}
}
