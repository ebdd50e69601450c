// Package schedule joins a workload to arrival times: one trial's requests,
// each with its offset, phase, endpoint and body. It does not know how many
// agents will send them.
package schedule

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

const (
	// gapBudget is the most raw gaps that one attempt stores.
	gapBudget  = 20_000_000
	mostProbes = 100_000
)

// Spec says which schedule to build.
type Spec struct {
	Plan *spec.Spec
	Arm  *spec.Arm
	// Rate is in requests a second; +Inf sends everything at once.
	Rate                 float64
	LeadIn, Window, Tail int
	// Name seeds the times and Salt the prompts. They differ only in a retry that needs fresh prompts.
	Name, Salt string
	// Latency is that of one request on the idle engine.
	Latency time.Duration
	// Scored is false for a warm-up or a burst, which takes no ramp, probes or trace times of its own.
	Scored bool
}

// Schedule is one trial's requests.
type Schedule struct {
	Slots []loadcore.Slot
	// A sweep's window is (WindowStart, WindowEnd].
	WindowStart, WindowEnd time.Duration

	want    Spec
	window  *workload.Batch
	sources []source // by slot

	mu      sync.Mutex
	entries []result.Entry
}

// source says where a slot's body comes from. A probe has no batch.
type source struct {
	batch *workload.Batch
	item  int
}

type arrival struct {
	source
	phase  loadcore.Phase
	offset time.Duration
}

// Build draws the prompts and the times. Bodies are made later, on request.
func Build(prompts *workload.Source, want Spec) (*Schedule, error) {
	s := &Schedule{want: want}
	sources, err := s.draw(prompts)
	if err != nil {
		return nil, err
	}
	arrivals := make([]arrival, 0, want.LeadIn+want.Window+want.Tail)
	var start time.Duration
	for _, part := range []struct {
		phase loadcore.Phase
		count int
	}{{loadcore.LeadIn, want.LeadIn}, {loadcore.Window, want.Window}, {loadcore.Tail, want.Tail}} {
		if part.count == 0 {
			continue
		}
		from := sources[part.phase]
		offsets, err := s.offsets(part.phase, part.count, from.batch.Times())
		if err != nil {
			return nil, err
		}
		for i, offset := range offsets {
			arrivals = append(arrivals, arrival{source{from.batch, from.item + i}, part.phase, start + offset})
		}
		end := start + offsets[part.count-1]
		if part.phase == loadcore.Window {
			s.WindowStart, s.WindowEnd = start, end
		}
		start = end
	}
	s.place(append(arrivals, s.probes()...))
	return s, nil
}

// RowsNeeded is how many rows of a file a schedule takes without using one twice.
func RowsNeeded(prompts *workload.Source, leadIn, window, tail int) int {
	if prompts.Timed() {
		return max(leadIn, window, tail)
	}
	return leadIn + window + tail
}

// draw returns the first body of each phase. The window always takes the
// workload's first items, so that a file gives every rate the same rows.
func (s *Schedule) draw(prompts *workload.Source) (map[loadcore.Phase]source, error) {
	want := s.want
	verbatim := want.Scored && want.Plan.Kind.Verbatim()
	if !prompts.Timed() {
		// One batch, so that the lead-in warms the prefixes that the window is meant to share.
		batch, err := prompts.Draw(want.Plan.Fit, workload.Draw{Salt: want.Salt, Count: want.Window + want.LeadIn + want.Tail, Verbatim: verbatim})
		s.window = batch
		return map[loadcore.Phase]source{
			loadcore.Window: {batch, 0},
			loadcore.LeadIn: {batch, want.Window},
			loadcore.Tail:   {batch, want.Window + want.LeadIn},
		}, err
	}
	// A trace's later rows would warm blocks that its first rows meet cold, so each phase has its own.
	sources := map[loadcore.Phase]source{}
	for phase, count := range map[loadcore.Phase]int{loadcore.LeadIn: want.LeadIn, loadcore.Window: want.Window, loadcore.Tail: want.Tail} {
		if count == 0 {
			continue
		}
		batch, err := prompts.Draw(want.Plan.Fit, workload.Draw{Salt: want.Salt + "/" + string(phase), Count: count, Verbatim: verbatim})
		if err != nil {
			return nil, err
		}
		sources[phase] = source{batch: batch}
	}
	s.window = sources[loadcore.Window].batch
	return sources, nil
}

