package study

import (
	"context"
	"errors"
	"fmt"

	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/spec"
)

// DraftManifest asks each server what it is, and returns a manifest of the sweep
// for a file in the folder dir. What only the operator knows is left as TODO,
// unless the metadata gives it. It sends no load and stores nothing.
func DraftManifest(ctx context.Context, request Request, options Options, dir string) ([]byte, error) {
	options.Dir = ""
	r, err := newRunner(request, options)
	if err != nil {
		return nil, err
	}
	defer r.close()
	err = r.withAgents(ctx, func(ctx context.Context) error {
		var err error
		if r.history, err = r.startingHistory(nil); err != nil {
			return err
		}
		return r.preflight(ctx, preflight.Inspect, r.dueArms())
	})
	if err != nil {
		return nil, err
	}
	r.settleWindow()
	draft, err := spec.DraftManifest(r.plan, dir)
	// Blotting a key out would leave a manifest that cannot run.
	if text := string(draft); r.secrets.With(text).Mask(text) != text {
		return nil, errors.New("the manifest would hold a key, from a URL's query or a request's fields; pass the key with --arm-key or --header")
	}
	return draft, err
}

func (r *resolved) readManifest() (err error) {
	if r.request.ManifestFile == "" {
		return nil
	}
	if r.manifest, err = spec.ReadManifest(r.request.ManifestFile); err == nil {
		r.manifestText = r.manifest.JSON
	}
	return err
}

// declared is the base of a run from a manifest. On a folder that holds trials,
// a new manifest may add arms, rates and repeats, and change nothing else.
func (r *resolved) declared(stored *spec.Spec) (*spec.Overlay, error) {
	declared, dir := r.manifest.Spec(), r.options.Dir
	if !r.frozen {
		return &spec.Overlay{Base: declared, Authority: "the manifest"}, nil
	}
	if stored.Binding == nil {
		return nil, fmt.Errorf("%s was measured without a manifest, and one cannot be declared afterwards; choose another --out", dir)
	}
	for path, identity := range stored.Binding.Declared {
		if declared.Binding.Declared[path] != identity {
			return nil, fmt.Errorf("the manifest stored in %s declares %s as %q, and this one as %q; choose another --out",
				dir, path, identity, declared.Binding.Declared[path])
		}
	}
	stored.Binding, stored.Workload.Path = declared.Binding, declared.Workload.Path
	// checkManifest finds any other difference between the stored plan and the manifest.
	growth := spec.Overlay{Base: stored, Authority: "the plan stored in " + dir, Growable: true}
	return &spec.Overlay{Base: stored, Authority: "the manifest"}, growth.Apply(spec.Given{Spec: spec.Spec{
		Arms: declared.Arms, Workload: stored.Workload, Classes: declared.Classes, Metadata: declared.Metadata, Load: spec.Load{Runs: declared.Load.Runs, Rates: declared.Load.Rates, Users: declared.Load.Users},
	}})
}

// checkManifest refuses a plan, with all that its servers revealed, that departs from the manifest.
func (r *resolved) checkManifest() error {
	if r.manifest == nil {
		return nil
	}
	return r.manifest.Check(r.plan)
}
