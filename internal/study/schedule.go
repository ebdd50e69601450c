package study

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

// schedule joins a workload to arrival times: one trial's requests, each with its
// offset, phase, endpoint and body. It does not know how many agents will send them.
type schedule struct {
	plan  *spec.Spec
	trial *trial
	// The trial's name seeds the times, and salt the prompts. They differ only in a retry that needs fresh prompts.
	salt string
	// latency is that of one request on the idle engine.
	latency time.Duration
	// scored is false for a warm-up or a burst, which takes no ramp, probes or trace times of its own.
	scored bool
	// stored, unless nil, is replayed in place of drawing times.
	stored *replay

	slots   []loadcore.Slot
	sources []source // by slot
	// The window is (windowStart, windowEnd], and its prompts come from windows, one for each class that it has.
	windowStart, windowEnd time.Duration
	windows                []*workload.Batch

	mu      sync.Mutex
	entries []result.Entry
}

// source says where a slot's body comes from. A probe has no batch.
type source struct {
	batch *workload.Batch
	item  int
}

var phaseOrder = []loadcore.Phase{loadcore.LeadIn, loadcore.Window, loadcore.Tail}

// build draws the classes, their prompts and the times. Bodies are made later, on request.
func (s *schedule) build(prompts ...*workload.Source) error {
	t, mix, classes := s.trial, s.plan.Mix(), map[loadcore.Phase][]int{}
	if s.stored != nil {
		s.slots, classes = s.stored.slots()
		s.windowStart, s.windowEnd = s.stored.windowStart, s.stored.windowEnd
	} else {
		for phase, count := range map[loadcore.Phase]int{loadcore.LeadIn: t.phases.LeadIn, loadcore.Window: t.window, loadcore.Tail: t.phases.Tail} {
			classes[phase] = assignClasses(mix, count, t.unscaled, seedFor(s.plan.Workload.Seed, "classes", t.name, phase))
		}
	}
	next := make([]map[loadcore.Phase]source, len(mix))
	for i, class := range mix {
		counts := map[loadcore.Phase]int{}
		for _, phase := range phaseOrder {
			for _, of := range classes[phase] {
				if of == i {
					counts[phase]++
				}
			}
		}
		var err error
		if next[i], err = s.drawPrompts(class, prompts[i], counts); err != nil {
			return err
		}
	}
	if s.stored == nil {
		if err := s.drawTimes(next[0], classes); err != nil {
			return err
		}
	}
	s.sources, s.entries = make([]source, len(s.slots)), make([]result.Entry, len(s.slots))
	for i := range s.slots {
		slot := &s.slots[i]
		from := next[slot.Class][slot.Phase]
		if slot.Index, s.sources[i] = i, from; from.batch != nil {
			slot.Adapter = from.batch.Adapter(from.item)
		}
		next[slot.Class][slot.Phase] = source{from.batch, from.item + 1}
	}
	route(s.slots, len(s.plan.Arm(t.Arm).Endpoints), s.plan.Load.Routing, seedFor(s.plan.Workload.Seed, "routing", t.name))
	return s.addTurns()
}

// drawPrompts returns a class's first body in each phase. The window always takes the
// workload's first items, so that a file gives every rate the same rows.
func (s *schedule) drawPrompts(class spec.Class, prompts *workload.Source, counts map[loadcore.Phase]int) (map[loadcore.Phase]source, error) {
	draw := func(salt string, count int) (*workload.Batch, error) {
		return prompts.Draw(s.plan.Fit, workload.Draw{
			Salt: saltOf(class, salt), Count: count, Skip: int(class.Share * float64(s.trial.skip)),
			// Two classes may read one file, and only a salt keeps each out of the other's cache.
			Verbatim: s.scored && s.plan.Kind.Verbatim() && class.Name == "",
		})
	}
	first, window, leadIn := map[loadcore.Phase]source{}, counts[loadcore.Window], counts[loadcore.LeadIn]
	if all := window + leadIn + counts[loadcore.Tail]; all > 0 && !prompts.Timed() {
		// One batch, so that the lead-in warms the prefixes that the window is meant to share.
		batch, err := draw(s.salt, all)
		s.windows = append(s.windows, batch)
		return map[loadcore.Phase]source{loadcore.Window: {batch, 0}, loadcore.LeadIn: {batch, window}, loadcore.Tail: {batch, window + leadIn}}, err
	}
	// A trace's later rows would warm blocks that its first rows meet cold, so each phase has its own.
	for _, phase := range phaseOrder {
		if counts[phase] > 0 {
			batch, err := draw(s.salt+"/"+string(phase), counts[phase])
			if err != nil {
				return nil, err
			}
			if first[phase] = (source{batch: batch}); phase == loadcore.Window {
				s.windows = append(s.windows, batch)
			}
		}
	}
	return first, nil
}

