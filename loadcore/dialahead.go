package loadcore

import (
	"context"
	"sort"
	"time"
)

const (
	// leastLead is how long before its request a connection is dialled, if dials are quick.
	// It is short because some servers give every idle connection a thread.
	leastLead = 50 * time.Millisecond
	// A load with so many requests within one lead is not meant for a server with few threads.
	// It starts with more connections, since dialling at its rate would cost more than sending does.
	denseFrom = 100
	denseLead = 150 * time.Millisecond
	// leastDialers stays under the shortest listen backlog in use, Python's 5.
	leastDialers = 4
	dialTick     = 10 * time.Millisecond
	// firstDials bounds Prepare's wait. What is not connected by then is dialled later.
	firstDials       = 2 * time.Second
	dialAheadTimeout = 10 * time.Second
)

// dialFirst connects for the requests that are due at the start.
func (r *Runner) dialFirst(ctx context.Context) error {
	limit := time.Now().Add(min(firstDials, r.options.Timeout))
	for time.Now().Before(limit) && ctx.Err() == nil {
		short := false
		for _, t := range r.allRoutes {
			if !t.refused.Load() {
				short = t.refill(0) || short
			}
		}
		if !short {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return context.Cause(ctx)
}

// dialAhead keeps a connection ready for each request that will soon be due.
func (r *Runner) dialAhead() {
	ticker := time.NewTicker(dialTick)
	defer ticker.Stop()
	for {
		elapsed := max(time.Since(r.timing.Due(0)), 0)
		for _, t := range r.allRoutes {
			t.refill(elapsed)
		}
		select {
		case <-r.sending.Done():
			return
		case <-ticker.C:
		}
	}
}

// refill closes the connections that are not needed and dials those that are. It reports whether any are lacking.
func (t *route) refill(elapsed time.Duration) (short bool) {
	wanted := t.wanted(elapsed)
	expired, ready := t.idle.Trim(wanted, time.Now())
	for _, l := range expired {
		l.interrupt()
	}
	busy := int(t.dialers.Load())
	lacking := wanted - ready - busy
	if t.refused.Load() { // until a request's own dial succeeds
		lacking = 0
	}
	t.pending.Store(int64(lacking))
	// A distant server needs more dials under way for the same rate.
	dialers := leastDialers + min(int(time.Duration(t.roundTrip.Load())/(250*time.Microsecond)), 256)
	for range min(lacking, dialers-busy) {
		t.dialers.Add(1)
		t.lane.background.Go(t.dialPending)
	}
	return ready < wanted
}

// wanted is how many idle connections the coming requests need.
func (t *route) wanted(elapsed time.Duration) int {
	lead := leastLead + 4*time.Duration(t.setup.Load())
	due := t.dueBefore(elapsed + lead)
	if elapsed == 0 && due >= denseFrom {
		due = t.dueBefore(denseLead + lead)
	}
	passed := int(t.taken.Load())
	if t.lane.freeSlots == nil { // it is too late to dial ahead for a request that is overdue
		passed = max(passed, t.dueBefore(elapsed))
	}
	wanted := max(due-passed, 0)
	if since := elapsed - t.counted; since >= lead {
		returned := t.idle.Returned()
		t.returning = int(float64(returned-t.returned) * float64(lead) / float64(since))
		t.counted, t.returned = elapsed, returned
	}
	// Connections will come back meanwhile, about as many as lately.
	wanted -= min(t.returning, wanted) * 3 / 4
	if freeSlots := t.lane.freeSlots; freeSlots != nil {
		wanted = min(wanted, len(freeSlots)+min(cap(freeSlots), 2))
	}
	if sessions := t.lane.sessions; sessions != nil {
		wanted += sessions.wanted(t)
	}
	return wanted
}

func (t *route) dueBefore(offset time.Duration) int {
	return sort.Search(t.offsets.Len(), func(i int) bool { return t.offsets.First(i) >= int64(offset) })
}

func (t *route) dialPending() {
	defer t.dialers.Add(-1)
	for t.pending.Add(-1) >= 0 && !t.lane.poller.Behind() {
		ctx, cancel := context.WithTimeout(t.lane.sending, dialAheadTimeout)
		l, _, err := t.dial(ctx)
		cancel()
		if err != nil {
			return
		}
		l.markIdle(false)
	}
}
