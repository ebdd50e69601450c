package wire

import (
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// EncodeServer converts what an endpoint says of itself.
func EncodeServer(s spec.Server) *pb.Server {
	m := &pb.Server{
		Engine: s.Engine, Version: clip(s.Version, maxWords), Simulated: s.Simulated, Settings: map[string]string{},
		ContextLimit: uint64(max(s.ContextLimit, 0)), VocabSize: uint64(max(s.VocabSize, 0)),
		Started: clip(s.Started, maxWords), Processes: uint32(s.Processes), Ranks: uint32(s.Ranks), Addresses: s.Addresses,
	}
	for _, model := range s.Models {
		m.Models = append(m.Models, clip(model, maxWords))
	}
	for key, value := range s.Settings {
		m.Settings[clip(key, maxWords)] = clip(value, maxWords)
	}
	return m
}

// DecodeServer converts what an endpoint says of itself, and refuses a dialect that this build lacks.
func DecodeServer(m *pb.Server) (spec.Server, error) {
	if _, known := engine.Lookup(m.GetEngine()); !known {
		return spec.Server{}, fmt.Errorf("the agent found the engine %.40q, which this build does not know; run one release on both sides", m.GetEngine())
	}
	return spec.Server{
		Engine: m.GetEngine(), Version: m.GetVersion(), Models: m.GetModels(), Simulated: m.GetSimulated(), Settings: m.GetSettings(),
		ContextLimit: max(int(m.GetContextLimit()), 0), VocabSize: max(int(m.GetVocabSize()), 0),
		Started: m.GetStarted(), Processes: int(m.GetProcesses()), Ranks: int(m.GetRanks()), Addresses: m.GetAddresses(),
	}, nil
}

// EncodeFlush converts the outcome of a flush.
func EncodeFlush(f engine.Flush) *pb.Flushed {
	m := &pb.Flushed{Verdict: string(f.Verdict)}
	for _, r := range f.Replies {
		m.Replies = append(m.Replies, &pb.Reply{Request: clip(r.Request, maxWords), Status: uint32(r.Status), Body: clip(r.Body, maxWords)})
	}
	return m
}

// DecodeFlush converts the outcome of a flush, and refuses an unknown verdict.
func DecodeFlush(m *pb.Flushed) (engine.Flush, error) {
	f := engine.Flush{Verdict: engine.Verdict(m.GetVerdict())}
	if !slices.Contains([]engine.Verdict{engine.Confirmed, engine.Unconfirmed, engine.Refused, engine.Unsupported}, f.Verdict) {
		return engine.Flush{}, fmt.Errorf("the agent gave the unknown flush verdict %.40q; run one release on both sides", f.Verdict)
	}
	for _, r := range m.GetReplies() {
		f.Replies = append(f.Replies, result.Reply{Request: clip(r.GetRequest(), maxWords), Status: int(r.GetStatus()), Body: clip(r.GetBody(), maxWords)})
	}
	return f, nil
}
