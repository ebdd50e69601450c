package agent

import (
	"testing"
	"time"
)

const second = time.Second

func TestALeaseRunsFiveSecondsFromThePingThatWasAnswered(t *testing.T) {
	var l lease
	if l.hold()(1) {
		t.Error("held before any answer")
	}
	l.renew(10*second, 11*second)
	held := l.hold()
	if !held(15*second-1) || held(15*second) {
		t.Error("a ping at 10 s should give a lease until 15 s")
	}
	l.renew(14*second, 14*second)
	if !held(18 * second) {
		t.Error("a renewal in time did not count")
	}
}

func TestAProcessThatWakesFromAPauseMayNotSendWhateverItThenReads(t *testing.T) {
	var l lease
	l.renew(10*second, 10*second)
	held := l.hold()
	l.renew(11*second, 20*second) // an answer that waited in the socket
	if held(20*second) || l.hold()(20*second) {
		t.Error("an old answer renewed the lease")
	}
	l.renew(20*second, 20*second)
	if held(20 * second) {
		t.Error("a fresh answer revived the attempt that had lapsed")
	}
	if !l.hold()(20 * second) {
		t.Error("the next attempt has no lease")
	}
}
