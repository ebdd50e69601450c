package report

import (
	"iter"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Analyze computes a folder's report from its records, and words it.
func Analyze(f *store.Folder, o analysis.Options) (*analysis.Report, error) {
	return analysis.Analyze(f, o)
}

// Scorer follows one run. The zero value is ready to use.
type Scorer struct{}

// Judge scores an attempt as it ends.
func (s *Scorer) Judge(plan *spec.Spec, a *result.Attempt, records iter.Seq2[loadcore.Record, error], h *stats.Histograms, samples []result.Sample) (*analysis.Trial, error) {
	return analysis.Judge(plan, a, records, h, samples)
}

// Stored scores an attempt that the folder already holds.
func (s *Scorer) Stored(f *store.Folder, a *result.Attempt) (*analysis.Trial, error) {
	h, err := f.Histograms(a)
	if err != nil {
		return nil, err
	}
	return s.Judge(f.Plan, a, f.Records(a), h, nil)
}

// Report is the folder's report.
func (s *Scorer) Report(f *store.Folder) (*analysis.Report, error) {
	return Analyze(f, analysis.Options{})
}
