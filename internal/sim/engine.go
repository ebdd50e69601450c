package sim

import (
	"context"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"
)

// engine runs the scheduler in real time. Each step ends at an absolute
// deadline, so a busy host may deliver tokens late but never slows the model:
// overdue steps run back to back.
type engine struct {
	epoch time.Time
	seed  maphash.Seed
	wake  chan struct{}

	mu        sync.Mutex
	scheduler *scheduler
}

func newEngine(m Model) *engine {
	return &engine{epoch: time.Now(), seed: maphash.MakeSeed(), wake: make(chan struct{}, 1), scheduler: newScheduler(m)}
}

func (e *engine) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		e.mu.Lock()
		if e.scheduler.idle() {
			e.mu.Unlock()
			select {
			case <-e.wake:
			case <-ctx.Done():
			}
			continue
		}
		end := e.scheduler.beginStep()
		e.mu.Unlock()

		if wait := end - time.Since(e.epoch); wait > 0 {
			timer.Reset(wait)
			select {
			case <-timer.C:
			case <-ctx.Done():
				return
			}
		}

		e.mu.Lock()
		e.scheduler.endStep()
		e.mu.Unlock()
	}
}

// generation is a handler's view of its job. The engine never waits for a
// handler, so a client that reads slowly holds nobody up.
type generation struct {
	job       job
	generated atomic.Int64
	progress  chan struct{} // signalled when generated grows
}

// submit queues a request. It returns nil if limit requests are there already.
func (e *engine) submit(r request, limit int) *generation {
	g := &generation{progress: make(chan struct{}, 1)}
	g.job = job{prompt: len(r.prompt), output: r.output, alone: r.alone, onToken: func(j *job, _ time.Duration) {
		g.generated.Store(int64(j.generated))
		signal(g.progress)
	}}
	if !r.uncached {
		g.job.final = hashBlocks(e.seed, withReply(r.prompt, r.output))
		g.job.blocks = g.job.final[:len(r.prompt)/blockTokens]
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.scheduler.running)+len(e.scheduler.waiting) >= orUnlimited(limit) {
		return nil
	}
	// Stamped under the lock, which keeps the queue in order of arrival.
	g.job.arrived = time.Since(e.epoch)
	e.scheduler.add(&g.job)
	signal(e.wake)
	return g
}

// release frees the slot of a generation that was left unfinished.
func (e *engine) release(g *generation) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if g.job.generated < g.job.output {
		e.scheduler.drop(&g.job)
	}
}

// flush empties the prefix cache, unless requests are using it or keep is set.
func (e *engine) flush(keep bool) (tokens int, idle bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	idle = e.scheduler.idle()
	if idle && !keep {
		tokens = e.scheduler.cache.empty()
	}
	return tokens, idle
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
