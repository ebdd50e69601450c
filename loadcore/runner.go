package loadcore

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/pace"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/transport"
)

// DefaultTimeout is the request timeout when none is given.
const DefaultTimeout = 10 * time.Minute

// TuneProcess lets every later Runner alter the whole process, so that it keeps
// time on a busy core. While one is open, GOMAXPROCS is raised, all threads take
// shorter time slices on Linux, and the collector is run once and then made to
// run seldom. At any time, a large heap is collected before it has doubled.
//
// A program whose one job is load should call it first, as the
// loadline command does. Without it nothing is altered, and records may show
// more client delay.
func TuneProcess() { pace.Allow() }

// Options describe one host's share of a trial.
type Options struct {
	// Targets are indexed by Slot.Endpoint. One without a URL is unused.
	Targets []Target
	// Slots is the whole shard, in the order of its requests. The runner dials ahead by it.
	Slots []Slot
	// Schedule, if set, stands in for Slots. It suits a long shard.
	Schedule *Schedule
	// Turns has an entry for each slot, if any slot is a turn of a session. A cap then counts sessions.
	Turns    []StoredTurn
	Affinity Affinity
	// Timeout limits each request, from its send. 0 means DefaultTimeout.
	Timeout time.Duration
	// MaxConcurrency caps the open requests, probes aside. 0 means no cap.
	MaxConcurrency int
	// Unpaced starts each latency clock at the actual send, as an unbounded rate demands.
	Unpaced bool
	// KeepText fills Record.Text.
	KeepText bool
	// RequestIDPrefix, followed by the index, is sent as x-request-id. "" sends none.
	RequestIDPrefix string
	// SourceIPs are local addresses to connect from, in turn. Each has its own ephemeral ports.
	SourceIPs []netip.Addr

	userStamps bool // lets tests run the portable path on Linux
	lanes      int  // lets tests choose the number of senders
}

// Timing ties a schedule to this host's clock. Its functions are called concurrently.
type Timing struct {
	// Due returns the instant of an offset on the local monotonic clock. Its answers
	// may drift slowly. If it is nil, the schedule starts when Run is called.
	Due func(offset time.Duration) time.Time
	// Allowed, if set, is asked before each send. The first refusal stops the run as StopSending does.
	Allowed func() bool
}

// Report is what a run learnt about its own measuring.
type Report struct {
	// StampSource is who stamped arrivals: "kernel" or "user".
	StampSource string
	// RoundTrips holds the fastest TCP handshake with each target, or 0 if there was none.
	RoundTrips []time.Duration
	// ClockStepped says that the wall clock jumped. Any doubt that this left is in ReadLag.
	ClockStepped bool
}

// Runner sends one shard, once.
type Runner struct {
	options   Options
	timing    Timing
	poller    transport.Poller
	lanes     []*lane
	allRoutes []*route
	feed      *feed
	outbox    outbox
	releases  []func() // undo what was done to the process

	arrivals *Schedule // the slots without the later turns of sessions
	probes   int       // the position of the last probe among them, plus one
	// taken marks, by slot, the later turns that have been sent or recorded. It is nil
	// without sessions, and each lane's sessions guard their own entries.
	taken []bool

	// sending ends when the run is stopped, and reading when it is abandoned too.
	sending, reading context.Context
	stop, abandon    context.CancelFunc

	// freeSlots holds, for each free concurrency slot, when it became free. It is nil without a cap.
	freeSlots   chan time.Time
	descriptors atomic.Int64 // left for connections
	inFlight    atomic.Int64
	loadLeft    atomic.Int64 // requests other than probes that have not ended
	started     atomic.Bool

	requests   sync.WaitGroup // sent and not yet recorded
	background sync.WaitGroup // the feed and the dials
	closing    sync.Once
}

