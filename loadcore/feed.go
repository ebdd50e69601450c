package loadcore

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"strconv"
	"sync"
	"sync/atomic"
)

// The feed reads ahead by so many batches, which bounds its memory. Batches spare it a wake-up for each request.
const (
	batchesAhead  = 32
	batchRequests = 64
	batchBytes    = 512 << 10
)

// feed turns requests into bytes for the wire before they are due.
type feed struct {
	runner  *Runner
	batches chan []*exchange
	starved atomic.Bool   // the pacer is waiting for a batch
	full    chan struct{} // closed when it first has to wait, or ends
	failed  atomic.Bool
	err     error // set before failed
}

func newFeed(r *Runner) *feed {
	return &feed{runner: r, batches: make(chan []*exchange, batchesAhead), full: make(chan struct{})}
}

func (f *feed) fill(requests iter.Seq2[Request, error]) {
	r := f.runner
	primed := sync.OnceFunc(func() { close(f.full) })
	defer primed()
	defer r.alarm.Ring()
	defer close(f.batches)

	var batch []*exchange
	size, read := 0, 0
	flush := func() bool {
		if len(f.batches) == cap(f.batches) {
			primed()
		}
		select {
		case f.batches <- batch:
		case <-r.reading.Done():
			return false
		}
		if batch, size = nil, 0; f.starved.Swap(false) {
			r.alarm.Ring()
		}
		return true
	}
	for request, err := range requests {
		if err == nil && (read == len(r.options.Slots) || request.Slot != r.options.Slots[read]) {
			err = fmt.Errorf("request %d is not the next of the shard's slots", request.Index)
		}
		if err != nil {
			f.fail(err)
			return
		}
		x := f.encode(request)
		batch, size, read = append(batch, x), size+len(x.request), read+1
		if (len(batch) == batchRequests || size >= batchBytes || len(f.batches) == 0) && !flush() {
			return
		}
	}
	if flush() && read < len(r.options.Slots) {
		f.fail(fmt.Errorf("there are %d slots but only %d requests", len(r.options.Slots), read))
	}
}

func (f *feed) fail(err error) {
	f.err = fmt.Errorf("reading requests: %w", err)
	f.failed.Store(true)
	f.runner.StopSending()
}

func (f *feed) encode(request Request) *exchange {
	r := f.runner
	x := &exchange{record: blankRecord(request), route: r.routes[request.Endpoint]}
	x.record.BodySHA256, x.work = sha256.Sum256(request.Body), x.route.api.Work(request.Body)
	var headers []string
	if request.Turn == 1 {
		x.session = r.sessions.open()
		headers = x.session.headers(r.options.Affinity)
	}
	x.request = x.route.endpoint.Encode(request.Body, r.requestID(request.Index), headers...)
	return x
}

func (r *Runner) requestID(index int) string {
	if r.options.RequestIDPrefix == "" {
		return ""
	}
	return r.options.RequestIDPrefix + strconv.Itoa(index)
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
