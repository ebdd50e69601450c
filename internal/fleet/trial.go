package fleet

import (
	"errors"
	"fmt"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Trial is the load of one attempt.
type Trial struct {
	// ID names the trial in logs.
	ID        string
	Endpoints []Endpoint
	// Slots is the whole schedule, in order of time. Each slot's Index is its position.
	Slots *loadcore.Schedule
	// Request makes the body of a slot, and may append it to buf. It is called
	// concurrently, at least once for each index, and always before Sink.Ready.
	Request func(index int, buf []byte) (Request, error)
	// ScratchDir takes a file of 80 bytes a request while the attempt lasts; "" is the system's folder for such files.
	ScratchDir string

	// Needs are what every agent with a shard must be able to do.
	Needs []wire.Feature
	// Sessions is nil unless some slots are turns.
	Sessions *Sessions

	Timeout time.Duration
	// MaxConcurrency is divided among the agents; 0 is open loop.
	MaxConcurrency              int
	Unpaced, KeepText, DropGaps bool
	// Sample asks for readings of the engines' metrics and of GPUs.
	Sample          bool
	RequestIDPrefix string

	// MaxClockBound invalidates an attempt whose agents may be further out of step; 0 sets no limit.
	// It does not apply to a single agent, which has nobody to be out of step with.
	MaxClockBound time.Duration
	// MaxLag is the limit on client delay. An agent may stand still for that long, or for a second if that is longer.
	MaxLag time.Duration
	// Objectives, one set for each class, decide Live.WindowGood and Live.WindowBad.
	Objectives []stats.Objectives
}

// Request is a body with the digest of its work, as in a stored schedule. Its slot is the trial's to fill in.
type Request struct {
	loadcore.Request
	WorkSHA256 loadcore.Digest
}

func (t *Trial) good(r *loadcore.Record) bool {
	return r.Outcome == loadcore.Completed && (len(t.Objectives) == 0 || t.Objectives[r.Class].Good(r))
}

// Sink receives an attempt as it happens. Any of its functions may be nil.
type Sink struct {
	// Ready is called once every shard is spooled. The start instant is chosen
	// after it returns. If the attempt has a fault before that, no function is called.
	Ready func(schedule result.Entries) error
	// Records must have made its records durable when it returns. After Ready it
	// gets each index exactly once; those that no agent reported come last, as Lost. It must not keep the slice.
	Records func([]loadcore.Record) error
	// Samples is never called at the same time as Records.
	Samples func([]result.Sample) error
	// Progress is called a few times a second, perhaps while Records runs.
	Progress func(Live)
}

// Live is an attempt so far.
type Live struct {
	Elapsed time.Duration
	// Sent is InFlight plus Ended.
	Sent, InFlight, Ended int
	// WindowGood and WindowBad count the window's ended requests.
	WindowGood, WindowBad int
}

// Outcome is what an attempt's records cannot tell.
type Outcome struct {
	// Started is the instant of offset 0; zero if the attempt had a fault before it was chosen.
	Started time.Time
	// Agents are those that had a shard.
	Agents []result.Agent
	// Histograms are the agents' own, merged, and agree with the records. When
	// a fault leaves none that do, they are made from the records.
	Histograms *stats.Histograms
	Faults     []result.Fault
}

func (t *Trial) check() error {
	if t.Slots.Len() == 0 {
		return errors.New("the schedule holds no request")
	}
	var last time.Duration
	for position, slot := range t.Slots.All() {
		if slot.Index != position || slot.Endpoint < 0 || slot.Endpoint >= len(t.Endpoints) {
			return fmt.Errorf("slot %d of the schedule has index %d and endpoint %d of %d", position, slot.Index, slot.Endpoint, len(t.Endpoints))
		}
		if slot.Offset < last {
			return fmt.Errorf("slot %d of the schedule is due before the one that it follows", position)
		}
		last = slot.Offset
	}
	return nil
}
