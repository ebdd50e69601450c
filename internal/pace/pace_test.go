package pace

import (
	"runtime"
	"testing"
	"time"
)

func TestReservationsAddUpAndAreReturned(t *testing.T) {
	own := runtime.GOMAXPROCS(0)
	first, second := Reserve(2), Reserve(3)
	if runtime.GOMAXPROCS(0) != own+5 || Cores() != own {
		t.Errorf("GOMAXPROCS %d and %d cores, from %d", runtime.GOMAXPROCS(0), Cores(), own)
	}
	first()
	first()
	second()
	if runtime.GOMAXPROCS(0) != own {
		t.Errorf("GOMAXPROCS ended at %d, from %d", runtime.GOMAXPROCS(0), own)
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
