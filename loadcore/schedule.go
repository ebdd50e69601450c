package loadcore

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// longestSchedule is far past any real trial, and far short of overflowing a Duration.
const longestSchedule = 365 * 24 * time.Hour

// Arrivals returns the offsets of n requests. Gaps are Gamma with shape
// burstiness (1 is Poisson, +Inf is even), rescaled so that request n falls at
// exactly n/rate. At a rate of +Inf every offset is 0.
//
// Gamma draws differ in their last bits between CPUs, so a stored schedule is
// the authority and its seed is only provenance.
func Arrivals(n int, rate, burstiness float64, seed uint64) ([]time.Duration, error) {
	return arrivals(n, rate, burstiness, seed, true)
}

// UnscaledArrivals is Arrivals without the rescaling, so request n falls at n/rate
// only on average. That keeps the slow swings of load which make queues.
func UnscaledArrivals(n int, rate, burstiness float64, seed uint64) ([]time.Duration, error) {
	return arrivals(n, rate, burstiness, seed, false)
}

func arrivals(n int, rate, burstiness float64, seed uint64, rescale bool) ([]time.Duration, error) {
	switch {
	case n < 0:
		return nil, fmt.Errorf("a schedule cannot have %d requests", n)
	case !(rate > 0):
		return nil, fmt.Errorf("the rate must be above 0 requests a second, not %v", rate)
	case !(burstiness > 0):
		return nil, fmt.Errorf("burstiness must be above 0, not %v", burstiness)
	case float64(n)/rate > longestSchedule.Seconds():
		return nil, fmt.Errorf("%d requests at %v a second would take over a year; raise the rate", n, rate)
	}
	random := rand.New(rand.NewPCG(seed, 0))
	sums := make([]float64, n)
	total := 0.0
	for i := range sums {
		total += gamma(random, burstiness)
		sums[i] = total
	}
	if !rescale {
		total = float64(n)
	}
	span := float64(n) / rate * float64(time.Second)
	offsets := make([]time.Duration, n)
	for i, sum := range sums {
		share := 1.0 // with a tiny shape every draw can underflow: one burst
		if total > 0 {
			share = sum / total
		}
		offsets[i] = time.Duration(math.Round(share * span))
	}
	return offsets, nil
}
