package agent

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// host is what all of an agent's attempts share.
type host struct {
	Policy    *wire.Policy
	SourceIPs []netip.Addr
	SpoolDir  string
	Log       hclog.Logger
	metrics   *metrics
}

// attempt is this agent's part in one attempt.
type attempt struct {
	ID     *pb.Attempt
	link   *link
	host   *host
	log    hclog.Logger
	notify func() // Status has news
	news   chan struct{}
	done   chan struct{}

	mu     sync.Mutex
	orders *pb.Orders
	stage  pb.Stage
	start  int64 // the instant that has been acknowledged
	runner *loadcore.Runner
}

var (
	errLeaving = errors.New("it was told to exit; start it again")
	errLapsed  = fmt.Errorf("it heard nothing from the coordinator for %v, so its lease ran out and it stopped sending; check the network, and that neither process was paused", wire.Lease)
)

// newAttempt makes the attempt that orders name.
func newAttempt(l *link, host *host, orders *pb.Orders, notify func()) *attempt {
	return &attempt{
		ID: orders.GetAttempt(), link: l, host: host, log: host.Log.With("trial", plain.Line(orders.GetAttempt().GetTrial())),
		notify: notify, news: make(chan struct{}, 1), done: make(chan struct{}), orders: orders, stage: pb.Stage_STAGE_PREPARING,
	}
}

// Obey takes newer orders for this attempt.
func (a *attempt) Obey(orders *pb.Orders) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.orders = orders
	signal(a.news)
}

// Status is where the attempt stands.
func (a *attempt) Status() *pb.Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	status := &pb.Status{Attempt: a.ID, Stage: a.stage, StartNs: a.start}
	if a.runner != nil {
		status.InFlight = uint32(max(a.runner.InFlight(), 0))
	}
	a.host.metrics.inFlight.Set(float64(status.GetInFlight()))
	return status
}

// Done is closed when Run has returned.
func (a *attempt) Done() <-chan struct{} { return a.done }

// Run takes part. When ctx ends the attempt is abandoned, with nothing more
// said. When stay ends it stops sending, and hands in what it has.
func (a *attempt) Run(ctx, stay context.Context) {
	defer close(a.done)
	// The cause that ends sound is what spoiled the attempt.
	sound, spoil := context.WithCancelCause(ctx)
	defer spoil(nil)
	defer context.AfterFunc(stay, func() { spoil(errLeaving) })()

	summary := &pb.Summary{}
	if err := a.takePart(ctx, sound, spoil, summary); err != nil {
		spoil(err)
	}
	if ctx.Err() != nil {
		return
	}
	if fault := context.Cause(sound); fault != nil {
		a.log.Warn("attempt spoiled", "reason", fault)
		summary.Faults = []*pb.Fault{wire.EncodeFault(fault)}
	}
	if summary.Clock == nil {
		summary.Clock = a.link.Estimate()
	}
	err := retry(ctx, func() error {
		_, err := a.link.Bulk.Conclude(ctx, &pb.ConcludeRequest{Session: a.link.Session, Attempt: a.ID, Summary: summary})
		return err
	})
	a.host.metrics.attempts.Inc()
	a.log.Debug("attempt ended", "error", err)
}

func (a *attempt) takePart(ctx, sound context.Context, spoil func(error), summary *pb.Summary) error {
	shard, err := a.fetch(sound)
	if err != nil {
		return err
	}
	defer shard.close()
	reporter, err := a.newReporter(shard)
	if err != nil {
		return err
	}
	defer reporter.close()
	runner, err := loadcore.Prepare(sound, shard.options(a.host.SourceIPs), shard.requests())
	if err != nil {
		return err
	}
	defer runner.Close()
	a.set(func() { a.stage, a.runner = pb.Stage_STAGE_PREPARED, runner })
	defer a.set(func() { a.runner = nil })

	sampler := newSampler(shard, a.log)
	orders, err := a.arm(sound, sampler)
	if err != nil {
		return err
	}
	start := time.Duration(orders.GetStartNs())
	a.log.Info("sending", "requests", len(shard.slots))

	reporter.start(ctx, spoil)
	stopSampling := sampler.start(sound, a.link.Local(start), reporter.addSample)
	a.send(sound, spoil, runner, start, reporter.addRecord, summary)
	reporter.hurry()
	a.set(func() { a.stage = pb.Stage_STAGE_ENDED })
	// The last reading of an engine waits for every agent, or it would miss some of the load.
	_, _ = a.await(sound, func(o *pb.Orders) bool { return o.GetStep() >= pb.Step_STEP_CONCLUDE })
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
		if orders := a.latest(); wanted(orders) {
			return orders, nil
		}
		select {
		case <-a.news:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (a *attempt) latest() *pb.Orders {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.orders
}

func (a *attempt) set(change func()) {
	a.mu.Lock()
	change()
	a.mu.Unlock()
	a.notify()
}
