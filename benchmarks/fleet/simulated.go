//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
	"github.com/loadline/loadline/stats"
)

// The pace of a real agent, whose upload holds up to a megabyte.
const firstBurst, laterBurst, batchEvery, uploadRecords = 8, 2, 200 * time.Millisecond, 5000

// simulated is an agent that sends no load, so that a thousand fit beside their coordinator. It has an agent's
// two connections, clock exchanges, reports and uploads, and makes up a record as each request falls due.
type simulated struct {
	session string
	tokens  int // in each reply
	bulk    pb.FleetServiceClient
	clock   wire.Clock
	tracker wire.Tracker

	mu      sync.Mutex
	control pb.FleetService_ControlClient
	status  pb.Status
	burst   int // exchanges that are left
	orders  *pb.Orders
	ordered sync.Cond
}

// simulate serves one attempt. It leaves it to the coordinator to report an agent that fails.
func simulate(ctx context.Context, name, address string, l load, bundle *wire.Bundle) {
	var clients [2]pb.FleetServiceClient
	for i := range clients {
		conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(wire.ClientTLS(bundle, "127.0.0.1", func(error) {})))
		if err != nil {
			return
		}
		defer conn.Close()
		clients[i] = pb.NewFleetServiceClient(conn)
	}
	weight := max(1000/float64(l.agents), 1) // leaves the real agent about a thousandth of the load
	joined, err := clients[0].Join(ctx, &pb.JoinRequest{MinVersion: 1, MaxVersion: 1, Name: name, Weight: weight, Features: wire.Features()}, grpc.WaitForReady(true))
	if err != nil {
		return
	}
	s := &simulated{session: joined.GetSession(), tokens: l.tokens, bulk: clients[1], clock: wire.NewClock(), burst: firstBurst}
	s.ordered.L = &s.mu
	if s.control, err = clients[0].Control(ctx); err != nil {
		return
	}
	ctx, leave := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer leave()
	s.report(func() {})
	s.ping()
	workers.Go(func() { _ = s.takePart(ctx) })
	workers.Go(func() {
		for tick := time.Tick(wire.Heartbeat); ctx.Err() == nil; <-tick {
			s.mu.Lock()
			if s.burst == 0 {
				s.burst = laterBurst
				s.ping()
			}
			s.mu.Unlock()
		}
	})
	s.listen()
}

func (s *simulated) ping() {
	_ = s.control.Send(&pb.ControlRequest{Kind: &pb.ControlRequest_Ping{Ping: &pb.Ping{SentNs: int64(s.clock.Now())}}})
}

func (s *simulated) report(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	_ = s.control.Send(&pb.ControlRequest{Session: s.session, Kind: &pb.ControlRequest_Status{Status: &s.status}})
}

// listen returns when the agent is dismissed.
func (s *simulated) listen() {
	for dismissed := false; !dismissed; {
		message, err := s.control.Recv()
		now, pong, orders := s.clock.Now(), message.GetPong(), message.GetOrders()
		if err != nil {
			orders = &pb.Orders{Dismissed: true}
		}
		s.mu.Lock()
		if orders != nil {
			s.orders, dismissed = orders, orders.GetDismissed()
			s.ordered.Broadcast()
		} else if s.burst--; s.burst > 0 {
			s.ping()
		}
		ended := s.burst == 0
		s.mu.Unlock()
		if pong == nil {
			continue
		}
		s.tracker.Add(wire.Exchange{Sent: time.Duration(pong.GetPingSentNs()), Received: time.Duration(pong.GetReceivedNs()), Answered: time.Duration(pong.GetSentNs()), Returned: now})
		if ended {
			s.report(func() { s.status.Clock = &pb.Clock{BoundNs: int64(s.tracker.Estimate(now).Bound)} })
		}
	}
}

// await returns the first orders that are wanted, or the dismissal.
func (s *simulated) await(wanted func(*pb.Orders) bool) *pb.Orders {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !wanted(s.orders) && !s.orders.GetDismissed() {
		s.ordered.Wait()
	}
	return s.orders
}

