package study

import (
	"errors"
	"math"
	"strconv"

	"github.com/loadline/loadline/stats"
)

// errBudget is what a trial returns when there is no time left for it.
var errBudget = errors.New("the time budget is spent")

// bracket holds the knee. Pass is the highest rate that passed and Fail the
// lowest above it that did not; either is 0 if there was none.
type bracket struct {
	Pass, Fail float64
	// Start is the guess that the search began from.
	Start float64
	// fitted is where a line through the trials near the knee meets the attainment; 0 if there is none.
	fitted float64
}

// Knee is the best guess at the capacity.
func (b bracket) Knee() float64 {
	switch {
	case b.fitted > 0:
		return b.fitted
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
	// A curve's slope runs from nearlyAll of the requests good down to wellShort of the target.
	nearlyAll, wellShort = 0.995, 0.8
)

// findKnee grows or shrinks the rate until it has bracketed the knee, then bisects.
// start is the arm's throughput under a burst, or 0 if that is unknown.
//
// The same findings always lead to the same calls of try, so a stored search can
// be replayed. If try fails, findKnee returns the bracket so far, with the error
// unless it is errBudget.
func findKnee(start float64, attainment float64, requests int, try func(rate float64, requests int) (finding, error)) (bracket, error) {
	if !(start > 0) || math.IsInf(start, 1) {
		start = 1
	}
	s := searcher{Attainment: attainment, Requests: requests, try: try, bracket: bracket{Start: start}}
	err := s.enclose()
	for err == nil && s.bracket.Pass > 0 && s.bracket.Fail > resolution*s.bracket.Pass {
		err = s.test(s.bracket.Knee(), requests)
	}
	if err == nil {
		s.fit()
	}
	if errors.Is(err, errBudget) {
		err = nil
	}
	return s.bracket, err
}

type searcher struct {
	Attainment float64
	Requests   int
	try        func(rate float64, requests int) (finding, error)
	bracket    bracket
	// The logarithms of the rates, and of the odds of a good request, of the trials on the curve's slope.
	logRates, logOdds []float64
}

// fit pools the trials where attainment falls gently. There, noise decides which
// side of the target one trial lands on, and so can mislead the bisection.
func (s *searcher) fit() {
	const fewest, trust = 3, 1.05 // a line is not believed far outside the bracket
	b := &s.bracket
	if len(s.logRates) < fewest || b.Pass == 0 || b.Fail == 0 || s.Attainment > nearlyAll {
		return
	}
	intercept, slope, _ := stats.Line(s.logRates, s.logOdds)
	if slope < 0 {
		rate := math.Exp((logOdds(s.Attainment) - intercept) / slope)
		b.fitted = min(max(rate, b.Pass/trust), b.Fail*trust)
	}
}

func logOdds(share float64) float64 { return math.Log(share / (1 - share)) }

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
	if err != nil {
		return err
	}
	if found.attainment >= s.Attainment && !found.growing {
		s.bracket.Pass = rate
	} else {
		s.bracket.Fail = rate
	}
	if !found.growing && found.attainment >= wellShort*s.Attainment && found.attainment <= nearlyAll {
		s.logRates, s.logOdds = append(s.logRates, math.Log(rate)), append(s.logOdds, logOdds(found.attainment))
	}
	return nil
}

// round keeps three significant digits, so that a rate can be read and typed.
func round(rate float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(rate, 'g', 3, 64), 64)
	return rounded
}

// hopeless reports whether a search trial may stop, given how many of its
// window's requests have ended good and bad. It must be unable to pass even if
// all the rest are good, and be well short so far: a near miss runs to its end.
func hopeless(window, good, bad int, attainment float64) bool {
	if window <= 0 || bad <= 0 {
		return false
	}
	best := float64(window-bad) / float64(window)
	return best < attainment && float64(good)/float64(good+bad) < wellShort*attainment
}
