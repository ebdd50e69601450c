package wire

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// driftAllowance is how fast the bound widens between exchanges. Quartz stays within half of it.
	driftAllowance = 200e-6
	// slewRate is the most that steering stretches or shrinks a schedule.
	slewRate = 1000e-6
)

// Exchange is one round trip. Sent and Returned are on the agent's clock, the others on the coordinator's.
type Exchange struct {
	Sent, Received, Answered, Returned time.Duration
}

// Estimate is what is known of the agent's clock minus the coordinator's.
type Estimate struct {
	Offset time.Duration
	// Bound is the furthest that the true offset can be from Offset.
	Bound     time.Duration
	RoundTrip time.Duration
	// DriftPPM is 0 until it is larger than its own error.
	DriftPPM float64
}

// interval is where the true offset lay at one reading of the agent's clock.
type interval struct{ at, low, high time.Duration }

func (i interval) middle() time.Duration { return i.low + i.radius() }
func (i interval) radius() time.Duration { return (i.high - i.low) / 2 }

func (i interval) aged(now time.Duration) interval {
	slack := scale((now - i.at).Abs(), driftAllowance)
	return interval{at: now, low: i.low - slack, high: i.high + slack}
}

// slew is the offset in use: it leaves from at the reading at, and moves towards to.
type slew struct{ at, from, to time.Duration }

func (s *slew) offset(now time.Duration) time.Duration {
	reach := scale(max(now-s.at, 0), slewRate)
	return s.from + min(max(s.to-s.from, -reach), reach)
}

// Tracker follows the offset through exchanges. No message arrives before it
// leaves, so each exchange confines the offset to an interval as wide as its
// round trip, however unequal the two directions are. The tracker keeps the
// intersection, which the fastest exchanges decide.
//
// The zero value is ready, and it is safe for concurrent use.
type Tracker struct {
	inUse atomic.Pointer[slew] // read before every send, so not under mu

	mu        sync.Mutex
	known     interval
	anchor    interval // an early, tight interval, to measure drift from
	roundTrip time.Duration
	steady    bool
	widest    time.Duration
}

// Add takes in one exchange. It ignores one whose stamps are impossible.
func (t *Tracker) Add(e Exchange) {
	roundTrip := (e.Returned - e.Sent) - (e.Answered - e.Received)
	if roundTrip < 0 || e.Answered < e.Received {
		return
	}
	now := e.Returned
	seen := interval{at: now, low: e.Sent - e.Received - scale(now-e.Sent, driftAllowance), high: now - e.Answered}
	seen.high += scale(now-e.Sent, driftAllowance)

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inUse.Load() == nil {
		t.known, t.anchor, t.roundTrip = seen, seen, roundTrip
		t.inUse.Store(&slew{at: now, from: seen.middle(), to: seen.middle()})
		return
	}
	t.widest = max(t.widest, t.bound(now))
	t.roundTrip = min(t.roundTrip, roundTrip)
	before := t.known.aged(now)
	t.known = interval{at: now, low: max(before.low, seen.low), high: min(before.high, seen.high)}
	if t.known.low > t.known.high {
		// A clock stood still or raced, as when a virtual machine is suspended. Only the news holds.
		t.known, t.anchor = seen, seen
	}
	if t.known.radius() < t.anchor.radius()/2 {
		t.anchor = t.known
	}
	next := &slew{at: now, from: t.known.middle(), to: t.known.middle()}
	if t.steady {
		next.from = t.Offset(now)
	}
	t.inUse.Store(next)
	t.widest = max(t.widest, t.bound(now))
}

// Offset is the offset in use when the agent's clock shows now. It takes no lock.
func (t *Tracker) Offset(now time.Duration) time.Duration {
	if s := t.inUse.Load(); s != nil {
		return s.offset(now)
	}
	return 0
}

// Estimate is what is known at now. Between Steady and Release its bound is the widest since Steady.
func (t *Tracker) Estimate(now time.Duration) Estimate {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := Estimate{Offset: t.Offset(now), Bound: t.bound(now), RoundTrip: t.roundTrip}
	if t.steady {
		e.Bound = max(e.Bound, t.widest)
	}
	moved, span := t.known.middle()-t.anchor.middle(), t.known.at-t.anchor.at
	if span > 0 && moved.Abs() > t.known.radius()+t.anchor.radius() {
		e.DriftPPM = 1e6 * float64(moved) / float64(span)
	}
	return e
}

// Steady makes the offset slew instead of step, for as long as a schedule is being kept.
func (t *Tracker) Steady(now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.steady, t.widest = true, t.bound(now)
}

// Release lets the offset step again.
func (t *Tracker) Release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.steady = false
}

func (t *Tracker) bound(now time.Duration) time.Duration {
	known, offset := t.known.aged(now), t.Offset(now)
	return max(offset-known.low, known.high-offset)
}

func scale(d time.Duration, by float64) time.Duration {
	return time.Duration(math.Ceil(float64(d) * by))
}
