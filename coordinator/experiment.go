package coordinator

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/buildinfo"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/schedule"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/manifest"
)

const defaultNumPrompts = 1000

// resolved is an experiment with every setting decided that needs no server.
type resolved struct {
	plan    *spec.Spec
	prompts *workload.Source
	// stored is the folder that is being continued, or nil.
	stored *store.Folder
	// frozen says that trials have run under the stored plan, which therefore binds.
	frozen bool
	// selected names the arms that this command measures, and engines any dialects that were given for them.
	selected []string
	engines  map[string]string
	// windowGiven and runsGiven say that these are settled, so a time budget may not shrink them.
	windowGiven, runsGiven bool
	// manifest is nil for an unbound run. manifestText is nil where the stored one is carried on.
	manifest     *manifest.Sweep
	manifestText []byte
}

// resolve reads files but sends nothing. The caller closes the prompts.
func resolve(kind spec.Kind, e Experiment, options *Options) (*resolved, error) {
	r := &resolved{engines: map[string]string{}}
	o, err := r.base(kind, &e, options.Dir)
	if err != nil {
		return nil, err
	}
	r.plan = o.plan
	open := workload.Open
	if e.Path == "" {
		open = workload.OpenForEitherRoute
	}
	if r.prompts, err = open(*cmp.Or(e.Workload, &r.plan.Workload)); err != nil {
		return nil, err
	}
	e.Workload = new(r.prompts.Spec())
	if err = o.apply(&e); err == nil {
		err = r.complete(&e, options)
	}
	if err != nil {
		return nil, errors.Join(err, r.prompts.Close())
	}
	return r, nil
}

// base chooses the plan that the experiment is laid over: the stored one, the manifest's, or the default.
func (r *resolved) base(kind spec.Kind, e *Experiment, dir string) (*overlay, error) {
	if _, err := os.Stat(filepath.Join(dir, store.ReceiptsFile)); dir != "" && !errors.Is(err, fs.ErrNotExist) {
		if r.stored, err = store.Open(dir); err != nil {
			return nil, err
		}
		r.frozen = len(r.stored.Attempts) > 0
		if len(r.stored.Problems) > 0 {
			return nil, result.Errorf(result.Invalid, "%s is damaged and cannot be continued: %s", dir, r.stored.Problems[0])
		}
		if r.frozen && (kind != spec.Sweep || !r.stored.Plan.Kind.Steady()) {
			return nil, result.Errorf(result.Invalid, "%s already holds a %s, and only a sweep can be continued; choose another --out", dir, r.stored.Plan.Kind)
		}
	}
	if e.ManifestFile != "" {
		return r.declared(e, dir)
	}
	if !r.frozen && (r.stored == nil || r.stored.Plan == nil || r.stored.Plan.Kind != kind || len(e.Arms) > 0) {
		return &overlay{plan: defaultPlan(kind)}, nil
	}
	plan, err := clonePlan(r.stored.Plan)
	switch {
	case err != nil:
		return nil, err
	case plan.Binding != nil:
		r.manifest, err = manifest.Load(r.stored.Plans[len(r.stored.Plans)-1].Manifest)
		return &overlay{plan: plan, authority: "the manifest stored in " + dir}, err
	case r.frozen:
		return &overlay{plan: plan, authority: "the plan stored in " + dir, growable: true}, nil
	default:
		// Nothing was measured under it, so it is only a default.
		return &overlay{plan: plan}, nil
	}
}

// PlannedWorkload returns the workload that Sweep would take from the manifest
// or the stored plan, or nil if it has neither.
func PlannedWorkload(e Experiment, o Options) (*loadcore.Workload, error) {
	base, err := (&resolved{}).base(spec.Sweep, &e, o.Dir)
	if err != nil || base.plan.Arms == nil {
		return nil, err
	}
	return &base.plan.Workload, nil
}

func clonePlan(plan *spec.Spec) (*spec.Spec, error) {
	data, err := jsonio.Marshal(plan)
	if err != nil {
		return nil, err
	}
	clone := &spec.Spec{}
	return clone, jsonio.Unmarshal(data, clone)
}

