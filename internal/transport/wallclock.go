package transport

import "time"

// minStep is the least change of the wall clock that counts as a step.
const minStep = 200 * time.Microsecond

// wallClock maps wall-clock stamps onto the monotonic clock. Slewing moves both
// clocks alike, so the distance between them changes only at a step.
type wallClock struct {
	read    func() (mono time.Time, wall int64)
	mono    time.Time // one instant on both clocks
	wall    int64
	stepped time.Time // when the latest step was noticed; zero if there was none
}

func systemClocks() (time.Time, int64) {
	now := time.Now()
	return now, now.UnixNano()
}

func newWallClock(read func() (time.Time, int64)) wallClock {
	c := wallClock{read: read}
	c.mono, c.wall = c.pair()
	return c
}

// pair reads both clocks, again if the thread lost its core between the two.
func (c *wallClock) pair() (mono time.Time, wall int64) {
	before, _ := c.read()
	for range 100 {
		if mono, wall = c.read(); mono.Sub(before) < minStep/10 {
			break
		}
		before = mono
	}
	return mono, wall
}

// now returns the time, and notices a step.
func (c *wallClock) now() time.Time {
	mono, wall := c.read()
	if c.agrees(mono, wall) {
		return mono
	}
	if mono, wall = c.pair(); !c.agrees(mono, wall) {
		c.mono, c.wall, c.stepped = mono, wall, mono
	}
	return mono
}

func (c *wallClock) agrees(mono time.Time, wall int64) bool {
	return c.monotonic(wall).Sub(mono).Abs() < minStep
}

func (c *wallClock) monotonic(wall int64) time.Time { return c.mono.Add(time.Duration(wall - c.wall)) }

// place dates bytes that carry the given stamp (0 for none) and came after
// empty. checked is the latest result of now. Without a stamp, or across a
// step, all that is known is that they came between empty and the present.
func (c *wallClock) place(stamp int64, empty, checked time.Time) (at time.Time, lag time.Duration) {
	at = c.monotonic(stamp)
	if at.Before(empty) || at.After(checked) {
		checked = c.now()
	}
	if stamp == 0 || c.stepped.After(empty) || at.After(checked.Add(minStep)) {
		now := c.now()
		return now, now.Sub(empty)
	}
	// A segment that overtook a lost one is stamped before it could be read.
	return later(at, empty), 0
}
