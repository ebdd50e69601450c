package loadcore

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
)

// The feed reads ahead by so many batches for each lane, which bounds its memory. Batches spare it a wake-up for each request.
const (
	batchesAhead  = 32
	batchRequests = 64
	batchBytes    = 512 << 10
)

// feed turns requests into bytes for the wire before they are due, and deals them to the lanes.
type feed struct {
	runner *Runner
	opened int           // the slot at which to look for the next session
	full   chan struct{} // closed when it first has to wait, or ends
	failed atomic.Bool
	err    error // set before failed
}

func newFeed(r *Runner) *feed { return &feed{runner: r, full: make(chan struct{})} }

func (f *feed) fill(requests iter.Seq2[Request, error]) {
	r := f.runner
	primed := sync.OnceFunc(func() { close(f.full) })
	defer primed()
	defer r.wakeLanes()
	for _, l := range r.lanes {
		defer close(l.batches)
	}

	// All lanes are flushed together, or the wait for one could hold back an earlier request of another.
	batches := make([][]*exchange, len(r.lanes))
	flush := func() bool {
		for i, l := range r.lanes {
			if len(batches[i]) == 0 {
				continue
			} else if len(l.batches) == cap(l.batches) {
				primed()
			}
			select {
			case l.batches <- batches[i]:
			case <-r.reading.Done():
				return false
			}
			if batches[i] = make([]*exchange, 0, batchRequests); l.starved.Swap(false) {
				l.alarm.Ring()
			}
		}
		return true
	}
	read, size := 0, 0
	for request, err := range requests {
		if err == nil && (read == r.arrivals.Len() || request.Slot != r.arrivals.At(read)) {
			err = fmt.Errorf("request %d is not the next of the shard's slots", request.Index)
		}
		if err != nil {
			f.fail(err)
			return
		}
		l := r.laneOf(read)
		x, batch := f.encode(l, request), &batches[l.number]
		*batch, size, read = append(*batch, x), size+cap(*x.request), read+1
		if len(*batch) == batchRequests || size >= batchBytes || len(l.batches) == 0 {
			if size = 0; !flush() {
				return
			}
		}
	}
	if flush() && read < r.arrivals.Len() {
		f.fail(fmt.Errorf("there are %d slots but only %d requests", r.arrivals.Len(), read))
	}
}

func (f *feed) fail(err error) {
	f.err = fmt.Errorf("reading requests: %w", err)
	f.failed.Store(true)
	f.runner.StopSending()
}

func (f *feed) encode(l *lane, request Request) *exchange {
	x := newExchange(request)
	x.route = l.routes[request.Endpoint]
	x.record.BodySHA256, x.work = sha256.Sum256(request.Body), x.route.api.Work(request.Body)
	var headers []string
	if request.Turn == 1 {
		x.session = f.openSession()
		headers = x.session.headers(l.options.Affinity)
	}
	x.encode(request.Body, headers)
	return x
}

// primed waits until the feed is as far ahead as it may be.
func (f *feed) primed(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-f.full:
	}
	if f.failed.Load() {
		return f.err
	}
	return nil
}

// blankRecord is the record of a request that was never sent.
func blankRecord(request Request) Record {
	return Record{
		Index: request.Index, Phase: request.Phase, Endpoint: request.Endpoint, Outcome: NotSent,
		Class: request.Class, Adapter: request.Adapter, Turn: request.Turn, Repeated: request.Repeated,
		Scheduled: request.Offset, Start: request.Offset, Sent: request.Offset, Ended: request.Offset,
		PromptTokens: NoCount, OutputTokens: NoCount, CachedTokens: NoCount,
		AskedPrompt: request.AskedPrompt, AskedOutput: request.AskedOutput, Gaps: []uint32{},
	}
}
