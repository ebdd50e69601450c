package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/study"
)

// conclude prints the report of a run, and returns what decides the exit code.
// A run that added no figure gets its one message and no report.
func (c *console) conclude(ctx context.Context, output outputFlags, ended study.Result, cause error) error {
	if ended.Report == nil || cause != nil && output.Format == "text" && !ended.Attempted {
		return cause
	}
	if err := report.WriteAll(c.stdout, output.Format, []report.Source{ended.Source}, report.Options{Terminal: c.terminal(), Full: output.Full}); err != nil {
		return err
	}
	fmt.Fprintf(c.stderr, "charts: %s\n", filepath.Join(ended.Path, store.ReportHTML))
	if kind := ended.Report.Kind; ctx.Err() != nil && kind.Launched() {
		fmt.Fprintf(c.stderr, "resume: the same command, with --out %s\n", ended.Path)
	} else if ctx.Err() != nil && kind.Steady() {
		fmt.Fprintf(c.stderr, "resume: loadline %s --out %s\n", kind, ended.Path)
	}
	if cause != nil {
		return cause
	}
	return exitFor(ended.State)
}
