package loadcore

import (
	"container/heap"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
)

const (
	// buildLead is how long before a later turn is due its body is made, and a connection found for it.
	buildLead = 100 * time.Millisecond
	// spareLinks serve turns that follow at once, before the connection of the reply is free.
	spareLinks = 2
)

// sessions carries each session on from its first turn, which the feed and the pacer send like any request.
type sessions struct {
	runner *Runner
	slots  []Slot // every turn, and any single request
	// opened is where the feed will next look for a first turn.
	opened int
	queued chan struct{} // a turn has joined thinking

	mu sync.Mutex
	// taken marks, by position, the later turns that have been sent or recorded.
	taken []bool
	// thinking holds the turns whose instant is known, and ready those that also have their bytes.
	thinking, ready turnQueue
	live            int
	err             error
}

// session is one under way. The lock of its sessions guards what changes.
type session struct {
	position int // of its first turn
	slots    []Slot
	turns    []StoredTurn
	next     [][]int // the turns that wait for each
	waits    []int   // how many each still waits for
	ended    []time.Time
	replies  []string

	arrived   time.Time
	token     string
	left      int // turns without a record
	holdsSlot bool
}

// planSessions leaves only first turns and single requests among the runner's slots.
func (r *Runner) planSessions() error {
	o := &r.options
	if !slices.ContainsFunc(o.Slots, func(slot Slot) bool { return slot.Turn > 0 }) {
		return nil
	}
	for _, name := range []string{o.Affinity.Header, o.Affinity.TokenHeader} {
		if name != "" && !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(o.Affinity.Prefix) {
			return fmt.Errorf("the session header %q has a name or a value that HTTP does not allow", name)
		}
	}
	if len(o.Turns) != len(o.Slots) {
		return errors.New("a shard with sessions needs a turn for each slot")
	}
	all := o.Slots
	r.sessions, o.Slots = &sessions{runner: r, slots: all, taken: make([]bool, len(all)), queued: make(chan struct{}, 1)}, nil
	for i, slot := range all {
		if err := o.Turns[i].check(slot.Turn); slot.Turn > 0 && err != nil {
			return fmt.Errorf("request %d %w", slot.Index, err)
		}
		if slot.Turn <= 1 {
			o.Slots = append(o.Slots, slot)
			continue
		}
		if i == 0 || all[i-1].Turn != slot.Turn-1 || all[i-1].Offset != slot.Offset || slot.Phase == Probe {
			return fmt.Errorf("request %d does not follow the turn before it", slot.Index)
		}
		if _, err := r.routeOf(slot); err != nil {
			return err
		}
		r.loadLeft.Add(1)
	}
	return nil
}

// open begins the next session, as the feed reads its first turn.
func (all *sessions) open() *session {
	for all.slots[all.opened].Turn != 1 {
		all.opened++
	}
	from := all.opened
	for all.opened++; all.opened < len(all.slots) && all.slots[all.opened].Turn > 1; {
		all.opened++
	}
	n := all.opened - from
	s := &session{
		position: from, slots: all.slots[from:all.opened], turns: all.runner.options.Turns[from:all.opened], left: n,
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
		lines = append(lines, a.Header+": "+a.Prefix+strconv.Itoa(s.slots[0].Index))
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
func (all *sessions) heard(x *exchange, header http.Header, text string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if x.quoted() {
		x.session.replies[x.record.Turn-1] = text
	}
	if token := header.Get(all.runner.options.Affinity.TokenHeader); token != "" && httpguts.ValidHeaderFieldValue(token) {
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
	} else if all.runner.sending.Err() == nil {
		all.skipRest(s)
	}
	if x.holdsSlot = s.holdsSlot && s.left == 0; s.left == 0 {
		all.live--
	}
}

func (all *sessions) release(s *session, turn int) {
	for _, i := range s.next[turn] {
		if s.waits[i]--; s.waits[i] > 0 || all.taken[s.position+i] {
			continue
		}
		t := &s.turns[i]
		last := slices.MaxFunc(t.After, func(a, b int) int { return s.ended[a-1].Compare(s.ended[b-1]) })
		x := &exchange{
			record:  blankRecord(Request{Slot: s.slots[i], AskedPrompt: t.AskedPrompt, AskedOutput: t.AskedOutput}),
			session: s, route: all.runner.routes[s.slots[i].Endpoint], due: s.ended[last-1].Add(t.Think),
		}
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
	for i := 1; i < len(s.slots); i++ {
		if all.record(s.position+i, Skipped, "an earlier turn of its session failed") {
			s.left--
			all.runner.loadLeft.Add(-1)
		}
	}
}

// record gives a later turn that will never be sent its outcome, unless it is already taken.
func (all *sessions) record(position int, outcome Outcome, why string) bool {
	if all.taken[position] {
		return false
	}
	record := blankRecord(Request{Slot: all.slots[position], AskedPrompt: NoCount})
	all.taken[position], record.Outcome, record.Error = true, outcome, why
	all.runner.outbox.put(&record)
	return true
}

func (all *sessions) recordUnsent() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for position, slot := range all.slots {
		if slot.Turn > 1 {
			all.record(position, NotSent, "")
		}
	}
}

// build makes the bytes of each later turn shortly before it is due, until sending stops.
func (all *sessions) build() {
	r := all.runner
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
		x.record.BodySHA256, x.request = stored, x.route.endpoint.Encode(body, r.requestID(x.record.Index), headers...)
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
	return x, x.session.headers(all.runner.options.Affinity), 0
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
	taken := &all.taken[x.session.position+x.record.Turn-1]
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
	return int(t.turnsReady.Load()) + min(all.live+int(all.runner.inFlight.Load()), spareLinks)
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
