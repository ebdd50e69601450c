package study

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// seedFor derives an independent seed for each use of a user's seed.
func seedFor(seed int64, uses ...any) uint64 {
	sum := sha256.Sum256(fmt.Appendln(nil, append([]any{seed}, uses...)...))
	return binary.BigEndian.Uint64(sum[:])
}

// span is how long n requests take to arrive at rate.
func span(n int, rate float64) time.Duration {
	return time.Duration(math.Round(float64(n) / rate * float64(time.Second)))
}

// rescale stretches a trace's times, which start at 0, so that the last falls
// at exactly n/rate. Like a drawn schedule, it waits one mean gap first.
func rescale(times []time.Duration, rate float64) []time.Duration {
	n := len(times)
	lead := 1.0
	if n > 1 && times[n-1] > 0 {
		lead = float64(times[n-1]) / float64(n-1)
	}
	length := float64(span(n, rate))
	offsets := make([]time.Duration, n)
	for i, at := range times {
		offsets[i] = time.Duration(math.Round((float64(at) + lead) / (float64(times[n-1]) + lead) * length))
	}
	return offsets
}

// meanRate is the rate at which a ramp of n requests offers them, over all.
func meanRate(ramp *spec.Ramp, n int) float64 {
	seconds := 0.0
	for i := range n {
		seconds += 1 / ramp.Rate(i, n)
	}
	return float64(n) / seconds
}

func ramped(ramp *spec.Ramp, n int, burstiness float64, seed uint64) ([]time.Duration, error) {
	unit, err := loadcore.Arrivals(n, 1, burstiness, seed)
	if err != nil {
		return nil, err
	}
	offsets := make([]time.Duration, n)
	var previous, at time.Duration
	for i, arrival := range unit {
		at += time.Duration(float64(arrival-previous) / ramp.Rate(i, n))
		offsets[i], previous = at, arrival
	}
	// As at a steady rate, the last request falls at exactly n over the rate that is reported.
	stretch := float64(span(n, meanRate(ramp, n))) / float64(max(at, 1))
	for i := range offsets {
		offsets[i] = time.Duration(math.Round(float64(offsets[i]) * stretch))
	}
	return offsets, nil
}

// router gives each arrival in turn its endpoint. Random routing keeps each replica's
// arrivals as bursty as the whole; round-robin smooths them, as a balancer would.
func router(endpoints int, policy string, seed uint64) func(loadcore.Phase) int {
	random := rand.NewPCG(seed, 0)
	// Probes take their turns apart, or they could take all of one replica's.
	turns := map[bool]int{}
	return func(phase loadcore.Phase) int {
		if probe := phase == loadcore.Probe; policy == "round-robin" {
			turns[probe]++
			return (turns[probe] - 1) % endpoints
		}
		return int(random.Uint64() % uint64(endpoints))
	}
}
