package capacity

import "math"

// Some engines spend time on each request that waits, so that they serve less the longer their queue is,
// and next to nothing under a long enough one. Their throughput under backlog is taken at the longest
// queue that chance would build: at a higher rate, that queue would never clear.
//
// If the log of the throughput falls by g for each request that waits, and meets the offered rate at a
// depth of d, then chance takes the queue that far with odds of exp(−g·d²/v), where v is the sum of
// the squared coefficients of variation of the gaps between requests and of their work.

// longOdds is the log of the odds against a queue that is taken never to come: about once in 20,000 busy spells.
const longOdds = 10

// crowded fits that fall to the slices of some overloads, and reports whether it is there.
// The slices follow each queue up and down again, so an engine that stays slow once it is full does not show one.
func crowded(parts []slice, variation float64) (b backlog, ok bool) {
	var weights, depth, speed, deepest float64
	// The short queues matter most, and the fall need not be straight.
	weight := func(s slice) float64 { return s.seconds * s.rate / (s.waiting + 20) }
	logRate := func(s slice) float64 { return math.Log(s.rate + 1e-9) }
	for _, s := range parts {
		w := weight(s)
		weights, depth, speed = weights+w, depth+w*s.waiting, speed+w*logRate(s)
		b.served, deepest = b.served+s.seconds*s.rate, max(deepest, s.waiting)
	}
	depth, speed = depth/weights, speed/weights
	var spread, fall float64
	for _, s := range parts {
		spread, fall = spread+weight(s)*squared(s.waiting-depth), fall-weight(s)*(s.waiting-depth)*(logRate(s)-speed)
	}
	fall /= spread
	b.depth = math.Sqrt(longOdds * variation / fall)
	var ofFall, ofRate float64 // variances
	for _, s := range parts {
		off := weight(s) * (logRate(s) - speed + fall*(s.waiting-depth))
		ofFall += squared(off * (s.waiting - depth) / spread)
		ofRate += squared(off * (1/weights + (s.waiting-depth)*(b.depth-depth)/spread))
	}
	if !(fall > 5*math.Sqrt(ofFall) && fall*deepest > 0.2 && b.depth < deepest) {
		return backlog{}, false
	}
	b.rate = math.Exp(speed + fall*(depth-b.depth))
	// Neighbouring slices share their luck, and the odds are known only roughly.
	b.half, b.drained = math.Hypot(2*z95*math.Sqrt(ofRate), 0.4*fall*b.depth), b.rate
	return b, true
}
