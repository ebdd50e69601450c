package loadcore

import (
	"sync"
	"time"
)

// outbox stands between the streams and emit, so that a slow disk never delays a read or a send.
type outbox struct {
	mu      sync.Mutex
	records []*Record
	filled  chan struct{}
}

func (o *outbox) put(record *Record) {
	o.mu.Lock()
	o.records = append(o.records, record)
	o.mu.Unlock()
	select {
	case o.filled <- struct{}{}:
	default:
	}
}

// deliver emits records until ended is closed and none is left.
func (o *outbox) deliver(ended <-chan struct{}, emit func(Record)) {
	var batch []*Record
	for last := false; !last; {
		select {
		case <-o.filled:
			time.Sleep(2 * time.Millisecond) // one wake-up serves all that end meanwhile
		case <-ended:
			last = true
		}
		o.mu.Lock()
		batch, o.records = o.records, batch[:0]
		o.mu.Unlock()
		for _, record := range batch {
			emit(*record)
		}
		clear(batch)
	}
}
