package main

import (
	"math"
	"math/rand/v2"
)

// model is a true engine, with its traffic and objectives. The estimator sees only its records.
type model struct {
	name, about string
	objectives  string
	sizes       sizes
	serve       engine
	// missed is the share of requests that miss in steady state, where a formula gives it.
	missed func(rate float64) float64
	// attainment and burstiness are 0.9 and 1 unless they are given.
	attainment, burstiness float64
	// fragile says that little succeeds behind a long queue. Its truth is from runs that start idle.
	fragile bool
}

// gpu is a batcher with the costs of a small model on a GPU.
func gpu(slots int, change func(*batcher)) engine {
	b := batcher{slots: slots, step: 5e-3, perRequest: 50e-6, perContext: 35e-9, perPrompt: 15e-6, budget: 2048}
	if change != nil {
		change(&b)
	}
	return b.serve
}

// wandering is a batcher whose costs swing by about that share, as on a shared host.
func wandering(swing float64) engine {
	return func(requests []request, clock float64, rng *rand.Rand) {
		phase := 100 * rng.Float64()
		gpu(64, func(b *batcher) {
			b.slowdown = func(age float64) float64 { return 1 + swing*math.Sin(age/5+phase)*math.Sin(age/17+2*phase) }
		})(requests, clock, rng)
	}
}

// erlang is the share of requests that wait over so many seconds in an M/M/c queue, whose servers each serve mu a second.
func erlang(servers int, mu, seconds float64) func(rate float64) float64 {
	return func(rate float64) float64 {
		c, offered, blocked := float64(servers), rate/mu, 1.0
		if offered >= c {
			return 1
		}
		for k := 1.0; k <= c; k++ {
			blocked = offered * blocked / (k + offered*blocked)
		}
		return blocked / (1 - offered/c*(1-blocked)) * math.Exp((rate-c*mu)*seconds)
	}
}

