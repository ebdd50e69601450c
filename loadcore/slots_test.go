package loadcore_test

import (
	"testing"
	"time"

	"github.com/loadline/loadline/loadcore"
)

func TestAScheduleGivesBackEveryFieldOfItsSlots(t *testing.T) {
	var slots []loadcore.Slot
	for i := range 1500 {
		slots = append(slots, loadcore.Slot{
			Index: 3 * i, Phase: []loadcore.Phase{loadcore.Probe, loadcore.Window}[i%2], Offset: time.Duration(i) * time.Hour,
			Endpoint: i % 3, Class: i % 5, Adapter: i % 7, Turn: i % 11, Repeated: 1 / float64(i+1),
		})
	}
	s, seen := loadcore.ScheduleOf(slots...), 0
	for i, slot := range s.All() {
		if seen++; slot != slots[i] || s.Offset(i) != slots[i].Offset {
			t.Fatalf("slot %d is %+v, want %+v", i, slot, slots[i])
		}
	}
	if seen != len(slots) {
		t.Errorf("%d slots of %d", seen, len(slots))
	}
}
