package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/loadline/loadline/coordinator"
	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
)

func analyze(dir string) (*store.Folder, *analysis.Report, error) {
	folder, err := store.Open(dir)
	if err != nil {
		return nil, nil, err
	}
	figures, err := report.Analyze(folder, analysis.Options{})
	return folder, figures, err
}

// conclude prints the report of a run, and returns what decides the exit code.
// A run that added no figure gets its one message and no report.
func (c *console) conclude(ctx context.Context, dir, format string, began time.Time, outcome coordinator.Result, cause error) error {
	if outcome.Head == "" {
		return cause
	}
	folder, figures, err := analyze(dir)
	if err != nil {
		return err
	}
	attempts := folder.Attempts
	if cause != nil && format == "text" && (len(attempts) == 0 || attempts[len(attempts)-1].Started.Before(began)) {
		return cause
	}
	if err := report.WriteAll(c.stdout, format, []report.Source{{Path: dir, Head: outcome.Head, Report: figures}}, c.reportOptions()); err != nil {
		return err
	}
	fmt.Fprintf(c.stderr, "charts: %s\n", filepath.Join(dir, store.ReportHTML))
	if ctx.Err() != nil && figures.Kind.Steady() {
		fmt.Fprintf(c.stderr, "resume: loadline sweep --out %s\n", dir)
	}
	if cause != nil {
		return cause
	}
	return exitFor(result.State(outcome.State))
}
