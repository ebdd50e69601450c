package study

import (
	"fmt"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
)

// replay is a stored schedule. It is the authority for every later attempt at the same load,
// since Gamma draws differ in their last bits between CPUs, and phases may be sized otherwise by a later build.
type replay struct {
	entries                []result.Entry
	windowStart, windowEnd time.Duration
	// sameBodies says that the salt is the stored one, so that the bodies must be too.
	sameBodies bool
}

// storedSchedule finds the schedule that any arm was sent for a's rate and run, or returns nil.
func storedSchedule(folder *store.Folder, a *result.Attempt) (*replay, error) {
	for _, earlier := range folder.Attempts {
		if a.Purpose == result.Measure && earlier.Purpose == a.Purpose && earlier.Level() == a.Level() && earlier.Run == a.Run && earlier.Requests > 0 {
			entries, err := folder.Schedule(&earlier)
			return &replay{entries, earlier.WindowStart, earlier.WindowEnd, earlier.Salt == a.Salt}, err
		}
	}
	return nil, nil
}

// slots also lists the classes of each phase's requests.
func (r *replay) slots() ([]loadcore.Slot, map[loadcore.Phase][]int) {
	slots, classes := make([]loadcore.Slot, 0, len(r.entries)), map[loadcore.Phase][]int{}
	for _, entry := range r.entries {
		if entry.Turn <= 1 { // later turns follow from the workload
			slots, classes[entry.Phase] = append(slots, entry.Slot), append(classes[entry.Phase], entry.Class)
		}
	}
	return slots, classes
}

// check refuses bodies that are not the stored ones. A nil replay takes any.
func (r *replay) check(entries []result.Entry) error {
	if r == nil || !r.sameBodies {
		return nil
	}
	for i := range entries {
		if len(entries) != len(r.entries) || entries[i].WorkSHA256 != r.entries[i].WorkSHA256 {
			return fmt.Errorf("request %d would not have the body that the stored arms were sent; sweep all arms in a new folder", i)
		}
	}
	return nil
}
