package agent

import (
	"sync/atomic"
	"time"

	"github.com/loadline/loadline/internal/wire"
)

// lease is the agent's leave to send. Its times are readings of the agent's clock.
type lease struct {
	until  atomic.Int64
	lapses atomic.Int64
}

// renew runs the lease from when an answered ping was sent, not from when the
// answer was read: a paused process wakes to old answers.
func (l *lease) renew(pingSent, now time.Duration) {
	if int64(now) >= l.until.Load() {
		l.lapses.Add(1)
	}
	l.until.Store(max(l.until.Load(), int64(pingSent+wire.Lease)))
}

// hold returns a function that says whether the lease has held without a break since. It takes no lock.
func (l *lease) hold() func(now time.Duration) bool {
	lapses := l.lapses.Load()
	return func(now time.Duration) bool { return int64(now) < l.until.Load() && l.lapses.Load() == lapses }
}
