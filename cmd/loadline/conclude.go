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

// conclude prints the report of a run, and returns what decides the exit code.
// A run that added no figure gets its one message and no report.
func (c *console) conclude(ctx context.Context, dir, format string, began time.Time, outcome coordinator.Result, cause error) error {
	if outcome.Head == "" {
		return cause
	}
	run, err := report.OpenFolder(dir, analysis.Options{})
	if err != nil {
		return err
	}
	if cause != nil && format == "text" && !run.RanSince(began) {
		return cause
	}
	if err := report.WriteAll(c.stdout, format, []report.Source{run}, report.Options{Terminal: c.terminal()}); err != nil {
		return err
	}
	fmt.Fprintf(c.stderr, "charts: %s\n", filepath.Join(dir, store.ReportHTML))
	if kind := run.Report.Kind; ctx.Err() != nil && kind.Steady() {
		fmt.Fprintf(c.stderr, "resume: loadline %s --out %s\n", kind, dir)
	}
	if cause != nil {
		return cause
	}
	return exitFor(result.State(outcome.State))
}
