package fleet_test

import (
	"context"
	"crypto/sha256"
	"net"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
	"github.com/loadline/loadline/stats"
)

// puppet is an agent that sends no load and makes its records up, so that it
// can run on a simulated clock and misbehave on cue.
type puppet struct {
	name    string
	weight  float64
	latency time.Duration
	bound   time.Duration
	// slowAck delays each acknowledgement of a start instant.
	slowAck time.Duration
	// tamper may change its batches and its summary.
	tamper func(batches []*pb.Batch, summary *pb.Summary) []*pb.Batch
	// diesAt is the step at which it falls silent, and hangsAt that at which it only goes on reporting its status.
	diesAt, hangsAt pb.Step

	client  pb.FleetServiceClient
	session string
	records []loadcore.Record

	mu                  sync.Mutex
	status              *pb.Status
	acknowledged, began int64 // start instants
}

func localClient(t *testing.T, f *fleet.Fleet) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///local", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return f.DialLocal(ctx) }))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func puppetFleet(t *testing.T, puppets ...*puppet) *fleet.Fleet {
	t.Helper()
	f := open(t, fleet.Config{})
	for _, p := range puppets {
		p.client = pb.NewFleetServiceClient(localClient(t, f))
		joined, err := p.client.Join(t.Context(), &pb.JoinRequest{MinVersion: 1, MaxVersion: 1, Name: p.name, Weight: max(p.weight, 1)})
		if err != nil {
			t.Fatal(err)
		}
		p.session, p.status = joined.GetSession(), &pb.Status{Clock: &pb.Clock{BoundNs: int64(p.bound)}}
		go p.play(t.Context())
	}
	wait(t, f, len(puppets))
	return f
}

func (p *puppet) play(ctx context.Context) {
	ctx, die := context.WithCancel(ctx)
	defer die()
	stream, err := p.client.Control(ctx)
	if err != nil {
		return
	}
	report := func(change func(*pb.Status)) {
		p.mu.Lock()
		defer p.mu.Unlock()
		change(p.status)
		_ = stream.Send(&pb.ControlRequest{Session: p.session, Kind: &pb.ControlRequest_Status{Status: p.status}})
	}
	go func() {
		for tick := time.Tick(wire.Heartbeat); ctx.Err() == nil; {
			report(func(*pb.Status) {})
			select {
			case <-tick:
			case <-ctx.Done():
			}
		}
	}()
	summary := &pb.Summary{Clock: &pb.Clock{BoundNs: int64(p.bound)}}
	for {
		message, err := stream.Recv()
		orders := message.GetOrders()
		step, id := orders.GetStep(), orders.GetAttempt()
		switch {
		case err != nil || id != nil && step == p.diesAt:
			return
		case id == nil || p.hangsAt != 0 && step >= p.hangsAt:
		case step == pb.Step_STEP_PREPARE:
			p.fetch(ctx, id)
			report(func(s *pb.Status) { s.Attempt, s.Stage = id, pb.Stage_STAGE_PREPARED })
		case step == pb.Step_STEP_ARM:
			time.Sleep(p.slowAck)
			report(func(s *pb.Status) { s.StartNs, p.acknowledged = orders.GetStartNs(), orders.GetStartNs() })
		case step == pb.Step_STEP_CONCLUDE:
			_, _ = p.client.Conclude(ctx, &pb.ConcludeRequest{Session: p.session, Attempt: id, Summary: summary})
		case p.records != nil:
			p.upload(ctx, orders, summary)
			report(func(s *pb.Status) { s.Stage = pb.Stage_STAGE_ENDED })
		}
	}
}

func (p *puppet) fetch(ctx context.Context, id *pb.Attempt) {
	stream, err := p.client.FetchShard(ctx, &pb.FetchShardRequest{Session: p.session, Attempt: id})
	for err == nil {
		var piece *pb.FetchShardResponse
		piece, err = stream.Recv()
		bodies := piece.GetBodies()
		for _, request := range piece.GetRequests() {
			slot, _ := wire.DecodeSlot(request)
			p.records = append(p.records, loadcore.Record{
				Index: slot.Index, Phase: slot.Phase, Endpoint: slot.Endpoint, Scheduled: slot.Offset,
				BodySHA256: sha256.Sum256(bodies[:request.GetBodySize()]), Outcome: loadcore.Completed, TTFT: p.latency, E2EL: p.latency,
			})
			bodies = bodies[request.GetBodySize():]
		}
	}
}

// upload sends each record as a batch, and each batch by itself.
func (p *puppet) upload(ctx context.Context, orders *pb.Orders, summary *pb.Summary) {
	var batches []*pb.Batch
	histograms := new(stats.Histograms)
	for i, record := range p.records {
		if orders.GetStep() == pb.Step_STEP_STOP {
			record.Outcome = loadcore.NotSent
		}
		histograms.Add(&record)
		batches = append(batches, &pb.Batch{Number: uint64(i + 1), Records: []*pb.Record{wire.EncodeRecord(&record)}})
	}
	p.records = nil
	summary.Histograms, _ = histograms.MarshalBinary()
	if orders.GetStep() == pb.Step_STEP_SEND {
		p.mu.Lock()
		p.began = orders.GetStartNs()
		p.mu.Unlock()
	}
	if p.tamper != nil {
		batches = p.tamper(batches, summary)
	}
	for _, batch := range batches {
		_, _ = p.client.Upload(ctx, &pb.UploadRequest{Session: p.session, Attempt: orders.GetAttempt(), Batches: []*pb.Batch{batch}})
	}
}

func (p *puppet) instants() (acknowledged, began int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.acknowledged, p.began
}
