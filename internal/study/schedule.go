package study

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"math"
	"time"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/packed"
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

	slots *loadcore.Schedule
	// first is each class's first body in each phase, and items has each slot's own in that batch.
	first []map[loadcore.Phase]source
	items packed.Table
	// The window is (windowStart, windowEnd], and its prompts come from windows, one for each class that it has.
	windowStart, windowEnd time.Duration
	windows                []*workload.Batch
}

// source says where a slot's body comes from. A probe has no batch.
type source struct {
	batch *workload.Batch
	item  int
}

var phaseOrder = []loadcore.Phase{loadcore.LeadIn, loadcore.Window, loadcore.Tail}

// build draws the classes, their prompts and the times. Bodies are made later, on request.
func (s *schedule) build(prompts ...*workload.Source) error {
	t, mix := s.trial, s.plan.Mix()
	var classes map[loadcore.Phase][]uint8
	if s.stored != nil {
		classes = s.stored.classes
	} else {
		classes = map[loadcore.Phase][]uint8{}
		for phase, count := range map[loadcore.Phase]int{loadcore.LeadIn: t.phases.LeadIn, loadcore.Window: t.window, loadcore.Tail: t.phases.Tail} {
			classes[phase] = assignClasses(mix, count, t.unscaled, seedFor(s.plan.Workload.Seed, "classes", t.name, phase))
		}
	}
	next := make([]map[loadcore.Phase]source, len(mix))
	for i, class := range mix {
		counts := map[loadcore.Phase]int{}
		for _, phase := range phaseOrder {
			counts[phase] = bytes.Count(classes[phase], []byte{uint8(i)})
		}
		var err error
		if next[i], err = s.drawPrompts(class, prompts[i], counts); err != nil {
			return err
		}
		s.first = append(s.first, maps.Clone(next[i]))
	}
	arrivals, err := s.arrivals(classes)
	if err != nil {
		return err
	}
	s.slots = new(loadcore.Schedule)
	route, add := router(len(s.plan.Arm(t.Arm).Endpoints), s.plan.Load.Routing, seedFor(s.plan.Workload.Seed, "routing", t.name)), s.adder()
	for _, slot := range arrivals {
		from := next[slot.Class][slot.Phase]
		if slot.Endpoint = route(slot.Phase); from.batch != nil {
			slot.Adapter = from.batch.Adapter(from.item)
		}
		next[slot.Class][slot.Phase] = source{from.batch, from.item + 1}
		if err := add(slot, from); err != nil {
			return err
		}
	}
	return nil
}

func (s *schedule) add(slot loadcore.Slot, from source) {
	slot.Index = s.slots.Len()
	s.slots.Append(slot)
	s.items.Append(int64(from.item))
}

func (s *schedule) source(slot loadcore.Slot) source {
	return source{s.first[slot.Class][slot.Phase].batch, int(s.items.First(slot.Index))}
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

// arrivals are the stored ones, or else drawn, in order of time. A probe follows the requests of its instant.
func (s *schedule) arrivals(classes map[loadcore.Phase][]uint8) (iter.Seq2[int, loadcore.Slot], error) {
	if s.stored != nil {
		s.windowStart, s.windowEnd = s.stored.windowStart, s.stored.windowEnd
		return s.stored.arrivals.All(), nil
	}
	var load, all loadcore.Schedule
	var start time.Duration
	for _, phase := range phaseOrder {
		if len(classes[phase]) == 0 {
			continue
		}
		var traced []time.Duration
		if batch := s.first[0][phase].batch; batch != nil {
			traced = batch.Times()
		}
		offsets, err := s.offsets(phase, len(classes[phase]), traced)
		if err != nil {
			return nil, err
		}
		for i, offset := range offsets {
			load.Append(loadcore.Slot{Phase: phase, Offset: start + offset, Class: int(classes[phase][i])})
		}
		end := start + offsets[len(offsets)-1]
		if phase == loadcore.Window {
			s.windowStart, s.windowEnd = start, end
		}
		start = end
	}
	next := 0
	for _, probe := range s.probes() {
		for ; next < load.Len() && load.Offset(next) <= probe; next++ {
			all.Append(load.At(next))
		}
		all.Append(loadcore.Slot{Phase: loadcore.Probe, Offset: probe})
	}
	for ; next < load.Len(); next++ {
		all.Append(load.At(next))
	}
	return all.All(), nil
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

func (s *schedule) probes() (offsets []time.Duration) {
	load := &s.plan.Load
	if !s.scored || load.ProbeRate == 0 {
		return nil
	}
	length := s.windowEnd - s.windowStart
	if !s.plan.Kind.Steady() && (load.MaxConcurrency > 0 || s.trial.Rate.IsInf()) {
		// A closed loop's end is not known ahead. Its probes outlast the requests
		// served one at a time, four times over, and the surplus is never sent.
		length += min(4*time.Duration(s.trial.window)*min(s.latency, time.Minute), time.Hour) + 10*time.Second
	}
	for i := range int(min(math.Ceil(length.Seconds()*load.ProbeRate), mostProbes)) {
		offsets = append(offsets, s.windowStart+span(i, load.ProbeRate))
	}
	return offsets
}

// request makes the request at index, appending its body to buf. It is safe for concurrent use.
func (s *schedule) request(index int, buf []byte) (fleet.Request, error) {
	slot := s.slots.At(index)
	item, err := s.item(slot, buf)
	if err != nil {
		return fleet.Request{}, fmt.Errorf("making request %d: %w", index, err)
	}
	item = s.stagger(slot, item)
	made := fleet.Request{WorkSHA256: workDigest(item)}
	body := api.WithModel(item.Body, s.plan.Arm(s.trial.Arm).Model)
	made.Request = loadcore.Request{Body: body, AskedPrompt: item.AskedPrompt, AskedOutput: item.AskedOutput, Plan: item.Turn}
	return made, nil
}

func (s *schedule) item(slot loadcore.Slot, buf []byte) (workload.Item, error) {
	from := s.source(slot)
	if from.batch == nil {
		buf = append(buf, workload.Plain(s.plan.Workload, s.plan.Fit, "Hi", 1)...)
		return workload.Item{Body: buf, AskedPrompt: loadcore.NoCount, AskedOutput: 1}, nil
	}
	if slot.Turn > 0 {
		return from.batch.Turn(from.item, slot.Turn, buf)
	}
	return from.batch.Item(from.item, buf)
}

// overGapBudget estimates, from a spread of its requests, whether the schedule has too many gaps to store.
func (s *schedule) overGapBudget() bool {
	const samples = 64
	tokens := 0
	for i := range samples {
		// A body that cannot be made is reported when its turn comes.
		item, _ := s.item(s.slots.At(i*s.slots.Len()/samples), nil)
		tokens += item.AskedOutput
	}
	return tokens/samples*s.slots.Len() > gapBudget
}
