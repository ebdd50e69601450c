package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// request is one request in virtual time, in seconds from the start of its trial.
type request struct {
	prompt, output    int
	sent, first, done float64
	failed            bool
}

// engine serves a trial, from idle until it is drained. clock is the engine's age when the trial begins.
type engine func(requests []request, clock float64, rng *rand.Rand)

// queue serves requests in order on so many servers.
func queue(servers int, service func(*request, *rand.Rand) (prefill, decode float64)) engine {
	return func(requests []request, _ float64, rng *rand.Rand) {
		free := make([]float64, servers)
		for i := range requests {
			r, server := &requests[i], slices.Index(free, slices.Min(free))
			prefill, decode := service(r, rng)
			r.first = max(free[server], r.sent) + prefill
			r.done = r.first + decode
			free[server] = r.done
		}
	}
}

// shedding is a queue that refuses a request at once when its waiting room is full.
func shedding(servers, room int) engine {
	return func(requests []request, _ float64, _ *rand.Rand) {
		free := make([]float64, servers)
		var starts []float64
		for i := range requests {
			r, server := &requests[i], slices.Index(free, slices.Min(free))
			for len(starts) > 0 && starts[0] <= r.sent {
				starts = starts[1:]
			}
			if len(starts) >= room {
				r.failed, r.first, r.done = true, r.sent+1e-3, r.sent+1e-3
				continue
			}
			starts = append(starts, max(free[server], r.sent))
			r.first = max(free[server], r.sent) + 0.03
			r.done = r.first + 0.005*float64(r.output)
			free[server] = r.done
		}
	}
}

// routed deals each request to one of the replicas at random.
func routed(replicas ...engine) engine {
	return dealt(replicas, func(_ int, rng *rand.Rand) int { return rng.IntN(len(replicas)) })
}

// inTurn deals the requests to the replicas in turn.
func inTurn(replicas ...engine) engine {
	return dealt(replicas, func(i int, _ *rand.Rand) int { return i % len(replicas) })
}

