package study

import (
	"errors"
	"fmt"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
)

// likeBaseline is the base of a study that is to be compared with a stored one: its workload, rates
// and phases, so that each run has the arrivals of the baseline's. Without arms of its own it has those too.
func (r *resolved) likeBaseline() (*spec.Overlay, error) {
	dir := r.request.Baseline
	folder, err := store.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("--baseline: %w", err)
	}
	plan, _, err := folder.Resume(r.secrets)
	switch {
	case err != nil:
		return nil, err
	case r.request.ManifestFile != "":
		return nil, errors.New("--baseline and --manifest both say what to measure; give one, and compare with `loadline report --baseline`")
	case len(folder.Problems) > 0:
		return nil, fmt.Errorf("the baseline %s is damaged: %s", dir, folder.Problems[0])
	case plan == nil || len(folder.Attempts) == 0 || plan.Kind.Grid() && len(plan.Load.Levels()) == 0:
		return nil, fmt.Errorf("the baseline %s is unfinished; resume it first", dir)
	case plan.Kind != r.request.Kind:
		return nil, fmt.Errorf("the baseline %s is a %s; compare it with another", dir, plan.Kind)
	}
	plan.Binding, plan.Metadata, plan.Redone = nil, nil, nil
	for i := range plan.Arms {
		arm := &plan.Arms[i]
		arm.Servers, arm.Cohort = nil, 0
	}
	if len(r.request.Arms) > 0 {
		plan.Arms = []spec.Arm{}
	}
	return &spec.Overlay{Base: plan, Authority: "the baseline " + dir, Growable: true}, nil
}
