package study

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
)

// seal ends the folder's chain with the reports and the verdict. cause is what stopped the command early, if anything.
func (r *runner) seal(cause error) (Result, error) {
	seal := store.Seal{Finished: cause == nil && !r.cutShort, Verdict: result.Verdict{State: result.Measured}}
	switch {
	case errors.Is(cause, context.Canceled):
		if !r.frozen && !r.attempted {
			seal.Verdict = result.Verdict{State: result.Invalid, Reasons: []string{"interrupted before the first trial ended"}}
		}
	case cause != nil:
		seal.Verdict = result.Verdict{State: result.StateOf(cause), Reasons: []string{cause.Error()}}
	}
	// A manifest's run has a receipt whatever becomes of it, and so has an engine that failed.
	if state := seal.Verdict.State; !r.frozen && !r.writer.Changed() && r.manifest == nil && cause != nil && state != result.Failed && !errors.Is(cause, context.Canceled) {
		if errors.Is(cause, errOverBudget) {
			return Result{State: state}, fmt.Errorf("--time-budget %v ran out before the first trial; allow more time", r.options.TimeBudget)
		}
		return Result{State: state}, cause
	}
	figures, err := r.writeSeal(seal, cause)
	if err != nil {
		return Result{State: result.Invalid}, errors.Join(cause, fmt.Errorf("sealing %s: %w", r.options.Dir, err))
	}
	ended := Result{State: figures.State, Attempted: r.attempted}
	ended.Path, ended.Head, ended.Report = r.options.Dir, r.writer.Folder().Head, figures
	if cause != nil {
		ended.State = result.StateOf(cause)
	}
	return ended, cause
}

// writeSeal leaves a folder as it was if this command was refused, or had nothing to add.
func (r *runner) writeSeal(seal store.Seal, cause error) (*analysis.Report, error) {
	if !r.frozen || r.attempted || cause == nil && !r.cutShort {
		if err := r.storePlan(); err != nil {
			return nil, err
		}
	}
	folder := r.writer.Folder()
	// An interrupt may have come after the last trial.
	finishes := seal.Finished && !folder.Finished && len(r.request.Arms) == 0
	if r.frozen && !r.writer.Changed() && !finishes {
		return r.scorer.Report(folder)
	}
	figures, err := r.scorer.Report(folder.Sealing(seal))
	if err != nil {
		return nil, err
	}
	seal.Derived = map[string][]byte{}
	for name, format := range map[string]string{store.ReportJSON: "json", store.ReportHTML: "html"} {
		var page bytes.Buffer
		if err := report.Write(&page, format, figures, report.Options{}); err != nil {
			return nil, err
		}
		seal.Derived[name] = page.Bytes()
	}
	_, err = r.writer.Seal(seal)
	return figures, err
}
