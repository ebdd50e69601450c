package wire

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// Each value stands at its number in the contract. Lost has none: only the coordinator decides it.
var (
	phases   = []loadcore.Phase{"", loadcore.LeadIn, loadcore.Window, loadcore.Tail, loadcore.Probe}
	outcomes = []loadcore.Outcome{
		"", loadcore.Completed, loadcore.HTTPError, loadcore.StreamError, loadcore.Truncated, loadcore.Empty,
		loadcore.Malformed, loadcore.Timeout, loadcore.ConnectError, loadcore.ClientError, loadcore.Cancelled, loadcore.NotSent,
		loadcore.UnknownFinish, loadcore.Runaway, loadcore.Skipped,
	}
)

const maxSampleValues = 64

// valueOf is the table's entry at number, or "" if it has none.
func valueOf[T ~string, N ~int32](table []T, number N) T {
	if number < 0 || int(number) >= len(table) {
		return ""
	}
	return table[number]
}

// EncodeRequest converts all of a request but its body.
func EncodeRequest(r *loadcore.Request) *pb.Request {
	return &pb.Request{
		Index: uint64(r.Index), Phase: pb.Phase(slices.Index(phases, r.Phase)), OffsetNs: int64(r.Offset),
		Endpoint: uint32(r.Endpoint), BodySize: uint32(len(r.Body)), Turn: encodeTurn(r),
		AskedPromptTokens: int64(r.AskedPrompt), AskedOutputTokens: int64(r.AskedOutput),
	}
}

// DecodeSlot is a request's place in the schedule.
func DecodeSlot(r *pb.Request) (loadcore.Slot, error) {
	slot := loadcore.Slot{
		Index: int(r.GetIndex()), Phase: valueOf(phases, r.GetPhase()),
		Offset: time.Duration(r.GetOffsetNs()), Endpoint: int(r.GetEndpoint()), Turn: int(r.GetTurn().GetNumber()),
	}
	if slot.Index < 0 || slot.Phase == "" || slot.Offset < 0 {
		return slot, fmt.Errorf("request %d has an impossible index, phase or offset", r.GetIndex())
	}
	return slot, nil
}

// EncodeRecord converts a record. The two share their gaps.
func EncodeRecord(r *loadcore.Record) *pb.Record {
	return &pb.Record{
		Index: uint64(r.Index), Phase: pb.Phase(slices.Index(phases, r.Phase)), Endpoint: uint32(r.Endpoint),
		BodySha256: slices.Clone(r.BodySHA256[:]),
		Outcome:    pb.Outcome(slices.Index(outcomes, r.Outcome)), Status: uint32(r.Status),
		Error: clip(r.Error, maxWords), FinishReason: clip(r.FinishReason, maxWords), RequestId: clip(r.RequestID, maxWords),
		ScheduledNs: int64(r.Scheduled), StartNs: int64(r.Start), SentNs: int64(r.Sent), EndedNs: int64(r.Ended),
		SendLagNs: int64(r.SendLag), ReadLagNs: int64(r.ReadLag), SlotWaitNs: int64(r.SlotWait), ConnectNs: int64(r.Connect),
		TtftNs: int64(r.TTFT), AnswerNs: int64(r.Answer), E2ElNs: int64(r.E2EL),
		Chunks: uint32(r.Chunks), Textless: r.Textless,
		Bursts: uint32(r.Bursts), FirstBurstTokens: uint32(r.FirstBurstTokens), Buffered: r.Buffered, HiddenTokens: uint32(r.HiddenTokens),
		PromptTokens: int64(r.PromptTokens), OutputTokens: int64(r.OutputTokens), CachedTokens: int64(r.CachedTokens),
		AskedPromptTokens: int64(r.AskedPrompt), AskedOutputTokens: int64(r.AskedOutput),
		Whole: r.Whole, Units: r.Units,
		GapsUs: r.Gaps, Text: clip(r.Text, maxText),
	}
}