func (s *Schedule) offsets(phase loadcore.Phase, count int, traced []time.Duration) ([]time.Duration, error) {
	want, load := s.want, &s.want.Plan.Load
	seed := Seed(want.Plan.Workload.Seed, "arrivals", want.Name, phase)
	switch {
	case want.Scored && load.Ramp != nil:
		return ramped(load.Ramp, count, float64(load.Burstiness), seed)
	case want.Scored && load.SelfTimed:
		return traced, nil
	// Rows that all bear one time have no shape to stretch, and would be one burst at any rate.
	case traced != nil && traced[count-1] > 0:
		return rescale(traced, want.Rate), nil
	default:
		return loadcore.Arrivals(count, want.Rate, float64(load.Burstiness), seed)
	}
}

func (s *Schedule) probes() []arrival {
	load := &s.want.Plan.Load
	if !s.want.Scored || load.ProbeRate == 0 {
		return nil
	}
	span := s.WindowEnd - s.WindowStart
	if !s.want.Plan.Kind.Steady() && (load.MaxConcurrency > 0 || math.IsInf(s.want.Rate, 1)) {
		// A closed loop's end is not known ahead. Its probes outlast the requests
		// served one at a time, four times over, and the surplus is never sent.
		span += min(4*time.Duration(s.want.Window)*min(s.want.Latency, time.Minute), time.Hour) + 10*time.Second
	}
	probes := make([]arrival, int(min(math.Ceil(span.Seconds()*load.ProbeRate), mostProbes)))
	for i := range probes {
		probes[i] = arrival{phase: loadcore.Probe, offset: s.WindowStart + Span(i, load.ProbeRate)}
	}
	return probes
}

func (s *Schedule) place(arrivals []arrival) {
	slices.SortStableFunc(arrivals, func(a, b arrival) int { return cmp.Compare(a.offset, b.offset) })
	s.Slots = make([]loadcore.Slot, len(arrivals))
	s.sources = make([]source, len(arrivals))
	s.entries = make([]result.Entry, len(arrivals))
	for i, a := range arrivals {
		s.Slots[i] = loadcore.Slot{Index: i, Phase: a.phase, Offset: a.offset}
		s.sources[i] = a.source
	}
	plan := s.want.Plan
	route(s.Slots, len(s.want.Arm.Endpoints), plan.Load.Routing, Seed(plan.Workload.Seed, "routing", s.want.Name))
}

// Request makes the request at index, appending its body to buf, and notes its
// digests for Entries. It is safe for concurrent use.
func (s *Schedule) Request(index int, buf []byte) (loadcore.Request, error) {
	item, err := s.item(index, buf)
	if err != nil {
		return loadcore.Request{}, fmt.Errorf("making request %d: %w", index, err)
	}
	entry := result.Entry{Slot: s.Slots[index], WorkSHA256: sha256.Sum256(item.Body)}
	body := api.WithModel(item.Body, s.want.Arm.Model)
	entry.BodySHA256 = sha256.Sum256(body)
	s.mu.Lock()
	s.entries[index] = entry
	s.mu.Unlock()
	return loadcore.Request{Slot: entry.Slot, Body: body, AskedPrompt: item.AskedPrompt, AskedOutput: item.AskedOutput}, nil
}

func (s *Schedule) item(index int, buf []byte) (workload.Item, error) {
	from := s.sources[index]
	if from.batch == nil {
		buf = append(buf, workload.Plain(s.want.Plan.Workload, s.want.Plan.Fit, "Hi", 1)...)
		return workload.Item{Body: buf, AskedPrompt: loadcore.NoCount, AskedOutput: 1}, nil
	}
	return from.batch.Item(from.item, buf)
}

// Entries returns the schedule as it is stored, making any request that no agent asked for.
func (s *Schedule) Entries() ([]result.Entry, error) {
	for index := range s.entries {
		s.mu.Lock()
		made := s.entries[index].Phase != ""
		s.mu.Unlock()
		if !made {
			if _, err := s.Request(index, nil); err != nil {
				return nil, err
			}
		}
	}
	return s.entries, nil
}

// OverGapBudget estimates, from a spread of its requests, whether the schedule has too many gaps to store.
func (s *Schedule) OverGapBudget() bool {
	const samples = 64
	tokens := 0
	for i := range samples {
		// A body that cannot be made is reported when its turn comes.
		item, _ := s.item(i*len(s.Slots)/samples, nil)
		tokens += item.AskedOutput
	}
	return tokens/samples*len(s.Slots) > gapBudget
}

// Prompts is the batch that the window's prompts come from.
func (s *Schedule) Prompts() *workload.Batch { return s.window }
