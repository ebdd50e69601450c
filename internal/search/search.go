// Package search finds the knee of a goodput curve in few trials, and lays a
// grid of rates around it. It only chooses rates: its caller runs the trials,
// and no published figure comes from them.
package search

import (
	"errors"
	"math"
	"strconv"
)

// ErrBudget is what a trial returns when there is no time left for it.
var ErrBudget = errors.New("the time budget is spent")

// Config is what a search aims at.
type Config struct {
	// Attainment is the share of offered requests that must be good.
	Attainment float64
	// Requests is the size of a full window. Trials far from the knee use fewer.
	Requests int
}

// Finding is what one trial showed.
type Finding struct {
	Attainment float64
	Growing    bool // the queue was still growing
}

// Bracket holds the knee. Pass is the highest rate that passed and Fail the
// lowest above it that did not; either is 0 if there was none.
type Bracket struct {
	Pass, Fail float64
	// Start is the guess that the search began from.
	Start float64
}

// Knee is the best guess at the capacity.
func (b Bracket) Knee() float64 {
	switch {
	case b.Pass > 0 && b.Fail > 0:
		return math.Sqrt(b.Pass * b.Fail)
	case b.Pass > 0 || b.Fail > 0:
		return b.Pass + b.Fail
	}
	return b.Start
}

const (
	// resolution is the ratio of Fail to Pass at which a search ends.
	resolution = 1.05
	// Growing ends near 1,000 times the start, and shrinking near a twentieth of it.
	mostGrowths = 11
	mostShrinks = 5
	// fewestRequests still tells a rate that mostly passes from one that mostly fails.
	fewestRequests = 30
)

// Find grows or shrinks the rate until it has bracketed the knee, then bisects.
// start is the arm's throughput under a burst, or 0 if that is unknown.
//
// The same findings always lead to the same calls of try, so a stored search can
// be replayed. If try fails, Find returns the bracket so far, with the error
// unless it is ErrBudget.
func Find(start float64, cfg Config, try func(rate float64, requests int) (Finding, error)) (Bracket, error) {
	if !(start > 0) || math.IsInf(start, 1) {
		start = 1
	}
	s := searcher{Config: cfg, try: try, bracket: Bracket{Start: start}}
	err := s.enclose()
	for err == nil && s.bracket.Pass > 0 && s.bracket.Fail > resolution*s.bracket.Pass {
		err = s.test(s.bracket.Knee(), cfg.Requests)
	}
	if errors.Is(err, ErrBudget) {
		err = nil
	}
	return s.bracket, err
}

type searcher struct {
	Config
	try     func(rate float64, requests int) (Finding, error)
	bracket Bracket
}

// enclose starts below the burst throughput, where the knee usually lies and a lead-in is still short.
func (s *searcher) enclose() error {
	b := &s.bracket
	err := s.test(0.75*b.Start, s.Requests)
	for step := 0; err == nil && b.Fail == 0 && step < mostGrowths; step++ {
		err = s.test(b.Pass*min(1.6+0.2*float64(step), 2), s.Requests)
	}
	for step := 0; err == nil && b.Pass == 0 && step < mostShrinks; step++ {
		rate := b.Fail / min(1.4+0.2*float64(step), 2)
		// Fewer requests keep a slow trial about as short as the first.
		requests := int(float64(s.Requests) * rate / b.Start)
		err = s.test(rate, min(s.Requests, max(requests, fewestRequests)))
	}
	return err
}

func (s *searcher) test(rate float64, requests int) error {
	rate = round(rate)
	found, err := s.try(rate, requests)
	switch {
	case err != nil:
		return err
	case found.Attainment >= s.Attainment && !found.Growing:
		s.bracket.Pass = rate
	default:
		s.bracket.Fail = rate
	}
	return nil
}

// round keeps three significant digits, so that a rate can be read and typed.
func round(rate float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(rate, 'g', 3, 64), 64)
	return rounded
}

// Hopeless reports whether a search trial may stop, given how many of its
// window's requests have ended good and bad. It must be unable to pass even if
// all the rest are good, and be well short so far: a near miss runs to its end.
func Hopeless(window, good, bad int, attainment float64) bool {
	if window <= 0 || bad <= 0 {
		return false
	}
	best := float64(window-bad) / float64(window)
	return best < attainment && float64(good)/float64(good+bad) < 0.8*attainment
}
