package loadcore

import (
	"container/heap"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/loadline/loadline/internal/transport"
)

const (
	// buildLead is how long before a later turn is due its body is made, and a connection found for it.
	buildLead = 100 * time.Millisecond
	// spareLinks serve turns that follow at once, before the connection of the reply is free.
	spareLinks = 2
)

// sessions carries each session of a lane on from its first turn, which the feed and the pacer send like any request.
type sessions struct {
	lane   *lane
	queued chan struct{} // a turn has joined thinking

	mu sync.Mutex
	// thinking holds the turns whose instant is known, and ready those that also have their bytes.
	thinking, ready turnQueue
	live            int
	err             error
}

// session is one under way. The lock of its sessions guards what changes.
type session struct {
	position, index int // of its first turn
	turns           []StoredTurn
	next            [][]int // the turns that wait for each
	waits           []int   // how many each still waits for
	ended           []time.Time
	replies         []string

	arrived   time.Time
	token     string
	left      int // turns without a record
	holdsSlot bool
}

// planArrivals checks any sessions, and finds the first turns and single requests among the slots.
func (r *Runner) planArrivals() error {
	o := &r.options
	if r.arrivals = o.Schedule; r.taken == nil {
		return nil
	}
	for _, name := range []string{o.Affinity.Header, o.Affinity.TokenHeader} {
		if name != "" && !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(o.Affinity.Prefix) {
			return fmt.Errorf("the session header %q has a name or a value that HTTP does not allow", name)
		}
	}
	if len(o.Turns) != o.Schedule.Len() {
		return errors.New("a shard with sessions needs a turn for each slot")
	}
	r.arrivals = new(Schedule)
	var before Slot
	for i, slot := range o.Schedule.All() {
		if err := o.Turns[i].check(slot.Turn); slot.Turn > 0 && err != nil {
			return fmt.Errorf("request %d %w", slot.Index, err)
		}
		if slot.Turn <= 1 {
			r.arrivals.Append(slot)
		} else if before.Turn != slot.Turn-1 || before.Offset != slot.Offset || slot.Phase == Probe {
			return fmt.Errorf("request %d does not follow the turn before it", slot.Index)
		}
		before = slot
	}
	return nil
}

// openSession begins the next session, as the feed reads its first turn.
func (f *feed) openSession() *session {
	o := &f.runner.options
	for o.Schedule.At(f.opened).Turn != 1 {
		f.opened++
	}
	from := f.opened
	for f.opened++; f.opened < o.Schedule.Len() && o.Schedule.At(f.opened).Turn > 1; {
		f.opened++
	}
	n := f.opened - from
	s := &session{
		position: from, index: o.Schedule.At(from).Index, turns: o.Turns[from:f.opened], left: n,
		next: make([][]int, n), waits: make([]int, n), ended: make([]time.Time, n), replies: make([]string, n),
	}
	for i := range s.turns {
		s.waits[i] = len(s.turns[i].After)
		for _, turn := range s.turns[i].After {
			s.next[turn-1] = append(s.next[turn-1], i)
		}
	}
	return s
}

// headers are the lines that tie a turn to its session.
func (s *session) headers(a Affinity) (lines []string) {
	if a.Header != "" {
		lines = append(lines, a.Header+": "+a.Prefix+strconv.Itoa(s.index))
	}
	if s.token != "" {
		lines = append(lines, a.TokenHeader+": "+s.token)
	}
	return lines
}

// quoted reports whether later turns will hold x's reply.
func (x *exchange) quoted() bool {
	return x.session != nil && x.session.turns[x.record.Turn-1].Quoted
}

// heard keeps what later turns need of a reply.
func (all *sessions) heard(x *exchange, header *transport.Header, text string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if x.quoted() {
		x.session.replies[x.record.Turn-1] = text
	}
	if token := header.Get(all.lane.options.Affinity.TokenHeader); token != "" && httpguts.ValidHeaderFieldValue(token) {
		x.session.token = token
	}
}

// ended starts the think time of the turns that waited for x, or ends the session if x failed.
// A session keeps the concurrency slot of its first turn, and leaves it to its last to free.
func (all *sessions) ended(x *exchange, at time.Time) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s, turn := x.session, x.record.Turn-1
	if turn == 0 {
		s.arrived, s.holdsSlot = x.due, x.holdsSlot
		all.live++
	}
	s.left, s.ended[turn] = s.left-1, at
	if x.record.Outcome == Completed {
		all.release(s, turn)
	} else if all.lane.sending.Err() == nil {
		all.skipRest(s)
	}
	if x.holdsSlot = s.holdsSlot && s.left == 0; s.left == 0 {
		all.live--
	}
}

