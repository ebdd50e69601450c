package coordinator

import (
	"context"
	"io"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/loadcore"
)

// Result says how a run ended. The figures are in its folder.
type Result struct {
	// State is MEASURED, FAILED, BLOCKED or INVALID.
	State string
	// Head is the hash of the receipt that sealed the folder; "" if nothing was stored.
	Head string
}

func run(ctx context.Context, kind spec.Kind, e Experiment, o Options) (Result, error) {
	ended, err := study.Run(ctx, e.request(kind), o.study())
	return Result{State: string(ended.State), Head: ended.Head}, err
}

// Bench measures one arm at one rate, once. Its figures divide by the time
// until its last request has ended. It never tries again.
//
// The error is what stopped the run early; an attempt that ran and was INVALID
// shows only in the result. Unless the run was refused, the folder is sealed either way.
func Bench(ctx context.Context, e Experiment, o Options) (Result, error) {
	return run(ctx, spec.Bench, e, o)
}

// Carryover measures how much a warm prefix cache flatters an arm. It sends one
// load on a cold cache, again without a flush, and again after one. It needs a
// flush route, and returns as Bench does.
func Carryover(ctx context.Context, e Experiment, o Options) (Result, error) {
	e.Runs = 1
	return run(ctx, spec.Carryover, e, o)
}

// Sweep draws each arm's curve of goodput against offered load, in steady state.
//
// If o.Dir holds a sweep, Sweep continues it: it runs the trials that are still
// missing, with any arms, rates or repeats that e adds. It returns as Bench does.
func Sweep(ctx context.Context, e Experiment, o Options) (Result, error) {
	return run(ctx, spec.Sweep, e, o)
}

// DryRun writes every step that Sweep would take. It sends nothing and stores nothing.
func DryRun(w io.Writer, e Experiment, o Options) error {
	return study.DryRun(w, e.request(spec.Sweep), o.study())
}

// DraftManifest asks each server what it is, and returns a manifest of the sweep
// for a file in the folder dir. What only the operator knows is left as TODO,
// unless e.Metadata gives it. It sends no load and stores nothing.
func DraftManifest(ctx context.Context, e Experiment, o Options, dir string) ([]byte, error) {
	return study.DraftManifest(ctx, e.request(spec.Sweep), o.study(), dir)
}

// PlannedWorkload returns the workload that Sweep would take from the manifest
// or the stored plan, or nil if it has neither.
func PlannedWorkload(e Experiment, o Options) (*loadcore.Workload, error) {
	return study.PlannedWorkload(e.request(spec.Sweep), o.study())
}
