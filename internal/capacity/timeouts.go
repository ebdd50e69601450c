package capacity

import (
	"math"
	"slices"
)

// A gateway, or our own --request-timeout, fails the requests that wait too long. The engine may work on
// for them unseen, so a trial with such failures does not show its throughput.

// timeoutOf returns the least time after which requests were given up on, or infinity if the trials show none.
// A timeout shows as failures that all took equally long, and longer than any first token did.
func timeoutOf(trials []Trial) float64 {
	const fewest, alike = 5, 0.995
	var slowest float64
	eachCompleted(trials, func(r *Request, _ *company, _ float64) { slowest = max(slowest, r.first-r.sent) })
	var waits []float64
	for i := range trials {
		for _, r := range trials[i].requests {
			if r.failedAfter(slowest) {
				waits = append(waits, r.done-r.sent)
			}
		}
	}
	slices.Sort(waits)
	if n := len(waits); n >= fewest && waits[n/4] >= alike*waits[3*n/4] {
		return alike * waits[n/2]
	}
	return math.Inf(1)
}

func (r Request) failedAfter(seconds float64) bool {
	return r.fate == failed && r.done-r.sent >= seconds
}