func (all *sessions) release(s *session, turn int) {
	for _, i := range s.next[turn] {
		if s.waits[i]--; s.waits[i] > 0 || all.lane.taken[s.position+i] {
			continue
		}
		t := &s.turns[i]
		last := slices.MaxFunc(t.After, func(a, b int) int { return s.ended[a-1].Compare(s.ended[b-1]) })
		x := newExchange(Request{Slot: all.lane.options.Schedule.At(s.position + i), AskedPrompt: t.AskedPrompt, AskedOutput: t.AskedOutput})
		x.session, x.route, x.due = s, all.lane.routes[x.record.Endpoint], s.ended[last-1].Add(t.Think)
		x.waited = x.due.Sub(s.arrived)
		x.record.Start = x.offset(x.due)
		if heap.Push(&all.thinking, x); all.thinking[0] == x {
			select {
			case all.queued <- struct{}{}:
			default:
			}
		}
	}
}

func (all *sessions) skipRest(s *session) {
	for i := 1; i < len(s.turns); i++ {
		if all.lane.recordTurn(s.position+i, Skipped, "an earlier turn of its session failed") {
			s.left--
			all.lane.loadLeft.Add(-1)
		}
	}
}

// recordTurn gives a later turn that will never be sent its outcome, unless it is already taken.
func (r *Runner) recordTurn(position int, outcome Outcome, why string) bool {
	if r.taken[position] {
		return false
	}
	x := newExchange(Request{Slot: r.options.Schedule.At(position), AskedPrompt: NoCount})
	r.taken[position], x.record.Outcome, x.record.Error = true, outcome, why
	r.outbox.put(x)
	return true
}

// recordUnsentTurns follows the end of every pacer and every request.
func (r *Runner) recordUnsentTurns() {
	for position := range r.taken {
		if r.options.Schedule.At(position).Turn > 1 {
			r.recordTurn(position, NotSent, "")
		}
	}
}

// build makes the bytes of each later turn shortly before it is due, until sending stops.
func (all *sessions) build() {
	r := all.lane
	var c composer
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for r.sending.Err() == nil {
		x, headers, wait := all.nextToBuild()
		if x == nil {
			timer.Reset(wait)
			select {
			case <-timer.C:
			case <-all.queued:
			case <-r.sending.Done():
			}
			continue
		}
		body, stored, err := c.compose(x.session.turns[:x.record.Turn], x.session.replies)
		if err != nil {
			all.err = fmt.Errorf("making request %d: %w", x.record.Index, err)
			r.StopSending()
			return
		}
		x.record.BodySHA256 = stored
		x.encode(body, headers)
		x.route.turnsReady.Add(1)
		all.mu.Lock()
		heap.Push(&all.ready, x)
		first := all.ready[0] == x
		all.mu.Unlock()
		if first {
			r.alarm.Ring()
		}
	}
}

func (all *sessions) nextToBuild() (x *exchange, headers []string, wait time.Duration) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.thinking) == 0 {
		return nil, nil, time.Hour
	}
	if wait = time.Until(all.thinking[0].due) - buildLead; wait > 0 {
		return nil, nil, wait
	}
	x = heap.Pop(&all.thinking).(*exchange)
	return x, x.session.headers(all.lane.options.Affinity), 0
}

// stepTurns sends a later turn that is due. Otherwise it brings wake, which is zero for at once, forward to the next.
func (p *pacer) stepTurns(wake time.Time) time.Time {
	all := p.sessions
	all.mu.Lock()
	if len(all.ready) == 0 || all.ready[0].due.After(time.Now()) {
		if len(all.ready) > 0 && all.ready[0].due.Before(wake) {
			wake = all.ready[0].due
		}
		all.mu.Unlock()
		return wake
	}
	x := heap.Pop(&all.ready).(*exchange)
	taken := &all.lane.taken[x.session.position+x.record.Turn-1]
	skipped := *taken // another branch of its session has failed meanwhile
	*taken = true
	all.mu.Unlock()
	if x.route.turnsReady.Add(-1); !skipped {
		x.route.taken.Add(-1) // it is none of the route's offsets
		p.send(x, time.Time{})
	}
	return time.Time{}
}

// wanted is how many idle connections of a route the later turns need.
func (all *sessions) wanted(t *route) int {
	all.mu.Lock()
	defer all.mu.Unlock()
	return int(t.turnsReady.Load()) + min(all.live+int(all.lane.inFlight.Load()), spareLinks)
}

// turnQueue is a heap with the turn that is due first on top.
type turnQueue []*exchange

func (q *turnQueue) Len() int           { return len(*q) }
func (q *turnQueue) Less(i, j int) bool { return (*q)[i].due.Before((*q)[j].due) }
func (q *turnQueue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *turnQueue) Push(x any)         { *q = append(*q, x.(*exchange)) }

func (q *turnQueue) Pop() any {
	last := len(*q) - 1
	x := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return x
}
