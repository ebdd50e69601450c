package fleet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"os"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// ledger holds each request to exactly one outcome. It is filled in while
// shards are made, and from then on belongs to whoever commits records.
type ledger struct {
	slots *loadcore.Schedule
	// file has the entries of one shard after another, since digests would outweigh all else that is in memory.
	file       *os.File
	places     []int32           // in file, by index
	settled    []bool            // by index
	histograms *stats.Histograms // of the records that were taken
}

// entry is what a request was when it left the coordinator: the
// digests of its body and of its work, and the tokens that it asked for.
type entry [80]byte

func appendEntry(entries []byte, body loadcore.Digest, r *Request) []byte {
	entries = append(append(entries, body[:]...), r.WorkSHA256[:]...)
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(entries, uint64(r.AskedPrompt)), uint64(r.AskedOutput))
}

func (e *entry) body() loadcore.Digest { return loadcore.Digest(e[:32]) }

// fill tells the record of a request that its agent never read.
func (e *entry) fill(r *loadcore.Record) {
	r.BodySHA256, r.AskedPrompt, r.AskedOutput = e.body(), int(binary.BigEndian.Uint64(e[64:])), int(binary.BigEndian.Uint64(e[72:]))
}

var errLedger = errors.New("cannot keep the digests of the requests")

func ledgerError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w; make room or mend the disk, and run the command again", errLedger, err)
}

// open makes the file. Where the system allows it has no name, so that a killed run leaves nothing behind.
func (l *ledger) open(dir string) (closeFile func(), err error) {
	if l.file, err = os.CreateTemp(dir, "loadline-digests-*"); err != nil {
		return nil, ledgerError(err)
	}
	_ = os.Remove(l.file.Name())
	return func() {
		_ = l.file.Close()
		_ = os.Remove(l.file.Name())
	}, nil
}

// assign gives each shard its stretch of the file.
func (l *ledger) assign(parts []*part) {
	l.places, l.settled = make([]int32, l.slots.Len()), make([]bool, l.slots.Len())
	next := 0
	for _, p := range parts {
		p.place = next
		for _, index := range p.shard {
			l.places[index], next = int32(next), next+1
		}
	}
}

// write enters requests of p's shard, from position first on.
func (l *ledger) write(p *part, first int, entries []byte) error {
	_, err := l.file.WriteAt(entries, int64(p.place+first)*int64(len(entry{})))
	return ledgerError(err)
}

func (l *ledger) read(index int, e *entry) error {
	_, err := l.file.ReadAt(e[:], int64(l.places[index])*int64(len(e)))
	return ledgerError(err)
}

// schedule streams the requests, once all are made.
func (l *ledger) schedule(yield func(result.Entry, error) bool) {
	var e entry
	for index, slot := range l.slots.All() {
		err := l.read(index, &e)
		if !yield(result.Entry{Slot: slot, BodySHA256: e.body(), WorkSHA256: loadcore.Digest(e[32:64])}, err) || err != nil {
			return
		}
	}
}

// settle takes r as the outcome of its request, or says why it cannot be.
func (l *ledger) settle(p *part, r *loadcore.Record) error {
	if r.Index < 0 || r.Index >= len(l.places) || l.settled[r.Index] || int(l.places[r.Index]) < p.place || int(l.places[r.Index]) >= p.place+len(p.shard) {
		return fmt.Errorf("request %d is not its own, or already has an outcome", r.Index)
	}
	slot := l.slots.At(r.Index)
	r.Class, r.Adapter, r.Turn, r.Repeated = slot.Class, slot.Adapter, slot.Turn, slot.Repeated
	if slot.Phase != r.Phase || slot.Offset != r.Scheduled || slot.Endpoint != r.Endpoint || r.Outcome == loadcore.Skipped && slot.Turn < 2 {
		return fmt.Errorf("the record of request %d contradicts the schedule", r.Index)
	}
	var e entry
	if err := l.read(r.Index, &e); err != nil {
		return err
	}
	if !r.WasSent() { // an agent does not read the requests that it skips
		e.fill(r)
	}
	if e.body() != r.BodySHA256 {
		return fmt.Errorf("the body of request %d changed on its way", r.Index)
	}
	l.settled[r.Index] = true
	l.histograms.Add(r)
	return nil
}

// unsettled yields a Lost record for each request without an outcome.
func (l *ledger) unsettled(parts []*part) iter.Seq2[loadcore.Record, error] {
	return func(yield func(loadcore.Record, error) bool) {
		var e entry
		for _, p := range parts {
			for _, index := range p.shard {
				if l.settled[index] {
					continue
				}
				r, err := result.Lost(l.slots.At(int(index)), "its agent never reported it"), l.read(int(index), &e)
				r.Agent = p.agent.Name
				if e.fill(&r); !yield(r, err) {
					return
				}
			}
		}
	}
}
