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
	before := 0
	if r.stored != nil {
		before = len(r.stored.Attempts)
	}
	attempts := len(r.writer.Folder().Attempts)
	seal := store.Seal{Finished: cause == nil && !r.cutShort, Verdict: result.Verdict{State: result.Measured}}
	refused := r.frozen && cause != nil && !r.writer.Changed()
	switch {
	case refused:
		// Nothing was added, so what the folder holds stands as it did.
		seal.Finished = r.stored.Finished
		seal.Verdict.Warnings = []string{fmt.Sprintf("a later command could not add to this sweep: %v", cause)}
	case errors.Is(cause, context.Canceled):
		if attempts == 0 {
			seal.Verdict = result.Verdict{State: result.Invalid, Reasons: []string{"interrupted before the first trial ended"}}
		}
	case cause != nil:
		seal.Verdict = result.Verdict{State: result.StateOf(cause), Reasons: []string{cause.Error()}}
	}
	figures, err := r.writeSeal(seal, !refused)
	if err != nil {
		return Result{State: result.Invalid}, errors.Join(cause, fmt.Errorf("sealing %s: %w", r.options.Dir, err))
	}
	ended := Result{figures.State, report.Source{Path: r.options.Dir, Head: r.writer.Folder().Head, Report: figures}, attempts > before}
	if cause != nil {
		ended.State = result.StateOf(cause)
	}
	return ended, cause
}

func (r *runner) writeSeal(seal store.Seal, withPlan bool) (*analysis.Report, error) {
	if withPlan {
		if err := r.writer.AddPlan(r.plan); err != nil {
			return nil, err
		}
	}
	figures, err := r.scorer.Report(r.writer.Folder().Sealing(seal))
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