func (r *resolved) complete(e *Experiment, options *Options) error {
	plan := r.plan
	if err := validate(plan, options); err != nil {
		return err
	}
	if len(plan.Arms) == 0 {
		return result.Errorf(result.Blocked, "there is no engine to measure; name one with --arm NAME=URL")
	}
	if plan.Kind.Steady() && plan.Load.MaxConcurrency > 0 && !options.AllowClosedLoop && r.manifest == nil && (e.MaxConcurrency > 0 || !r.frozen) {
		return errors.New("--max-concurrency holds requests back when the engine is slow, which hides the overload that a sweep looks for; " +
			"leave it out, or pass --allow-closed-loop")
	}
	if !r.frozen {
		plan.Created, plan.Build = time.Now().UTC(), buildinfo.Current()
		plan.Fit, plan.Warnings, plan.Protocol.Sizing, plan.Protocol.Searched = workload.Fit{}, nil, nil, false
		plan.Protocol.MostLeadIn = 0
	}
	if plan.Load.Path == "" {
		plan.Load.Path = "/v1/completions"
		if plan.Workload.Chat {
			plan.Load.Path = "/v1/chat/completions"
		}
	}
	r.windowGiven, r.runsGiven = plan.Load.NumPrompts > 0, e.Runs > 0 || r.frozen || r.manifest != nil
	for _, arm := range e.Arms {
		r.engines[arm.Name] = arm.Engine
	}
	for _, arm := range plan.Arms {
		// Engines take turns on the same GPUs, so a continued sweep measures only the arms that it names.
		if _, named := r.engines[arm.Name]; named || !r.frozen || len(e.Arms) == 0 {
			r.selected = append(r.selected, arm.Name)
		}
	}
	return nil
}

// defaultWindow is 1,000 requests. Bench replays a whole trace, and a sweep never goes round a short one.
func (r *resolved) defaultWindow() int {
	if r.prompts.Timed() {
		// If no row fits, drawing the window says why.
		if rows, err := r.prompts.RowsWithin(r.plan.Fit); err == nil && (r.plan.Kind.Verbatim() || rows < defaultNumPrompts) {
			return max(rows, 1)
		}
	}
	return defaultNumPrompts
}

// sizeLoad decides the window's size and the rate of a single point, which can depend on the servers' context.
func (r *resolved) sizeLoad() error {
	load := &r.plan.Load
	load.NumPrompts = cmp.Or(load.NumPrompts, r.defaultWindow())
	if r.plan.Workload.NoReuse && !r.plan.Kind.Steady() {
		// If no row fits, drawing the window says why.
		if rows, _ := r.prompts.RowsWithin(r.plan.Fit); rows > 0 && rows < load.NumPrompts {
			r.plan.Warnings = append(r.plan.Warnings, fmt.Sprintf("the file has %d rows to use, so that many requests are sent in place of %d", rows, load.NumPrompts))
			load.NumPrompts = rows
		}
	}
	batch, err := r.prompts.Draw(r.plan.Fit, workload.Draw{Salt: "sizing", Count: load.NumPrompts, Verbatim: r.plan.Kind.Verbatim()})
	if err != nil {
		return err
	}
	for _, warning := range batch.Warnings() {
		if !slices.Contains(r.plan.Warnings, warning) {
			r.plan.Warnings = append(r.plan.Warnings, warning)
		}
	}
	if r.plan.Kind.Steady() || len(load.Rates) > 0 {
		return nil
	}
	rate := math.Inf(1)
	if times := batch.Times(); load.Ramp != nil {
		rate = schedule.MeanRate(load.Ramp, load.NumPrompts)
	} else if times != nil && times[len(times)-1] > 0 {
		load.SelfTimed = true
		rate = float64(len(times)) / times[len(times)-1].Seconds()
	}
	load.Rates = []spec.Number{spec.Number(rate)}
	return nil
}
