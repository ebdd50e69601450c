package szl

import (
	"errors"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/canon"
)

// Sample is one stream's figures. Times are in milliseconds. A chunk is an
// event with text, and is never taken for a token.
type Sample struct {
	// TTFT runs from the request to the first chunk, and LastChunk to the last.
	// ITL is over Gaps, the times between chunks. GapsSHA256 digests their canonical JSON.
	TTFT       float64   `json:"ttft_ms"`
	ITLP50     float64   `json:"itl_p50_ms"`
	ITLP95     float64   `json:"itl_p95_ms"`
	ITLP99     float64   `json:"itl_p99_ms"`
	Gaps       []float64 `json:"itl_gaps_ms"`
	GapsSHA256 string    `json:"itl_gaps_sha256"`
	LastChunk  float64   `json:"last_chunk_ms"`
	Chunks     int       `json:"chunks"`
	// Tokens is the server's own count, or nil.
	Tokens *int `json:"completion_tokens"`
	// Rates run from the request to the last chunk. They are nil without a count, or if no time passed.
	TokensPerSecond *float64 `json:"tok_per_s"`
	ChunksPerSecond *float64 `json:"chunks_per_s"`
}

// Measure computes one stream's figures from its chunks' arrivals, in seconds
// since the request. tokens is the server's count, or nil if it gave none.
func Measure(arrivals []float64, tokens *int) (Sample, error) {
	switch {
	case len(arrivals) < 2:
		return Sample{}, errors.New("a stream needs at least two chunks with text to have a gap; ask for more tokens")
	case slices.ContainsFunc(arrivals, notATime) || !slices.IsSorted(arrivals):
		return Sample{}, errors.New("arrivals must be finite, not negative, and in order")
	case tokens != nil && *tokens < 0:
		return Sample{}, errors.New("the count of tokens is negative")
	}
	last := arrivals[len(arrivals)-1]
	s := Sample{TTFT: round(arrivals[0]*1000, 3), LastChunk: round(last*1000, 3), Chunks: len(arrivals), Tokens: tokens}
	for i, at := range arrivals[1:] {
		s.Gaps = append(s.Gaps, round((at-arrivals[i])*1000, 6))
	}
	itl := percentilesOf(s.Gaps, 3)
	s.ITLP50, s.ITLP95, s.ITLP99 = itl.P50, itl.P95, itl.P99
	gaps, err := canon.Marshal(s.Gaps)
	if err != nil {
		return Sample{}, err
	}
	s.GapsSHA256 = canon.SHA256(gaps)
	if last > 0 {
		s.ChunksPerSecond = new(round(float64(s.Chunks)/last, 2))
		if tokens != nil {
			s.TokensPerSecond = new(round(float64(*tokens)/last, 2))
		}
	}
	return s, nil
}

func notATime(t float64) bool { return !(t >= 0) || math.IsInf(t, 1) }