// DecodeRecord converts a record, and refuses one that no request could have led to.
func DecodeRecord(m *pb.Record) (loadcore.Record, error) {
	r := loadcore.Record{
		Index: int(m.GetIndex()), Phase: valueOf(phases, m.GetPhase()), Endpoint: int(m.GetEndpoint()),
		Outcome: valueOf(outcomes, m.GetOutcome()), Status: int(m.GetStatus()),
		Error: clip(m.GetError(), maxWords), FinishReason: clip(m.GetFinishReason(), maxWords), RequestID: clip(m.GetRequestId(), maxWords),
		Scheduled: time.Duration(m.GetScheduledNs()), Start: time.Duration(m.GetStartNs()),
		Sent: time.Duration(m.GetSentNs()), Ended: time.Duration(m.GetEndedNs()),
		SendLag: time.Duration(m.GetSendLagNs()), ReadLag: time.Duration(m.GetReadLagNs()),
		SlotWait: time.Duration(m.GetSlotWaitNs()), Connect: time.Duration(m.GetConnectNs()),
		TTFT: time.Duration(m.GetTtftNs()), Answer: time.Duration(m.GetAnswerNs()), E2EL: time.Duration(m.GetE2ElNs()),
		Chunks: int(m.GetChunks()), Textless: m.GetTextless(),
		Bursts: int(m.GetBursts()), FirstBurstTokens: int(m.GetFirstBurstTokens()), Buffered: m.GetBuffered(), HiddenTokens: int(m.GetHiddenTokens()),
		PromptTokens: int(m.GetPromptTokens()), OutputTokens: int(m.GetOutputTokens()), CachedTokens: int(m.GetCachedTokens()),
		AskedPrompt: int(m.GetAskedPromptTokens()), AskedOutput: int(m.GetAskedOutputTokens()),
		Whole: m.GetWhole(), Units: m.GetUnits(),
		Gaps: m.GetGapsUs(), Text: m.GetText(),
	}
	copy(r.BodySHA256[:], m.GetBodySha256())
	problem := ""
	switch {
	case r.Outcome == "":
		problem = "an unknown outcome"
	case len(m.GetBodySha256()) != len(r.BodySHA256):
		problem = "no digest of its body"
	case min(r.SendLag, r.ReadLag, r.SlotWait, r.Connect, r.TTFT, r.Answer, r.E2EL) < 0:
		problem = "a negative time"
	case r.E2EL < r.TTFT:
		problem = "an end before its first token"
	case min(r.PromptTokens, r.OutputTokens, r.CachedTokens) < loadcore.NoCount:
		problem = "a negative token count"
	case r.Units < 0 || !Finite(r.Units):
		problem = "an impossible amount of work"
	case r.HiddenTokens > max(r.OutputTokens, 0):
		problem = "more hidden tokens than output"
	default:
		return r, nil
	}
	return r, fmt.Errorf("the record of request %d has %s", m.GetIndex(), problem)
}

// EncodeSample converts a sample, less the values that are not finite.
func EncodeSample(s *result.Sample) *pb.Sample {
	values := make(map[string]float64, len(s.Values))
	for key, value := range s.Values {
		if Finite(value) {
			values[key] = value
		}
	}
	return &pb.Sample{OffsetNs: int64(s.Offset), Source: s.Source, Index: uint32(s.Index), Name: clip(s.Name, MaxName), Values: values}
}

// DecodeSample converts a sample, and refuses one that could not be stored.
func DecodeSample(m *pb.Sample) (result.Sample, error) {
	s := result.Sample{
		Offset: time.Duration(m.GetOffsetNs()), Source: clip(m.GetSource(), MaxName), Index: int(m.GetIndex()),
		Name: clip(m.GetName(), MaxName), Values: m.GetValues(),
	}
	if len(s.Values) > maxSampleValues {
		return s, fmt.Errorf("a sample has %d values; the limit is %d", len(s.Values), maxSampleValues)
	}
	for key, value := range s.Values {
		if !Finite(value) || len(key) > MaxName {
			return s, fmt.Errorf("a sample has the impossible value %.40q = %v", key, value)
		}
	}
	return s, nil
}

// Finite reports whether JSON can hold x.
func Finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
