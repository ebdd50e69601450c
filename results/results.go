// Package results reads and verifies a result folder that loadline wrote.
//
// It changes nothing. Every figure is computed from the records, and only from
// files that match their receipts.
package results

import (
	"errors"
	"fmt"
	"iter"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
)

// Folder is a result folder as it was when it was opened.
type Folder struct {
	stored *store.Folder
}

// Open reads a result folder, which may be unfinished. It refuses one whose
// evidence is damaged, naming the file, and one of a newer format.
func Open(dir string) (*Folder, error) {
	stored, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	if len(stored.Problems) > 0 {
		return nil, errors.New(stored.Problems[0])
	}
	return &Folder{stored}, nil
}

// Report is a folder's curves. Its fields mean what the keys of the same names in report.json mean.
type Report struct {
	// State is MEASURED if the figures stand, and otherwise FAILED, BLOCKED or INVALID.
	State string
	// Reasons explain any other state. Warnings qualify figures that stand.
	Reasons, Warnings []string
	// Labels, such as "simulated" or "unfinished", must be known before any figure.
	Labels []string
	// Arms are in the order of the plan.
	Arms []Arm
}

// Arm is one engine's curve.
type Arm struct {
	// State is MEASURED if any of its points is.
	Name, State string
	// Peak is the highest goodput, and Capacity the highest offered rate that met
	// the attainment. Each is nil where the curve has none.
	Peak, Capacity *Mark
	// Estimate is the capacity that all its trials imply, which need not be a rate that was offered.
	// It is nil where there is none, and its Interval is nil where it is only AtLeast so much.
	Estimate *Mark
	// Points are those whose figures stand, by rate.
	Points []Point
}

// Mark is a number read off a curve, in requests a second.
type Mark struct {
	// Value is a goodput for a peak, and an offered rate for a capacity.
	Value float64
	// Rate is the offered rate at which it was seen.
	Rate float64
	// AtLeast says that it lies at the edge of the swept range, and QueueGrowing that it is no steady state.
	AtLeast, QueueGrowing bool
	// Interval holds the ends of its 95% interval. It is nil with one run.
	Interval *[2]float64
}

// Point is an arm at one offered rate, pooled over its runs. Rates are in requests a second.
type Point struct {
	Rate float64
	// Runs counts the trials that stand. Offered and Good count the requests of their windows.
	Runs, Offered, Good int
	// Goodput counts the good requests that were scheduled in a window, and Throughput all that completed in it.
	Goodput, Throughput float64
}

// Report computes the curves, which reads every record.
func (f *Folder) Report() (*Report, error) {
	full, err := report.Analyze(f.stored, analysis.Options{})
	if err != nil {
		return nil, err
	}
	r := &Report{State: string(full.State), Reasons: full.Reasons, Warnings: full.Warnings}
	for _, label := range full.Labels {
		r.Labels = append(r.Labels, label.Name)
	}
	for _, from := range full.Arms {
		arm := Arm{Name: from.Name, State: string(from.State), Peak: markOf(from.Peak), Capacity: markOf(from.Capacity)}
		if e := from.Estimate; e != nil {
			if arm.Estimate = (&Mark{Value: e.Rate, Rate: e.Rate, AtLeast: e.AtLeast}); e.High != nil {
				arm.Estimate.Interval = &[2]float64{e.Low, *e.High}
			}
		}
		for _, p := range from.Points {
			if p.Runs > 0 && p.Goodput != nil && p.Throughput != nil {
				arm.Points = append(arm.Points, Point{float64(p.Rate), p.Runs, p.Offered, p.Good, *p.Goodput, *p.Throughput})
			}
		}
		r.Arms = append(r.Arms, arm)
	}
	return r, nil
}

func markOf(m *analysis.Mark) *Mark {
	if m == nil {
		return nil
	}
	mark := &Mark{Value: m.Value, Rate: m.Rate, AtLeast: m.AtLeast, QueueGrowing: m.Growing}
	if m.Interval != nil {
		mark.Interval = &[2]float64{m.Interval.Low, m.Interval.High}
	}
	return mark
}

// Attempt is one try at one repeat of a point. A curve uses only those that are MEASURED, with the purpose "measure".
type Attempt struct {
	// Seq is its place in the folder, from 1.
	Seq int
	// Arm and Rate are its point, and Run the repeat, from 1.
	Arm  string
	Rate float64
	Run  int
	// Purpose is "measure", "search" or "estimate", or for a carry-over "first", "repeat" or "flushed". State is as in Report.
	Purpose, State string
}

// Attempts lists every attempt in the order in which they ran, spoiled ones too.
func (f *Folder) Attempts() []Attempt {
	var attempts []Attempt
	for _, a := range f.stored.Attempts {
		attempts = append(attempts, Attempt{a.Seq, a.Arm, float64(a.Rate), a.Run, string(a.Purpose), string(a.Verdict.State)})
	}
	return attempts
}

// Records streams an attempt's records, one for each scheduled request, in no particular order. An error ends the stream.
func (f *Folder) Records(a Attempt) iter.Seq2[loadcore.Record, error] {
	if a.Seq < 1 || a.Seq > len(f.stored.Attempts) {
		return func(yield func(loadcore.Record, error) bool) {
			yield(loadcore.Record{}, fmt.Errorf("%s has no attempt %d", f.stored.Dir, a.Seq))
		}
	}
	return f.stored.Records(&f.stored.Attempts[a.Seq-1])
}
