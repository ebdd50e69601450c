package transport

import (
	"testing"
	"time"
)

const ms = time.Millisecond

// fakeClocks is a monotonic clock, and a wall clock at a distance from it.
type fakeClocks struct {
	mono     time.Time
	distance time.Duration
	glitch   time.Duration // the thread loses its core once, between reading the two
}

func (f *fakeClocks) wall() int64 { return f.mono.UnixNano() + int64(f.distance) }

func (f *fakeClocks) read() (time.Time, int64) {
	wall := f.wall()
	f.mono, f.glitch = f.mono.Add(f.glitch), 0
	return f.mono, wall
}

func TestWallClockStep(t *testing.T) {
	for _, step := range []time.Duration{0, time.Hour, -time.Hour, 3 * ms, -3 * ms} {
		f := &fakeClocks{mono: time.Unix(1000, 0), distance: 77 * time.Hour}
		clock := newWallClock(f.read)
		// The socket is empty at 0 ms, bytes come at 10, the clock steps, and they are read at 30.
		empty := f.mono
		f.mono = empty.Add(10 * ms)
		stamp := f.wall()
		f.mono, f.distance = empty.Add(30*ms), f.distance+step
		wantAt, wantLag := 30*ms, 30*ms
		if step == 0 {
			wantAt, wantLag = 10*ms, 0
		}
		if at, lag := clock.place(stamp, empty, clock.now()); at.Sub(empty) != wantAt || lag != wantLag || clock.stepped.IsZero() != (step == 0) {
			t.Errorf("step %v: placed at %v with lag %v, want %v and %v", step, at.Sub(empty), lag, wantAt, wantLag)
		}
		// Later stamps are exact again.
		f.mono = empty.Add(40 * ms)
		stamp = f.wall()
		f.mono = empty.Add(60 * ms)
		if at, lag := clock.place(stamp, empty.Add(30*ms), clock.now()); at.Sub(empty) != 40*ms || lag != 0 {
			t.Errorf("after a step of %v: placed at %v with lag %v", step, at.Sub(empty), lag)
		}
	}
}

func TestPreemptionIsNotAStep(t *testing.T) {
	f := &fakeClocks{mono: time.Unix(1000, 0)}
	clock := newWallClock(f.read)
	f.glitch = 20 * ms
	if clock.now(); !clock.stepped.IsZero() {
		t.Error("a pause between reading the two clocks was taken for a step")
	}
}

func TestPortableLag(t *testing.T) {
	zero := time.Unix(1000, 0)
	at := func(n int) time.Time { return zero.Add(time.Duration(n) * ms) }
	steady := health{beat: at(98)}.next(at(100))
	stalled := steady.next(at(600))
	for name, c := range map[string]struct {
		health              *health
		previous, now, want int
	}{
		"keeping up":                  {steady, 0, 101, 0},
		"woken before the pulse":      {steady, 0, 600, 496},
		"woken after the pulse":       {stalled.next(at(602)), 0, 603, 503},
		"a read that began later":     {stalled.next(at(602)), 601, 603, 0},
		"a short stall within a long": {stalled.next(at(620)), 0, 621, 521},
	} {
		if got := c.health.lag(at(c.previous), at(c.now)); got != time.Duration(c.want)*ms {
			t.Errorf("%s: got %v, want %d ms", name, got, c.want)
		}
	}
}
