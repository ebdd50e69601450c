package analysis

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// tally is what one pass over an attempt's records keeps. Nothing in it depends on their order.
type tally struct {
	plan       *spec.Spec
	mix        []spec.Class
	attempt    *result.Attempt
	histograms *stats.Histograms

	rows   *rows
	phases [probe + 1]int // counts the rows of each
	agents []string
	// failures are those of the window, and ourFaults those of any phase.
	failures, ourFaults failureCounts
	gaps                gapCounts
	// chunks counts the window's content events by the second of the trial.
	chunks   map[int64]int
	streams  streams
	observed *capacity.Trial
	// Rates divide by the time between these.
	from, to time.Duration
}

func newTally(plan *spec.Spec, a *result.Attempt, records iter.Seq2[loadcore.Record, error], h *stats.Histograms) (*tally, error) {
	t := &tally{
		plan: plan, mix: plan.Mix(), attempt: a, histograms: h,
		rows:     new(rows),
		failures: failureCounts{}, ourFaults: failureCounts{}, gaps: gapCounts{}, chunks: map[int64]int{},
	}
	if records == nil {
		records = func(func(loadcore.Record, error) bool) {}
	}
	agents := map[string]int32{}
	var requests capacity.Collector
	observing := plan.Kind.Steady() && !a.Rate.IsInf()
	for r, err := range records {
		if err != nil {
			return nil, err
		}
		agent, known := agents[r.Agent]
		if !known {
			agent = int32(len(t.agents))
			agents[r.Agent] = agent
			t.agents = append(t.agents, r.Agent)
		}
		class, err := t.classOf(&r)
		if err != nil {
			return nil, err
		}
		t.add(&r, agent)
		if observing {
			requests.Add(capacity.RequestOf(&r, class.Objectives))
		}
	}
	if observing && t.rows.len() > 0 {
		t.observed = new(requests.Trial(float64(a.Rate)))
	}
	t.rows.sort()
	t.from, t.to = t.span()
	return t, nil
}

func (t *tally) add(r *loadcore.Record, agent int32) {
	w := row{
		scheduled: r.Scheduled, start: r.Start, sent: r.Sent, ended: r.Ended,
		sendLag: r.SendLag, delay: r.ClientDelay(), slotWait: r.SlotWait, connect: r.Connect,
		ttft: r.TTFT, answer: r.Answer, e2el: r.E2EL,
		index: narrow(r.Index), agent: agent, endpoint: narrow(r.Endpoint), class: narrow(r.Class), adapter: narrow(r.Adapter),
		tokens: tokens{narrow(r.PromptTokens), narrow(r.OutputTokens)},
		cached: narrow(r.CachedTokens), askedPrompt: narrow(r.AskedPrompt), askedOutput: narrow(r.AskedOutput),
		phase: phaseOf(r.Phase), ending: endingOf(r),
		wasSent: r.WasSent(), good: t.mix[r.Class].Objectives.Good(r), textless: r.Textless, whole: r.Whole, units: r.Units,
	}
	w.tpot, w.hasTPOT = r.TPOT()
	if w.turn, w.repeated = narrow(r.Turn), float32(r.Repeated); r.Turn > 1 {
		w.scheduled = r.Start // when it fell due
	}
	t.rows.add(&w)
	t.phases[w.phase]++
	if w.ending == ours && !t.meantToStop(r) {
		t.ourFaults.add(r)
	}
	switch {
	case w.phase != window:
	case w.ending != completed:
		t.failures.add(r)
	case !r.Textless && !r.Whole:
		t.addEvents(r)
		t.streams.add(r)
	}
}

// narrow takes a count that no server could mean for one that was not given.
func narrow(count int) int32 {
	if count < 0 || count != int(int32(count)) {
		return loadcore.NoCount
	}
	return int32(count)
}

// meantToStop reports whether the protocol, and no fault, dropped the request.
func (t *tally) meantToStop(r *loadcore.Record) bool {
	dropped := r.Outcome == loadcore.NotSent || r.Outcome == loadcore.Cancelled
	return dropped && (r.Phase == loadcore.Probe || t.attempt.StoppedEarly && t.attempt.Purpose == result.Search)
}

func (t *tally) addEvents(r *loadcore.Record) {
	for gap := range r.ITL() {
		t.gaps[int64(gap)]++
	}
	at := r.Start + r.TTFT
	second, count := int64(at/time.Second), 1
	for _, gap := range r.Gaps {
		at += time.Duration(gap) * time.Microsecond
		if now := int64(at / time.Second); now != second {
			t.chunks[second] += count
			second, count = now, 0
		}
		count++
	}
	t.chunks[second] += count
}

// steady reports whether figures divide by a window, and not by the time until the last request ends.
func (t *tally) steady() bool {
	return t.plan.Kind.Steady() && t.attempt.Users == 0 && t.attempt.WindowEnd > t.attempt.WindowStart
}

// span is the time that rates divide by. Without a window, a request that fails
// last ends it too: otherwise an engine that died halfway would keep its full rate.
func (t *tally) span() (from, to time.Duration) {
	if t.attempt.Users > 0 {
		return t.closedSpan()
	}
	if t.steady() {
		return t.attempt.WindowStart, t.attempt.WindowEnd
	}
	for r := range rowsOf(window, t) {
		if r.wasSent {
			to = max(to, r.ended)
		}
	}
	return 0, to
}

// failureCounts is by kind.
type failureCounts map[string]failureCount

type failureCount struct {
	Failure
	first int // the index of the request that gave the message
}

func (f failureCounts) add(r *loadcore.Record) {
	kind := r.FailureKind()
	entry := f[kind]
	if entry.Count == 0 || r.Index < entry.first {
		entry.Kind, entry.Message, entry.first = kind, r.Error, r.Index
	}
	entry.Count++
	f[kind] = entry
}

func (f failureCounts) list() (list []Failure) {
	for _, entry := range f {
		list = append(list, entry.Failure)
	}
	return mergeFailures(list)
}

// mergeFailures adds up counts by kind, with the commonest first.
func mergeFailures(all []Failure) (list []Failure) {
	for _, next := range all {
		if i := slices.IndexFunc(list, func(f Failure) bool { return f.Kind == next.Kind }); i >= 0 {
			list[i].Count += next.Count
		} else {
			list = append(list, next)
		}
	}
	slices.SortFunc(list, func(a, b Failure) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Kind, b.Kind)) })
	return list
}
