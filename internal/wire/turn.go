package wire

import (
	"time"

	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// encodeTurn is nil for a request of no session.
func encodeTurn(r *loadcore.Request) *pb.Turn {
	t := r.Plan
	if t == nil {
		return nil
	}
	m := &pb.Turn{
		Number: uint32(r.Turn), ThinkNs: int64(t.Think), TextFrom: uint32(t.From), TextTo: uint32(t.To),
		History: uint32(t.History), Quoted: t.Quoted, BeforeReply: t.BeforeReply, AfterReply: t.AfterReply,
		Base: uint32(t.Base), Shared: uint32(t.Shared),
	}
	for _, turn := range t.After {
		m.After = append(m.After, uint32(turn))
	}
	return m
}

// DecodeTurn converts a turn. The runner checks it against the rest of its session.
func DecodeTurn(m *pb.Turn) loadcore.Turn {
	t := loadcore.Turn{
		Think: time.Duration(m.GetThinkNs()), From: int(m.GetTextFrom()), To: int(m.GetTextTo()),
		History: int(m.GetHistory()), Quoted: m.GetQuoted(), BeforeReply: m.GetBeforeReply(), AfterReply: m.GetAfterReply(),
		Base: int(m.GetBase()), Shared: int(m.GetShared()),
	}
	for _, turn := range m.GetAfter() {
		t.After = append(t.After, int(turn))
	}
	return t
}
