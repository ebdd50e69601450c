package analysis

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/stats"
)

// change is what happens at an endpoint at one instant.
type change struct {
	at                        time.Duration
	waiting, requests, tokens float64
	prompt                    float64 // of the request that gets its first token
	gauges                    map[string]float64
}

// batch follows what one endpoint held, through its changes in order of time.
type batch struct {
	strain
	now change
	// Neither the changes of rows nor those of samples have been played yet.
	pending, sampled []change
	// firsts are the latest first tokens, and paces the prompt tokens a second of each run of them.
	firsts []change
	paces  []float64
}

// stretch is how many rows are taken between two plays, which bounds the changes that wait.
const stretch = 1 << 14

// watch follows each endpoint through the trial. While a queue grows every request is slow, good or not.
func (s *strain) watch(t *tally, growing bool, samples []result.Sample) {
	batches := make([]batch, len(endpointsOf(t)))
	for _, sample := range samples {
		if sample.Source == "engine" && sample.Index >= 0 && sample.Index < len(batches) {
			batches[sample.Index].sampled = append(batches[sample.Index].sampled, change{at: sample.Offset, gauges: sample.Values})
			s.mostRunning = max(s.mostRunning, sample.Values["running"])
		}
	}
	for i := range batches {
		slices.SortStableFunc(batches[i].sampled, byInstant)
	}
	served := func(yield func(int, *row) bool) {
		k := -1
		for r := range t.rows.all {
			if r.ending == completed && r.phase != probe && r.endpoint >= 0 && int(r.endpoint) < len(batches) {
				if k++; !yield(k, r) {
					return
				}
			}
		}
	}
	earliest := slices.Repeat([]time.Duration{math.MaxInt64}, t.rows.len()/stretch+1) // change in each stretch
	for k, r := range served {
		earliest[k/stretch] = min(earliest[k/stretch], r.sent, r.start+r.ttft, r.start+r.e2el)
	}
	for k, r := range served {
		for i := 0; k%stretch == 0 && i < len(batches); i++ {
			batches[i].playUntil(slices.Min(earliest[k/stretch:]))
		}
		slow, tokens := float64(one(r.phase == window && (growing || !r.good))), float64(max(r.prompt, 0)+max(r.output, 0))
		batches[r.endpoint].pending = append(batches[r.endpoint].pending, change{at: r.sent, waiting: slow},
			change{at: r.start + r.ttft, waiting: -slow, requests: 1, tokens: tokens, prompt: float64(r.prompt)}, change{at: r.start + r.e2el, requests: -1, tokens: -tokens})
	}
	for i := range batches {
		b := &batches[i]
		b.playUntil(math.MaxInt64)
		b.paces = append(b.paces, 0)
		slices.Sort(b.paces)
		b.pace.most = stats.Percentile(b.paces, 95) // what one run in twenty exceeds
		s.merge(&b.strain)
		s.raise(&b.strain)
	}
}

func byInstant(a, b change) int { return cmp.Compare(a.at, b.at) }

// playUntil plays the changes before an instant, all of which must be known.
func (b *batch) playUntil(instant time.Duration) {
	before := func(list []change) int {
		return sort.Search(len(list), func(i int) bool { return list[i].at >= instant })
	}
	n := before(b.sampled)
	b.pending, b.sampled = append(b.pending, b.sampled[:n]...), b.sampled[n:]
	slices.SortStableFunc(b.pending, byInstant)
	n = before(b.pending)
	for _, c := range b.pending[:n] {
		b.play(c)
	}
	b.pending = slices.Delete(b.pending, 0, n)
}

func (b *batch) play(c change) {
	now, lasted := b.now, c.at-b.now.at
	if weight := now.waiting * lasted.Seconds(); now.requests > 0 {
		b.requests.add(now.requests, weight)
		b.tokens.add(now.tokens, weight)
		b.size.add(now.tokens/now.requests, weight)
	} else {
		b.idle += weight
	}
	if now.waiting > 0 {
		b.pace.sum, b.pace.weight = b.pace.sum+c.prompt, b.pace.weight+lasted.Seconds()
	}
	if c.requests > 0 {
		b.timeRun(c)
	}
	if lasted > time.Millisecond { // one reply's end may be stamped just after its successor's first token
		b.requests.most, b.tokens.most = max(b.requests.most, now.requests), max(b.tokens.most, now.tokens)
	}
	if _, known := c.gauges["waiting"]; known && now.waiting > 0 {
		b.readings = append(b.readings, c.gauges)
	}
	b.now = change{at: c.at, waiting: now.waiting + c.waiting, requests: now.requests + c.requests, tokens: now.tokens + c.tokens}
}

// timeRun notes the pace of the run of first tokens that ends with this one.
func (b *batch) timeRun(first change) {
	const run = 4
	if b.firsts = append(b.firsts, first); len(b.firsts) > run {
		read := 0.0
		for _, c := range b.firsts[1:] {
			read += c.prompt
		}
		b.paces = append(b.paces, read/max(first.at-b.firsts[0].at, time.Microsecond).Seconds())
		b.firsts = slices.Delete(b.firsts, 0, 1)
	}
}
