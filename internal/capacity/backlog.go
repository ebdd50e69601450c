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
}

// stretch is the overloaded part of one trial.
type stretch struct {
	slices          [10]float64 // the throughput in equal parts of it
	seconds         float64
	served, failing float64
	excess          float64 // the rate offered, over the rate served
}

// findBacklog pools the longest stretches of overload.
func (t *twin) findBacklog(trials []Trial, sizes []job) backlog {
	var mean float64
	for _, j := range sizes {
		before, after := t.work(j)
		mean += (before + after) / float64(len(sizes))
	}
	var found []stretch
	for i := range trials {
		if s := t.overload(&trials[i], sizes, mean); s.excess > 1.1 && s.served >= 8+float64(t.slots)/2 {
			found = append(found, s)
		}
	}
	// A trial near the knee may fall a little behind by a stall or by bad luck, and an engine that sheds load has idle moments there.
	weight := func(s stretch) float64 { return s.served * squared(min(s.excess-1.1, 0.25)) }
	var best float64
	for _, s := range found {
		best = max(best, weight(s))
	}
	found = slices.DeleteFunc(found, func(s stretch) bool { return weight(s) < best/2.5 })
	if len(found) == 0 {
		return backlog{}
	}
	var b backlog
	var seconds, squares, parts float64
	for _, s := range found {
		b.served, b.failing, seconds = b.served+s.served, b.failing+s.failing*s.served, seconds+s.seconds
	}
	b.rate, b.failing = b.served/seconds, b.failing/b.served
	for _, s := range found {
		for _, rate := range s.slices {
			off := (rate - b.rate) * s.seconds / float64(len(s.slices))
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

// overload measures a trial from its middle until its queue is gone, if by its
// last arrival a queue stood or many requests missed. It counts work and not
// requests, so that neither the luck of sizes nor unfinished replies tilt it.
func (t *twin) overload(trial *Trial, sizes []job, meanWork float64) (s stretch) {
	requests := trial.requests[:trial.judged]
	if len(requests) < 12 {
		return s
	}
	half := requests[len(requests)/2:]
	from, last := half[0].sent, half[len(half)-1].sent
	to := max(last, t.queueEnds(trial, sizes))
	if last <= from || to == last && 4*misses(half) < len(half) {
		return s
	}
	if trial.judged < len(trial.requests) || trial.judged == longestTrial {
		to = last // later work was done for requests of which nothing is known
	}
	s.seconds = to - from
	width := s.seconds / float64(len(s.slices))
	spread := func(work, begin, end float64) {
		for i := max(int((begin-from)/width), 0); i < len(s.slices) && from+float64(i)*width <= end; i++ {
			part := (min(end, from+float64(i+1)*width) - max(begin, from+float64(i)*width)) / (end - begin)
			s.slices[i] += part * work / meanWork / width
			s.served += part * work / meanWork
		}
	}
	for _, r := range trial.requests {
		if r.completed() {
			before, after := t.work(t.job(&r))
			ttft, _ := t.service(t.job(&r), 1)
			spread(before, r.first-ttft-1e-9, r.first)
			spread(after, r.first, r.done+1e-9)
		}
	}
	for _, r := range half {
		if r.fate == failed {
			s.failing += 1 / float64(len(half))
		}
	}
	s.excess = float64(len(half)-1) / (last - from) / (s.served / s.seconds)
	return s
}

// queueEnds is when so few requests were left waiting that the engine may have had room.
func (t *twin) queueEnds(trial *Trial, sizes []job) float64 {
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
		return 0
	}
	slices.Sort(firsts)
	// With several replicas, some queues empty before others.
	return firsts[(len(firsts)-few)*3/4]
}
