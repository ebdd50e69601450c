package analysis

import (
	"cmp"
	"iter"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Evidence is what a result folder holds.
type Evidence struct {
	Plan     *spec.Spec
	Attempts []result.Attempt
	Reader
	// Problems name what is damaged or missing.
	Problems []string
	// Ending is the verdict of the seal that ends the folder, if one does.
	Ending result.Verdict
}

// Reader gives what was recorded in each attempt.
type Reader interface {
	Records(*result.Attempt) iter.Seq2[loadcore.Record, error]
	Histograms(*result.Attempt) (*stats.Histograms, error)
	Samples(*result.Attempt) ([]result.Sample, error)
}

// Scorer follows one run, whose objectives never change. It keeps what it has
// read of each attempt, so that the report need not read it again. The zero
// value is ready to use.
type Scorer struct {
	kept  map[int]tally // by Seq
	bytes int
	// observed are shared with the strategy, which keeps them all in any case.
	observed map[int]*capacity.Trial
}

// mostKept bounds the bytes of a Scorer's rows, but for its last attempt's. Later attempts are read twice.
const mostKept = 64 << 20

// Judge is the function Judge, for an attempt that has its place in the folder.
func (s *Scorer) Judge(plan *spec.Spec, a *result.Attempt, records iter.Seq2[loadcore.Record, error], h *stats.Histograms, samples []result.Sample) (*Trial, error) {
	t, err := s.tally(plan, a, records, h)
	if err != nil {
		return nil, err
	}
	// The store adds a record for each request that was lost, so only a whole set is final.
	if _, known := s.observed[a.Seq]; !known && t.rows.len() == a.Requests {
		if s.kept == nil {
			s.kept, s.observed = map[int]tally{}, map[int]*capacity.Trial{}
		}
		if s.observed[a.Seq] = t.observed; s.bytes < mostKept {
			kept := *t
			kept.histograms = nil // they are far larger in memory than on disk
			s.kept[a.Seq], s.bytes = kept, s.bytes+t.rows.arrived.Bytes()+32*len(t.gaps)
		}
	}
	return judge(t, samples), nil
}

func (s *Scorer) tally(plan *spec.Spec, a *result.Attempt, records iter.Seq2[loadcore.Record, error], h *stats.Histograms) (*tally, error) {
	if t, known := s.kept[a.Seq]; known {
		t.plan, t.attempt, t.histograms = plan, a, h
		return &t, nil
	}
	t, err := newTally(plan, a, records, h)
	if err == nil {
		t.observed = cmp.Or(s.observed[a.Seq], t.observed)
	}
	return t, err
}

// Report is Analyze under the run's own objectives.
func (s *Scorer) Report(e Evidence) *Report { return build(e, Options{}, s) }
