package coordinator

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
)

// storePlan adds the plan to the folder, unless the folder's latest plan already says the same.
func (s *session) storePlan() error {
	s.plan.Format = result.Format
	now, err := jsonio.Marshal(s.plan)
	if err != nil {
		return err
	}
	before, err := jsonio.Marshal(s.writer.Folder().Plan)
	if err != nil {
		return err
	}
	if !bytes.Equal(before, now) {
		clone, err := clonePlan(s.plan)
		if err != nil {
			return err
		}
		if err := s.writer.AddPlan(clone); err != nil {
			return err
		}
	}
	s.planStored = true
	return nil
}

// seal ends the folder's chain with the reports and the verdict. cause is what stopped the command early, if anything.
func (s *session) seal(cause error) (Result, error) {
	seal := store.Seal{Finished: cause == nil && !s.cutShort, Verdict: result.Verdict{State: result.Measured}}
	switch {
	case s.frozen && !s.planStored && cause != nil:
		// Nothing was added, so what the folder holds stands as it did.
		seal.Finished = s.stored.Finished
		seal.Verdict.Warnings = []string{fmt.Sprintf("a later command could not add to this sweep: %v", cause)}
	case errors.Is(cause, context.Canceled):
		if len(s.writer.Folder().Attempts) == 0 {
			seal.Verdict = result.Verdict{State: result.Invalid, Reasons: []string{"interrupted before the first trial ended"}}
		}
	case cause != nil:
		seal.Verdict = result.Verdict{State: result.StateOf(cause), Reasons: []string{cause.Error()}}
	}
	head, state, err := s.writeSeal(seal)
	if err != nil {
		return Result{State: string(result.Invalid)}, errors.Join(cause, fmt.Errorf("sealing %s: %w", s.options.Dir, err))
	}
	if cause != nil {
		state = result.StateOf(cause)
	}
	return Result{State: string(state), Head: head}, cause
}

func (s *session) writeSeal(seal store.Seal) (head string, state result.State, err error) {
	if !s.frozen && !s.planStored {
		if err := s.storePlan(); err != nil {
			return "", "", err
		}
	}
	figures, err := s.scorer.Report(s.writer.Folder().Sealing(seal))
	if err != nil {
		return "", "", err
	}
	seal.Derived = map[string][]byte{}
	for name, format := range map[string]string{store.ReportJSON: "json", store.ReportHTML: "html"} {
		var page bytes.Buffer
		if err := report.Write(&page, format, figures, report.Options{}); err != nil {
			return "", "", err
		}
		seal.Derived[name] = page.Bytes()
	}
	head, err = s.writer.Seal(seal)
	return head, figures.State, err
}
