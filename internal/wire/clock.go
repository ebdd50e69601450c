package wire

import "time"

// Clock reads this host's monotonic clock.
type Clock struct {
	epoch   time.Time
	reading time.Duration // at epoch
}

// NewClock ties Go's monotonic time to the host's own reading of it, so that
// two processes on one host have an offset of zero.
func NewClock() Clock {
	var best Clock
	tightest := time.Duration(-1)
	for range 5 {
		before := time.Now()
		reading := hostReading()
		if span := time.Since(before); tightest < 0 || span < tightest {
			best, tightest = Clock{epoch: before.Add(span / 2), reading: reading}, span
		}
	}
	return best
}

// Now is the present reading.
func (c Clock) Now() time.Duration { return c.reading + time.Since(c.epoch) }

// Time is the instant at which the clock shows reading.
func (c Clock) Time(reading time.Duration) time.Time { return c.epoch.Add(reading - c.reading) }
