package analysis

import (
	"iter"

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
	kept map[int]tally // by Seq
	rows int
}

// mostRowsKept bounds a Scorer's memory at about 250 MB. Later attempts are read twice.
const mostRowsKept = 2 << 20

// Judge is the function Judge, for an attempt that has its place in the folder.
func (s *Scorer) Judge(plan *spec.Spec, a *result.Attempt, records iter.Seq2[loadcore.Record, error], h *stats.Histograms, samples []result.Sample) (*Trial, error) {
	t, err := s.tally(plan, a, records, h)
	if err != nil {
		return nil, err
	}
	// The store adds a record for each request that was lost, so only a whole set is final.
	if _, known := s.kept[a.Seq]; !known && len(t.rows) == a.Requests && s.rows < mostRowsKept {
		if s.kept == nil {
			s.kept = map[int]tally{}
		}
		kept := *t
		kept.histograms = nil // they are far larger in memory than on disk
		s.kept[a.Seq], s.rows = kept, s.rows+len(t.rows)+len(t.gaps)
	}
	return judge(t, samples), nil
}

func (s *Scorer) tally(plan *spec.Spec, a *result.Attempt, records iter.Seq2[loadcore.Record, error], h *stats.Histograms) (*tally, error) {
	t, known := s.kept[a.Seq]
	if !known {
		return newTally(plan, a, records, h)
	}
	t.plan, t.attempt, t.histograms = plan, a, h
	return &t, nil
}

// Report is Analyze under the run's own objectives.
func (s *Scorer) Report(e Evidence) *Report { return build(e, Options{}, s) }
