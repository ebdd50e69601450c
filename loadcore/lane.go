package loadcore

import (
	"sync/atomic"
	"time"

	"github.com/loadline/loadline/internal/pace"
)

// laneRate is the requests a second that one sender is given. They keep about a fifth of its core busy.
const laneRate = 10_000

// lane is one sender thread, and all that it locks: its requests, connections and sessions.
// Lanes take the arrivals in turn, so that their number changes no request and no instant.
type lane struct {
	*Runner
	number   int
	alarm    *pace.Alarm
	routes   []*route  // by endpoint; nil where unused
	sessions *sessions // nil without any

	batches chan []*exchange // from the feed
	starved atomic.Bool      // the pacer is waiting for one
}

func (r *Runner) countLanes() int {
	if r.freeSlots != nil { // requests wait for a cap in one queue
		return 1
	} else if r.options.lanes > 0 {
		return r.options.lanes
	}
	return lanesFor(r.options.Schedule, pace.Cores())
}

// lanesFor gives a lane to each laneRate requests of the busiest second, as far as there are cores.
func lanesFor(s *Schedule, cores int) int {
	most := 1
	for first, i := 0, 0; i < s.Len(); i++ {
		for s.Offset(i)-s.Offset(first) >= time.Second {
			first++
		}
		most = max(most, i-first+1)
	}
	return min(1+(most-1)/laneRate, cores)
}

func (r *Runner) addLane() (err error) {
	l := &lane{
		Runner: r, number: len(r.lanes), alarm: pace.NewAlarm(),
		routes: make([]*route, len(r.options.Targets)), batches: make(chan []*exchange, batchesAhead),
	}
	for i, target := range r.options.Targets {
		if target.URL == "" {
			continue
		}
		if l.routes[i], err = newRoute(l, target); err != nil {
			return err
		}
		r.allRoutes = append(r.allRoutes, l.routes[i])
	}
	if r.taken != nil {
		l.sessions = &sessions{lane: l, queued: make(chan struct{}, 1)}
	}
	r.lanes = append(r.lanes, l)
	return nil
}

// laneOf is the lane of the arrival at a position.
func (r *Runner) laneOf(position int) *lane { return r.lanes[position%len(r.lanes)] }

// position is that of the lane's nth arrival among all.
func (l *lane) position(n int) int { return l.number + n*len(l.lanes) }

// wakeLanes has every pacer look again.
func (r *Runner) wakeLanes() {
	for _, l := range r.lanes {
		l.alarm.Ring()
	}
}
