package analysis

import (
	"iter"
	"time"
)

// timeOf is one of a row's times, if it has it.
type timeOf func(*row) (time.Duration, bool)

func ttftOf(r *row) (time.Duration, bool)    { return r.ttft, r.ending == completed && !r.whole }
func tpotOf(r *row) (time.Duration, bool)    { return r.tpot, r.hasTPOT }
func e2elOf(r *row) (time.Duration, bool)    { return r.e2el, r.ending == completed }
func sendLagOf(r *row) (time.Duration, bool) { return r.sendLag, r.wasSent }
func delayOf(r *row) (time.Duration, bool)   { return r.delay, r.wasSent }

// timesOf collects one time of each row that has it, of which there are at most so many.
func timesOf(rows iter.Seq[*row], most int, of timeOf) times {
	samples := make(times, 0, most)
	for r := range rows {
		if d, ok := of(r); ok {
			samples.add(d)
		}
	}
	return samples
}

// groups divide rows without holding them: each figure takes a pass of its own.
type groups struct {
	rows   iter.Seq2[int, *row] // each with its group
	counts []counts
}

type counts struct{ offered, completed, good int }

// newGroups leaves out a row whose group is not among the n.
func newGroups(n int, rows iter.Seq2[int, *row]) groups {
	g := groups{counts: make([]counts, n), rows: func(yield func(int, *row) bool) {
		rows(func(i int, r *row) bool { return i < 0 || i >= n || yield(i, r) })
	}}
	for i, r := range g.rows {
		c := &g.counts[i]
		c.offered, c.completed, c.good = c.offered+1, c.completed+one(r.ending == completed), c.good+one(r.good)
	}
	return g
}

// groupWindows divides the rows of the windows. groupOf is given the position of a row's tally.
func groupWindows(n int, tallies []*tally, groupOf func(int, *row) int) groups {
	return newGroups(n, func(yield func(int, *row) bool) {
		for at, t := range tallies {
			for r := range t.rows.all {
				if r.phase == window && !yield(groupOf(at, r), r) {
					return
				}
			}
		}
	})
}

// distributions has a nil for each group in which no row has that time.
func (g groups) distributions(of timeOf) []*Distribution {
	samples, each := make([]times, len(g.counts)), make([]*Distribution, len(g.counts))
	for i, c := range g.counts {
		samples[i] = make(times, 0, c.offered)
	}
	for i, r := range g.rows {
		if d, ok := of(r); ok {
			samples[i].add(d)
		}
	}
	for i := range each {
		each[i] = samples[i].summary()
	}
	return each
}

// blockOf is the block of the kth of n rows, when they are cut into equal ones: block b starts at row b*n/blocks.
func blockOf(k, n, blocks int) int { return ((k+1)*blocks - 1) / n }
