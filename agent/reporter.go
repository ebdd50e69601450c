package agent

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/loadline/loadline/internal/pace"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
	"github.com/loadline/loadline/stats"
)

const (
	batchEvery      = 200 * time.Millisecond
	histogramsEvery = 2 * time.Second
	batchBytes      = 256 << 10
	uploadBytes     = 1 << 20
	// So many records, or chunks, do not wait for the tick: storing more at once would hold up a busy core.
	flushRecords, flushChunks = 256, 4096
	// queuedRecords may wait for the spool. It never waits for the coordinator.
	queuedRecords = 8192
)

// reporter turns results into numbered batches on disk, and uploads those until each is acknowledged.
type reporter struct {
	attempt *attempt
	shard   *shard
	spool   *spool
	workers sync.WaitGroup

	records      chan loadcore.Record
	queuedChunks atomic.Int64

	urgent  chan struct{} // make a batch now
	last    chan struct{} // closed when nothing more will be added
	spooled chan struct{} // a batch awaits upload; closed after the last

	// These belong to the goroutine that spools.
	histograms *stats.Histograms
	batches    uint64
	encoded    []byte
	broken     bool

	mu      sync.Mutex
	samples []*pb.Sample
	waiting []*io.SectionReader // batches that are not yet acknowledged
	live    []byte              // histograms that are not yet sent
}

func (a *attempt) newReporter(s *shard) (*reporter, error) {
	file, err := newSpool(a.session.SpoolDir)
	return &reporter{
		attempt: a, shard: s, spool: file, histograms: new(stats.Histograms),
		records: make(chan loadcore.Record, min(queuedRecords, s.slots.Len())),
		urgent:  make(chan struct{}, 1), last: make(chan struct{}), spooled: make(chan struct{}, 1),
	}, err
}

func (r *reporter) start(ctx context.Context) {
	r.workers.Go(r.spoolAll)
	r.workers.Go(func() {
		if err := r.uploadAll(ctx); err != nil {
			r.attempt.fail(fmt.Errorf("cannot upload its results: %w", err))
		}
	})
}

// addRecord wakes nobody until a batch is full, so it costs the load next to nothing.
func (r *reporter) addRecord(record loadcore.Record) {
	r.records <- record
	if r.queuedChunks.Add(int64(record.Chunks)) >= flushChunks || len(r.records) >= flushRecords {
		r.flush()
	}
}

func (r *reporter) addSample(sample result.Sample) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.samples = append(r.samples, wire.EncodeSample(&sample))
}

func (r *reporter) flush() { signal(r.urgent) }

// finish waits until all is acknowledged, or cannot be, and returns the histograms of every record.
func (r *reporter) finish() ([]byte, error) {
	close(r.last)
	r.workers.Wait()
	return r.histograms.MarshalBinary()
}

func (r *reporter) spoolAll() {
	defer close(r.spooled)
	// Agents start together. Random phases keep them from all doing their chores, and calling the coordinator, at once.
	tick := time.NewTimer(rand.N(batchEvery))
	defer tick.Stop()
	for shown, more := time.Now().Add(-rand.N(histogramsEvery)), true; more; {
		select {
		case <-tick.C:
			tick.Reset(batchEvery)
		case <-r.urgent:
		case <-r.last:
			more = false
		}
		for batch := r.nextBatch(); batch != nil; batch = r.nextBatch() {
			if err := r.write(batch); err != nil {
				r.broken = true // the queue is still emptied, or the runner could not end
				r.attempt.fail(err)
			}
		}
		if r.shard.GetLiveHistograms() && time.Since(shown) >= histogramsEvery {
			live, _ := r.histograms.MarshalBinary() // finish reports the error
			r.mu.Lock()
			r.live, shown = live, time.Now()
			r.mu.Unlock()
		}
	}
}

// nextBatch takes what is waiting, or returns nil.
func (r *reporter) nextBatch() *pb.Batch {
	batch := &pb.Batch{Number: r.batches + 1}
	r.mu.Lock()
	batch.Samples, r.samples = r.samples, nil
	r.mu.Unlock()
	var core pace.Turn
	for size := 0; size < batchBytes && len(r.records) > 0; {
		core.Share()
		record := <-r.records
		r.queuedChunks.Add(-int64(record.Chunks))
		if r.attempt.session.release1 {
			forRelease1(&record)
		}
		r.histograms.Add(&record)
		r.attempt.session.metrics.count(&record)
		if r.shard.GetDropGaps() {
			record.Gaps = nil
		}
		batch.Records = append(batch.Records, wire.EncodeRecord(&record))
		size += 128 + 3*len(record.Gaps) + len(record.Text) + len(record.Error)
	}
	if len(batch.Records)+len(batch.Samples) == 0 {
		return nil
	}
	return batch
}

// forRelease1 keeps a record to what that release's coordinator reads. It refuses other
// outcomes, and would find that the histograms disagree with the fields that it does see.
func forRelease1(record *loadcore.Record) {
	record.Bursts, record.Buffered, record.HiddenTokens = 0, false, 0
	if record.Outcome == loadcore.UnknownFinish || record.Outcome == loadcore.Runaway {
		record.Outcome = loadcore.StreamError
	}
}

func (r *reporter) write(batch *pb.Batch) error {
	if r.broken {
		return nil
	}
	// Requests that are joined end to end read as one with all their batches, so an upload need not decode them.
	var err error
	if r.encoded, err = (proto.MarshalOptions{}).MarshalAppend(r.encoded[:0], &pb.UploadRequest{Batches: []*pb.Batch{batch}}); err != nil {
		return err
	}
	section, err := r.spool.Append(r.encoded)
	if err != nil {
		return err
	}
	r.batches++
	r.mu.Lock()
	r.waiting = append(r.waiting, section)
	r.mu.Unlock()
	signal(r.spooled)
	return nil
}

func (r *reporter) uploadAll(ctx context.Context) error {
	s := r.attempt.session
	var buffer []byte
	last := uint64(0)
	for range r.spooled {
		for {
			request, sent, err := r.nextUpload(&buffer)
			if err != nil {
				return err
			} else if sent == 0 {
				break
			}
			var reply *pb.UploadResponse
			if err := retry(ctx, func() (err error) { reply, err = s.bulk.Upload(ctx, request); return err }); err != nil {
				return err
			}
			if last += uint64(sent); reply.GetAcknowledged() != last {
				return fmt.Errorf("the coordinator acknowledged batch %d after batch %d", reply.GetAcknowledged(), last)
			}
			r.mu.Lock()
			r.waiting = r.waiting[sent:]
			r.mu.Unlock()
		}
	}
	return nil
}

// nextUpload reads the oldest batches that are not yet acknowledged into buffer, and counts them.
func (r *reporter) nextUpload(buffer *[]byte) (request *pb.UploadRequest, batches int, err error) {
	request = &pb.UploadRequest{Session: r.attempt.session.id, Attempt: r.attempt.id}
	r.mu.Lock()
	waiting := r.waiting
	if len(waiting) > 0 {
		request.Histograms, r.live = r.live, nil
	}
	r.mu.Unlock()
	data := (*buffer)[:0]
	for _, section := range waiting {
		from, to := len(data), len(data)+int(section.Size())
		if to > uploadBytes && batches > 0 {
			break
		}
		data, batches = slices.Grow(data, to-from)[:to], batches+1
		if _, err := section.ReadAt(data[from:], 0); err != nil {
			return nil, 0, err
		}
	}
	*buffer = data
	request.ProtoReflect().SetUnknown(data)
	return request, batches, nil
}
