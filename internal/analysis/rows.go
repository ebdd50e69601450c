package analysis

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/packed"
	"github.com/loadline/loadline/loadcore"
)

// row is a record without its gaps, text and strings.
type row struct {
	scheduled, start, sent, ended     time.Duration
	sendLag, delay, slotWait, connect time.Duration
	ttft, answer, e2el, tpot          time.Duration
	units                             float64

	index, agent, endpoint int32
	class, adapter         int32
	tokens
	cached, askedPrompt, askedOutput int32
	turn                             int32
	repeated                         float32

	phase                                   phase
	ending                                  ending
	wasSent, good, hasTPOT, textless, whole bool
}

// tokens are a request's usage figures, or loadcore.NoCount.
type tokens struct{ prompt, output int32 }

type phase uint8

const (
	leadIn phase = iota
	window
	tail
	probe
)

// ending groups outcomes by what they say of the engine.
type ending uint8

const (
	completed   ending = iota
	timedOut           // overloaded, or hung
	shed               // 429 or 503: overloaded, or not serving
	unreachable        // no connection, to it or from its proxy
	cutOff
	otherFailure
	skipped // an earlier turn of its session failed
	ours
)

func phaseOf(p loadcore.Phase) phase {
	switch p {
	case loadcore.LeadIn:
		return leadIn
	case loadcore.Window:
		return window
	case loadcore.Tail:
		return tail
	}
	return probe
}

func endingOf(r *loadcore.Record) ending {
	switch r.Outcome {
	case loadcore.Completed:
		return completed
	case loadcore.Timeout:
		return timedOut
	case loadcore.ConnectError:
		return unreachable
	case loadcore.Skipped:
		return skipped
	case loadcore.Truncated:
		return cutOff
	case loadcore.ClientError, loadcore.Cancelled, loadcore.NotSent, loadcore.Lost:
		return ours
	}
	switch r.FailureKind() {
	case "http_429", "http_503":
		return shed
	case "http_502":
		return unreachable
	}
	return otherFailure
}

// rows are those of one attempt, in about 30 bytes each.
type rows struct {
	arrived packed.Table
	// order holds, for each row in order of index, how far from that place it arrived.
	order packed.Table
}

func (t *rows) len() int { return t.arrived.Len() }

// add stores each field as its difference from one that usually tells it, which then takes no room.
func (t *rows) add(r *row) {
	flags := one(r.wasSent) | one(r.good)<<1 | one(r.hasTPOT)<<2 | one(r.textless)<<3 | one(r.whole)<<4 | int(r.ending)<<5
	t.arrived.Append(int64(r.index), int64(r.scheduled), int64(r.start-r.scheduled), int64(r.sent-r.start), int64(r.ended-r.start-r.e2el),
		int64(r.sendLag-(r.sent-r.start)), int64(r.delay-r.sendLag), int64(r.slotWait), int64(r.connect),
		int64(r.ttft), int64(r.answer-r.ttft), int64(r.e2el), int64(r.tpot), int64(math.Float64bits(r.units)),
		int64(r.agent), int64(r.endpoint), int64(r.class), int64(r.adapter), int64(r.turn), int64(math.Float32bits(r.repeated)),
		int64(r.prompt), int64(r.output), int64(r.cached), int64(r.askedPrompt-r.prompt), int64(r.askedOutput-r.output),
		int64(r.phase), int64(flags))
}

// sort follows the last add.
func (t *rows) sort() {
	keys := make([]int64, t.len())
	for i := range keys {
		keys[i] = t.arrived.First(i)<<32 | int64(i)
	}
	slices.Sort(keys)
	for i, key := range keys {
		t.order.Append(key&math.MaxUint32 - int64(i))
	}
}

// all yields the rows in order of index. Each is overwritten by the next.
func (t *rows) all(yield func(*row) bool) {
	var r row
	var v [27]int64
	for i := range t.len() {
		t.arrived.Read(i+int(t.order.First(i)), v[:])
		r.index, r.scheduled, r.start = int32(v[0]), time.Duration(v[1]), time.Duration(v[1]+v[2])
		r.sent, r.ended = r.start+time.Duration(v[3]), r.start+time.Duration(v[4]+v[11])
		r.sendLag, r.delay, r.slotWait, r.connect = time.Duration(v[3]+v[5]), time.Duration(v[3]+v[5]+v[6]), time.Duration(v[7]), time.Duration(v[8])
		r.ttft, r.answer, r.e2el, r.tpot = time.Duration(v[9]), time.Duration(v[9]+v[10]), time.Duration(v[11]), time.Duration(v[12])
		r.units, r.agent, r.endpoint, r.class = math.Float64frombits(uint64(v[13])), int32(v[14]), int32(v[15]), int32(v[16])
		r.adapter, r.turn, r.repeated = int32(v[17]), int32(v[18]), math.Float32frombits(uint32(v[19]))
		r.prompt, r.output, r.cached, r.askedPrompt, r.askedOutput = int32(v[20]), int32(v[21]), int32(v[22]), int32(v[20]+v[23]), int32(v[21]+v[24])
		r.phase, r.ending = phase(v[25]), ending(v[26]>>5)
		r.wasSent, r.good, r.hasTPOT, r.textless, r.whole = v[26]&1 != 0, v[26]&2 != 0, v[26]&4 != 0, v[26]&8 != 0, v[26]&16 != 0
		if !yield(&r) {
			return
		}
	}
}

// rowsOf yields the rows of one phase. Each is overwritten by the next.
func rowsOf(p phase, tallies ...*tally) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		for _, t := range tallies {
			for r := range t.rows.all {
				if r.phase == p && !yield(r) {
					return
				}
			}
		}
	}
}
