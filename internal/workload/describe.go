package workload

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/workload/internal/dataset"
	"github.com/loadline/loadline/loadcore"
)

// TraceSummary is the shape of a trace's traffic. A nil figure is one that the trace cannot give.
type TraceSummary struct {
	Requests int `json:"requests"`
	// Skipped counts the rows that are left out; Warnings says why.
	Skipped   int     `json:"skipped"`
	DurationS float64 `json:"duration_s"`
	// Rate is one over the mean gap, in requests a second.
	Rate *float64 `json:"rate"`
	// PeakRate is that of the busiest whole minute, counted from the first request.
	PeakRate *float64 `json:"peak_rate"`
	// BusiestRate is that of the busiest 60 seconds, wherever they fall. It is never below Rate.
	BusiestRate *float64 `json:"busiest_rate"`
	// GapCV is the gaps' standard deviation over their mean: 1 for Poisson arrivals.
	GapCV *float64 `json:"gap_cv"`
	// Burstiness is 1/GapCV², the value of --burstiness that gives gaps of the same spread.
	Burstiness *float64 `json:"burstiness"`
	// Simultaneous is the most requests at one instant.
	Simultaneous int          `json:"simultaneous"`
	Input        Distribution `json:"input_tokens"`
	Output       Distribution `json:"output_tokens"`
	// PrefixReuse is the share of prompt tokens that a cache without a limit would hit.
	PrefixReuse *float64 `json:"prefix_reuse"`
	BlockSize   int      `json:"block_size,omitzero"`
	Warnings    []string `json:"warnings"`
}

// Distribution describes lengths in tokens. Percentiles are interpolated linearly.
type Distribution struct {
	Mean float64 `json:"mean"`
	Min  int     `json:"min"`
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	Max  int     `json:"max"`
}

// Describe summarises the trace at spec.Path.
func Describe(spec loadcore.Workload) (TraceSummary, error) {
	spec.Dataset = Trace
	file, err := dataset.Open(spec, 0)
	if err != nil {
		return TraceSummary{}, err
	}
	defer file.Close()
	summary := TraceSummary{
		Requests: file.Rows, Skipped: file.Skipped, DurationS: file.Span.Seconds(), BlockSize: file.BlockSize, Warnings: file.Notes,
	}
	inputs, outputs := map[int]int{}, map[int]int{}
	var gaps arrivals
	var unsorted []time.Duration
	for row, err := range file.All() {
		if err != nil {
			return summary, err
		}
		inputs[row.Input]++
		outputs[row.Output]++
		if file.Sorted {
			gaps.add(row.At)
		} else {
			unsorted = append(unsorted, row.At)
		}
	}
	slices.Sort(unsorted)
	for _, at := range unsorted {
		gaps.add(at)
	}
	gaps.describe(&summary)
	summary.Input, summary.Output = distribution(inputs, file.Rows), distribution(outputs, file.Rows)
	if file.BlockSize == 0 {
		return summary, nil
	}
	share, err := blockReuse(file, 0, file.All())
	summary.PrefixReuse = &share
	return summary, err
}

// blockReuse takes each prompt to begin with the same overhead tokens, and its blocks to follow.
func blockReuse(file *dataset.File, overhead int, rows iter.Seq2[dataset.Row, error]) (float64, error) {
	var shared reuse
	tokens := 0
	for row, err := range rows {
		if err != nil {
			return 0, err
		}
		ids, err := file.Blocks(row)
		if err != nil {
			return 0, fmt.Errorf("reading hash ids: %w", err)
		}
		shared.addBlocks(shared.add(0, 0, overhead), ids, file.BlockSize, row.Input-overhead)
		tokens += row.Input
	}
	return shared.repeated() / float64(cmp.Or(tokens, 1)), nil
}

// arrivals follows times that come in order.
type arrivals struct {
	count int
	last  time.Duration
	// mean and squares are Welford's running figures for the gaps, in seconds.
	mean, squares           float64
	atOnce, mostAtOnce      int
	inMinute, busiestMinute int
	// recent holds the times of the last 60 seconds.
	recent     []time.Duration
	mostRecent int
}

func (a *arrivals) add(at time.Duration) {
	if a.count > 0 {
		gap := (at - a.last).Seconds()
		shift := gap - a.mean
		a.mean += shift / float64(a.count)
		a.squares += shift * (gap - a.mean)
	}
	if at != a.last {
		a.atOnce = 0
	}
	if at/time.Minute != a.last/time.Minute {
		a.busiestMinute, a.inMinute = max(a.busiestMinute, a.inMinute), 0
	}
	a.count, a.atOnce, a.inMinute, a.last = a.count+1, a.atOnce+1, a.inMinute+1, at
	a.mostAtOnce = max(a.mostAtOnce, a.atOnce)
	old, _ := slices.BinarySearch(a.recent, at-time.Minute+1)
	a.recent = append(a.recent[old:], at)
	a.mostRecent = max(a.mostRecent, len(a.recent))
}

func (a *arrivals) describe(s *TraceSummary) {
	s.Simultaneous = a.mostAtOnce
	if a.last == 0 {
		return
	}
	s.Rate = new(float64(a.count-1) / a.last.Seconds())
	s.BusiestRate = new(max(*s.Rate, float64(a.mostRecent)/60))
	if a.busiestMinute > 0 {
		s.PeakRate = new(float64(a.busiestMinute) / 60)
	}
	if a.count < 3 {
		return
	}
	cv := math.Sqrt(a.squares/float64(a.count-1)) / a.mean
	if s.GapCV = &cv; cv > 0 {
		s.Burstiness = new(1 / (cv * cv))
	}
}

func distribution(counts map[int]int, total int) Distribution {
	lengths := slices.Sorted(maps.Keys(counts))
	ranked := func(rank int) float64 {
		for _, length := range lengths {
			if rank -= counts[length]; rank < 0 {
				return float64(length)
			}
		}
		return float64(lengths[len(lengths)-1])
	}
	percentile := func(p float64) float64 {
		rank, fraction := math.Modf(float64(total-1) * p / 100)
		low := ranked(int(rank))
		return low + (ranked(int(rank)+1)-low)*fraction
	}
	sum := 0
	for length, n := range counts {
		sum += length * n
	}
	return Distribution{
		Mean: float64(sum) / float64(total), Min: lengths[0], Max: lengths[len(lengths)-1],
		P50: percentile(50), P90: percentile(90), P99: percentile(99),
	}
}
