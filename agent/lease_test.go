package agent

import (
	"testing"
	"time"
)

const second = time.Second

func TestALeaseRunsFiveSecondsFromThePingThatWasAnswered(t *testing.T) {
	var l lease
	if l.Hold()(1) {
		t.Error("held before any answer")
	}
	l.Renew(10*second, 11*second)
	held := l.Hold()
	if !held(15*second-1) || held(15*second) {
		t.Error("a ping at 10 s should give a lease until 15 s")
	}
	l.Renew(14*second, 14*second)
	if !held(18 * second) {
		t.Error("a renewal in time did not count")
	}
}

func TestAProcessThatWakesFromAPauseMayNotSendWhateverItThenReads(t *testing.T) {
	var l lease
	l.Renew(10*second, 10*second)
	held := l.Hold()
	l.Renew(11*second, 20*second) // an answer that waited in the socket
	if held(20*second) || l.Hold()(20*second) {
		t.Error("an old answer renewed the lease")
	}
	l.Renew(20*second, 20*second)
	if held(20 * second) {
		t.Error("a fresh answer revived the attempt that had lapsed")
	}
	if !l.Hold()(20 * second) {
		t.Error("the next attempt has no lease")
	}
}