func (s *schedule) drawTimes(first map[loadcore.Phase]source, classes map[loadcore.Phase][]int) error {
	s.slots = make([]loadcore.Slot, 0, len(classes[loadcore.LeadIn])+len(classes[loadcore.Window])+len(classes[loadcore.Tail]))
	var start time.Duration
	for _, phase := range phaseOrder {
		if len(classes[phase]) == 0 {
			continue
		}
		var traced []time.Duration
		if batch := first[phase].batch; batch != nil {
			traced = batch.Times()
		}
		offsets, err := s.offsets(phase, len(classes[phase]), traced)
		if err != nil {
			return err
		}
		for i, offset := range offsets {
			s.slots = append(s.slots, loadcore.Slot{Phase: phase, Offset: start + offset, Class: classes[phase][i]})
		}
		end := start + offsets[len(offsets)-1]
		if phase == loadcore.Window {
			s.windowStart, s.windowEnd = start, end
		}
		start = end
	}
	s.addProbes()
	slices.SortStableFunc(s.slots, func(a, b loadcore.Slot) int { return cmp.Compare(a.Offset, b.Offset) })
	return nil
}

func (s *schedule) offsets(phase loadcore.Phase, count int, traced []time.Duration) ([]time.Duration, error) {
	load, rate := &s.plan.Load, float64(s.trial.Rate)
	seed := seedFor(s.plan.Workload.Seed, "arrivals", s.trial.name, phase)
	switch {
	case s.trial.Users > 0:
		return s.staggered(phase, count), nil
	case s.scored && load.Ramp != nil:
		return ramped(load.Ramp, count, float64(load.Burstiness), seed)
	case s.scored && load.SelfTimed:
		return traced, nil
	case s.trial.unscaled && (traced == nil || s.plan.Kind.Steered()):
		return loadcore.UnscaledArrivals(count, rate, float64(load.Burstiness), seed)
	// Rows that all bear one time have no shape to stretch, and would be one burst at any rate.
	case traced != nil && traced[count-1] > 0:
		return rescale(traced, rate), nil
	default:
		return loadcore.Arrivals(count, rate, float64(load.Burstiness), seed)
	}
}

func (s *schedule) addProbes() {
	load := &s.plan.Load
	if !s.scored || load.ProbeRate == 0 {
		return
	}
	length := s.windowEnd - s.windowStart
	if !s.plan.Kind.Steady() && (load.MaxConcurrency > 0 || s.trial.Rate.IsInf()) {
		// A closed loop's end is not known ahead. Its probes outlast the requests
		// served one at a time, four times over, and the surplus is never sent.
		length += min(4*time.Duration(s.trial.window)*min(s.latency, time.Minute), time.Hour) + 10*time.Second
	}
	for i := range int(min(math.Ceil(length.Seconds()*load.ProbeRate), mostProbes)) {
		s.slots = append(s.slots, loadcore.Slot{Phase: loadcore.Probe, Offset: s.windowStart + span(i, load.ProbeRate)})
	}
}

// request makes the request at index, appending its body to buf, and notes its
// digests for allEntries. It is safe for concurrent use.
func (s *schedule) request(index int, buf []byte) (loadcore.Request, error) {
	item, err := s.item(index, buf)
	if err != nil {
		return loadcore.Request{}, fmt.Errorf("making request %d: %w", index, err)
	}
	item = s.stagger(index, item)
	entry := result.Entry{Slot: s.slots[index], WorkSHA256: workDigest(item)}
	body := api.WithModel(item.Body, s.plan.Arm(s.trial.Arm).Model)
	entry.BodySHA256 = sha256.Sum256(body)
	s.mu.Lock()
	s.entries[index] = entry
	s.mu.Unlock()
	return loadcore.Request{Slot: entry.Slot, Body: body, AskedPrompt: item.AskedPrompt, AskedOutput: item.AskedOutput, Plan: item.Turn}, nil
}

func (s *schedule) item(index int, buf []byte) (workload.Item, error) {
	from := s.sources[index]
	if from.batch == nil {
		buf = append(buf, workload.Plain(s.plan.Workload, s.plan.Fit, "Hi", 1)...)
		return workload.Item{Body: buf, AskedPrompt: loadcore.NoCount, AskedOutput: 1}, nil
	}
	if turn := s.slots[index].Turn; turn > 0 {
		return from.batch.Turn(from.item, turn, buf)
	}
	return from.batch.Item(from.item, buf)
}

// allEntries returns the schedule as it is stored, making any request that no agent asked for.
func (s *schedule) allEntries() ([]result.Entry, error) {
	for index := range s.entries {
		s.mu.Lock()
		made := s.entries[index].Phase != ""
		s.mu.Unlock()
		if !made {
			if _, err := s.request(index, nil); err != nil {
				return nil, err
			}
		}
	}
	return s.entries, s.stored.check(s.entries)
}

// overGapBudget estimates, from a spread of its requests, whether the schedule has too many gaps to store.
func (s *schedule) overGapBudget() bool {
	const samples = 64
	tokens := 0
	for i := range samples {
		// A body that cannot be made is reported when its turn comes.
		item, _ := s.item(i*len(s.slots)/samples, nil)
		tokens += item.AskedOutput
	}
	return tokens/samples*len(s.slots) > gapBudget
}
