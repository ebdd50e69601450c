package coordinator

import (
	"cmp"
	"context"
	"fmt"

	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/progress"
	"github.com/loadline/loadline/internal/spec"

	"github.com/loadline/loadline/internal/binding"
)

// DraftManifest asks each server what it is, and returns a manifest of the sweep
// for a file in the folder dir. What only the operator knows is left as TODO,
// unless e.Metadata gives it. It sends no load and stores nothing.
func DraftManifest(ctx context.Context, e Experiment, o Options, dir string) ([]byte, error) {
	o.Dir = ""
	s, err := newSession(spec.Sweep, e, o)
	if err != nil {
		return nil, err
	}
	defer s.prompts.Close()
	s.display = progress.New(o.Progress)
	defer s.display.Close()
	err = s.withFleet(ctx, func(ctx context.Context) error {
		due, err := s.dueArms(nil)
		if err == nil {
			_, err = preflight.Inspect(ctx, s.preflightConfig(), due)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.plan.Load.NumPrompts = cmp.Or(s.plan.Load.NumPrompts, s.defaultWindow())
	return binding.Draft(s.plan, dir)
}

// declared is the base of a run from a manifest. On a folder that holds trials,
// a new manifest may add arms, rates and repeats, and change nothing else.
func (r *resolved) declared(e *Experiment, dir string) (*overlay, error) {
	declaration, err := binding.Read(e.ManifestFile)
	if err != nil {
		return nil, err
	}
	r.manifest, r.manifestText = declaration.Sweep, declaration.Data
	o := &overlay{plan: declaration.Plan, authority: "the manifest"}
	if !r.frozen {
		return o, nil
	}
	stored := r.stored.Plan.Binding
	if stored == nil {
		return nil, fmt.Errorf("%s was measured without a manifest, and one cannot be declared afterwards; choose another --out", dir)
	}
	declared := declaration.Plan
	for path, identity := range stored.Declared {
		if declared.Binding.Declared[path] != identity {
			return nil, fmt.Errorf("the manifest stored in %s declares %s as %q, and this one as %q; choose another --out",
				dir, path, identity, declared.Binding.Declared[path])
		}
	}
	if o.plan, err = clonePlan(r.stored.Plan); err != nil {
		return nil, err
	}
	o.plan.Binding, o.plan.Workload.Path = declared.Binding, declared.Workload.Path
	growth := Experiment{Runs: declared.Load.Runs, Metadata: declared.Metadata}
	for _, arm := range declared.Arms {
		growth.Arms = append(growth.Arms, Arm{Name: arm.Name, Endpoints: arm.Endpoints, Model: arm.Model})
	}
	for _, rate := range declared.Load.Rates {
		growth.Rates = append(growth.Rates, float64(rate))
	}
	// checkManifest finds any other difference between the stored plan and the manifest.
	return o, (&overlay{plan: o.plan, authority: "the plan stored in " + dir, growable: true}).apply(&growth)
}

// checkManifest refuses a plan, with all that its servers revealed, that departs from the manifest.
func (r *resolved) checkManifest() error {
	if r.manifest == nil {
		return nil
	}
	return binding.Check(r.manifest, r.plan)
}
