package results

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
)

func verifyFolder(ctx context.Context, dir string, trust Trust) (*Verified, error) {
	f, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := f.CheckSealed(); err != nil {
		return nil, err
	}
	v, err := trust.check(f.Chain)
	if err != nil {
		return nil, err
	}
	v.State, v.Interrupted = string(f.Seal.Verdict.State), !f.Finished
	v.checked("a chain of %s, and the digests of %s", plain.Count(len(f.Chain), "receipt"), plain.Count(f.Files(), "file"))
	if f.Plan == nil {
		return v, nil
	}
	if err := checkPlans(f); err != nil {
		return nil, err
	}
	if f.Plan.Binding != nil {
		v.checked("the plan against its manifest")
		if slices.ContainsFunc(f.Plans, manifestIsMasked) {
			v.unchecked("that the manifest is the one whose digest the plan names: a key was taken out of the stored copy")
		} else {
			v.ManifestSHA256 = f.Plan.Binding.ManifestSHA256
		}
	}
	requests, judged := 0, 0
	for i := range f.Attempts {
		a := &f.Attempts[i]
		if err := checkAttempt(ctx, f, a); err != nil {
			return nil, err
		}
		if requests += a.Requests; a.Method == analysis.Method {
			judged++
		}
	}
	v.checked("one outcome for each of %s", plain.Count(requests, "request"))
	if judged > 0 {
		v.checked("the state of %s", plain.Count(judged, "attempt"))
	}
	if i := slices.IndexFunc(f.Attempts, func(a result.Attempt) bool { return a.Method != analysis.Method }); i >= 0 {
		v.unchecked("the state of %s, sealed by method %d", plain.Count(len(f.Attempts)-judged, "attempt"), f.Attempts[i].Method)
	}
	return v, checkReports(f, v)
}

func checkPlans(f *store.Folder) error {
	for i, stored := range f.Plans {
		ran := slices.ContainsFunc(f.Attempts, func(a result.Attempt) bool { return f.PlanOf(&a) == stored.Plan })
		if err := checkBinding(stored, ran || i == len(f.Plans)-1 && slices.ContainsFunc(f.Attempts, counts)); err != nil {
			return fmt.Errorf("%s: %w", store.PlanFile(i+1), err)
		}
	}
	// A report shows what the last plan names, so a plan that shrank could hide results.
	for _, a := range f.Attempts {
		named := f.Plan.Arm(a.Arm) != nil
		onGrid := slices.Contains(f.Plan.Load.Levels(), a.Level()) && a.Run >= 1 && a.Run <= max(f.Plan.Load.Runs, 1)
		choosesRates := f.Plan.Kind.Steered()
		if counts(a) && (!named || !onGrid && !choosesRates) {
			return fmt.Errorf("%s leaves out the trial of %s", store.PlanFile(len(f.Plans)), store.AttemptPath(a.Seq, store.AttemptFile))
		}
	}
	return nil
}

func counts(a result.Attempt) bool {
	return a.Purpose == result.Measure && a.Verdict.State == result.Measured
}

func manifestIsMasked(stored store.StoredPlan) bool { return redact.Masked(string(stored.Manifest)) }

// checkBinding holds a plan to its manifest only if it has results: a run that was refused stores the plan that did not fit.
func checkBinding(stored store.StoredPlan, hasResults bool) error {
	if stored.Plan.Binding == nil {
		return nil
	}
	if stored.Manifest == nil {
		return errors.New("it names a manifest that is not stored")
	}
	m, err := spec.ParseManifest(stored.Manifest, "")
	if err != nil {
		return fmt.Errorf("its manifest is not valid: %w", err)
	}
	if manifestIsMasked(stored) {
		m.SHA256 = stored.Plan.Binding.ManifestSHA256
	}
	if m.SHA256 != stored.Plan.Binding.ManifestSHA256 {
		return fmt.Errorf("it names another manifest than the stored one, %s", m.SHA256)
	}
	if !hasResults {
		return nil
	}
	return m.Check(stored.Plan)
}
