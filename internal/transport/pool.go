package transport

import (
	"slices"
	"sync"
	"time"
)

const (
	// settle is how long a used connection must stay open before it is believed:
	// llama.cpp promises keep-alive, and closes after every stream.
	settle = 50 * time.Millisecond
	// linger is how long a connection that no request needs is kept. It may hold one of the server's threads.
	linger = 500 * time.Millisecond
	// lifetime stays under the 5 s after which most engines close an idle connection.
	lifetime = 4 * time.Second
	// trimAtOnce spreads out the work of closing a large pool.
	trimAtOnce = 8
)

// Pool holds the idle connections to one server. It is safe for concurrent use, and never reads a clock.
//
// A request that meets a closing connection cannot always be sent again, so the
// pool learns the server's habits and keeps requests away from that moment.
type Pool[C comparable] struct {
	mu                  sync.Mutex
	fresh               []idle[C] // never used, oldest first
	used                []idle[C] // oldest first
	freshLife, usedLife time.Duration
	returned            int
	keeps               bool // a used connection has outlived settle
	drops               bool // the server has closed one without warning
}

type idle[C any] struct {
	conn  C
	since time.Time
}

// NewPool returns an empty pool.
func NewPool[C comparable]() *Pool[C] { return &Pool[C]{freshLife: lifetime, usedLife: lifetime} }

// Put adds an idle connection.
func (p *Pool[C]) Put(conn C, used bool, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if used {
		if p.used = append(p.used, idle[C]{conn, now}); p.keeps && !p.drops {
			p.returned++
		}
	} else {
		p.fresh = append(p.fresh, idle[C]{conn, now})
	}
}

// Take removes the best connection for a request. Fresh ones go in the order of
// their dials: a server with few threads serves them in that order, so a
// request never waits behind a connection that has none.
func (p *Pool[C]) Take(now time.Time) (conn C, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := p.settled(now) - 1; i >= 0 && now.Sub(p.used[i].since) < p.usedLife {
		conn = p.used[i].conn
		p.used = slices.Delete(p.used, i, i+1)
		return conn, true
	}
	for i, entry := range p.fresh {
		if now.Sub(entry.since) < p.freshLife {
			copy(p.fresh[1:], p.fresh[:i]) // the expired ones stay for Trim
			p.fresh[0], p.fresh = idle[C]{}, p.fresh[1:]
			return entry.conn, true
		}
	}
	return conn, false
}

// settled counts the used connections that are no longer expected to close at once.
func (p *Pool[C]) settled(now time.Time) int {
	if p.keeps && !p.drops {
		return len(p.used)
	}
	n := olderThan(p.used, now.Add(-settle))
	p.keeps = p.keeps || n > 0
	return n
}

func olderThan[C any](list []idle[C], limit time.Time) int {
	n, _ := slices.BinarySearchFunc(list, limit, func(entry idle[C], limit time.Time) int {
		if entry.since.After(limit) {
			return 1
		}
		return -1
	})
	return n
}

// Dropped notes that the server closed a connection, idle for so long, without warning.
func (p *Pool[C]) Dropped(conn C, used bool, age time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	is := func(entry idle[C]) bool { return entry.conn == conn }
	p.used, p.fresh = slices.DeleteFunc(p.used, is), slices.DeleteFunc(p.fresh, is)
	if used && age < settle {
		p.drops = true
		return
	}
	life := max(age, settle) / 2
	if p.usedLife = min(p.usedLife, life); !used {
		p.freshLife = min(p.freshLife, life)
	}
}

// Returned counts the connections that have come back fit for reuse.
func (p *Pool[C]) Returned() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.returned
}

// Trim removes and returns the connections to close, given how many will soon
// be wanted. ready is how many of the rest could take a request now.
func (p *Pool[C]) Trim(wanted int, now time.Time) (expired []C, ready int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	drop := func(list *[]idle[C], age time.Duration, most int) {
		n := min(olderThan(*list, now.Add(-age)), max(most, 0))
		for _, entry := range (*list)[:n] {
			expired = append(expired, entry.conn)
		}
		*list = slices.Delete(*list, 0, n)
	}
	drop(&p.fresh, p.freshLife, trimAtOnce)
	drop(&p.used, p.usedLife, trimAtOnce)
	// Demand wavers, so a surplus begins well above it.
	surplus := func() int { return min(len(p.fresh)+len(p.used)-wanted*3/2, trimAtOnce) }
	drop(&p.fresh, linger, surplus())
	drop(&p.used, linger, surplus())
	usable := max(p.settled(now)-olderThan(p.used, now.Add(-p.usedLife)), 0)
	return expired, usable + len(p.fresh) - olderThan(p.fresh, now.Add(-p.freshLife))
}
