package fleet

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
	"github.com/loadline/loadline/stats"
)

const (
	// stuckAfter is how long a live agent may owe something, and deliver nothing of it.
	stuckAfter = time.Minute
	// interruptGrace is how long an interrupted attempt waits for the last records.
	interruptGrace = 3 * time.Second
	// leastNotice is the least time from the order to send until the start instant.
	leastNotice = 40 * time.Millisecond
	// longestLead is how far ahead a start instant is proposed before the fleet is called too slow.
	longestLead = 20 * time.Second
)

// attempt is the state machine of one Run: prepare, arm, send, conclude.
type attempt struct {
	fleet  *Fleet
	id     *pb.Attempt
	trial  Trial
	sink   Sink
	parts  []*part
	ledger *ledger
	// bodyWorkers bounds how many shards are made at once, so that control traffic is never starved.
	bodyWorkers chan struct{}
	uploads     chan *upload
	stopped     chan struct{} // closed when the agents are to send no more load
	ended       chan struct{} // closed when uploads are no longer taken
	bodyLock    sync.RWMutex  // held to read while trial.Request runs
	prepared    bool          // guarded by bodyLock: trial.Request may no longer run

	// Guarded by the fleet's lock.
	step    pb.Step
	start   time.Duration // on the coordinator's clock
	live    Live
	faults  []result.Fault
	failure error // of the sink, the disk or trial.Request
}

// part is one agent's share of an attempt.
type part struct {
	member     *member
	endpoints  []int // the positions of those that it sends to
	weight     float64
	limit      int     // its share of the concurrency cap
	shard      []int32 // indexes, in the order that they are due
	place      int     // of its first request in the ledger
	assignment *pb.Assignment
	batches    uint64 // the last that was taken; it belongs to whoever commits records

	// Guarded by the fleet's lock.
	agent      result.Agent
	fetched    int       // requests of the shard that have been handed over
	advanced   time.Time // when it last owed nothing, or delivered something
	histograms []byte    // the latest
	concluded  bool
	over       bool // concluded, or given up
}

// Run makes one attempt with every agent that is present. A faulty or
// interrupted attempt has Faults; an error is that of t.Request, of the sink or of the disk.
func (f *Fleet) Run(ctx context.Context, t Trial, sink Sink) (Outcome, error) {
	if err := t.check(); err != nil {
		return Outcome{}, err
	}
	a := &attempt{
		fleet: f, trial: t, sink: sink, step: pb.Step_STEP_PREPARE, ledger: &ledger{slots: t.Slots, histograms: new(stats.Histograms)},
		bodyWorkers: make(chan struct{}, runtime.GOMAXPROCS(0)), uploads: make(chan *upload),
		stopped: make(chan struct{}), ended: make(chan struct{}),
	}
	closeLedger, err := a.ledger.open(t.ScratchDir)
	if err != nil {
		return Outcome{}, err
	}
	defer closeLedger()
	if err := a.begin(ctx); err != nil {
		if ctx.Err() != nil {
			err = errInterrupted
		}
		a.addFault(err)
		return a.outcome(), nil
	}
	var committer sync.WaitGroup
	committer.Go(a.commitUploads)
	ready := a.prepare(ctx)
	if ready {
		a.arm(ctx)
		a.send(ctx)
	}
	a.release()
	committer.Wait()
	if ready {
		a.reconcile()
	}
	return a.outcome(), a.failure
}

var errInterrupted = errors.New(result.Interrupted)

func (a *attempt) begin(ctx context.Context) error {
	f := a.fleet
	present, err := f.quorum(ctx)
	if err != nil {
		return err
	}
	parts, err := deal(&a.trial, present)
	if err != nil {
		return err
	}
	needs := slices.Clone(a.trial.Needs)
	for _, e := range a.trial.Endpoints {
		needs = append(needs, e.needs()...)
	}
	for _, p := range parts {
		if err := p.member.require(needs...); err != nil {
			return err
		}
	}
	assign(&a.trial, parts)
	if err := assignSessions(&a.trial, parts); err != nil {
		return err
	}
	a.parts = parts
	a.ledger.assign(parts)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.attempt != nil {
		return errors.New("another attempt is under way")
	}
	f.warnOfIdleClaims(present, a.trial.Endpoints)
	f.tried++
	f.attempt, a.id = a, &pb.Attempt{Run: f.run, Trial: a.trial.ID, Serial: f.tried}
	for _, p := range a.parts {
		p.member.part, p.assignment.LiveHistograms = p, f.watched
		p.member.notify()
	}
	return nil
}

func (a *attempt) release() {
	a.fleet.update(func() {
		for _, p := range a.parts {
			p.over, p.member.part = true, nil
			p.member.notify()
		}
		a.fleet.attempt = nil
	})
	close(a.ended)
}

// prepare reports whether every shard was spooled and the sink is ready.
func (a *attempt) prepare(ctx context.Context) bool {
	prepared := a.awaitParts(ctx, func(p *part) bool {
		return p.fetched == len(p.shard) && a.status(p).GetStage() == pb.Stage_STAGE_PREPARED
	})
	a.bodyLock.Lock()
	a.prepared = true
	a.bodyLock.Unlock()
	if prepared && a.sink.Ready != nil {
		if err := a.sink.Ready(a.ledger.schedule); err != nil {
			a.fleet.update(func() { a.fail(err) })
			return false
		}
	}
	return prepared
}

