package fleet

import (
	"math"
	"slices"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// Sessions is what agents must know of a trial's sessions, beyond their turns.
type Sessions struct {
	loadcore.Affinity
	// Live is about the most that are under way at once, and BytesEach the memory that one may take.
	Live, BytesEach int
}

// assignSessions tells each agent its share of the live sessions. One agent sends all the turns of a session, wherever they go.
func assignSessions(t *Trial, parts []*part) error {
	s := t.Sessions
	if s == nil {
		return nil
	}
	for _, p := range parts {
		if slices.ContainsFunc(p.shard, func(i int32) bool { return !slices.Contains(p.endpoints, t.Slots.At(int(i)).Endpoint) }) {
			return result.Errorf(result.Blocked, "--routing per-turn sends a session's turns to every replica, which agent %s does not reach; "+
				"start agents without --near, or choose another --routing", p.agent.Name)
		}
		p.assignment.Sessions = &pb.Sessions{
			Header: s.Header, Prefix: s.Prefix, TokenHeader: s.TokenHeader, BytesEach: uint64(s.BytesEach), LiveInAll: uint64(s.Live),
			Live: uint64(math.Ceil(float64(s.Live) * float64(len(p.shard)) / float64(t.Slots.Len()))),
		}
	}
	return nil
}
