package capacity

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Request is what the estimator keeps of a record.
type Request struct {
	sent, first, done float64 // seconds into the trial; first is done for a failure
	prompt, output    float32 // tokens
	fate              fate
	window            bool
	class             uint8
	// aside says that it loads the engine, but is not of the class that is being judged.
	aside bool
}

type fate uint8

const (
	unsent    fate = iota
	abandoned      // it loaded the engine, but we cannot say how it would have ended
	failed
	late
	good
)

// RequestOf judges a record of any phase.
func RequestOf(r *loadcore.Record, objectives stats.Objectives) Request {
	q := Request{sent: r.Start.Seconds(), class: uint8(r.Class), window: r.Phase == loadcore.Window}
	q.done = max(q.sent, r.Ended.Seconds())
	q.first = q.done
	switch {
	case r.Phase == loadcore.Probe, !r.WasSent(), r.Outcome == loadcore.ClientError:
		q.fate = unsent
	case r.Outcome == loadcore.Cancelled:
		q.fate = abandoned
	case r.Outcome != loadcore.Completed:
		q.fate = failed
	default:
		q.first, q.done = (r.Start + r.TTFT).Seconds(), (r.Start + r.E2EL).Seconds()
		q.prompt, q.output = float32(max(r.PromptTokens, 0)), float32(max(r.OutputTokens, 1))
		if r.OutputTokens == loadcore.NoCount {
			q.prompt, q.output = float32(max(r.AskedPrompt, 0)), float32(max(r.Chunks, 1))
		}
		if q.fate = late; objectives.Good(r) {
			q.fate = good
		}
	}
	return q
}

func (r *Request) completed() bool { return r.fate >= late }

// Trial is one open-loop schedule that began on an idle engine.
type Trial struct {
	rate     float64
	requests []Request // in order of sending
	company  []company // of each request
	// judged counts the requests before the first that was abandoned.
	judged int
	// measured and good count the window's requests.
	measured, good int
	// own counts those of them that are not set aside, and classes those of each class.
	own     tally
	classes []tally
	// mostDecoding is the most requests that decoded at once, for more than an instant.
	mostDecoding int
	stalls       []stall
	// latency and ttft are means over the completed requests.
	latency, ttft float64
	completed     int
}

// company is what else the engine was doing during a request.
type company struct {
	open, promptsAhead float32 // requests, and prompt tokens not yet read, at its arrival
	tokens, prompts    float32 // made, its own too, and read while it decoded
	stalled            bool
}

// longestTrial bounds the requests kept of a trial, and so the cost of an estimate.
const longestTrial = 50_000

// Collector takes every request of a trial, lead-in and tail too, in any order.
// It counts them all, and keeps the earliest. The zero value is ready to use.
type Collector struct{ trial Trial }

// Add takes one request.
func (c *Collector) Add(r Request) {
	t := &c.trial
	if r.fate == unsent {
		return
	}
	if r.window && r.fate != abandoned {
		t.measured++
		t.classes = append(t.classes, make([]tally, max(0, int(r.class)+1-len(t.classes)))...)
		t.classes[r.class].add(r.fate != good)
		t.own.add(r.fate != good)
	}
	if r.window && r.fate == good {
		t.good++
	}
	if t.requests = append(t.requests, r); len(t.requests) == 2*longestTrial {
		t.requests = earliest(t.requests)
	}
}

func earliest(requests []Request) []Request {
	slices.SortFunc(requests, func(a, b Request) int {
		if a.sent != b.sent {
			return cmp.Compare(a.sent, b.sent)
		}
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.done, b.done))
	})
	return requests[:min(len(requests), longestTrial)]
}

// NewTrial collects requests that are all at hand.
func NewTrial(rate float64, requests []Request) Trial {
	c := Collector{Trial{requests: make([]Request, 0, min(len(requests), 2*longestTrial))}}
	for _, r := range requests {
		c.Add(r)
	}
	return c.Trial(rate)
}

// Trial is what was collected, as offered at a finite rate.
func (c *Collector) Trial(rate float64) Trial {
	t := c.trial
	t.rate, t.requests = rate, slices.Clone(earliest(t.requests))
	if t.judged = slices.IndexFunc(t.requests, func(r Request) bool { return r.fate == abandoned }); t.judged < 0 {
		t.judged = len(t.requests)
	}
	for _, r := range t.requests {
		if r.completed() {
			t.completed++
			t.latency += (r.done - r.sent - t.latency) / float64(t.completed)
			t.ttft += (r.first - r.sent - t.ttft) / float64(t.completed)
		}
	}
	events := t.events()
	t.findCompany(events)
	t.findStalls(events)
	return t
}

// event is a request's arrival, first token or end.
type event struct {
	at      float64
	request int32
	kind    uint8
}

const (
	arrival = iota
	firstToken
	ending
)

func (t *Trial) events() []event {
	events := make([]event, 0, 3*len(t.requests))
	for i, r := range t.requests {
		events = append(events, event{r.sent, int32(i), arrival}, event{r.first, int32(i), firstToken}, event{r.done, int32(i), ending})
	}
	slices.SortFunc(events, func(a, b event) int {
		switch {
		case a.at < b.at:
			return -1
		case a.at > b.at:
			return 1
		}
		return cmp.Or(int(a.kind)-int(b.kind), int(a.request-b.request))
	})
	return events
}

// findCompany walks the trial once, taking each reply's tokens as evenly spaced.
func (t *Trial) findCompany(events []event) {
	t.company = make([]company, len(t.requests))
	atFirst := make([][2]float64, len(t.requests))
	timeAt := make([]float64, len(t.requests)+1) // by the number decoding
	var now, unread, read, made, making, busy float64
	var open, decoding int
	for _, e := range events {
		r, c := &t.requests[e.request], &t.company[e.request]
		made += making * (e.at - now)
		if decoding > 0 {
			timeAt[decoding] += e.at - now
			busy += e.at - now
		}
		now = e.at
		speed := 0.0
		if r.done > r.first {
			speed = float64(r.output-1) / (r.done - r.first)
		}
		switch e.kind {
		case arrival:
			c.open, c.promptsAhead = float32(open), float32(unread)
			open, unread = open+1, unread+float64(r.prompt)
		case firstToken:
			unread, read = unread-float64(r.prompt), read+float64(r.prompt)
			decoding, making = decoding+1, making+speed
			atFirst[e.request] = [2]float64{made, read}
		case ending:
			open, decoding, making = open-1, decoding-1, making-speed
			c.tokens, c.prompts = float32(made-atFirst[e.request][0]), float32(read-atFirst[e.request][1])
		}
	}
	// One reply's end may be stamped just after its successor's first token.
	const instant = 0.01
	t.mostDecoding = len(t.requests)
	for above := 0.0; t.mostDecoding > 0; t.mostDecoding-- {
		if above += timeAt[t.mostDecoding]; above > instant*busy {
			break
		}
	}
}

// misses counts the requests that were not good.
func misses(requests []Request) (n int) {
	for i := range requests {
		if requests[i].fate != good {
			n++
		}
	}
	return n
}
