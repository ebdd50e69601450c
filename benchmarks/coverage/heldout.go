package main

import (
	"math"
	"math/rand/v2"
	"slices"
)

// heldOut returns the engines that were written after the estimator was fixed. Nothing in it was changed for them.
func heldOut() []model {
	chat := spread(850, 105, 0.6)
	small := gpu(16, func(b *batcher) { b.step, b.perPrompt = 9e-3, 30e-6 })
	return []model{
		{name: "md16", about: "M/D/16", objectives: "ttft:500", sizes: spread(500, 60, 0),
			serve: queue(16, func(*request, *rand.Rand) (float64, float64) { return 0.04, 0.56 })},
		{name: "mm4", about: "M/M/4, with 95% to be good", objectives: "ttft:600", attainment: 0.95, sizes: chat, missed: erlang(4, 7, 0.6),
			serve: queue(4, func(_ *request, rng *rand.Rand) (float64, float64) { return 0, rng.ExpFloat64() / 7 })},
		{name: "turns", about: "three replicas, taken in turn", objectives: "ttft:800 tpot:50", sizes: chat, serve: inTurn(small, small, small)},
		{name: "shortest", about: "serves the shortest prompt first", objectives: "ttft:500", sizes: chat, serve: shortestFirst(24)},
		{name: "guesses", about: "speculative decoding, luckier on some requests", objectives: "ttft:700 tpot:11", sizes: chat,
			serve: queue(24, func(r *request, rng *rand.Rand) (float64, float64) {
				return 0.01 + 30e-6*float64(r.prompt), float64(r.output-1) * 6.5e-3 * math.Exp(0.25*rng.NormFloat64())
			})},
		{name: "deadline", about: "drops requests that have waited 2 s", objectives: "ttft:1000", sizes: chat, serve: dropping(24, 2)},
		{name: "hiccups", about: "stalls for half a second, every 15 s", objectives: "ttft:600 tpot:50", sizes: chat,
			serve: gpu(64, func(b *batcher) { b.stallGap, b.stall = 15, 0.5 })},
		{name: "warming", about: "speeds up by 6% over 4 minutes", objectives: "ttft:500 tpot:50", sizes: chat,
			serve: gpu(64, func(b *batcher) { b.slowdown = func(age float64) float64 { return 1.06 - 0.06*min(age/240, 1) } })},
		{name: "thermal", about: "throttled by 8% for half of every 2 minutes", objectives: "ttft:500 tpot:50", sizes: chat,
			serve: gpu(64, func(b *batcher) { b.slowdown = func(age float64) float64 { return 1 + 0.08*float64(int(age/60)%2) } })},
		{name: "static", about: "static batches of up to 32", objectives: "e2el:3000", sizes: spread(500, 80, 0.25), serve: inBatches(32, 10e-6, 7e-3)},
		{name: "sorting", about: "its scheduler sorts the queue at every step", objectives: "ttft:1000 tpot:50", sizes: chat, fragile: true,
			serve: gpu(64, func(b *batcher) { b.crowding = 600 })},
		{name: "embed", about: "embeddings, in batches of up to 16", objectives: "e2el:250", serve: inBatches(16, 12e-6, 15e-3),
			sizes: func(rng *rand.Rand) (int, int) { return lognormal(rng, 300, 0.7), 1 }},
	}
}

// dropping fails a request that has found no free server within so many seconds, and does no work for it.
func dropping(servers int, seconds float64) engine {
	return func(requests []request, _ float64, _ *rand.Rand) {
		free := make([]float64, servers)
		for i := range requests {
			r, server := &requests[i], slices.Index(free, slices.Min(free))
			if free[server] > r.sent+seconds {
				r.failed, r.first, r.done = true, r.sent+seconds, r.sent+seconds
				continue
			}
			r.first = max(free[server], r.sent) + 0.01 + 30e-6*float64(r.prompt)
			r.done = r.first + 7e-3*float64(r.output-1)
			free[server] = r.done
		}
	}
}

// shortestFirst gives each free server the shortest of the first hundred prompts that wait.
func shortestFirst(servers int) engine {
	return func(requests []request, _ float64, _ *rand.Rand) {
		free := make([]float64, servers)
		var waiting []*request
		for next := 0; next < len(requests) || len(waiting) > 0; {
			server := slices.Index(free, slices.Min(free))
			for ; next < len(requests) && len(waiting) < 100 && (len(waiting) == 0 || requests[next].sent <= free[server]); next++ {
				waiting = append(waiting, &requests[next])
			}
			r := slices.MinFunc(waiting, func(a, b *request) int { return a.prompt - b.prompt })
			waiting = slices.DeleteFunc(waiting, func(other *request) bool { return other == r })
			r.first = max(free[server], r.sent) + 0.01 + 30e-6*float64(r.prompt)
			r.done = r.first + 7e-3*float64(r.output-1)
			free[server] = r.done
		}
	}
}

// inBatches takes up to so many of the requests that wait, and takes no more until the longest of them has ended.
func inBatches(most int, perPrompt, step float64) engine {
	return func(requests []request, _ float64, _ *rand.Rand) {
		for now := 0.0; len(requests) > 0; {
			now = max(now, requests[0].sent)
			n, first := 0, now+step
			for ; n < min(most, len(requests)) && requests[n].sent <= now; n++ {
				first += perPrompt * float64(requests[n].prompt)
			}
			for i := range n {
				requests[i].first, requests[i].done = first, first+step*float64(requests[i].output-1)
				now = max(now, requests[i].done)
			}
			requests = requests[n:]
		}
	}
}
