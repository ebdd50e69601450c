package study

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/capacity"
	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// resolved is a request with every setting decided that needs no server.
type resolved struct {
	request Request
	options Options
	plan    *spec.Spec
	prompts prompts
	// stored is the folder that is being continued, or nil.
	stored *store.Folder
	// frozen says that trials have run under the stored plan, which therefore binds.
	frozen bool
	fixed  fixed
	// manifest is nil for an unbound run. manifestText is nil where the stored one is carried on.
	manifest                     *spec.Manifest
	manifestText, storedManifest []byte
	secrets                      redact.Secrets
}

// resolve reads files but sends nothing. The caller closes the prompts.
func resolve(request Request, options Options) (*resolved, error) {
	r := &resolved{request: request, options: options}
	if err := r.options.complete(); err != nil {
		return nil, err
	}
	given := request.Given
	overlay, err := r.base()
	if err != nil {
		return nil, err
	}
	r.plan = overlay.Base
	if given.Arms, err = r.givenArms(); err != nil {
		return nil, err
	}
	if err := r.matchSettings(given.Arms); err != nil {
		return nil, err
	}
	if err = r.openClasses(&given.Spec); err != nil {
		return nil, err
	}
	if err = overlay.Apply(given); err == nil {
		err = r.complete()
	}
	if err != nil {
		return nil, errors.Join(err, r.prompts.Close())
	}
	return r, nil
}

// base chooses what the request is laid over: the stored plan, the manifest's, or the defaults.
func (r *resolved) base() (*spec.Overlay, error) {
	dir, kind := r.options.Dir, r.request.Kind
	// The stored plan may need a key that the manifest holds.
	if err := r.readManifest(); err != nil {
		return nil, err
	}
	r.gatherKeys()
	stored, err := r.storedPlan()
	switch {
	case err != nil:
		return nil, err
	case r.frozen && !stored.Kind.Steady():
		return nil, fmt.Errorf("%s already holds a %s, which cannot be continued; choose another --out", dir, stored.Kind)
	case r.frozen && stored.Kind != kind:
		return nil, fmt.Errorf("%s already holds a %s, which only `loadline %[2]s` continues; choose another --out", dir, stored.Kind)
	case r.request.Baseline != "" && !r.frozen:
		return r.likeBaseline()
	case r.request.ManifestFile != "":
		return r.declared(stored)
	case !r.frozen && (stored == nil || stored.Kind != kind || len(r.request.Arms) > 0):
		return &spec.Overlay{Base: spec.Default(kind)}, nil
	case stored.Binding != nil:
		r.manifest, err = spec.ParseManifest(r.storedManifest, "")
		return &spec.Overlay{Base: stored, Authority: "the manifest stored in " + dir}, err
	case r.frozen:
		return &spec.Overlay{Base: stored, Authority: "the plan stored in " + dir, Growable: true}, nil
	}
	// Nothing was measured under it, so it is only a default.
	return &spec.Overlay{Base: stored}, nil
}

// gatherKeys finds the keys of the headers, the request and the manifest.
func (r *resolved) gatherKeys() {
	given, _ := jsonio.Marshal(r.request.Spec) // what cannot be encoded cannot be stored either
	keys := cmp.Or(r.options.Keys, new(redact.Filter))
	own := slices.AppendSeq(slices.Collect(maps.Values(r.request.Headers)), maps.Values(r.request.ClassHeaders))
	keys.Add(redact.Of(append(own, r.options.Header)...).With(string(given), string(r.manifestText)))
	r.secrets = keys.Secrets()
}

// storedPlan is a copy of the folder's latest plan, or nil.
func (r *resolved) storedPlan() (plan *spec.Spec, err error) {
	dir := r.options.Dir
	if _, err := os.Stat(filepath.Join(dir, store.ReceiptsFile)); dir == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if r.stored, err = store.Open(dir); err != nil {
		return nil, err
	}
	if len(r.stored.Problems) > 0 {
		return nil, fmt.Errorf("%s is damaged and cannot be continued: %s", dir, r.stored.Problems[0])
	}
	r.frozen = len(r.stored.Attempts) > 0
	plan, r.storedManifest, err = r.stored.Resume(r.secrets)
	return plan, err
}

// givenArms are the request's arms, with their endpoints as base URLs.
func (r *resolved) givenArms() ([]spec.Arm, error) {
	arms := slices.Clone(r.request.Arms)
	for i, arm := range arms {
		if len(arm.Endpoints) == 0 {
			return nil, fmt.Errorf("arm %q has no endpoint", arm.Name)
		}
		if name := r.request.Engines[arm.Name]; name != "" && !slices.Contains(engine.Names(), name) {
			return nil, fmt.Errorf("unknown engine %q; use one of %s", name, strings.Join(engine.Names(), ", "))
		}
		for _, urls := range []string{arm.MetricsURL, arm.FlushURL} {
			if _, err := spec.ParseURLs(urls); urls != "" && err != nil {
				return nil, err
			}
		}
		arms[i].Endpoints = nil
		for _, endpoint := range arm.Endpoints {
			base, err := spec.ParseURL(endpoint)
			if err != nil {
				return nil, err
			}
			if slices.Contains(arms[i].Endpoints, base) {
				return nil, fmt.Errorf("arm %q lists %s twice", arm.Name, base)
			}
			arms[i].Endpoints = append(arms[i].Endpoints, base)
		}
	}
	return arms, nil
}