// arm proposes start instants until every agent has acknowledged one with time to spare.
func (a *attempt) arm(ctx context.Context) {
	f := a.fleet
	for lead := 2 * leastNotice; ; {
		proposed := f.clock.Now()
		f.update(func() {
			a.start = proposed + lead
			a.order(pb.Step_STEP_ARM)
		})
		if !a.awaitParts(ctx, func(p *part) bool { return a.status(p).GetStartNs() == int64(a.start) }) {
			return
		}
		// The order to send should travel no slower than the proposal did.
		took := f.clock.Now() - proposed
		if lead-took >= leastNotice+2*took {
			return
		}
		if lead >= longestLead {
			f.update(func() {
				a.addFault(fmt.Errorf("the agents took %v to acknowledge a start; check their hosts' load and the network", took.Round(time.Millisecond)))
			})
			return
		}
		lead = min(max(2*lead, leastNotice+4*took), 8*lead, longestLead)
	}
}

// awaitParts waits until every part is done, and reports whether the attempt was still healthy by then.
func (a *attempt) awaitParts(ctx context.Context, done func(*part) bool) (healthy bool) {
	err := a.fleet.await(ctx, func() bool {
		all := a.watch(done, done)
		healthy = a.healthy()
		return all || !healthy
	})
	if err != nil {
		a.fleet.update(func() { a.addFault(errInterrupted) })
	}
	return healthy && err == nil
}

// send lets the agents send, unless the attempt already has a fault, and follows them until each has concluded or is lost.
func (a *attempt) send(ctx context.Context) {
	f := a.fleet
	f.update(func() {
		a.checkClocks(func(p *part) time.Duration { return time.Duration(p.member.status.GetClock().GetBoundNs()) })
		if a.healthy() {
			a.order(pb.Step_STEP_SEND)
		}
	})
	var interrupted time.Time
	for {
		if ctx.Err() != nil && interrupted.IsZero() {
			interrupted = time.Now()
			f.update(func() { a.addFault(errInterrupted) })
		}
		pause, cancel := context.WithTimeout(context.WithoutCancel(ctx), wire.Heartbeat/2)
		err := f.await(pause, a.advance)
		cancel()
		if err == nil || !interrupted.IsZero() && time.Since(interrupted) > interruptGrace {
			return
		}
		f.mu.Lock()
		live := a.snapshot()
		f.mu.Unlock()
		if a.sink.Progress != nil {
			a.sink.Progress(live)
		}
	}
}

// The methods below are called under the fleet's lock.

// advance gives the orders that are due after the start, and reports whether every part is over.
func (a *attempt) advance() bool {
	ended := func(p *part) bool { return a.status(p).GetStage() == pb.Stage_STAGE_ENDED }
	owesNothing := func(p *part) bool {
		return a.step == pb.Step_STEP_SEND && a.status(p).GetStage() == pb.Stage_STAGE_SENDING || a.step < pb.Step_STEP_CONCLUDE && ended(p)
	}
	if a.watch(ended, owesNothing) {
		a.order(pb.Step_STEP_CONCLUDE)
	} else if !a.healthy() {
		a.order(pb.Step_STEP_STOP)
	}
	for _, p := range a.parts {
		if !p.over {
			return false
		}
	}
	return true
}

// watch gives up on agents that are lost or stuck, and reports whether all the others are done.
func (a *attempt) watch(done, owesNothing func(*part) bool) bool {
	all, now := true, time.Now()
	for _, p := range a.parts {
		switch {
		case p.over:
		case now.Sub(p.member.heard) > lostAfter:
			a.giveUp(p, lostError(p.agent.Name))
		case owesNothing(p):
			p.advanced = now
		case now.Sub(p.advanced) > stuckAfter:
			a.giveUp(p, fmt.Errorf("agent %s answers, but has delivered nothing for %v; see its log, and check its disk and the network", p.agent.Name, stuckAfter))
		}
		all = all && (p.over || done(p))
	}
	return all
}

func (a *attempt) order(step pb.Step) {
	if step > a.step || step == pb.Step_STEP_ARM {
		if a.step <= pb.Step_STEP_SEND && step > pb.Step_STEP_SEND {
			close(a.stopped)
		}
		a.step = step
		for _, p := range a.parts {
			p.advanced = time.Now()
			p.member.notify()
		}
	}
}

// status is what p's agent last said of this attempt, or nil.
func (a *attempt) status(p *part) *pb.Status {
	if p.member.status.GetAttempt().GetSerial() != a.id.GetSerial() {
		return nil
	}
	return p.member.status
}

func (a *attempt) snapshot() Live {
	live := a.live
	live.Elapsed = max(a.fleet.clock.Now()-a.start, 0)
	for _, p := range a.parts {
		if !p.over {
			live.InFlight += int(a.status(p).GetInFlight())
		}
	}
	live.Sent = min(live.Ended+live.InFlight, a.trial.Slots.Len())
	return live
}

func (a *attempt) healthy() bool { return len(a.faults) == 0 && a.failure == nil }

func (a *attempt) addFault(why error) {
	a.faults = append(a.faults, result.Fault{State: result.StateOf(why), Reason: why.Error()})
}

func (a *attempt) fail(err error) {
	if a.failure == nil {
		a.failure = err
	}
}

func (a *attempt) giveUp(p *part, why error) {
	if !p.over {
		a.fleet.log.Info("gave up on an agent", "agent", p.agent.Name, "trial", a.trial.ID, "reason", why)
		p.over = true
		p.member.notify()
		a.addFault(why)
	}
}
