package analysis

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

var limitSeeds = flag.Int("limit-seeds", 4, "seeds for each engine that is built to run out of something")

// gauged is a lab whose engine is the simulator's scheduler, with metrics for each attempt.
type gauged struct {
	*lab
	gauges [][]result.Sample
}

func (g *gauged) Samples(a *result.Attempt) ([]result.Sample, error) {
	if g.gauges == nil {
		return nil, nil
	}
	return g.gauges[a.Seq-1], nil
}

func (g *gauged) limit() *Limit {
	g.Helper()
	return g.worded(Analyze(Evidence{Plan: g.plan, Attempts: g.attempts, Reader: g}, Options{})).Arms[0].Limit
}

// scheduled has lengths within spread of 512 in and 32 out.
func (g *gauged) scheduled(m sim.Model, spread float64) engine {
	return func(records []loadcore.Record, random *rand.Rand) {
		arrivals := make([]sim.Arrival, len(records))
		for i := range records {
			r := &records[i]
			r.AskedPrompt, r.AskedOutput = int(512*(1+spread*(2*random.Float64()-1))), int(32*(1+spread*(2*random.Float64()-1)))
			arrivals[i] = sim.Arrival{At: r.Sent, PromptTokens: r.AskedPrompt, OutputTokens: r.AskedOutput}
		}
		served := sim.Simulate(m, arrivals)
		for i := range records {
			complete(&records[i], served[i].First-records[i].Start, served[i].End-records[i].Start)
		}
		var samples []result.Sample
		end := records[len(records)-1].Ended
		for at := time.Duration(0); at < end; at += min(max(end/60, 250*ms), 2*time.Second) { // as often as an agent reads them
			// Those that decode are running, and so are the next in line that fit this step.
			var running, waiting, held, reading int
			for i, a := range arrivals {
				unread, size := at < served[i].First, a.PromptTokens+a.OutputTokens
				switch {
				case at < a.At || at >= served[i].End:
				case unread && (waiting > 0 || running == m.MaxBatch || held+size > m.KVTokens || reading >= m.BatchTokens):
					waiting++
				default:
					running, held, reading = running+1, held+size, reading+a.PromptTokens*one(unread)
				}
			}
			v := map[string]float64{"running": float64(running), "waiting": float64(waiting), "kv_usage": float64(held) / float64(m.KVTokens)}
			samples = append(samples, result.Sample{Offset: at, Source: "engine", Values: v})
		}
		g.gauges = append(g.gauges, samples)
	}
}

// steer runs the trials that the estimator asks for.
func (g *gauged) steer(serve engine) {
	g.plan.Kind = spec.Capacity
	var trials []capacity.Trial
	for run := 1; ; run++ {
		step := capacity.Next(trials, CapacityGoal(g.plan), capacity.Limits{Precision: 0.1, Requests: 1500})
		if g.plan.Arms[0].Stopped = string(step.End); step.End != "" {
			return
		}
		g.around(step.Trial.LeadIn, step.Trial.Tail).plan.Load.NumPrompts = step.Trial.Window
		a := g.run("a", spec.Number(step.Trial.Rate), run, serve)
		a.Purpose = result.Estimate
		t, _ := newTally(g.plan, a, g.Records(a), nil)
		trials = append(trials, *t.observed)
	}
}

const us = time.Microsecond

