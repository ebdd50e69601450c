package sim

import (
	"cmp"
	"slices"
	"time"
)

// Arrival is one request offered to [Simulate]. It shares no prefix with another.
type Arrival struct {
	At           time.Duration
	PromptTokens int
	OutputTokens int // less than 1 counts as 1
}

// Served says when a request's first and last tokens left, on the clock of [Arrival.At].
type Served struct {
	First, End time.Duration
}

// Simulate runs the server's scheduler on a simulated clock. Arrivals may come
// in any order, and the result is in the same one.
func Simulate(m Model, arrivals []Arrival) []Served {
	served := make([]Served, len(arrivals))
	s := newScheduler(m)
	for i, a := range arrivals {
		s.add(&job{
			arrived: a.At, prompt: max(a.PromptTokens, 0), output: max(a.OutputTokens, 1),
			onToken: func(j *job, at time.Duration) {
				if j.generated == 1 {
					served[i].First = at
				}
				served[i].End = at
			},
		})
	}
	slices.SortStableFunc(s.waiting, func(a, b *job) int { return cmp.Compare(a.arrived, b.arrived) })
	for !s.idle() {
		s.beginStep()
		s.endStep()
	}
	return served
}
