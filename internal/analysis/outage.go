package analysis

import "time"

// streak is an unbroken run of an endpoint's requests, in schedule order, that got no whole answer.
type streak struct {
	length int
	since  time.Duration
	// How many found no connection, and how many timed out.
	unreachable, timedOut int
}

// watch follows one endpoint through a trial.
type watch struct {
	current, longest streak
	slowest, timeout time.Duration
}

func (w *watch) see(r *row) {
	failedAt := r.ended
	switch r.ending {
	case ours, skipped:
		return
	case timedOut:
		failedAt, w.timeout = r.sent, r.ended-r.sent
	case unreachable, cutOff:
	default:
		w.current, w.slowest = streak{}, max(w.slowest, r.e2el)
		return
	}
	s := &w.current
	if s.length == 0 || failedAt < s.since {
		s.since = failedAt
	}
	s.length++
	s.unreachable += one(r.ending == unreachable)
	s.timedOut += one(r.ending == timedOut)
	if s.unreachable > w.longest.unreachable {
		w.longest = *s
	}
}

// outage tells a dead engine from a busy one. Under overload latencies climb
// to the timeout, whereas a hang cuts in while replies are still quick.
func (w *watch) outage() (s streak, recovered, found bool) {
	const beyondChance = 5
	hung := w.current.timedOut >= beyondChance && w.slowest > 0 && w.slowest < w.timeout/2
	if hung || w.current.unreachable > 0 && w.current.length-w.current.timedOut > 1 {
		return w.current, false, true
	}
	return w.longest, true, w.longest.unreachable >= beyondChance
}

func (t *Trial) warnOfOutage(from *tally) {
	urls := endpointsOf(from)
	watches := make([]watch, len(urls))
	for r := range from.rows.all {
		if r.phase != probe && r.endpoint >= 0 && int(r.endpoint) < len(urls) {
			watches[r.endpoint].see(r)
		}
	}
	for i, url := range urls {
		if s, recovered, found := watches[i].outage(); found {
			t.Outage = true
			t.Findings.doubt(t.Rate, "outage", Values{"url": url, "since_s": s.since.Seconds(), "recovered": recovered, "count": s.length})
		}
	}
}