func dealt(replicas []engine, route func(request int, rng *rand.Rand) int) engine {
	return func(requests []request, clock float64, rng *rand.Rand) {
		shares, routes := make([][]request, len(replicas)), make([]int, len(requests))
		for i, r := range requests {
			routes[i] = route(i, rng)
			shares[routes[i]] = append(shares[routes[i]], r)
		}
		for i, replica := range replicas {
			replica(shares[i], clock, rng)
		}
		for i, route := range routes {
			requests[i], shares[route] = shares[route][0], shares[route][1:]
		}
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

// failing makes a share of the replies end in an error, whatever the load.
func failing(share float64, serve engine) engine {
	return func(requests []request, clock float64, rng *rand.Rand) {
		serve(requests, clock, rng)
		for i := range requests {
			requests[i].failed = requests[i].failed || rng.Float64() < share
		}
	}
}

// batcher does continuous batching, step by step. Unlike the estimator's twin it has noisy
// steps, attention that grows with context, a token budget, a KV limit and a prefix cache.
type batcher struct {
	slots int
	// Seconds for a step, for each request in it, for each token of context, and to read a prompt token.
	step, perRequest, perContext, perPrompt float64
	// budget is the prompt tokens that a step may read. If chunked, a prompt is split to fit it.
	budget  int
	chunked bool
	kv      int     // tokens; 0 is no limit
	hits    float64 // the share of prompts of which 70% is cached
	// stallGap is the mean seconds between stalls, which last about a second unless stall is given.
	stallGap, stall float64
	// slowdown multiplies every cost at that age of the engine.
	slowdown func(age float64) float64
	// crowding is the number of waiting requests that doubles every cost, up to sixfold; 0 if they cost nothing.
	crowding float64
}

// sequence is a request inside a batcher.
type sequence struct {
	*request
	unread, made int // prompt tokens left to read; tokens made before it was last admitted
	since        int // the step at which it began to decode, or -1
}

// batch is a batcher at work.
type batch struct {
	batcher
	waiting  []*sequence
	admitted []*sequence       // oldest first, with some that have ended
	reading  []*sequence       // admitted, with prompt left to read
	ending   [4096][]*sequence // by their last step; no reply is longer
	steps    int
	running  int
	held     int // tokens of context
}

func (b batcher) serve(requests []request, clock float64, rng *rand.Rand) {
	s, sequences, now := &batch{batcher: b}, make([]sequence, len(requests)), 0.0
	for next := 0; next < len(requests) || s.running+len(s.waiting) > 0; s.steps++ {
		if s.running+len(s.waiting) == 0 {
			now = max(now, requests[next].sent)
		}
		for ; next < len(requests) && requests[next].sent <= now; next++ {
			sequences[next] = sequence{request: &requests[next], unread: requests[next].prompt, since: -1}
			if b.hits > 0 && rng.Float64() < b.hits {
				sequences[next].unread = 1 + requests[next].prompt*3/10
			}
			s.waiting = append(s.waiting, &sequences[next])
		}
		s.preempt()
		cost, started := s.read()
		cost += b.step + b.perRequest*float64(s.running) + b.perContext*float64(s.held)
		cost *= 0.9 + 0.2*rng.Float64()
		if b.slowdown != nil {
			cost *= b.slowdown(clock + now)
		}
		if b.crowding > 0 {
			cost *= min(1+float64(len(s.waiting))/b.crowding, 6)
		}
		if b.stallGap > 0 && rng.Float64() < cost/b.stallGap {
			cost += cmp.Or(b.stall, 1) * (0.5 + rng.Float64())
		}
		now += cost
		s.decode(started, now)
	}
}

// preempt evicts the newest requests until the next step fits the KV cache. They must be read again.
func (s *batch) preempt() {
	for s.kv > 0 && s.held+s.running > s.kv {
		q := s.admitted[len(s.admitted)-1]
		if s.admitted = s.admitted[:len(s.admitted)-1]; q.done > 0 {
			continue
		}
		same := func(other *sequence) bool { return other == q }
		if q.since >= 0 {
			last := &s.ending[(q.since+q.output-q.made-1)%len(s.ending)]
			*last = slices.DeleteFunc(*last, same)
			q.made += s.steps - q.since
		}
		s.reading = slices.DeleteFunc(s.reading, same)
		s.running, s.held = s.running-1, s.held-q.prompt-q.made
		q.unread, q.since = q.prompt+q.made, -1
		s.waiting = slices.Insert(s.waiting, 0, q)
	}
}

// read admits requests and reads prompts, up to the budget. It returns those that are ready to decode.
func (s *batch) read() (cost float64, started []*sequence) {
	ready := 0
	for budget := s.budget; budget > 0; {
		if ready == len(s.reading) && !s.admit() {
			break
		}
		q := s.reading[ready]
		tokens := q.unread
		if s.chunked {
			tokens = min(tokens, budget)
		}
		cost += s.perPrompt * float64(tokens) * (1 + float64(q.prompt)/8000)
		if budget, q.unread = budget-tokens, q.unread-tokens; q.unread == 0 {
			ready++
		}
	}
	started, s.reading = s.reading[:ready], s.reading[ready:]
	return cost, started
}

func (s *batch) admit() bool {
	if len(s.waiting) == 0 || s.running == s.slots {
		return false
	}
	q := s.waiting[0]
	if s.kv > 0 && s.held+q.prompt+q.made+s.running+1 > s.kv {
		return false
	}
	s.waiting, s.reading = s.waiting[1:], append(s.reading, q)
	if s.kv > 0 {
		s.admitted = append(s.admitted, q)
	}
	s.running, s.held = s.running+1, s.held+q.prompt+q.made
	return true
}

// decode gives a token to every request whose prompt has been read.
func (s *batch) decode(started []*sequence, now float64) {
	for _, q := range started {
		if q.since = s.steps; q.made == 0 {
			q.first = now
		}
		last := &s.ending[(q.since+q.output-q.made-1)%len(s.ending)]
		*last = append(*last, q)
	}
	s.held += s.running - len(s.reading)
	ended := &s.ending[s.steps%len(s.ending)]
	for _, q := range *ended {
		q.done, s.running, s.held = now, s.running-1, s.held-q.prompt-q.output
	}
	*ended = (*ended)[:0]
}

// sizes draws a request's prompt and output lengths.
type sizes func(*rand.Rand) (prompt, output int)

func lognormal(rng *rand.Rand, median, sigma float64) int {
	return 2 + int(min(median*math.Exp(sigma*rng.NormFloat64()), 12*median))
}

// spread draws lognormal lengths with those medians.
func spread(prompt, output, sigma float64) sizes {
	return func(rng *rand.Rand) (int, int) { return lognormal(rng, prompt, sigma), lognormal(rng, output, sigma) }
}

// timingOut fails the replies that take longer than so many seconds. The engine behind it works on.
func timingOut(seconds float64, serve engine) engine {
	return func(requests []request, clock float64, rng *rand.Rand) {
		serve(requests, clock, rng)
		for i, r := range requests {
			if r.done > r.sent+seconds {
				requests[i].failed, requests[i].first, requests[i].done = true, r.sent+seconds, r.sent+seconds
			}
		}
	}
}
