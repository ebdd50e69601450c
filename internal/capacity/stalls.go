package capacity

import (
	"math"
	"slices"
)

// A stall is a spell in which the whole engine does nothing, whatever its load. The twin stalls
// where the engine did, which takes their luck out of a replay. What remains unknown is how often they come.

// stall is such a spell, in seconds into its trial.
type stall struct{ from, to float64 }

// A silence may be a stall if so many requests arrived in it, and so many would usually have ended.
const fewestArrivals, fewestDue = 8, 10

// findStalls notes the silences that the work in hand does not explain, and marks the requests that were open in them.
func (t *Trial) findStalls(events []event) {
	if t.completed < 100 {
		return
	}
	served := float64(t.completed) / (events[len(events)-1].at - events[0].at)
	var usual *usualRequest
	var open, arrived int
	var since float64
	for _, e := range events {
		if e.kind == arrival {
			if open == 0 {
				since = e.at
			}
			open, arrived = open+1, arrived+1
			continue
		}
		if s := (stall{since, e.at}); arrived >= fewestArrivals && (s.to-s.from)*served >= fewestDue {
			if usual == nil {
				usual = t.usualRequest()
			}
			if !t.explains(s, usual, served) {
				t.stalls = append(t.stalls, s)
			}
		}
		if arrived, since = 0, e.at; e.kind == ending {
			open--
		}
	}
	for _, s := range t.stalls {
		for i, r := range t.requests {
			t.company[i].stalled = t.company[i].stalled || r.sent < s.to && r.done >= s.to
		}
	}
}

// usualRequest has a trial's mean prompt, its median time for a token, and a time to the first token that few beat.
type usualRequest struct{ prompt, step, ttft float64 }

func (t *Trial) usualRequest() *usualRequest {
	var u usualRequest
	var steps, ttfts []float64
	for _, r := range t.requests {
		if r.completed() {
			u.prompt += float64(max(r.prompt, 1)) / float64(t.completed)
			steps, ttfts = append(steps, (r.done-r.first)/float64(max(r.output-1, 1))), append(ttfts, r.first-r.sent)
		}
	}
	slices.Sort(steps)
	slices.Sort(ttfts)
	u.step, u.ttft = steps[len(steps)/2], ttfts[len(ttfts)/10]
	return &u
}

// explains reports whether the engine was at work through a silence: on replies that were not held up, or on long prompts.
func (t *Trial) explains(s stall, usual *usualRequest, served float64) bool {
	length := s.to - s.from
	var decoding tally
	var prompts float64
	for _, r := range t.requests {
		switch {
		case !r.completed() || r.sent > s.from || r.done < s.to:
		case r.first <= s.from:
			decoding.add(r.done-r.first > usual.step*float64(r.output-1)+length/2)
		case r.first < s.to+length/10:
			prompts += float64(max(r.prompt, 1)) / usual.prompt
		}
	}
	// With no reply to show that it was held up, a silence must be longer not to be chance.
	return length < 2*usual.ttft || decoding.n == 0 && length*served < 1.5*fewestDue || 2*decoding.missed < decoding.n || 2*prompts > length*served
}

// stalling is how the engine stalled over all of its trials.
type stalling struct {
	lengths []float64 // in seconds
	// each is the number of stalls for each request, near the rate at which the twin is simulated.
	each float64
}

// stallingOf takes stalls to come at a steady pace in time.
func stallingOf(trials []Trial, rate float64) (s stalling) {
	var seconds float64
	for i := range trials {
		t := &trials[i]
		seconds += t.requests[len(t.requests)-1].sent
		for _, stall := range t.stalls {
			s.lengths = append(s.lengths, stall.to-stall.from)
		}
	}
	if len(s.lengths) > 0 {
		s.each = float64(len(s.lengths)) / seconds / rate
	}
	return s
}

// few reports whether the engine stalled, but too seldom to show how often it does.
func (s stalling) few() bool { return len(s.lengths) > 0 && len(s.lengths) < 10 }

// bounds are how often the stalls may really come, at the least and at the most. They are Wilson and
// Hilferty's bounds on a Poisson count, of fewer stalls than were seen, since their lengths differ too.
// The harm of a stall grows as the square of its length, and a few may be alike by chance.
func (s stalling) bounds() (least, most stalling) {
	var sum, squares float64
	for _, length := range s.lengths {
		sum, squares = sum+squared(length), squares+squared(squared(length))
	}
	n := min(sum*sum/squares, float64(len(s.lengths))/1.35)
	bound := func(k, z float64) stalling {
		return stalling{s.lengths, s.each * k / n * math.Pow(max(0, 1-1/(9*k)+z/(3*math.Sqrt(k))), 3)}
	}
	return bound(n, -z95), bound(n+1, z99)
}

// stallGaps are the means of the quarters of an exponential law. Simulated stalls follow each other at
// these gaps in turn, so that some come close together, as by chance, but no luck of theirs adds to the error.
var stallGaps = []float64{0.137, 1, 0.477, 2.386}

// rounds is how often n requests go through those gaps.
func (s stalling) rounds(n int) float64 { return s.each * float64(n) / float64(len(stallGaps)) }

// whole raises a number of requests to whole rounds, but not past most.
func (s stalling) whole(n, most int) int {
	if s.each == 0 {
		return n
	}
	return int(min(float64(n)*math.Ceil(s.rounds(n))/s.rounds(n), float64(most)))
}

// batches is a number of parts of n requests that have about as many stalls each.
func (s stalling) batches(n int) int {
	if rounds := int(math.Round(s.rounds(n))); rounds >= 4 && rounds <= 50 {
		return rounds
	}
	return 25
}

func (s stalling) spread(jobs []job) {
	for i, at := 0, 0.25; at < s.each*float64(len(jobs)); i, at = i+1, at+stallGaps[i%len(stallGaps)] {
		jobs[int(at/s.each)].pause += float32(s.lengths[i%len(s.lengths)])
	}
}