// Prepare checks that this host can send the shard, then reads its first
// requests and dials their connections. The requests must come in order of
// offset, and leave out each turn of a session but its first; a body
// is copied before the next is asked for. A server that is down
// is not an error here: its requests fail. The caller must Close the runner.
func Prepare(ctx context.Context, options Options, requests iter.Seq2[Request, error]) (*Runner, error) {
	if options.Timeout == 0 {
		options.Timeout = DefaultTimeout
	}
	if options.Schedule == nil {
		options.Schedule = ScheduleOf(options.Slots...)
	}
	r := &Runner{options: options, outbox: outbox{filled: make(chan struct{}, 1)}}
	if err := r.plan(); err != nil {
		return nil, err
	}
	loops := min(pace.Cores(), 1+options.Schedule.Len()/64)
	if err := r.checkLimits(loops); err != nil {
		return nil, err
	}
	var err error
	if options.userStamps {
		r.poller = transport.NewPortablePoller()
	} else if r.poller, err = transport.NewPoller(loops); err != nil {
		return nil, err
	}
	r.releases = append(r.releases, pace.Reserve(len(r.lanes)+loops))
	r.reading, r.abandon = context.WithCancel(context.WithoutCancel(ctx))
	r.sending, r.stop = context.WithCancel(r.reading)
	r.feed = newFeed(r)
	r.background.Go(func() { r.feed.fill(requests) })
	if err = r.feed.primed(ctx); err == nil {
		err = r.dialFirst(ctx)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	r.makeHeadroom()
	return r, nil
}

// Run sends each request at its instant, and returns when all have ended. It
// emits exactly one record for each, whatever happens; emit owns the record,
// and may take its time. Cancelling ctx stops the run and is not an error, but
// requests that were not yet read then get records without a body digest.
func (r *Runner) Run(ctx context.Context, timing Timing, emit func(Record)) (Report, error) {
	if r.started.Swap(true) {
		return Report{}, errors.New("a runner runs only once, and not after Close")
	}
	if timing.Due == nil {
		timing.Due = time.Now().Add
	}
	r.timing = timing
	cancel := func() { r.abandon(); r.StopSending() }
	if ctx.Err() != nil {
		cancel()
	}
	defer context.AfterFunc(ctx, cancel)()

	ended := make(chan struct{})
	var workers sync.WaitGroup
	workers.Go(func() { r.outbox.deliver(ended, emit) })
	workers.Go(r.dialAhead)
	var pacers sync.WaitGroup
	for _, l := range r.lanes {
		if l.sessions != nil {
			workers.Go(l.sessions.build)
		}
		pacers.Go(func() {
			pace.OwnThread()
			(&pacer{lane: l}).run()
		})
	}
	pacers.Wait()
	r.requests.Wait()
	r.StopSending()
	r.recordUnsentTurns()
	close(ended)
	workers.Wait()

	report, err := Report{RoundTrips: make([]time.Duration, len(r.options.Targets))}, r.feed.err
	report.StampSource, report.ClockStepped = r.poller.Stamps()
	for _, l := range r.lanes {
		for i, route := range l.routes {
			if route == nil {
				continue
			}
			if took, least := time.Duration(route.roundTrip.Load()), &report.RoundTrips[i]; *least == 0 || 0 < took && took < *least {
				*least = took
			}
		}
		if l.sessions != nil {
			err = cmp.Or(l.sessions.err, err)
		}
	}
	return report, err
}

// StopSending cancels the open streams. Requests not yet sent become NotSent.
func (r *Runner) StopSending() {
	r.stop()
	r.wakeLanes()
}

// mayContinue stops the run if its Timing no longer allows it.
func (r *Runner) mayContinue() bool {
	if r.timing.Allowed != nil && !r.timing.Allowed() {
		r.StopSending()
	}
	return r.sending.Err() == nil
}

// InFlight is the number of requests that have been sent and have not ended.
func (r *Runner) InFlight() int { return int(r.inFlight.Load()) }

// Close frees the runner's connections and threads. Call it after Run has returned, or in its place.
func (r *Runner) Close() {
	r.closing.Do(func() {
		r.started.Store(true)
		r.abandon()
		r.StopSending()
		r.background.Wait()
		r.poller.Close()
		for _, release := range r.releases {
			release()
		}
	})
}

// Send sends one request now, as a Runner would, and keeps its text. The clock starts at the send.
func Send(ctx context.Context, target Target, body []byte, timeout time.Duration) Record {
	request := Request{Slot: Slot{Phase: Window}, Body: body, AskedPrompt: NoCount}
	if shape, err := api.Lookup(target.API); err == nil { // otherwise Prepare refuses the target
		request.AskedOutput = shape.Asked(body)
	}
	record := blankRecord(request)
	options := Options{Targets: []Target{target}, Slots: []Slot{request.Slot}, Timeout: timeout, Unpaced: true, KeepText: true}
	r, err := Prepare(ctx, options, func(yield func(Request, error) bool) { yield(request, nil) })
	if err == nil {
		defer r.Close()
		_, err = r.Run(ctx, Timing{}, func(result Record) { record = result })
	}
	if err != nil && ctx.Err() == nil {
		record.Outcome, record.Error = ClientError, redact.Of(target.Header).Whole(err.Error())
	}
	return record
}
