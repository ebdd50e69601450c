package study

import (
	"fmt"
	"time"

	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// Users who start together on replies of one length stay together, and meet the engine in waves. How far apart
// they should be depends on its speed under load, which is not known ahead and differs between arms.
// So they are staggered by the length of their first replies, which spreads them over a reply on any engine.

// closed gives a trial of users its sizes.
func (h history) closed(t *trial) *trial {
	t.name, t.takes = fmt.Sprintf("%s/%d-users/%d", t.Purpose, t.Users, t.Run), h.plan.ClosedTime(t.Users)
	t.phases, t.window = h.plan.Closed(t.Users)
	return t
}

// staggered starts the users one after another, and leaves each later request to a free user.
// It is brief, since a user who ends before the last has started must wait for that.
func (s *schedule) staggered(phase loadcore.Phase, count int) []time.Duration {
	offsets, users := make([]time.Duration, count), s.trial.Users
	if phase != loadcore.LeadIn {
		return offsets
	}
	over := time.Second
	for _, arm := range s.plan.Protocol.Sizing {
		over = min(over, arm.Latency/10)
	}
	for i := range offsets {
		offsets[i] = over * time.Duration(min(i, users-1)) / time.Duration(users)
	}
	return offsets
}

// stagger cuts the first reply of user i of n to i/n of its length.
func (s *schedule) stagger(slot loadcore.Slot, item workload.Item) workload.Item {
	if users := s.trial.Users; slot.Index < users-1 && slot.Phase == loadcore.LeadIn {
		item.AskedOutput = (item.AskedOutput*(slot.Index+1) + users - 1) / users
		item.Body = workload.API(s.plan.Workload).WithLength(item.Body, item.AskedOutput)
	}
	return item
}
