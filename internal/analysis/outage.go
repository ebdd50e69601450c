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
	case ours:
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
func (w *watch) outage() (s streak, after string, found bool) {
	const beyondChance = 5
	hung := w.current.timedOut >= beyondChance && w.slowest > 0 && w.slowest < w.timeout/2
	if hung || w.current.unreachable > 0 && w.current.length-w.current.timedOut > 1 {
		return w.current, "never came back", true
	}
	return w.longest, "came back later", w.longest.unreachable >= beyondChance
}

func (t *Trial) warnOfOutage(from *tally) {
	urls := endpointsOf(from)
	watches := make([]watch, len(urls))
	for i := range from.rows {
		if r := &from.rows[i]; r.phase != probe && r.endpoint >= 0 && int(r.endpoint) < len(urls) {
			watches[r.endpoint].see(r)
		}
	}
	for i, url := range urls {
		if s, after, found := watches[i].outage(); found {
			t.Outage = true
			t.warn(topicOutage, "OUTAGE: %s stopped answering %s s into the trial and %s; %d requests in a row failed, so the figures describe a crash, a hang or a lost link, not a steady load; read the engine's log",
				url, short(s.since.Seconds()), after, s.length)
		}
	}
}
