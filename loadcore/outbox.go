package loadcore

import (
	"sync"
	"time"
)

// outbox stands between the streams and emit, so that a slow disk never delays a read or a send.
type outbox struct {
	mu     sync.Mutex
	ended  []*exchange
	filled chan struct{}
}

func (o *outbox) put(x *exchange) {
	x.dropRequest()
	o.mu.Lock()
	o.ended = append(o.ended, x)
	o.mu.Unlock()
	select {
	case o.filled <- struct{}{}:
	default:
	}
}

// deliver emits records until ended is closed and none is left.
func (o *outbox) deliver(ended <-chan struct{}, emit func(Record)) {
	var batch []*exchange
	for last := false; !last; {
		select {
		case <-o.filled:
			time.Sleep(2 * time.Millisecond) // one wake-up serves all that end meanwhile
		case <-ended:
			last = true
		}
		o.mu.Lock()
		batch, o.ended = o.ended, batch[:0]
		o.mu.Unlock()
		for _, x := range batch {
			emit(x.record)
			x.free()
		}
		clear(batch)
	}
}
