package loadcore

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/transport"
)

// drainTimeout is how long the end of a body may trail the end of its stream.
const drainTimeout = time.Second

// link is one connection and its reader, which also watches it while it is idle.
type link struct {
	route  *route
	conn   *transport.Conn
	stream stream

	mu        sync.Mutex // guards the rest; held while a request is written
	exchange  *exchange
	watchdog  *time.Timer
	idleSince time.Time
	used      bool
	dead      bool // it takes no more requests
}

func newLink(t *route, conn *transport.Conn) *link {
	l := &link{route: t, conn: conn, idleSince: time.Now()}
	// Made here, because a pacer that allocates can be put to work for the collector.
	l.watchdog = time.AfterFunc(time.Hour, l.interrupt)
	l.watchdog.Stop()
	return l
}

// send writes x, unless the connection or the run has ended. waited is how long x waited for the server to accept it.
func (l *link) send(x *exchange, waited time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dead || l.route.lane.sending.Err() != nil {
		return false
	}
	l.exchange = x
	if x.record.Connect = 0; !l.used {
		x.record.Connect = l.conn.Setup
	}
	now := time.Now()
	l.conn.Send(*x.request, now)
	x.markSent(now.Add(-waited))
	l.watchdog.Reset(l.route.lane.options.Timeout - waited)
	return true
}

// markIdle offers the connection to the next request.
func (l *link) markIdle(used bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.dead {
		l.used, l.idleSince = used, time.Now()
		l.route.idle.Put(l, used, l.idleSince)
	}
}

// interrupt ends the connection from our side.
func (l *link) interrupt() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dead = true
	l.conn.Socket.Interrupt()
}

func (l *link) serve() {
	defer context.AfterFunc(l.route.lane.sending, l.interrupt)()
	for l.serveOne() {
		l.markIdle(true)
	}
	l.mu.Lock()
	l.dead = true
	l.watchdog.Stop()
	l.mu.Unlock()
	l.route.lane.descriptors.Add(1)
}

// serveOne waits for a reply and records it. It reports whether the connection can be used again.
func (l *link) serveOne() bool {
	err := l.conn.Await()
	l.mu.Lock()
	x, used, idleSince := l.exchange, l.used, l.idleSince
	l.exchange, l.dead = nil, l.dead || x == nil
	l.mu.Unlock()

	sock := l.conn.Socket
	if dropped := x == nil || err != nil && !x.final; dropped && !errors.Is(err, transport.ErrInterrupted) {
		l.route.idle.Dropped(l, used, time.Since(idleSince))
		if x != nil {
			l.route.resendIf(sock.Unseen(err), x, err)
		}
		return false
	} else if x == nil {
		return false
	}
	answer, ended := l.stream.read(x, l.conn, err)
	writeLag, flushed := sock.End()
	x.record.SendLag += writeLag // for bytes that left after Sent
	x.finish(ended)
	if answer == nil || !flushed {
		return false
	}
	if !answer.Ended() {
		l.watchdog.Reset(drainTimeout)
	}
	return answer.Reusable() && l.watchdog.Stop()
}
