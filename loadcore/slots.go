package loadcore

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/packed"
)

// Schedule is a list of slots, in under a tenth of the memory of a slice of them.
// The zero value is empty. Any number may read it while nobody appends.
type Schedule struct {
	table  packed.Table
	phases []Phase
}

// ScheduleOf holds those slots.
func ScheduleOf(slots ...Slot) *Schedule {
	s := new(Schedule)
	for _, slot := range slots {
		s.Append(slot)
	}
	return s
}

// Append adds a slot at the end.
func (s *Schedule) Append(slot Slot) {
	phase := slices.Index(s.phases, slot.Phase)
	if phase < 0 {
		phase, s.phases = len(s.phases), append(s.phases, slot.Phase)
	}
	s.table.Append(int64(slot.Offset), int64(slot.Index-s.Len()), int64(phase), int64(slot.Endpoint),
		int64(slot.Class), int64(slot.Adapter), int64(slot.Turn), int64(math.Float64bits(slot.Repeated)))
}

// Len is the number of slots.
func (s *Schedule) Len() int { return s.table.Len() }

// At is the slot at position i.
func (s *Schedule) At(i int) Slot {
	var v [8]int64
	s.table.Read(i, v[:])
	return Slot{
		Offset: time.Duration(v[0]), Index: int(v[1]) + i, Phase: s.phases[v[2]], Endpoint: int(v[3]),
		Class: int(v[4]), Adapter: int(v[5]), Turn: int(v[6]), Repeated: math.Float64frombits(uint64(v[7])),
	}
}

// Offset is At(i).Offset, and quicker.
func (s *Schedule) Offset(i int) time.Duration { return time.Duration(s.table.First(i)) }

// All yields each slot with its position.
func (s *Schedule) All() iter.Seq2[int, Slot] {
	return func(yield func(int, Slot) bool) {
		for i := range s.Len() {
			if !yield(i, s.At(i)) {
				return
			}
		}
	}
}
