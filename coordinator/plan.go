package coordinator

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

func defaultPlan(kind spec.Kind) *spec.Spec {
	plan := &spec.Spec{
		Kind:       kind,
		Workload:   loadcore.Workload{Dataset: "random", InputLen: 1024, OutputLen: 128, IgnoreEOS: true},
		Load:       spec.Load{Runs: 3, Burstiness: 1, Routing: "random", RequestTimeout: loadcore.DefaultTimeout},
		Protocol:   spec.Protocol{Flush: "auto"},
		Attainment: analysis.DefaultAttainment,
	}
	if kind == spec.Bench {
		plan.Load.Runs, plan.Protocol.Flush = 1, "off"
	}
	return plan
}

// overlay lays an experiment over a plan. Where the plan is binding, it
// collects every contradiction instead of changing anything.
type overlay struct {
	plan *spec.Spec
	// authority names what makes the plan binding; "" if nothing does.
	authority string
	// growable lets a binding plan take more arms, rates and repeats.
	growable    bool
	differences []string
}

func (o *overlay) apply(e *Experiment) error {
	plan, load, protocol := o.plan, &o.plan.Load, &o.plan.Protocol
	if e.Workload != nil {
		o.workload(*e.Workload)
	}
	settle(o, "--goodput", &plan.Objectives, e.Objectives)
	settle(o, "--attainment", &plan.Attainment, e.Attainment)
	settle(o, "--num-prompts", &load.NumPrompts, e.NumPrompts)
	settle(o, "--burstiness", &load.Burstiness, spec.Number(e.Burstiness))
	settle(o, "--max-concurrency", &load.MaxConcurrency, e.MaxConcurrency)
	settle(o, "--ramp-up-strategy", &load.Ramp, (*spec.Ramp)(e.Ramp))
	settle(o, "--probe-request-rate", &load.ProbeRate, e.ProbeRate)
	settle(o, "--routing", &load.Routing, e.Routing)
	settle(o, "--endpoint", &load.Path, e.Path)
	settle(o, "--request-timeout", &load.RequestTimeout, e.RequestTimeout)
	settle(o, "--flush", &protocol.Flush, e.Flush)
	settle(o, "--warmup-prompts", &protocol.WarmupPrompts, e.WarmupPrompts)
	settle(o, "--refill-prompts", &protocol.RefillPrompts, e.RefillPrompts)
	settle(o, "--tail-prompts", &protocol.TailPrompts, e.TailPrompts)
	settle(o, "--max-lag", &protocol.MaxLag, e.MaxLag)
	if e.OrderSeed != nil {
		insist(o, "--order-seed", &protocol.OrderSeed, *e.OrderSeed)
	}
	if o.growable && e.Runs > load.Runs {
		load.Runs = e.Runs
	}
	settle(o, "--runs", &load.Runs, e.Runs)
	o.rates(e.Rates)
	o.metadata(e.Metadata)
	if err := o.arms(e.Arms); err != nil {
		return err
	}
	if len(o.differences) > 0 {
		return fmt.Errorf("this run contradicts %s:\n  %s\nleave those settings out, or start a new experiment in another folder",
			o.authority, strings.Join(o.differences, "\n  "))
	}
	return nil
}

// settle is insist for a setting whose zero value means that it was not given.
func settle[T any](o *overlay, name string, planned *T, given T) {
	if !reflect.ValueOf(given).IsZero() {
		insist(o, name, planned, given)
	}
}

func insist[T any](o *overlay, name string, planned *T, given T) {
	if o.authority == "" {
		*planned = given
	} else if !reflect.DeepEqual(*planned, given) {
		o.differ(name, *planned, given)
	}
}

func (o *overlay) differ(name string, planned, given any) {
	o.differences = append(o.differences, fmt.Sprintf("%s is %s there, and %s here", name, describe(planned), describe(given)))
}

func describe(setting any) string {
	if named, ok := setting.(fmt.Stringer); ok {
		return cmp.Or(named.String(), "not set")
	}
	text, err := jsonio.Marshal(setting)
	if err != nil || string(text) == "null" {
		return "not set"
	}
	return string(text)
}

func (o *overlay) workload(given loadcore.Workload) {
	planned := &o.plan.Workload
	if o.authority == "" {
		*planned = given
		return
	}
	// A file may have moved. Its digest says whether it is the same one.
	planned.Path = given.Path
	there, here := reflect.ValueOf(*planned), reflect.ValueOf(given)
	for i := range there.NumField() {
		if a, b := there.Field(i).Interface(), here.Field(i).Interface(); !reflect.DeepEqual(a, b) {
			key, _, _ := strings.Cut(there.Type().Field(i).Tag.Get("json"), ",")
			o.differ("the workload's "+key, a, b)
		}
	}
}

func (o *overlay) rates(given []float64) {
	var rates []spec.Number
	for _, rate := range given {
		rates = append(rates, spec.Number(rate))
	}
	if o.growable {
		rates = append(rates, o.plan.Load.Rates...)
	}
	slices.Sort(rates)
	rates = slices.Compact(rates)
	if o.growable {
		o.plan.Load.Rates = rates
	}
	settle(o, "--rates", &o.plan.Load.Rates, rates)
}

func (o *overlay) metadata(given map[string]string) {
	merged := map[string]string{}
	maps.Copy(merged, o.plan.Metadata)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if planned, ok := merged[key]; ok && o.authority != "" && planned != given[key] {
			o.differ("--metadata "+key, planned, given[key])
		}
		merged[key] = given[key]
	}
	o.plan.Metadata = merged
}

func (o *overlay) arms(given []Arm) error {
	plan, cohort := o.plan, 0
	if o.authority == "" && len(given) > 0 {
		plan.Arms = nil
	}
	for _, arm := range plan.Arms {
		cohort = max(cohort, arm.Cohort+1)
	}
	for i, arm := range given {
		if slices.ContainsFunc(given[:i], func(earlier Arm) bool { return earlier.Name == arm.Name }) {
			return fmt.Errorf("two arms are named %q; for replicas of one arm, write --arm %s=URL,URL", arm.Name, arm.Name)
		}
		endpoints, err := baseURLs(arm)
		if err != nil {
			return err
		}
		switch planned := plan.Arm(arm.Name); {
		case planned != nil:
			settle(o, "--arm "+arm.Name, &planned.Endpoints, endpoints)
			settle(o, "the model of "+arm.Name, &planned.Model, arm.Model)
		case o.authority == "" || o.growable:
			plan.Arms = append(plan.Arms, spec.Arm{Name: arm.Name, Endpoints: endpoints, Model: arm.Model, Cohort: cohort})
		default:
			o.differ("--arm "+arm.Name, nil, endpoints)
		}
	}
	return nil
}

func baseURLs(arm Arm) ([]string, error) {
	if len(arm.Endpoints) == 0 {
		return nil, fmt.Errorf("arm %q has no endpoint", arm.Name)
	}
	if _, known := engine.Lookup(arm.Engine); arm.Engine != "" && !known {
		return nil, fmt.Errorf("unknown engine %q; use one of %s", arm.Engine, strings.Join(engine.Names(), ", "))
	}
	var bases []string
	for _, endpoint := range arm.Endpoints {
		base, err := engine.ParseBaseURL(endpoint)
		if err != nil {
			return nil, err
		}
		if slices.Contains(bases, base) {
			return nil, fmt.Errorf("arm %q lists %s twice", arm.Name, base)
		}
		bases = append(bases, base)
	}
	return bases, nil
}
