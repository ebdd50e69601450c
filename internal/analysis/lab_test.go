package analysis

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

const ms = time.Millisecond

// engine serves a schedule on a simulated clock, and fills in its records.
type engine func(records []loadcore.Record, random *rand.Rand)

func complete(r *loadcore.Record, ttft, e2el time.Duration) {
	r.Outcome, r.Status, r.TTFT, r.E2EL, r.Ended = loadcore.Completed, 200, ttft, e2el, r.Start+e2el
	r.PromptTokens, r.OutputTokens = r.AskedPrompt, r.AskedOutput
}

func fail(r *loadcore.Record, outcome loadcore.Outcome, status int) {
	r.Outcome, r.Status, r.TTFT, r.E2EL, r.Ended = outcome, status, 0, 0, r.Start+ms
	r.PromptTokens, r.OutputTokens, r.Error = loadcore.NoCount, loadcore.NoCount, fmt.Sprint("request ", r.Index)
}

// unlimited has no queue.
func unlimited(ttft, e2el time.Duration) engine {
	return func(records []loadcore.Record, _ *rand.Rand) {
		for i := range records {
			complete(&records[i], ttft, e2el)
		}
	}
}

// singleServer answers in order of arrival, with a reply's one event at the end of its service.
func singleServer(service func(*rand.Rand) time.Duration) engine {
	return func(records []loadcore.Record, random *rand.Rand) {
		var free time.Duration
		for i := range records {
			r := &records[i]
			free = max(free, r.Sent) + service(random)
			complete(r, free-r.Start, free-r.Start)
		}
	}
}

// mu is the requests a second that mm1 serves.
const mu = 25

func mm1() engine {
	return singleServer(func(random *rand.Rand) time.Duration { return time.Duration(random.ExpFloat64() / mu * 1e9) })
}

func md1(rate float64) engine {
	return singleServer(func(*rand.Rand) time.Duration { return time.Duration(1e9 / rate) })
}

// slots serves that many requests at once, each with its first token at the start of its service.
func slots(count int, service time.Duration) engine {
	return func(records []loadcore.Record, _ *rand.Rand) {
		free := make([]time.Duration, count)
		for i := range records {
			r := &records[i]
			begun := max(free[i%count], r.Sent)
			free[i%count] = begun + service
			complete(r, begun+ms-r.Start, begun+service-r.Start)
		}
	}
}

// batching is the simulator's default model, with lengths drawn within spread of 1,024 in and 128 out.
func batching(spread float64) engine {
	return func(records []loadcore.Record, random *rand.Rand) {
		arrivals := make([]sim.Arrival, len(records))
		for i := range records {
			r := &records[i]
			r.AskedPrompt = int(1024 * (1 + spread*(2*random.Float64()-1)))
			r.AskedOutput = int(128 * (1 + spread*(2*random.Float64()-1)))
			arrivals[i] = sim.Arrival{At: r.Sent, PromptTokens: r.AskedPrompt, OutputTokens: r.AskedOutput}
		}
		for i, served := range sim.Simulate(sim.DefaultModel(), arrivals) {
			complete(&records[i], served.First-records[i].Start, served.End-records[i].Start)
		}
	}
}

// then alters each record after the engine has served it.
func (e engine) then(alter func(*loadcore.Record)) engine {
	return func(records []loadcore.Record, random *rand.Rand) {
		e(records, random)
		for i := range records {
			alter(&records[i])
		}
	}
}

// lab runs a plan's trials on a simulated clock, and keeps their evidence in memory.
type lab struct {
	testing.TB
	plan     *spec.Spec
	seed     uint64
	attempts []result.Attempt
	records  [][]loadcore.Record
	samples  []result.Sample
	ending   result.Verdict
	reads    int // of an attempt's records
}

// newLab plans one run of a sweep with one arm, "a".
func newLab(tb testing.TB, requests int, objectives string, rates ...spec.Number) *lab {
	tb.Helper()
	o, err := stats.ParseObjectives(strings.Fields(objectives))
	if err != nil {
		tb.Fatal(err)
	}
	l := &lab{TB: tb, plan: &spec.Spec{
		Kind: spec.Sweep, Objectives: o, Attainment: 0.9,
		Load: spec.Load{Rates: rates, Runs: 1, NumPrompts: requests, Burstiness: 1},
	}}
	l.addArm("a")
	return l
}

func (l *lab) addArm(name string) {
	l.plan.Arms = append(l.plan.Arms, spec.Arm{Name: name, Endpoints: []string{"http://" + name}})
}

func (l *lab) sized(throughput float64, latency time.Duration) *lab {
	l.plan.Protocol.Sizing = []spec.Sizing{{Arm: "a", Throughput: throughput, Latency: latency}}
	return l
}

func (l *lab) around(leadIn, tail int) *lab {
	l.plan.Protocol.RefillPrompts, l.plan.Protocol.TailPrompts = &leadIn, &tail
	return l
}