var limitedEngines = []struct {
	name, objectives string
	alter            func(*sim.Model)
	// saturation is a full engine's requests a second, by arithmetic from its costs.
	saturation float64
	cause      Cause
	first      stats.Metric
}{
	{"four slots", "ttft:300 tpot:50", func(m *sim.Model) { m.MaxBatch = 4 }, 20, CauseSlots, "ttft"},
	{"sixteen slots", "e2el:600", func(m *sim.Model) { m.MaxBatch, m.PrefillCost = 16, 2*us }, 79, CauseSlots, "e2el"},
	{"sixty-four slots", "ttft:300", func(m *sim.Model) { m.PrefillCost = 2 * us }, 195, CauseSlots, "ttft"},
	{"one slot", "ttft:1000", func(m *sim.Model) { m.MaxBatch = 1 }, 5.9, CauseSlots, "ttft"},
	{"a small cache", "ttft:300 tpot:50", func(m *sim.Model) { m.KVTokens = 3000 }, 24, CauseKVCache, "ttft"},
	{"a larger cache", "ttft:300", func(m *sim.Model) { m.KVTokens, m.PrefillCost = 12_000, 2*us }, 100, CauseKVCache, "ttft"},
	{"dear prompts", "ttft:500", func(m *sim.Model) { m.PrefillCost = 150 * us }, 12.3, CausePrefill, "ttft"},
	{"dear prompts that stall replies", "ttft:5000 tpot:25", func(m *sim.Model) { m.PrefillCost = 100 * us }, 18, CausePrefill, "tpot"},
	{"small chunks of prompt", "ttft:300", func(m *sim.Model) { m.BatchTokens, m.PrefillCost = 128, 2*us }, 44, CausePrefill, "ttft"},
	{"dear tokens", "ttft:2000 tpot:25", func(m *sim.Model) { m.DecodeCost, m.PrefillCost = ms, 2*us }, 28, CauseDecode, "tpot"},
	{"dear tokens that fill the slots", "ttft:500", func(m *sim.Model) { m.DecodeCost, m.PrefillCost, m.MaxBatch = 2*ms, 2*us, 32 }, 14.7, CauseDecode, "ttft"},
}

// A wrong cause always fails. Unknown passes only where slots and KV cache look alike:
// without metrics and with equal lengths, or sometimes with varied ones.
func TestLimitOfEnginesBuiltToRunOut(t *testing.T) {
	for _, e := range limitedEngines {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			model := sim.DefaultModel()
			e.alter(&model)
			for seed := range uint64(*limitSeeds) {
				g := &gauged{lab: newLab(t, max(300, int(3*e.saturation)), e.objectives).around(100, 30)}
				g.seed = seed
				spread, steered := 0.8*float64(seed%2), seed%4 < 2
				if steered {
					g.steer(g.scheduled(model, spread))
				} else {
					most := spec.Number(e.saturation)
					g.plan.Load.Rates = []spec.Number{0.3 * most, 0.6 * most, 0.9 * most, 1.3 * most}
					g.sweep(g.scheduled(model, spread))
				}
				for _, metrics := range []bool{true, false} {
					if !metrics {
						g.gauges = nil
					}
					l := g.limit()
					t.Logf("%s, spread %v, metrics %v: %s, %s", e.name, spread, metrics, l.Cause, l.Sign)
					alike := l.Cause == CauseUnknown && !metrics && (e.cause == CauseSlots || e.cause == CauseKVCache)
					if l.Cause != e.cause && !alike || !slices.Contains(l.Objectives, e.first) {
						t.Errorf("seed %d, metrics %v: got %+v, want %s breaking for %s", seed, metrics, l, e.first, e.cause)
					}
				}
			}
		})
	}
}

func TestLimitOfAnOverloadTooShortForItsMetrics(t *testing.T) {
	model := sim.DefaultModel()
	model.MaxBatch = 4
	g := &gauged{lab: newLab(t, 300, "ttft:300", 3, 26, 40).around(50, 10)}
	g.sweep(g.scheduled(model, 0))
	g.gauges[1] = nil
	if l := g.limit(); l.Cause != CauseSlots {
		t.Errorf("got %+v", l)
	}
}

