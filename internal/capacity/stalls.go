package capacity

// countStalls finds the spells in which many requests arrived and none began or ended its reply.
func (t *Trial) countStalls(events []event) {
	const many = 20
	var arrived tally
	var since float64
	for _, e := range events {
		if e.kind == arrival {
			arrived.add(t.requests[e.request].fate != good)
			continue
		}
		if arrived.n >= many && 2*arrived.missed > arrived.n && e.at-since > t.latency/2 {
			t.stalls++
		}
		arrived, since = tally{}, e.at
	}
}

// fewStalls reports whether the engine stalled at up to about that rate, but too seldom to show how often it does.
func fewStalls(trials []Trial, rate float64) bool {
	const enough = 10
	n := 0
	for i := range trials {
		if trials[i].rate <= 1.15*rate {
			n += trials[i].stalls
		}
	}
	return n > 0 && n < enough
}
