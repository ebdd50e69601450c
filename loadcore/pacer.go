package loadcore

import (
	"time"
)

const (
	// longestSleep lets the pacer follow a clock that is being steered.
	longestSleep = 50 * time.Millisecond
	// shortestSleep applies to a dense schedule, where waking for each request
	// would cost as much as sending it. The delay is recorded like any other.
	shortestSleep = 200 * time.Microsecond
)

// pacer sends each request of a lane at its instant. It waits for nothing but the clock.
type pacer struct {
	*lane
	batch   []*exchange
	fed     int // requests taken from the feed
	drained bool
	waiting []*exchange // due, and without a concurrency slot
}

func (p *pacer) run() {
	for p.sending.Err() == nil && p.busy() && p.loadLeft.Load() > 0 {
		wake := p.step()
		if p.sessions != nil {
			wake = p.stepTurns(wake)
		}
		if !wake.IsZero() {
			p.alarm.Sleep(wake)
		}
	}
	p.recordUnsent()
}

// busy reports whether anything may yet fall due.
func (p *pacer) busy() bool { return !p.drained || len(p.waiting) > 0 || p.sessions != nil }

// step does one thing that is due, or else returns when to look again.
func (p *pacer) step() (wake time.Time) {
	if len(p.waiting) > 0 && len(p.freeSlots) > 0 {
		x := p.waiting[0]
		p.waiting[0], p.waiting = nil, p.waiting[1:]
		p.send(x, <-p.freeSlots)
		return time.Time{}
	}
	now := time.Now()
	wake = now.Add(longestSleep)
	// Requests queue in the feed, which bounds their memory, unless a probe behind them must get past.
	if len(p.waiting) > 0 && p.position(p.fed) >= p.probes {
		return wake
	}
	x := p.peek()
	if x == nil {
		if !p.busy() {
			return time.Time{}
		}
		return wake
	}
	if x.due = p.timing.Due(x.record.Scheduled); x.due.After(wake) {
		return wake
	} else if x.due.After(now) {
		if soonest := now.Add(shortestSleep); x.due.Before(soonest) && p.dense() {
			return soonest
		}
		return x.due
	}
	p.batch[0], p.batch = nil, p.batch[1:]
	p.fed++
	if x.holdsSlot = p.freeSlots != nil && x.record.Phase != Probe; x.holdsSlot {
		p.waiting = append(p.waiting, x)
	} else {
		p.send(x, time.Time{})
	}
	return time.Time{}
}

// dense reports whether the coming requests are closer together than the shortest sleep.
func (p *pacer) dense() bool {
	const span = 16
	next, later := p.position(p.fed), p.position(p.fed+span)
	return later < p.arrivals.Len() && p.arrivals.Offset(later)-p.arrivals.Offset(next) < span*shortestSleep
}

// peek returns the next request, if the feed has it ready.
func (p *pacer) peek() *exchange {
	for len(p.batch) == 0 && !p.drained {
		select {
		case batch, open := <-p.batches:
			p.batch, p.drained = batch, !open
		default:
			p.starved.Store(true)
			if len(p.batches) == 0 {
				return nil
			}
		}
	}
	if p.drained {
		return nil
	}
	return p.batch[0]
}

// send starts a request whose concurrency slot, if it needs one, became free at freed.
func (p *pacer) send(x *exchange, freed time.Time) {
	if !p.mayContinue() {
		p.outbox.put(x)
		return
	}
	x.record.SlotWait = max(freed.Sub(x.due), 0)
	p.requests.Add(1)
	p.inFlight.Add(1)
	x.route.send(x)
}

func (p *pacer) recordUnsent() {
	record := func(batch []*exchange) {
		for _, x := range batch {
			p.outbox.put(x)
		}
	}
	record(p.waiting)
	record(p.batch)
	p.fed += len(p.batch)
	for batch := range p.batches {
		record(batch)
		p.fed += len(batch)
	}
	for ; p.position(p.fed) < p.arrivals.Len(); p.fed++ {
		p.outbox.put(newExchange(Request{Slot: p.arrivals.At(p.position(p.fed)), AskedPrompt: NoCount}))
	}
}
