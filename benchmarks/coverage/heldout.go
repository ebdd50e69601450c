package main

import (
	"math"
	"math/rand/v2"
)

// heldOut returns the engines that were written after the estimator was fixed. Nothing in it was changed for them.
func heldOut() []model {
	chat := spread(850, 105, 0.6)
	heavy := func(rng *rand.Rand) (int, int) {
		return lognormal(rng, 400, 1), min(int(40/math.Pow(1-rng.Float64(), 1/1.5)), 4000)
	}
	replica := func(slots int, step float64) engine {
		return gpu(slots, func(b *batcher) { b.step = step })
	}
	return []model{
		{name: "mm32", about: "M/M/32, with 99% to be good", objectives: "ttft:1000", attainment: 0.99, sizes: chat, missed: erlang(32, 1, 1),
			serve: queue(32, func(_ *request, rng *rand.Rand) (float64, float64) { return 0, rng.ExpFloat64() })},
		{name: "heavy", about: "Pareto lengths, in bursts", objectives: "ttft:1500 tpot:40", burstiness: 0.5, sizes: heavy, serve: gpu(32, nil)},
		{name: "split", about: "one server reads prompts, and another decodes", objectives: "ttft:600 tpot:30", sizes: spread(1000, 120, 0.7),
			serve: disaggregated(28e-6, gpu(128, func(b *batcher) { b.perPrompt = 0 }))},
		{name: "uneven", about: "four unequal replicas, and 2% of requests fail", objectives: "e2el:3000", sizes: chat,
			serve: failing(0.02, routed(replica(8, 4e-3), replica(8, 4e-3), replica(8, 5e-3), replica(6, 6e-3)))},
		{name: "tight", about: "chunked prefill, a prefix cache, and too little KV cache", objectives: "ttft:800 tpot:40", sizes: spread(600, 150, 0.5),
			serve: gpu(256, func(b *batcher) { b.chunked, b.budget, b.hits, b.kv = true, 1024, 0.3, 40_000 })},
		{name: "pauses", about: "pauses for 4 s, every 3 minutes or so", objectives: "ttft:1000 tpot:50", sizes: chat,
			serve: gpu(64, func(b *batcher) { b.stallGap, b.stall = 180, 4 })},
		{name: "creep", about: "slows by 8% over 20 minutes", objectives: "ttft:500 tpot:50", sizes: chat,
			serve: gpu(64, func(b *batcher) { b.slowdown = func(age float64) float64 { return 1 + 0.08*min(age/1200, 1) } })},
	}
}

// disaggregated reads prompts in order on one server, which gives the first token, and hands the rest to a decoder.
func disaggregated(perPrompt float64, decoder engine) engine {
	reader := queue(1, func(r *request, _ *rand.Rand) (float64, float64) { return 2e-3 + perPrompt*float64(r.prompt), 0 })
	return func(requests []request, clock float64, rng *rand.Rand) {
		reader(requests, clock, rng)
		handed := make([]request, len(requests))
		for i, r := range requests {
			handed[i] = request{prompt: r.prompt, output: r.output - 1, sent: r.first}
		}
		decoder(handed, clock, rng)
		for i := range requests {
			requests[i].done = handed[i].done
		}
	}
}
