package agent

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/netip"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/packed"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// maxShard is far past what one host sends in a trial. It bounds the memory that a coordinator can ask for.
const maxShard = 100_000_000

// shard is an agent's requests: their slots in memory, their bodies on disk.
type shard struct {
	*pb.Assignment
	engines []*target // by position; nil for one that is not used
	slots   loadcore.Schedule
	details packed.Table          // for each slot: the size of its body, and the prompt and output that it asks for
	turns   []loadcore.StoredTurn // by slot, if there are sessions
	bodies  *spool
}

func (a *attempt) fetch(ctx context.Context) (*shard, error) {
	s := &shard{}
	err := retry(ctx, func() error {
		reply, err := a.session.bulk.FetchAssignment(ctx, &pb.FetchAssignmentRequest{Session: a.session.id, Attempt: a.id})
		s.Assignment = reply.GetAssignment()
		return err
	})
	if err != nil {
		return nil, err
	}
	if s.GetRequests() > maxShard {
		return nil, fmt.Errorf("a shard of %d requests is past the limit of %d; add agents", s.GetRequests(), maxShard)
	}
	if err := checkMemory(s.GetSessions(), memoryLimit()); err != nil {
		return nil, err
	}
	s.engines = make([]*target, len(s.GetEndpoints()))
	for i, endpoint := range s.GetEndpoints() {
		if endpoint.GetBaseUrl() != "" {
			if s.engines[i], err = openTarget(endpoint, a.session.policy); err != nil {
				return nil, err
			}
		}
	}
	if s.bodies, err = newSpool(a.session.SpoolDir); err != nil {
		return nil, err
	}
	if err := retry(ctx, func() error { return a.download(ctx, s) }); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// download fetches what s still lacks.
func (a *attempt) download(ctx context.Context, s *shard) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := a.session.bulk.FetchShard(ctx, &pb.FetchShardRequest{Session: a.session.id, Attempt: a.id, Skip: uint64(s.slots.Len())})
	for err == nil && uint64(s.slots.Len()) < s.GetRequests() {
		var piece *pb.FetchShardResponse
		if piece, err = stream.Recv(); err == nil {
			err = s.add(piece)
		}
	}
	if errors.Is(err, io.EOF) || uint64(s.slots.Len()) > s.GetRequests() {
		return fmt.Errorf("the coordinator sent %d requests for a shard of %d", s.slots.Len(), s.GetRequests())
	}
	return err
}

func (s *shard) add(piece *pb.FetchShardResponse) error {
	size := 0
	for _, request := range piece.GetRequests() {
		slot, err := wire.DecodeSlot(request)
		switch {
		case err != nil:
			return err
		case s.engine(slot.Endpoint) == nil:
			return fmt.Errorf("request %d is for endpoint %d, which the assignment lacks", slot.Index, slot.Endpoint)
		case s.slots.Len() > 0 && slot.Offset < s.slots.Offset(s.slots.Len()-1):
			return fmt.Errorf("request %d is out of order", slot.Index)
		}
		s.slots.Append(slot)
		s.details.Append(int64(request.GetBodySize()), request.GetAskedPromptTokens(), request.GetAskedOutputTokens())
		if s.GetSessions() != nil {
			s.turns = append(s.turns, loadcore.StoredTurn{
				Turn: wire.DecodeTurn(request.GetTurn()), AskedPrompt: int(request.GetAskedPromptTokens()), AskedOutput: int(request.GetAskedOutputTokens()),
				Body: io.NewSectionReader(s.bodies.file, s.bodies.size+int64(size), int64(request.GetBodySize())),
			})
		}
		size += int(request.GetBodySize())
	}
	if size != len(piece.GetBodies()) {
		return fmt.Errorf("the coordinator sent %d bytes for bodies of %d", len(piece.GetBodies()), size)
	}
	_, err := s.bodies.Append(piece.GetBodies())
	return err
}

// engine is the endpoint at a position, or nil.
func (s *shard) engine(position int) *target {
	if position < 0 || position >= len(s.engines) {
		return nil
	}
	return s.engines[position]
}

func (s *shard) options(sources []netip.Addr) loadcore.Options {
	options := loadcore.Options{
		Targets: make([]loadcore.Target, len(s.engines)), Schedule: &s.slots, SourceIPs: sources,
		Timeout: time.Duration(s.GetTimeoutNs()), MaxConcurrency: int(s.GetMaxConcurrency()),
		Unpaced: s.GetUnpaced(), KeepText: s.GetKeepText(), RequestIDPrefix: s.GetRequestIdPrefix(),
		Turns:    s.turns,
		Affinity: loadcore.Affinity{Header: s.GetSessions().GetHeader(), Prefix: s.GetSessions().GetPrefix(), TokenHeader: s.GetSessions().GetTokenHeader()},
	}
	for i, e := range s.engines {
		if e != nil {
			options.Targets[i] = e.Target
		}
	}
	return options
}

func (s *shard) requests() iter.Seq2[loadcore.Request, error] {
	return func(yield func(loadcore.Request, error) bool) {
		bodies := bufio.NewReaderSize(s.bodies.All(), 64<<10)
		var body []byte // the runner copies it
		for i, slot := range s.slots.All() {
			var details [3]int64
			s.details.Read(i, details[:])
			body = slices.Grow(body[:0], int(details[0]))[:details[0]]
			request := loadcore.Request{Slot: slot, Body: body, AskedPrompt: int(details[1]), AskedOutput: int(details[2])}
			if _, err := io.ReadFull(bodies, request.Body); err != nil {
				yield(request, fmt.Errorf("cannot read the spool: %w; check the disk under --spool-dir", err))
				return
			}
			if request.Turn <= 1 && !yield(request, nil) {
				return
			}
		}
	}
}

func (s *shard) close() { s.bodies.Close() }
