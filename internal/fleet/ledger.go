package fleet

import (
	"fmt"
	"iter"

	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// ledger holds each request to exactly one outcome. It is filled in while
// shards are made, and from then on belongs to whoever commits records.
type ledger struct {
	slots      []loadcore.Slot
	entries    []entry
	owners     []*part           // nil once the request has its outcome
	histograms *stats.Histograms // of the records that were taken
}

// entry is what a request was when it left the coordinator.
type entry struct {
	body                     loadcore.Digest
	askedPrompt, askedOutput int
}

func newLedger(slots []loadcore.Slot) *ledger {
	return &ledger{
		slots: slots, entries: make([]entry, len(slots)), owners: make([]*part, len(slots)),
		histograms: new(stats.Histograms),
	}
}

// settle takes r as the outcome of its request, or says why it cannot be.
func (l *ledger) settle(p *part, r *loadcore.Record) error {
	if r.Index < 0 || r.Index >= len(l.slots) || l.owners[r.Index] != p {
		return fmt.Errorf("request %d is not its own, or already has an outcome", r.Index)
	}
	slot := l.slots[r.Index]
	r.Class, r.Adapter, r.Turn, r.Repeated = slot.Class, slot.Adapter, slot.Turn, slot.Repeated
	if slot.Phase != r.Phase || slot.Offset != r.Scheduled || slot.Endpoint != r.Endpoint || r.Outcome == loadcore.Skipped && slot.Turn < 2 {
		return fmt.Errorf("the record of request %d contradicts the schedule", r.Index)
	}
	if !r.WasSent() { // an agent does not read the requests that it skips
		e := l.entries[r.Index]
		r.BodySHA256, r.AskedPrompt, r.AskedOutput = e.body, e.askedPrompt, e.askedOutput
	}
	if l.entries[r.Index].body != r.BodySHA256 {
		return fmt.Errorf("the body of request %d changed on its way", r.Index)
	}
	l.owners[r.Index] = nil
	l.histograms.Add(r)
	return nil
}

// unsettled yields a Lost record for each request without an outcome.
func (l *ledger) unsettled() iter.Seq[loadcore.Record] {
	return func(yield func(loadcore.Record) bool) {
		for index, p := range l.owners {
			if p == nil {
				continue
			}
			slot, e := l.slots[index], l.entries[index]
			if !yield(loadcore.Record{
				Index: index, Phase: slot.Phase, Agent: p.agent.Name, Endpoint: slot.Endpoint, BodySHA256: e.body,
				Class: slot.Class, Adapter: slot.Adapter, Turn: slot.Turn, Repeated: slot.Repeated,
				Outcome: loadcore.Lost, Error: "its agent never reported it",
				Scheduled: slot.Offset, Start: slot.Offset, Ended: slot.Offset,
				PromptTokens: loadcore.NoCount, OutputTokens: loadcore.NoCount, CachedTokens: loadcore.NoCount,
				AskedPrompt: e.askedPrompt, AskedOutput: e.askedOutput,
			}) {
				return
			}
		}
	}
}
