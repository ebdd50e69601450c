package agent

import (
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

const retryPause = 100 * time.Millisecond

// link is one session with a coordinator.
type link struct {
	Session string
	// Bulk carries everything but orders, status and clock exchanges.
	Bulk    pb.FleetServiceClient
	Clock   wire.Clock
	Tracker wire.Tracker
	Lease   lease

	dialer        *dialer
	address       string // resolved, so that dialling again does not wait for DNS
	control, bulk *grpc.ClientConn
}

// Close hangs up.
func (l *link) Close() {
	_ = l.control.Close()
	_ = l.bulk.Close()
}

// Local is the instant here at which the coordinator's clock shows reading.
func (l *link) Local(reading time.Duration) time.Time {
	return l.Clock.Time(reading + l.Tracker.Offset(l.Clock.Now()))
}

// Estimate is what is known of this host's clock against the coordinator's.
func (l *link) Estimate() *pb.Clock {
	e := l.Tracker.Estimate(l.Clock.Now())
	return &pb.Clock{OffsetNs: int64(e.Offset), BoundNs: int64(e.Bound), RoundTripNs: int64(e.RoundTrip), DriftPpm: e.DriftPPM}
}

// lease is the agent's leave to send. Its times are readings of the agent's clock.
type lease struct {
	until  atomic.Int64
	lapses atomic.Int64
}

// Renew runs the lease from when an answered ping was sent, not from when the
// answer was read: a paused process wakes to old answers.
func (l *lease) Renew(pingSent, now time.Duration) {
	if int64(now) >= l.until.Load() {
		l.lapses.Add(1)
	}
	l.until.Store(max(l.until.Load(), int64(pingSent+wire.Lease)))
}

// Hold returns a function that says whether the lease has held without a break since. It takes no lock.
func (l *lease) Hold() func(now time.Duration) bool {
	lapses := l.lapses.Load()
	return func(now time.Duration) bool { return int64(now) < l.until.Load() && l.lapses.Load() == lapses }
}

// retry repeats a call for as long as it fails for want of a connection.
func retry(ctx context.Context, call func() error) error {
	for {
		err := call()
		if status.Code(err) != codes.Unavailable || !sleep(ctx, retryPause) {
			return err
		}
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