// tuned returns the engines that the estimator was developed against.
func tuned() []model {
	chat := spread(850, 105, 0.6)
	exponential := func(rng *rand.Rand) (int, int) { return 100, 1 + int(math.Round(1000*rng.ExpFloat64())) }
	bimodal := func(rng *rand.Rand) (int, int) {
		if rng.Float64() < 0.15 {
			return lognormal(rng, 5000, 0.3), lognormal(rng, 105, 0.6)
		}
		return lognormal(rng, 300, 0.3), lognormal(rng, 105, 0.6)
	}
	replica := gpu(24, func(b *batcher) { b.perPrompt = 30e-6 })
	heavy := func(rng *rand.Rand) (int, int) {
		return lognormal(rng, 400, 1), min(int(40/math.Pow(1-rng.Float64(), 1/1.5)), 4000)
	}
	unequal := func(slots int, step float64) engine {
		return gpu(slots, func(b *batcher) { b.step = step })
	}
	return []model{
		{name: "mm1", about: "M/M/1, service follows length", objectives: "ttft:1000", sizes: exponential, missed: erlang(1, 25, 1),
			serve: queue(1, func(r *request, _ *rand.Rand) (float64, float64) { return 0, float64(r.output-1) / 25000 })},
		{name: "batch", about: "continuous batching, short of slots", objectives: "ttft:500 tpot:50", sizes: chat, serve: gpu(64, nil)},
		{name: "tpot", about: "TPOT breaks first", objectives: "ttft:2000 tpot:20", sizes: chat, serve: gpu(256, nil)},
		{name: "chunked", about: "chunked prefill, a prefix cache, two kinds of prompt", objectives: "ttft:1000 tpot:30", sizes: bimodal,
			serve: gpu(64, func(b *batcher) { b.chunked, b.budget, b.perPrompt, b.hits = true, 480, 18e-6, 0.45 })},
		{name: "kv", about: "collapses under KV pressure", objectives: "ttft:1000 tpot:100", sizes: spread(80, 160, 0.4),
			serve: gpu(512, func(b *batcher) { b.kv, b.perPrompt = 50_000, 260e-6 })},
		{name: "stalls", about: "stalls for a second, every 40 s", objectives: "ttft:1000 tpot:50", sizes: chat,
			serve: gpu(64, func(b *batcher) { b.stallGap = 40 })},
		{name: "drift", about: "slows by 5% over 5 minutes", objectives: "ttft:500 tpot:50", sizes: chat,
			serve: gpu(64, func(b *batcher) { b.slowdown = func(age float64) float64 { return 1 + 0.05*min(age/300, 1) } })},
		{name: "errors", about: "6% of requests fail", objectives: "ttft:500 tpot:50", sizes: chat, serve: failing(0.06, gpu(64, nil))},
		{name: "replicas", about: "two replicas behind a random router", objectives: "ttft:1000 tpot:50", sizes: chat, serve: routed(replica, replica)},
		{name: "slow", about: "four slots on a CPU", objectives: "e2el:8000", sizes: spread(100, 40, 0.5),
			serve: batcher{slots: 4, step: 25e-3, perRequest: 6e-3, perPrompt: 2e-3, budget: 512}.serve},
		{name: "fast", about: "200 requests a second", objectives: "ttft:500 tpot:50", sizes: spread(100, 50, 0.6),
			serve: gpu(256, func(b *batcher) { b.perRequest = 35e-6 })},
		{name: "shed", about: "refuses requests when eight are waiting", objectives: "ttft:2000", sizes: chat, serve: shedding(16, 8)},
		{name: "blind", about: "eight servers whose time to the first token is random", objectives: "ttft:1000", sizes: spread(850, 1, 0.3),
			serve: queue(8, func(_ *request, rng *rand.Rand) (float64, float64) { return rng.ExpFloat64() / 3.5, 1e-4 })},
		{name: "fixed", about: "every request has the same lengths", objectives: "ttft:500 tpot:20", sizes: spread(1024, 128, 0), serve: gpu(256, nil)},
		{name: "mm32", about: "M/M/32, with 99% to be good", objectives: "ttft:1000", attainment: 0.99, sizes: chat, missed: erlang(32, 1, 1),
			serve: queue(32, func(_ *request, rng *rand.Rand) (float64, float64) { return 0, rng.ExpFloat64() })},
		{name: "heavy", about: "Pareto lengths, in bursts", objectives: "ttft:1500 tpot:40", burstiness: 0.5, sizes: heavy, serve: gpu(32, nil)},
		{name: "split", about: "one server reads prompts, and another decodes", objectives: "ttft:600 tpot:30", sizes: spread(1000, 120, 0.7),
			serve: disaggregated(28e-6, gpu(128, func(b *batcher) { b.perPrompt = 0 }))},
		{name: "uneven", about: "four unequal replicas, and 2% of requests fail", objectives: "e2el:3000", sizes: chat,
			serve: failing(0.02, routed(unequal(8, 4e-3), unequal(8, 4e-3), unequal(8, 5e-3), unequal(6, 6e-3)))},
		{name: "tight", about: "chunked prefill, a prefix cache, and too little KV cache", objectives: "ttft:800 tpot:40", sizes: spread(600, 150, 0.5),
			serve: gpu(256, func(b *batcher) { b.chunked, b.budget, b.hits, b.kv = true, 1024, 0.3, 40_000 })},
		{name: "pauses", about: "pauses for 4 s, every 3 minutes or so", objectives: "ttft:1000 tpot:50", sizes: chat,
			serve: gpu(64, func(b *batcher) { b.stallGap, b.stall = 180, 4 })},
		{name: "creep", about: "slows by 8% over 20 minutes", objectives: "ttft:500 tpot:50", sizes: chat,
			serve: gpu(64, func(b *batcher) { b.slowdown = func(age float64) float64 { return 1 + 0.08*min(age/1200, 1) } })},
		{name: "crowded", about: "each waiting request slows it, as in llama.cpp", objectives: "ttft:1000 e2el:2000", sizes: spread(32, 8, 0.3), fragile: true,
			serve: batcher{slots: 4, step: 4e-3, perRequest: 1.5e-3, perPrompt: 300e-6, budget: 512, crowding: 120}.serve},
		{name: "wander", about: "its speed swings by a tenth, within a minute or two", objectives: "ttft:500 tpot:50", sizes: chat, serve: wandering(0.1)},
		{name: "gateway", about: "a gateway fails replies that take over 5 s", objectives: "ttft:3000", sizes: chat, fragile: true, serve: timingOut(5, gpu(48, nil))},
	}
}
