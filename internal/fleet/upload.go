package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loadline/loadline/internal/pace"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// commitRecords is about the most records that share one sync.
const commitRecords = 20_000

// upload is one agent's batches on their way to the sink.
type upload struct {
	part    *part
	request *pb.UploadRequest

	done         chan struct{} // closed once the two below are set
	acknowledged uint64
	err          error
}

// commit is uploads that share one sync.
type commit struct {
	uploads []*upload
	records []loadcore.Record
	samples []result.Sample
}

func (s *service) Upload(ctx context.Context, request *pb.UploadRequest) (*pb.UploadResponse, error) {
	a, p, err := s.part(request.GetSession(), request.GetAttempt())
	if err != nil {
		return nil, err
	}
	u := &upload{part: p, request: request, done: make(chan struct{})}
	select {
	case a.uploads <- u:
		<-u.done
		request.Reset() // or a second of the whole fleet's records would stay in memory
		select {
		case <-time.After(2 * answerPause(len(a.parts))):
		case <-a.stopped:
		}
		return &pb.UploadResponse{Acknowledged: u.acknowledged}, u.err
	case <-a.ended:
		return nil, errAttemptOver()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// commitUploads takes all the uploads that are waiting at once, so that the
// number of syncs follows the disk's speed and not the size of the fleet.
func (a *attempt) commitUploads() {
	var c commit
	for {
		c = commit{records: c.records[:0]}
		select {
		case u := <-a.uploads:
			a.addUpload(&c, u)
		case <-a.ended:
			return
		}
		time.Sleep(answerPause(len(a.parts)) / 10)
		for waiting := true; waiting && len(c.records) < commitRecords; {
			select {
			case u := <-a.uploads:
				a.addUpload(&c, u)
			default:
				waiting = false
			}
		}
		err := a.store(c.records, c.samples)
		a.count(&c)
		for _, u := range c.uploads {
			if err != nil {
				u.err = errAttemptOver()
			}
			close(u.done)
		}
	}
}

func (a *attempt) addUpload(c *commit, u *upload) {
	c.uploads = append(c.uploads, u)
	if err := a.decodeUpload(c, u); errors.Is(err, errLedger) {
		a.fleet.update(func() { a.fail(err) })
	} else if err != nil {
		u.err = status.Error(codes.InvalidArgument, err.Error())
		a.fleet.update(func() {
			a.giveUp(u.part, fmt.Errorf("agent %s sent results that cannot be right: %w; check its build and its spool's disk", u.part.agent.Name, err))
		})
	}
	u.acknowledged = u.part.batches
}

func (a *attempt) decodeUpload(c *commit, u *upload) error {
	p := u.part
	a.fleet.mu.Lock()
	step := a.step
	a.fleet.mu.Unlock()
	if step < pb.Step_STEP_SEND {
		return errors.New("they came before the start")
	}
	var core pace.Turn
	for _, batch := range u.request.GetBatches() {
		last := p.batches
		if batch.GetNumber() <= last {
			continue // a resend
		}
		if batch.GetNumber() != last+1 {
			return fmt.Errorf("batch %d follows batch %d", batch.GetNumber(), last)
		}
		c.records = slices.Grow(c.records, len(batch.GetRecords()))
		for _, message := range batch.GetRecords() {
			core.Share()
			record, err := wire.DecodeRecord(message)
			if err == nil {
				err = a.ledger.settle(p, &record)
			}
			if err != nil {
				return err
			}
			record.Agent = p.agent.Name
			c.records = append(c.records, record)
		}
		for _, message := range batch.GetSamples() {
			sample, err := wire.DecodeSample(message)
			if err != nil {
				return err
			}
			sample.Agent = p.agent.Name
			c.samples = append(c.samples, sample)
		}
		p.batches++
	}
	return nil
}

// store hands results to the sink. Once that has failed it is left alone, and nothing more is acknowledged.
func (a *attempt) store(records []loadcore.Record, samples []result.Sample) error {
	a.fleet.mu.Lock()
	err := a.failure
	a.fleet.mu.Unlock()
	if err == nil && len(records) > 0 && a.sink.Records != nil {
		err = a.sink.Records(records)
	}
	if err == nil && len(samples) > 0 && a.sink.Samples != nil {
		err = a.sink.Samples(samples)
	}
	if err != nil {
		a.fleet.update(func() {
			a.fail(err)
			for _, p := range a.parts {
				p.over = true
			}
		})
	}
	return err
}

// count brings the live view up to date.
func (a *attempt) count(c *commit) {
	var ended, good, bad int
	outcomes := map[loadcore.Outcome]float64{}
	for i := range c.records {
		r := &c.records[i]
		outcomes[r.Outcome]++
		if !r.WasSent() {
			continue
		}
		ended++
		if r.Phase == loadcore.Window && a.trial.good(r) {
			good++
		} else if r.Phase == loadcore.Window {
			bad++
		}
	}
	for outcome, count := range outcomes {
		a.fleet.metrics.records.WithLabelValues(string(outcome)).Add(count)
	}
	a.fleet.metrics.good.Add(float64(good))
	a.fleet.mu.Lock()
	defer a.fleet.mu.Unlock()
	a.live.Ended += ended
	a.live.WindowGood += good
	a.live.WindowBad += bad
	for _, u := range c.uploads {
		u.part.advanced = time.Now()
		if histograms := u.request.GetHistograms(); len(histograms) > 0 && !u.part.over {
			u.part.histograms = histograms
		}
	}
}