func TestLimitsThatAreNotOfRoomOrCompute(t *testing.T) {
	fewSlots := sim.DefaultModel()
	fewSlots.MaxBatch = 4
	every := func(n int, alter func(*loadcore.Record)) func(*gauged) engine {
		return func(g *gauged) engine {
			return g.scheduled(sim.DefaultModel(), 0.5).then(func(r *loadcore.Record) {
				if r.Index%n == 0 {
					alter(r)
				}
			})
		}
	}
	sampled := func(alter func(at int, gauges map[string]float64)) func(*gauged) engine {
		return func(g *gauged) engine {
			return func(records []loadcore.Record, random *rand.Rand) {
				g.scheduled(fewSlots, 0)(records, random)
				for at, s := range g.gauges[len(g.gauges)-1] {
					alter(at, s.Values)
				}
			}
		}
	}
	for _, c := range []struct {
		name, objectives string
		serve            func(*gauged) engine
		cause            Cause
		says             string
	}{
		{"errors", "ttft:300", every(5, func(r *loadcore.Record) { fail(r, loadcore.HTTPError, 429) }), CauseErrors, "20% of requests fail: 60 http_429"},
		{"late sends", "ttft:300", func(g *gauged) engine {
			g.plan.Protocol.MaxLag = time.Minute
			return every(5, func(r *loadcore.Record) {
				r.Sent, r.SendLag = r.Sent+time.Second, time.Second
				complete(r, r.TTFT+time.Second, r.E2EL+time.Second)
			})(g)
		}, CauseClient, "100% of the misses"},
		{"agents that cannot keep up", "ttft:300", func(g *gauged) engine {
			return every(1, func(r *loadcore.Record) { r.SendLag = time.Second * time.Duration(one(len(g.attempts) > 0)) })(g)
		}, CauseClient, "could not keep 24/s"},
		{"late first tokens at random", "ttft:300", every(5, func(r *loadcore.Record) { complete(r, r.TTFT+time.Second, r.E2EL+time.Second) }), CauseUnknown, "may stall"},
		{"slow replies at random", "tpot:20", every(5, func(r *loadcore.Record) { complete(r, r.TTFT, r.E2EL+time.Second) }), CauseUnknown, "may stall"},
		{"replies in one piece", "e2el:300", func(g *gauged) engine {
			return g.scheduled(sim.DefaultModel(), 0).then(func(r *loadcore.Record) {
				took := 50*ms + time.Second*time.Duration(one(r.Index%5 == 0))
				complete(r, took, took)
			})
		}, CauseUnknown, "one piece"},
		{"an engine that is never strained", "ttft:300", every(1, func(*loadcore.Record) {}), CauseUnknown, "nothing gave way up to 24/s"},
		{"tokens that are too slow when idle", "tpot:1", every(1, func(*loadcore.Record) {}), CauseDecode, "a token takes 5.0"},
		{"a first token that is too late when idle", "ttft:1", every(1, func(*loadcore.Record) {}), CauseUnknown, "even with no other load"},
		{"an objective that only a growing queue could break", "ttft:600000", sampled(func(int, map[string]float64) {}), CauseSlots, "never more than 4 ran"},
		{"preemptions", "ttft:300", sampled(func(at int, g map[string]float64) { g["preemptions"] = float64(at) }), CauseKVCache, "preemptions in 300 requests"},
		{"a queue in a gateway", "ttft:300", sampled(func(_ int, g map[string]float64) { g["waiting"] = 0 }), CauseUnknown, "shows no queue"},
		{"slots that the engine states", "ttft:300", func(g *gauged) engine {
			g.plan.Arms[0].Servers = []spec.Server{{Engine: "llamacpp", Settings: map[string]string{"total_slots": "4"}}}
			return sampled(func(_ int, g map[string]float64) { clear(g) })(g)
		}, CauseSlots, "all 4 were taken) a higher --parallel"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := &gauged{lab: newLab(t, 300, c.objectives, 3, 24).around(50, 10)}
			g.sweep(c.serve(g))
			if l := g.limit(); l.Cause != c.cause || !strings.Contains(l.Evidence+" "+l.Advice, c.says) {
				t.Errorf("got %+v, want %s and %q", l, c.cause, c.says)
			}
		})
	}
}
