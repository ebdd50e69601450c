package pace

import "time"

const longestTurn = 100 * time.Microsecond

// Turn lets a chore share a core with threads that keep time. Linux takes a core
// from a running thread only at its tick, as seldom as every 4 ms, so a sender
// that once loses to a chore would wait that long. The zero value is ready.
type Turn struct{ began time.Time }

// Share offers the core to other threads if the turn has lasted long enough. Call it often.
func (t *Turn) Share() {
	if time.Since(t.began) >= longestTurn {
		yield()
		t.began = time.Now()
	}
}
