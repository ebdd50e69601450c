package link_test

import (
	"testing"
	"time"

	"github.com/loadline/loadline/agent/internal/link"
)

const second = time.Second

func TestALeaseRunsFiveSecondsFromThePingThatWasAnswered(t *testing.T) {
	var lease link.Lease
	if lease.Hold()(1) {
		t.Error("held before any answer")
	}
	lease.Renew(10*second, 11*second)
	held := lease.Hold()
	if !held(15*second-1) || held(15*second) {
		t.Error("a ping at 10 s should give a lease until 15 s")
	}
	lease.Renew(14*second, 14*second)
	if !held(18 * second) {
		t.Error("a renewal in time did not count")
	}
}

func TestAProcessThatWakesFromAPauseMayNotSendWhateverItThenReads(t *testing.T) {
	var lease link.Lease
	lease.Renew(10*second, 10*second)
	held := lease.Hold()
	lease.Renew(11*second, 20*second) // an answer that waited in the socket
	if held(20*second) || lease.Hold()(20*second) {
		t.Error("an old answer renewed the lease")
	}
	lease.Renew(20*second, 20*second)
	if held(20 * second) {
		t.Error("a fresh answer revived the attempt that had lapsed")
	}
	if !lease.Hold()(20 * second) {
		t.Error("the next attempt has no lease")
	}
}
