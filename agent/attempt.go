package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// attempt is this agent's part in one attempt: fetch and spool the shard,
// acknowledge the start, send, and upload every record.
type attempt struct {
	session *session
	id      *pb.Attempt
	log     hclog.Logger
	orders  atomic.Pointer[pb.Orders]
	ordered chan struct{} // the orders have changed
	done    chan struct{} // closed when run has returned
	// fail stops the sending. The first cause is the attempt's fault.
	fail context.CancelCauseFunc

	mu     sync.Mutex
	stage  pb.Stage
	start  int64 // the instant that has been acknowledged
	runner *loadcore.Runner
}

var (
	errLeaving = errors.New("it was told to exit; start it again")
	errLapsed  = fmt.Errorf("it heard nothing from the coordinator for %v, so its lease ran out and it stopped sending; check the network, and that neither process was paused", wire.Lease)
)

func (s *session) newAttempt(orders *pb.Orders) *attempt {
	a := &attempt{
		session: s, id: orders.GetAttempt(), log: s.Logger.With("trial", plain.Line(orders.GetAttempt().GetTrial())),
		ordered: make(chan struct{}, 1), done: make(chan struct{}), stage: pb.Stage_STAGE_PREPARING,
	}
	a.orders.Store(orders)
	return a
}

func (a *attempt) status() *pb.Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	status := &pb.Status{Attempt: a.id, Stage: a.stage, StartNs: a.start}
	if a.runner != nil {
		status.InFlight = uint32(max(a.runner.InFlight(), 0))
	}
	return status
}

// run takes part. When ctx ends the attempt is abandoned, with nothing more
// said. When the agent is told to exit it stops sending, and uploads what it has.
func (a *attempt) run(ctx context.Context) {
	defer close(a.done)
	healthy, fail := context.WithCancelCause(ctx)
	a.fail = fail
	defer fail(nil)
	defer context.AfterFunc(a.session.exit, func() { fail(errLeaving) })()

	summary := &pb.Summary{}
	if err := a.execute(ctx, healthy, summary); err != nil {
		fail(err)
	}
	if ctx.Err() != nil {
		return
	}
	if fault := context.Cause(healthy); fault != nil {
		a.log.Warn("attempt failed", "reason", fault)
		summary.Faults = []*pb.Fault{wire.EncodeFault(fault)}
	}
	if summary.Clock == nil {
		summary.Clock = a.session.clockEstimate()
	}
	err := retry(ctx, func() error {
		_, err := a.session.bulk.Conclude(ctx, &pb.ConcludeRequest{Session: a.session.id, Attempt: a.id, Summary: summary})
		return err
	})
	a.session.metrics.attempts.Inc()
	a.log.Debug("attempt ended", "error", err)
}

func (a *attempt) execute(ctx, healthy context.Context, summary *pb.Summary) error {
	shard, err := a.fetch(healthy)
	if err != nil {
		return err
	}
	defer shard.close()
	reporter, err := a.newReporter(shard)
	if err != nil {
		return err
	}
	defer reporter.spool.Close()
	runner, err := loadcore.Prepare(healthy, shard.options(a.session.SourceIPs), shard.requests())
	if err != nil {
		return err
	}
	defer runner.Close()
	a.set(func() { a.stage, a.runner = pb.Stage_STAGE_PREPARED, runner })
	defer a.set(func() { a.runner = nil })

	sampler := newSampler(shard, a.log)
	orders, err := a.arm(healthy, sampler)
	if err != nil {
		return err
	}
	start := time.Duration(orders.GetStartNs())
	a.log.Info("sending", "requests", shard.slots.Len())

	reporter.start(ctx)
	stopSampling := sampler.start(healthy, a.session.localTime(start), reporter.addSample)
	a.send(healthy, runner, start, reporter.addRecord, summary)
	reporter.flush()
	a.set(func() { a.stage = pb.Stage_STAGE_ENDED })
	// The last reading of an engine waits for every agent, or it would miss some of the load.
	_, _ = a.await(healthy, func(o *pb.Orders) bool { return o.GetStep() >= pb.Step_STEP_CONCLUDE })
	stopSampling()
	summary.Histograms, err = reporter.finish()
	return err
}

// arm acknowledges start instants until the orders go further.
func (a *attempt) arm(ctx context.Context, sampler *sampler) (*pb.Orders, error) {
	for acknowledged := int64(0); ; {
		orders, err := a.await(ctx, func(o *pb.Orders) bool {
			return o.GetStep() > pb.Step_STEP_ARM || o.GetStep() == pb.Step_STEP_ARM && o.GetStartNs() != acknowledged
		})
		if err != nil || orders.GetStep() > pb.Step_STEP_ARM {
			return orders, err
		}
		if acknowledged == 0 {
			sampler.readBaseline(ctx)
		}
		acknowledged = orders.GetStartNs()
		a.set(func() { a.start = acknowledged })
	}
}

// await returns the first orders that are wanted.
func (a *attempt) await(ctx context.Context, wanted func(*pb.Orders) bool) (*pb.Orders, error) {
	for {
		if orders := a.orders.Load(); wanted(orders) {
			return orders, nil
		}
		select {
		case <-a.ordered:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (a *attempt) set(change func()) {
	a.mu.Lock()
	change()
	a.mu.Unlock()
	signal(a.session.changed)
}
