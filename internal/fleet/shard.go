package fleet

import (
	"context"
	"crypto/sha256"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// A piece of a shard ends at whichever of these it reaches first. gRPC clears a whole megabyte for any large message.
const (
	pieceBytes    = 768 << 10
	pieceRequests = 4096
)

func errAttemptOver() error { return status.Error(codes.Aborted, "the attempt is over") }

// part finds an agent's share of the attempt under way.
func (f *Fleet) part(session string, id *pb.Attempt) (*attempt, *part, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m, err := f.member(session)
	if err != nil {
		return nil, nil, err
	}
	a := f.servedBy(m).attempt
	if m.part == nil || m.part.over || a.id.GetSerial() != id.GetSerial() {
		return nil, nil, errAttemptOver()
	}
	return a, m.part, nil
}

func (s *service) FetchAssignment(_ context.Context, request *pb.FetchAssignmentRequest) (*pb.FetchAssignmentResponse, error) {
	_, p, err := s.part(request.GetSession(), request.GetAttempt())
	if err != nil {
		return nil, err
	}
	return &pb.FetchAssignmentResponse{Assignment: p.assignment}, nil
}

// FetchShard makes bodies only as fast as the agent takes them, so memory does not grow with the shard.
func (s *service) FetchShard(request *pb.FetchShardRequest, stream pb.FleetService_FetchShardServer) error {
	a, p, err := s.part(request.GetSession(), request.GetAttempt())
	if err != nil {
		return err
	}
	s.mu.Lock()
	fetched := p.fetched
	s.mu.Unlock()
	if request.GetSkip() > uint64(fetched) {
		return status.Error(codes.InvalidArgument, "the agent claims requests that it was never sent")
	}
	var bodies []byte // Send has encoded a message by the time that it returns, so one buffer serves all
	for next := int(request.GetSkip()); next < len(p.shard); {
		piece, err := a.piece(p, next, bodies[:0])
		if err != nil {
			return err
		}
		next, bodies = next+len(piece.GetRequests()), piece.GetBodies()
		if err := stream.Send(piece); err != nil {
			return err
		}
	}
	return nil
}

// piece makes the requests of p's shard from position first on, and enters them in the ledger.
func (a *attempt) piece(p *part, first int, bodies []byte) (*pb.FetchShardResponse, error) {
	a.bodyWorkers <- struct{}{}
	defer func() { <-a.bodyWorkers }()
	a.bodyLock.RLock()
	defer a.bodyLock.RUnlock()
	if a.prepared {
		return nil, errAttemptOver()
	}
	piece := &pb.FetchShardResponse{Bodies: bodies}
	var entries, scratch []byte
	for _, index := range p.shard[first:min(first+pieceRequests, len(p.shard))] {
		request, err := a.trial.Request(int(index), scratch[:0])
		if err == nil {
			err = checkSize(len(request.Body))
		}
		if err != nil {
			a.fleet.update(func() { a.fail(err) })
			return nil, errAttemptOver()
		}
		if cap(scratch) < len(request.Body) {
			scratch = make([]byte, 0, 2*len(request.Body))
		}
		request.Slot = a.trial.Slots.At(int(index))
		piece.Requests = append(piece.Requests, wire.EncodeRequest(&request.Request))
		piece.Bodies = append(piece.Bodies, request.Body...)
		entries = appendEntry(entries, sha256.Sum256(request.Body), &request)
		if len(piece.Bodies) >= pieceBytes {
			break
		}
	}
	err := a.ledger.write(p, first, entries)
	a.fleet.mu.Lock()
	defer a.fleet.mu.Unlock()
	if err != nil {
		a.fail(err)
		return nil, errAttemptOver()
	}
	p.fetched, p.advanced = max(p.fetched, first+len(piece.GetRequests())), time.Now()
	return piece, nil
}
