package pace

import (
	"runtime"
	"testing"
	"time"
)

func TestReservationsAddUpAndAreReturned(t *testing.T) {
	own, cores := runtime.GOMAXPROCS(0), Cores()
	Allow()
	first, second := Reserve(2), Reserve(3)
	if runtime.GOMAXPROCS(0) != own+5 || Cores() != cores {
		t.Errorf("GOMAXPROCS %d and %d cores, from %d", runtime.GOMAXPROCS(0), Cores(), own)
	}
	first()
	first()
	second()
	if runtime.GOMAXPROCS(0) != own {
		t.Errorf("GOMAXPROCS ended at %d, from %d", runtime.GOMAXPROCS(0), own)
	}
}

// The runtime applies a container's quota to GOMAXPROCS.
func TestCoresFollowTheQuota(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if Cores() != 1 {
		t.Errorf("%d cores, with a quota of one", Cores())
	}
}

func TestNoRingIsLost(t *testing.T) {
	alarm, woke := NewAlarm(), make(chan struct{})
	limit := time.Now().Add(time.Minute)
	go func() {
		for range 200 {
			alarm.Sleep(limit)
			woke <- struct{}{}
		}
	}()
	for range 200 {
		alarm.Ring()
		<-woke
	}
	if time.Now().After(limit) {
		t.Error("a sleep outlasted its ring")
	}
}
