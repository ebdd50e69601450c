//go:build !linux

package pace

import "time"

// Alarm is a sleep that another goroutine can cut short.
type Alarm struct{ rung chan struct{} }

// NewAlarm returns an alarm that has not been rung.
func NewAlarm() *Alarm { return &Alarm{rung: make(chan struct{}, 1)} }

// Sleep returns at the deadline, or earlier: at once, if Ring was called since it last returned.
func (a *Alarm) Sleep(deadline time.Time) {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-a.rung:
	}
}

// Ring ends the current sleep, or the next.
func (a *Alarm) Ring() {
	select {
	case a.rung <- struct{}{}:
	default:
	}
}

// OwnThread does nothing here: with the runtime's timers, a locked thread only adds a hand-over.
func OwnThread() {}

func shortenSlices(bool) {}

func yield() {}