func (r *resolved) openPrompts() (*workload.Source, error) {
	var planned, given *loadcore.Workload
	if r.plan.Arms != nil {
		planned = &r.plan.Workload
	}
	if w := &r.request.Workload; w.Dataset != "" || w.Path != "" {
		given = w
	} else if over := r.request.WorkloadOver; over != nil {
		var err error
		if given, err = over(planned); err != nil {
			return nil, err
		}
	}
	opener := workload.Opener{EitherRoute: r.request.Load.Path == ""}
	if load := &r.request.Load; r.plan.Kind.Verbatim() && load.NumPrompts+r.plan.Load.NumPrompts+len(load.Users) == 0 {
		opener.WholeTrace = spec.MostPrompts
	}
	return opener.Open(*cmp.Or(given, &r.plan.Workload))
}

func (r *resolved) complete() error {
	plan, given := r.plan, &r.request.Load
	if err := plan.Check(); err != nil {
		return err
	}
	if len(plan.Arms) == 0 {
		return result.Errorf(result.Blocked, "there is no engine to measure; name one with --arm NAME=URL")
	}
	if plan.Kind.Steady() && plan.Load.MaxConcurrency > 0 && !r.options.AllowClosedLoop && r.manifest == nil && (given.MaxConcurrency > 0 || !r.frozen) {
		return errors.New("--max-concurrency holds requests back when the engine is slow, which hides the overload that a sweep looks for; " +
			"leave it out, or pass --allow-closed-loop")
	}
	for name := range r.request.Headers {
		if plan.Arm(name) == nil {
			return fmt.Errorf("--arm-key or --arm-header names %.40q, which is no arm of this study", name)
		}
	}
	if plan.Kind.Steered() && plan.Strictest().Empty() {
		return result.Errorf(result.Blocked, "a capacity needs objectives; give them in milliseconds, such as --goodput ttft:500 tpot:50")
	}
	for i, arm := range plan.Arms {
		// An estimate goes on if it ran out of time, or has a new goal.
		if (r.names(arm.Name) || len(r.request.Arms) == 0) && (arm.Stopped == string(capacity.OutOfTime) || r.request.Goal != (spec.Goal{}) || !r.frozen) {
			plan.Arms[i].Stopped = ""
		}
	}
	if err := r.markRedone(); err != nil {
		return err
	}
	if !r.frozen {
		plan.Created, plan.Build = time.Now().UTC(), spec.CurrentBuild()
		plan.Fit, plan.Warnings = workload.Fit{}, nil
	}
	if !r.frozen && r.request.Baseline == "" {
		plan.Protocol.Sizing, plan.Protocol.Searched, plan.Protocol.MostLeadIn = nil, false, 0
	} else if !r.frozen {
		warnOfCutLeadIns(plan)
	}
	if plan.Kind.Staged() {
		plan.Protocol.Flush = "require"
	}
	if !plan.Kind.Steady() {
		r.options.TimeBudget, r.options.Retries = 0, 0
	}
	plan.Load.Path = cmp.Or(plan.Load.Path, workload.API(plan.Workload).Path)
	r.fixed = fixed{
		window: plan.Load.NumPrompts > 0,
		leadIn: plan.Protocol.RefillPrompts != nil || r.manifest != nil,
		runs:   given.Runs > 0 || r.frozen || r.manifest != nil,
	}
	return nil
}

// startingHistory is what a strategy knows before this command has measured anything.
// Engines take turns on the same GPUs, so a continued study measures only the arms that it names.
func (r *resolved) startingHistory(attempts []result.Attempt) (history, error) {
	h := history{
		plan: r.plan, fixed: r.fixed, budget: r.options.TimeBudget, idle: map[string]time.Duration{}, estimates: map[evidence]capacity.Result{},
		resume: fmt.Sprintf("loadline %s --out %s", r.plan.Kind, r.options.Dir),
	}
	for _, a := range attempts {
		if h.earlier = append(h.earlier, finding{Trial: a.Trial, state: a.Verdict.State, sent: a.Requests > 0}); slices.Contains(r.plan.Redone, a.Seq) {
			h.earlier[len(h.earlier)-1].state = result.Invalid
		}
	}
	var due []string
	for _, arm := range r.plan.Arms {
		h.due = []string{arm.Name}
		if r.frozen && (!r.names(arm.Name) && len(r.request.Arms) > 0 || arm.Stopped != "" || len(r.plan.Load.Levels()) > 0 && len(h.pending()) == 0) {
			continue
		}
		for _, name := range due {
			if other := r.plan.Arm(name); arm.Cohort != other.Cohort && slices.ContainsFunc(arm.Endpoints, func(e string) bool { return slices.Contains(other.Endpoints, e) }) {
				return h, fmt.Errorf("%s and %s took turns at one address; say which is running now with --arm NAME=URL", other.Name, arm.Name)
			}
		}
		due = append(due, arm.Name)
	}
	h.due = due
	return h, nil
}
