package study

import (
	"errors"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
)

// replay is a stored schedule. It is the authority for every later attempt at the same load,
// since Gamma draws differ in their last bits between CPUs, and phases may be sized otherwise by a later build.
type replay struct {
	// arrivals leave out later turns, which follow from the workload. classes are those of each phase's arrivals.
	arrivals               loadcore.Schedule
	classes                map[loadcore.Phase][]uint8
	windowStart, windowEnd time.Duration
	// digest is the stored workload_sha256 if the salt is the stored one, so that the bodies must be too.
	digest string
}

// storedSchedule finds the schedule that any arm was sent for a's rate and run, or returns nil.
func storedSchedule(folder *store.Folder, a *result.Attempt) (*replay, error) {
	for _, earlier := range folder.Attempts {
		if a.Purpose != result.Measure || earlier.Purpose != a.Purpose || earlier.Level() != a.Level() || earlier.Run != a.Run || earlier.Requests == 0 {
			continue
		}
		r := &replay{classes: map[loadcore.Phase][]uint8{}, windowStart: earlier.WindowStart, windowEnd: earlier.WindowEnd}
		if earlier.Salt == a.Salt {
			r.digest = earlier.WorkloadSHA256
		}
		for entry, err := range folder.Schedule(&earlier) {
			if err != nil {
				return nil, err
			}
			if entry.Turn <= 1 {
				r.arrivals.Append(entry.Slot)
				r.classes[entry.Phase] = append(r.classes[entry.Phase], uint8(entry.Class))
			}
		}
		return r, nil
	}
	return nil, nil
}

// check refuses bodies that are not the stored ones. A nil replay takes any.
func (r *replay) check(schedule result.Entries) error {
	if r == nil || r.digest == "" {
		return nil
	}
	var digest result.WorkloadDigest
	for entry, err := range schedule {
		if err != nil {
			return err
		}
		digest.Add(&entry)
	}
	if digest.String() != r.digest {
		return errors.New("the requests would not have the bodies that the stored arms were sent; sweep all arms in a new folder")
	}
	return nil
}
