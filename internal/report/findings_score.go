package report

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Analyze computes a folder's report from its records, and words it.
func Analyze(f *store.Folder, o analysis.Options) (*analysis.Report, error) {
	if !(o.Attainment >= 0 && o.Attainment <= 1) {
		return nil, fmt.Errorf("--attainment is a share of requests, above 0 and at most 1, not %v", o.Attainment)
	}
	for _, given := range append(slices.Collect(maps.Values(o.Classes)), *cmp.Or(o.Objectives, &stats.Objectives{})) {
		if err := spec.CheckObjectives(cmp.Or(f.Plan, &spec.Spec{}).Workload, given); err != nil {
			return nil, err
		}
	}
	return scoreFolder(f, func(e analysis.Evidence) *analysis.Report { return analysis.Analyze(e, o) })
}

func scoreFolder(f *store.Folder, analyze func(analysis.Evidence) *analysis.Report) (*analysis.Report, error) {
	if f.Plan == nil {
		return nil, fmt.Errorf("%s holds no plan that can be read, so it has nothing to report%s", f.Dir, inBrackets(strings.Join(f.Problems, "; ")))
	}
	e := analysis.Evidence{Plan: f.Plan, Attempts: f.Attempts, Reader: f, Problems: f.Problems}
	if f.Sealed && f.Seal != nil {
		e.Ending = f.Seal.Verdict
	}
	r := analyze(e)
	Word(r)
	return r, nil
}

// Scorer judges a run's attempts as they end and then gives its report, in
// words, having read each record once. The zero value is ready to use.
type Scorer struct{ scorer analysis.Scorer }

// Judge scores an attempt as it ends. Its only error is one that records gave.
func (s *Scorer) Judge(plan *spec.Spec, a *result.Attempt, records iter.Seq2[loadcore.Record, error], h *stats.Histograms, samples []result.Sample) (*analysis.Trial, error) {
	trial, err := s.scorer.Judge(plan, a, records, h, samples)
	wordTrial(trial)
	return trial, err
}

// Stored scores an attempt that the folder already holds.
func (s *Scorer) Stored(f *store.Folder, a *result.Attempt) (*analysis.Trial, error) {
	h, err := f.Histograms(a)
	if err != nil {
		return nil, err
	}
	return s.Judge(f.Plan, a, f.Records(a), h, nil)
}

// Report is what Analyze gives for the run's folder.
func (s *Scorer) Report(f *store.Folder) (*analysis.Report, error) {
	return scoreFolder(f, s.scorer.Report)
}