func (s *simulated) takePart(ctx context.Context) error {
	orders := s.await(func(o *pb.Orders) bool { return o.GetAttempt() != nil })
	id := orders.GetAttempt()
	shard, dropGaps, err := s.fetch(ctx, id)
	if err != nil {
		return err
	}
	s.report(func() { s.status.Attempt, s.status.Stage = id, pb.Stage_STAGE_PREPARED })
	for orders.GetStep() < pb.Step_STEP_SEND && !orders.GetDismissed() {
		acknowledged := orders.GetStartNs()
		s.report(func() { s.status.StartNs = acknowledged })
		orders = s.await(func(o *pb.Orders) bool { return o.GetStep() > pb.Step_STEP_ARM || o.GetStartNs() != acknowledged })
	}
	s.tracker.Steady(s.clock.Now())
	s.report(func() { s.status.Stage = pb.Stage_STAGE_SENDING })
	histograms, err := s.play(ctx, id, shard, dropGaps, time.Duration(orders.GetStartNs()))
	if err != nil {
		return err
	}
	s.report(func() { s.status.Stage = pb.Stage_STAGE_ENDED })
	s.await(func(o *pb.Orders) bool { return o.GetStep() >= pb.Step_STEP_CONCLUDE })
	summary := &pb.Summary{Histograms: histograms, Clock: &pb.Clock{BoundNs: int64(s.tracker.Estimate(s.clock.Now()).Bound)}}
	_, err = s.bulk.Conclude(ctx, &pb.ConcludeRequest{Session: s.session, Attempt: id, Summary: summary})
	return err
}

type request struct {
	loadcore.Slot
	body loadcore.Digest
}

func (s *simulated) fetch(ctx context.Context, id *pb.Attempt) (shard []request, dropGaps bool, err error) {
	assigned, err := s.bulk.FetchAssignment(ctx, &pb.FetchAssignmentRequest{Session: s.session, Attempt: id})
	if err != nil {
		return nil, false, err
	}
	stream, err := s.bulk.FetchShard(ctx, &pb.FetchShardRequest{Session: s.session, Attempt: id})
	for err == nil && uint64(len(shard)) < assigned.GetAssignment().GetRequests() {
		var piece *pb.FetchShardResponse
		piece, err = stream.Recv()
		bodies := piece.GetBodies()
		for _, r := range piece.GetRequests() {
			slot, _ := wire.DecodeSlot(r)
			shard, bodies = append(shard, request{slot, sha256.Sum256(bodies[:r.GetBodySize()])}), bodies[r.GetBodySize():]
		}
	}
	return shard, assigned.GetAssignment().GetDropGaps(), err
}

// play makes a batch at each tick, and has one upload under way at a time. It returns its histograms.
func (s *simulated) play(ctx context.Context, id *pb.Attempt, shard []request, dropGaps bool, start time.Duration) ([]byte, error) {
	var histograms stats.Histograms
	number := uint64(0)
	for tick := rand.N(batchEvery); len(shard) > 0 && ctx.Err() == nil; {
		zero := s.clock.Time(start + s.tracker.Offset(s.clock.Now()))
		time.Sleep(time.Until(zero.Add(tick)))
		upload := &pb.UploadRequest{Session: s.session, Attempt: id}
		for now, left := time.Since(zero), len(shard); tick <= now && left-len(shard) < uploadRecords; tick += batchEvery {
			batch := &pb.Batch{Number: number + 1}
			for ; len(shard) > 0 && shard[0].Offset <= tick; shard = shard[1:] {
				record := madeUp(shard[0], s.tokens)
				if histograms.Add(&record); dropGaps {
					record.Gaps = nil
				}
				batch.Records = append(batch.Records, wire.EncodeRecord(&record))
			}
			if len(batch.Records) > 0 {
				upload.Batches, number = append(upload.Batches, batch), number+1
			}
		}
		if len(upload.Batches) > 0 {
			if _, err := s.bulk.Upload(ctx, upload); err != nil {
				return nil, err
			}
		}
	}
	return histograms.MarshalBinary()
}

// madeUp varies its times as an engine's would, since regular ones are cheaper to compress.
func madeUp(q request, tokens int) loadcore.Record {
	r := loadcore.Record{
		Index: q.Index, Phase: q.Phase, Endpoint: q.Endpoint, BodySHA256: q.body, Outcome: loadcore.Completed, Status: 200, FinishReason: "length",
		RequestID: fmt.Sprint(requestIDPrefix, q.Index), Scheduled: q.Offset, Start: q.Offset,
		SendLag: rand.N(time.Millisecond), TTFT: 20*time.Millisecond + rand.N(20*time.Millisecond), Chunks: tokens, Bursts: tokens,
		PromptTokens: 16, OutputTokens: tokens, CachedTokens: loadcore.NoCount, AskedPrompt: 16, AskedOutput: tokens,
	}
	r.Answer, r.E2EL, r.Gaps = r.TTFT, r.TTFT, make([]uint32, tokens-1)
	for i := range r.Gaps {
		r.Gaps[i] = 5000 + rand.Uint32N(500)
		r.E2EL += time.Duration(r.Gaps[i]) * time.Microsecond
	}
	r.Sent, r.Ended = r.Start+r.SendLag, r.Start+r.E2EL
	return r
}
