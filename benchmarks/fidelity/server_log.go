//go:build linux

package main

import (
	"math"
	"slices"
	"sync/atomic"
	"time"
)

// Mark is the server's progress at one instant.
type Mark struct {
	At     time.Time
	Chunks int
	CPU    time.Duration // for each thread
}

// Summary is the server's own account of a run. Times are the 99th percentile, in milliseconds.
type Summary struct {
	Requests, Chunks int
	// Blocked counts streams that were dropped because the client had left their sockets full.
	Blocked     int
	PeakStreams int
	First       time.Time // the first request's arrival
	TTFT, ITL   float64
	// Late is how long after their due times chunks left.
	Late float64
	// Arrival is how far requests were from an even schedule, laid through their median.
	Arrival float64
}

// serverLog is one loop's.
type serverLog struct {
	arrivals   []int64
	ttfts      []float64
	gaps, late histogram
	chunks     atomic.Int64
	blocked    int
	open, peak int
}

func newLog(requests int) *serverLog {
	return &serverLog{
		arrivals: make([]int64, 0, requests), ttfts: make([]float64, 0, requests),
		gaps: make(histogram, 1<<20), late: make(histogram, 1<<20),
	}
}

func (l *serverLog) add(other *serverLog) {
	l.arrivals, l.ttfts = append(l.arrivals, other.arrivals...), append(l.ttfts, other.ttfts...)
	l.blocked, l.peak = l.blocked+other.blocked, l.peak+other.peak
	l.chunks.Add(other.chunks.Load())
	for i := range l.gaps {
		l.gaps[i] += other.gaps[i]
		l.late[i] += other.late[i]
	}
}

func (l *serverLog) request(arrived int64) {
	l.arrivals = append(l.arrivals, arrived)
	l.open++
	l.peak = max(l.peak, l.open)
}

func (l *serverLog) chunk(c *conn, at int64) {
	l.chunks.Add(1)
	l.late.add(at - c.due)
	if c.sent == 1 {
		l.ttfts = append(l.ttfts, float64(at-c.arrived)/1e6)
	} else {
		l.gaps.add(at - c.last)
	}
	if c.sent == c.tokens {
		l.open--
	}
}

func (l *serverLog) summary(load Load) Summary {
	s := Summary{Requests: len(l.arrivals), Chunks: int(l.chunks.Load()), Blocked: l.blocked, PeakStreams: l.peak, ITL: l.gaps.p99(), Late: l.late.p99()}
	if len(l.ttfts) == 0 {
		return s
	}
	// A client may try one request before its run.
	arrivals := l.arrivals[max(len(l.arrivals)-load.Requests, 0):]
	slices.Sort(arrivals)
	offsets := make([]float64, len(arrivals))
	for i, arrived := range arrivals {
		offsets[i] = float64(arrived-arrivals[0])/1e6 - 1e3*float64(i)/load.Rate
	}
	median := quantile(offsets, 0.5)
	for i := range offsets {
		offsets[i] = math.Abs(offsets[i] - median)
	}
	s.First, s.Arrival = time.Unix(0, arrivals[0]), quantile(offsets, 0.99)
	s.TTFT = quantile(l.ttfts[max(len(l.ttfts)-load.Requests, 0):], 0.99)
	return s
}

// quantile sorts values, and interpolates between the two nearest.
func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	position := q * float64(len(values)-1)
	low := int(position)
	return values[low] + (values[min(low+1, len(values)-1)]-values[low])*(position-float64(low))
}

// histogram has a bucket for each microsecond; the last takes the rest.
type histogram []int32

func (h histogram) add(ns int64) { h[min(max(int(ns/1000), 0), len(h)-1)]++ }

func (h histogram) p99() float64 {
	total, seen := 0, 0
	for _, n := range h {
		total += int(n)
	}
	for us, n := range h {
		if seen += int(n); 100*seen >= 99*total {
			return float64(us) / 1000
		}
	}
	return 0
}
