package results

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/binding"
	"github.com/loadline/loadline/internal/plain"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/manifest"
)

func verifyFolder(ctx context.Context, dir string, trust Trust) (*Verified, error) {
	f, err := store.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := checkFiles(f); err != nil {
		return nil, err
	}
	s, err := trust.check(f.Chain)
	if err != nil {
		return nil, err
	}
	s.State, s.Interrupted = string(f.Seal.Verdict.State), !f.Finished
	s.checked("a chain of %s, and the digests of %s", plain.Count(len(f.Chain), "receipt"), plain.Count(f.Files(), "file"))
	if f.Plan == nil {
		return s, nil
	}
	if err := checkPlans(f); err != nil {
		return nil, err
	}
	if f.Plan.Binding != nil {
		s.ManifestSHA256 = f.Plan.Binding.ManifestSHA256
		s.checked("the plan against its manifest")
	}
	requests := 0
	for i := range f.Attempts {
		if err := checkAttempt(ctx, f, &f.Attempts[i]); err != nil {
			return nil, err
		}
		requests += f.Attempts[i].Requests
	}
	s.checked("one outcome for each of %s, and the state of %s", plain.Count(requests, "request"), plain.Count(len(f.Attempts), "attempt"))
	return s, checkReports(f, s)
}

// checkFiles demands a sealed chain, and exactly the files that it anchors.
func checkFiles(f *store.Folder) error {
	if len(f.Problems) > 0 {
		return errors.New(f.Problems[0])
	}
	found, err := f.Inventory()
	switch {
	case err != nil:
		return err
	case len(found.Orphans) > 0:
		return fmt.Errorf("%s has no receipt: it is extra, or %s was truncated", found.Orphans[0], store.ReceiptsFile)
	case f.Torn():
		return fmt.Errorf("%s, line %d is truncated: %w", store.ReceiptsFile, len(f.Chain)+1, errUnsealed(len(f.Chain)))
	case !f.Sealed:
		return fmt.Errorf("%s: %w", store.ReceiptsFile, errUnsealed(len(f.Chain)))
	case len(found.Unfinished) > 0:
		return fmt.Errorf("%s has no receipt: it is extra, or a command that continued this folder was killed or is still running", found.Unfinished[0])
	}
	return f.CheckSeal(found.Others)
}

func errUnsealed(receipts int) error {
	return fmt.Errorf("the chain ends after %s without a seal, so the run is unfinished: it was interrupted, it is still running, or the chain was truncated; "+
		"run the command again with the same --out to finish it", plain.Count(receipts, "receipt"))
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
		if counts(a) && (!named || !slices.Contains(f.Plan.Load.Rates, a.Rate) || a.Run < 1 || a.Run > max(f.Plan.Load.Runs, 1)) {
			return fmt.Errorf("%s leaves out the trial of %s", store.PlanFile(len(f.Plans)), store.AttemptPath(a.Seq, store.AttemptFile))
		}
	}
	return nil
}

func counts(a result.Attempt) bool {
	return a.Purpose == result.Measure && a.Verdict.State == result.Measured
}

// checkBinding holds a plan to its manifest only if it has results: a run that was refused stores the plan that did not fit.
func checkBinding(stored store.StoredPlan, hasResults bool) error {
	if stored.Plan.Binding == nil {
		return nil
	}
	if stored.Manifest == nil {
		return errors.New("it names a manifest that is not stored")
	}
	m, err := manifest.Load(stored.Manifest)
	if err != nil {
		return fmt.Errorf("its manifest is not valid: %w", err)
	}
	if m.SHA256 != stored.Plan.Binding.ManifestSHA256 {
		return fmt.Errorf("it names another manifest than the stored one, %s", m.SHA256)
	}
	if !hasResults {
		return nil
	}
	return binding.Check(m, stored.Plan)
}
