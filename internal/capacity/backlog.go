package capacity

import (
	"math"
	"slices"

	"github.com/loadline/loadline/stats"
)

// backlog is the engine's throughput while it was offered more than it could serve.
type backlog struct {
	rate float64 // 0 if that never happened
	// half is the half-width of its 95% interval, as a share.
	half float64
	// served counts the requests that it rests on, and failing is the share that failed meanwhile.
	served, failing float64
	// drained is the throughput until the last queue had gone, which is less where one replica lags.
	drained float64
	// depth is the number waiting at which rate holds, if the engine serves less the more that wait; otherwise 0.
	depth float64
	// timedOut says that rate is 0 because requests timed out in the overloads.
	timedOut bool
}

// slice is a part of a trial's time: the requests served a second, and the mean number waiting.
type slice struct{ seconds, rate, waiting float64 }

// stretch is the overloaded part of one trial.
type stretch struct {
	// slices are equal parts of it, and toEnd of the longer time until no queue was left.
	slices, toEnd   []slice
	drained         float64
	seconds         float64
	served, failing float64
	excess          float64 // the rate offered, over the rate served
}

// findBacklog pools the longest stretches of overload.
func (t *twin) findBacklog(trials []Trial, sizes []job, burstiness float64) backlog {
	work := t.workOf(sizes)
	var found []stretch
	var toEnd []slice
	timeout, timedOut := timeoutOf(trials), false
	for i := range trials {
		switch s := t.overload(&trials[i], sizes, work.mean); {
		case !(s.excess > 1.1):
		case slices.ContainsFunc(trials[i].requests, func(r Request) bool { return r.failedAfter(timeout) }):
			timedOut = true
		case s.served >= 8+float64(t.slots)/2:
			found, toEnd = append(found, s), append(toEnd, s.toEnd...)
		}
	}
	if b, ok := crowded(toEnd, 1/min(burstiness, 2)+work.squares/work.n/squared(work.mean)); ok {
		return b
	}
	// A trial near the knee may fall a little behind by a stall or by bad luck, and an engine that sheds load has idle moments there.
	weight := func(s stretch) float64 { return s.served * squared(min(s.excess-1.1, 0.25)) }
	var best float64
	for _, s := range found {
		best = max(best, weight(s))
	}
	found = slices.DeleteFunc(found, func(s stretch) bool { return weight(s) < best/2.5 })
	if len(found) == 0 {
		return backlog{timedOut: timedOut}
	}
	var b backlog
	var seconds, squares, parts float64
	for _, s := range found {
		b.served, b.failing, seconds = b.served+s.served, b.failing+s.failing*s.served, seconds+s.seconds
		b.drained += s.drained * s.served
	}
	b.rate, b.failing, b.drained = b.served/seconds, b.failing/b.served, b.drained/b.served
	for _, s := range found {
		for _, part := range s.slices {
			off := (part.rate - b.rate) * part.seconds
			squares, parts = squares+off*off, parts+1
		}
	}
	b.half = stats.StudentQuantile(0.975, int(parts)-1) * math.Sqrt(squares*parts/(parts-1)) / b.served
	// A stretch that is short beside one request's life may not have settled.
	b.half = math.Hypot(b.half, min(0.1*float64(t.slots+10)*float64(len(found))/b.served, 0.2))
	if b.half > 0.3 {
		return backlog{}
	}
	return b
}

// overload measures a trial from its middle until its queue is gone, if by its last arrival a queue stood or many requests missed.
func (t *twin) overload(trial *Trial, sizes []job, meanWork float64) (s stretch) {
	requests := trial.requests[:trial.judged]
	if len(requests) < 12 {
		return s
	}
	half := requests[len(requests)/2:]
	from, last := half[0].sent, half[len(half)-1].sent
	most, all := t.queueEnds(trial, sizes)
	to := max(last, most)
	if last <= from || to == last && 4*misses(half) < len(half) {
		return s
	}
	if trial.judged < len(trial.requests) || trial.judged == longestTrial {
		to, all = last, 0 // later work was done for requests of which nothing is known
	}
	s.seconds, s.slices = to-from, t.slice(trial, from, to, 10, meanWork)
	for _, part := range s.slices {
		s.served += part.rate * part.seconds
	}
	if s.drained = s.served / s.seconds; all > last {
		s.toEnd, s.drained = t.slice(trial, from, all, 12, meanWork), t.slice(trial, 0, all, 1, meanWork)[0].rate
	}
	for _, r := range half {
		if r.fate == failed {
			s.failing += 1 / float64(len(half))
		}
	}
	s.excess = float64(len(half)-1) / (last - from) / (s.served / s.seconds)
	return s
}

// slice divides a time of a trial into n. It counts work and not requests, so that neither the luck of sizes nor unfinished replies tilt it.
func (t *twin) slice(trial *Trial, from, to float64, n int, meanWork float64) []slice {
	width := (to - from) / float64(n)
	parts := slices.Repeat([]slice{{seconds: width}}, n)
	each := func(begin, end float64, visit func(part *slice, seconds float64)) {
		for i := max(int((begin-from)/width), 0); i < n && from+float64(i)*width <= end; i++ {
			visit(&parts[i], min(end, from+float64(i+1)*width)-max(begin, from+float64(i)*width))
		}
	}
	spread := func(work, begin, end float64) {
		each(begin, end, func(part *slice, seconds float64) { part.rate += seconds / (end - begin) * work / meanWork / width })
	}
	for i, r := range trial.requests {
		if r.completed() {
			j := t.job(&r, &trial.company[i])
			before, after := t.work(j)
			ttft, _ := t.service(j, 1)
			spread(before, r.first-ttft-1e-9, r.first)
			spread(after, r.first, r.done+1e-9)
		}
		each(r.sent, r.first, func(part *slice, seconds float64) { part.waiting += seconds / width })
	}
	return parts
}

// queueEnds is when so few requests were left waiting that the engine may have had room.
// With several replicas some queues empty before others: most is when the first may have, and all when the last had.
func (t *twin) queueEnds(trial *Trial, sizes []job) (most, all float64) {
	typical, _ := t.service(sizes[len(sizes)/2], 1)
	few := 3 + t.slots/4 + int(min(2*trial.rate*typical, float64(t.slots)))
	last := trial.requests[len(trial.requests)-1].sent
	var firsts []float64
	for _, r := range trial.requests {
		if r.completed() && r.first > last {
			firsts = append(firsts, r.first)
		}
	}
	if len(firsts) <= few {
		return 0, 0
	}
	slices.Sort(firsts)
	return firsts[(len(firsts)-few)*3/4], firsts[len(firsts)-few]
}
