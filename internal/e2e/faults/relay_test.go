//go:build linux

package faults

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// relay is the network between one agent and its coordinator.
type relay struct {
	net.Listener
	// mute swallows what the coordinator says, and cut what either side says, without a word to them.
	mute, cut atomic.Bool

	mu    sync.Mutex
	conns []net.Conn
}

func newRelay(t *testing.T, coordinator string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &relay{Listener: listener}
	var workers sync.WaitGroup
	workers.Go(func() {
		defer r.reset()
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", coordinator)
			if err != nil || r.cut.Load() {
				_ = near.Close()
			}
			if err == nil {
				r.mu.Lock()
				r.conns = append(r.conns, near, far)
				r.mu.Unlock()
				workers.Go(func() { pass(far, near, r.cut.Load) })
				workers.Go(func() { pass(near, far, func() bool { return r.cut.Load() || r.mute.Load() }) })
			}
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		workers.Wait()
	})
	return r
}

func pass(to, from net.Conn, swallow func() bool) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if !swallow() {
			_, _ = to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

// mend ends a fault. Connections that lost bytes to it cannot go on.
func (r *relay) mend() {
	r.reset()
	r.mute.Store(false)
	r.cut.Store(false)
	r.reset()
}

func (r *relay) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.conns = nil
}