// run makes the next attempt of a trial. Arms get the same schedule, and each its own luck.
func (l *lab) run(arm string, rate spec.Number, run int, serve engine) *result.Attempt {
	l.Helper()
	a := result.Attempt{Seq: len(l.attempts) + 1, Number: 1, Trial: result.Trial{Arm: arm, Rate: rate, Run: run, Purpose: result.Measure}}
	for _, earlier := range l.attempts {
		a.Number += one(earlier.Trial == a.Trial)
	}
	a.Salt = fmt.Sprint(l.seed, rate, run)
	a.WorkloadSHA256 = "of " + a.Salt
	seed := l.seed<<32 + uint64(run)<<24 + uint64(min(rate, 1e4)*1000)

	phases := l.plan.Phases(float64(rate))
	records := make([]loadcore.Record, 0, phases.LeadIn+l.plan.Load.NumPrompts+phases.Tail)
	var end time.Duration
	schedule := func(phase loadcore.Phase, n int) {
		offsets, err := loadcore.Arrivals(n, float64(rate), float64(l.plan.Load.Burstiness), seed*8+uint64(len(phase)))
		if err != nil {
			l.Fatal(err)
		}
		from := end
		for _, offset := range offsets {
			end = from + offset
			records = append(records, loadcore.Record{
				Index: len(records), Phase: phase, Agent: "local", Scheduled: end, Start: end, Sent: end,
				AskedPrompt: 100, AskedOutput: 10, CachedTokens: loadcore.NoCount,
			})
		}
	}
	schedule(loadcore.LeadIn, phases.LeadIn)
	a.WindowStart = end
	schedule(loadcore.Window, l.plan.Load.NumPrompts)
	a.WindowEnd = end
	schedule(loadcore.Tail, phases.Tail)
	a.Requests = len(records)
	serve(records, rand.New(rand.NewPCG(seed, uint64(arm[0]))))
	l.attempts, l.records = append(l.attempts, a), append(l.records, records)
	return &l.attempts[a.Seq-1]
}

// sweep runs every trial of the first arm.
func (l *lab) sweep(serve engine) *lab {
	l.Helper()
	for _, rate := range l.plan.Load.Rates {
		for run := 1; run <= l.plan.Load.Runs; run++ {
			l.run("a", rate, run, serve)
		}
	}
	return l
}

// trial runs and judges the first rate.
func (l *lab) trial(serve engine) *Trial {
	l.Helper()
	return l.judge(l.run("a", l.plan.Load.Rates[0], 1, serve))
}

func (l *lab) judge(a *result.Attempt) *Trial {
	l.Helper()
	h, _ := l.Histograms(a)
	trial, err := Judge(l.plan, a, l.Records(a), h, l.samples)
	if err != nil {
		l.Fatal(err)
	}
	l.worded(&Report{Search: []*Trial{trial}})
	return trial
}

func (l *lab) report() *Report { return l.rescore(Options{}) }

func (l *lab) rescore(o Options) *Report { return l.worded(Analyze(l.evidence(), o)) }

func (l *lab) evidence() Evidence {
	return Evidence{Plan: l.plan, Attempts: l.attempts, Reader: l, Ending: l.ending}
}

// Word is report.Word, which only the external tests can import.
var Word func(*Report)

func (l *lab) worded(r *Report) *Report {
	l.Helper()
	Word(r)
	if _, fault, found := strings.Cut(encode(l, r), "[template:"); found {
		l.Errorf("a sentence does not fit its finding: %.300s", fault)
	}
	return r
}

// tallies skips the rest of a report, for tests that need thousands of trials.
func (l *lab) tallies() []*tally {
	var list []*tally
	for i := range l.attempts {
		t, _ := newTally(l.plan, &l.attempts[i], l.Records(&l.attempts[i]), nil)
		list = append(list, t)
	}
	return list
}

func (l *lab) Records(a *result.Attempt) iter.Seq2[loadcore.Record, error] {
	return func(yield func(loadcore.Record, error) bool) {
		l.reads++
		for _, r := range l.records[a.Seq-1] {
			if a.GapsDropped {
				r.Gaps = nil
			}
			if !yield(r, nil) {
				return
			}
		}
	}
}

func (l *lab) Histograms(a *result.Attempt) (*stats.Histograms, error) {
	h := new(stats.Histograms)
	for i := range l.records[a.Seq-1] {
		h.Add(&l.records[a.Seq-1][i])
	}
	return h, nil
}

func (l *lab) Samples(*result.Attempt) ([]result.Sample, error) { return l.samples, nil }

func near(t *testing.T, what string, got *float64, want, tolerance float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is unknown, want %v", what, want)
	} else if !(math.Abs(*got-want) <= tolerance+1e-9) {
		t.Errorf("%s is %v, want %v", what, *got, want)
	}
}

// wantState also wants each of the phrases among the reasons.
func wantState(t *testing.T, v result.Verdict, state result.State, phrases ...string) {
	t.Helper()
	if v.State != state {
		t.Errorf("the state is %s %q, want %s", v.State, v.Reasons, state)
	}
	wantSaid(t, v.Reasons, phrases...)
}

func wantSaid(t *testing.T, texts []string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(texts, "\n"), phrase) {
			t.Errorf("%q is not among %q", phrase, texts)
		}
	}
}

func wantUnsaid(t *testing.T, texts []string, phrase string) {
	t.Helper()
	if strings.Contains(strings.Join(texts, "\n"), phrase) {
		t.Errorf("%q is among %q", phrase, texts)
	}
}
