package study

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

const (
	// bytesPerToken is what a token of a live session may cost an agent: its text in a request, and the collector's slack.
	bytesPerToken = 9
	// sessionBytes is the rest: a connection's buffers and a record.
	sessionBytes = 32 << 10
	// loadedSlowdown is how many times longer than on an idle engine a reply is taken to last.
	loadedSlowdown = 4
)

// adder adds an arrival. One that is a session gets a slot for each of its turns. They keep its endpoint,
// unless the routing is per turn. Load that is not scored, such as a warm-up, sends first turns alone.
func (s *schedule) adder() func(loadcore.Slot, source) error {
	random := rand.NewPCG(seedFor(s.plan.Workload.Seed, "turns", s.trial.name), 0)
	endpoints, sessions := uint64(len(s.plan.Arm(s.trial.Arm).Endpoints)), s.scored && s.plan.HasSessions()
	return func(slot loadcore.Slot, from source) error {
		var shares []float64
		if sessions {
			shares = from.batch.Repeated(from.item)
		}
		if shares == nil {
			s.add(slot, from)
		}
		for k, share := range shares {
			if slot.Turn, slot.Repeated = k+1, share; k > 0 && s.plan.Load.Routing == spec.PerTurn {
				slot.Endpoint = int(random.Uint64() % endpoints)
			}
			s.add(slot, from)
		}
		if sessions && s.slots.Len() > workload.MaxTurns {
			return fmt.Errorf("a trial's sessions have more than the limit of %d turns; lower --num-prompts or --turns", workload.MaxTurns)
		}
		return nil
	}
}

// workDigest covers a turn's place and think time too, since arms must share those.
func workDigest(item workload.Item) loadcore.Digest {
	digest := sha256.Sum256(item.Body)
	if t := item.Turn; t != nil {
		digest = sha256.Sum256(fmt.Appendln(digest[:], t.After, int64(t.Think), t.History, t.Quoted, t.Base, t.Shared))
	}
	return digest
}

// describeSessions tells the fleet how sessions are named, and how much memory they will take.
func (s *schedule) describeSessions(job *fleet.Trial, attempt time.Time) {
	var starts, ends []time.Duration
	tokens := 0
	for _, slot := range s.slots.All() {
		if slot.Turn == 1 {
			from := s.source(slot)
			starts, ends = append(starts, slot.Offset), append(ends, slot.Offset+from.batch.Lasts(from.item, loadedSlowdown*s.latency))
			tokens += from.batch.Largest(from.item)
		}
	}
	if starts == nil {
		return
	}
	slices.Sort(ends)
	live := 0
	for i, start := range starts {
		ended, _ := slices.BinarySearch(ends, start)
		live = max(live, i+1-ended)
	}
	if job.MaxConcurrency > 0 {
		live = min(live, job.MaxConcurrency)
	}
	job.Needs = append(job.Needs, wire.Sessions)
	job.Sessions = &fleet.Sessions{
		// A router must never take a session for one of an earlier attempt.
		Affinity: loadcore.Affinity{Header: s.plan.Load.SessionHeader, TokenHeader: s.plan.Load.SessionTokenHeader, Prefix: fmt.Sprintf("%x-", attempt.UnixMicro())},
		Live:     live, BytesEach: sessionBytes + bytesPerToken*tokens/len(starts),
	}
}

// sizeSessions makes each arm's idle time that of a mean session of the slowest class, since lead-ins and tails must outlast one.
func (r *runner) sizeSessions(batch *workload.Batch, count int) {
	if batch.Repeated(0) == nil {
		return
	}
	for arm, target := range r.targets {
		var mean time.Duration
		for i := range count {
			mean += batch.Lasts(i, target.Latency) / time.Duration(count)
		}
		r.history.idle[arm] = max(r.history.idle[arm], mean)
	}
}
