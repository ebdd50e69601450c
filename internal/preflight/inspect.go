// Package preflight learns what each arm is and what it will take, before any
// time is spent on it. It stores nothing and measures no figure that is published.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/workload"
)

// Arm is an arm of the plan with the way to reach each of its endpoints.
type Arm struct {
	*spec.Arm
	Endpoints []fleet.Endpoint
}

// Dialect is that of the arm's servers, once it has been inspected.
func (a *Arm) Dialect() engine.Dialect {
	d, _ := engine.Lookup(a.Endpoints[0].Engine)
	return d
}

// Checker runs the preflight of one command, and writes what it finds into the plan.
type Checker struct {
	Fleet   *fleet.Fleet
	Plan    *spec.Spec
	Prompts *workload.Source
	// Frozen says that trials have run under the plan, so the bodies can no longer change.
	Frozen bool
}

func (c *Checker) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(c.Plan.Warnings, warning) {
		c.Plan.Warnings = append(c.Plan.Warnings, warning)
	}
}

// Inspect identifies an arm's servers, waiting up to patience for one that is
// starting. An arm that has been measured must still be what it was.
func (c *Checker) Inspect(ctx context.Context, arm *Arm, patience time.Duration) error {
	servers := make([]spec.Server, len(arm.Endpoints))
	for i := range arm.Endpoints {
		endpoint := &arm.Endpoints[i]
		err := Await(ctx, patience, func() (err error) {
			servers[i], err = c.Fleet.Inspect(ctx, *endpoint)
			return err
		})
		if err != nil {
			return err
		}
		endpoint.Engine = servers[i].Engine
		if servers[i].Engine != servers[0].Engine {
			return fmt.Errorf("the replicas of %s are different engines (%s and %s); make each an arm of its own",
				arm.Name, servers[0].Engine, servers[i].Engine)
		}
		if c.Frozen && i < len(arm.Servers) {
			if change := changed(arm.Servers[i], servers[i]); change != "" {
				return fmt.Errorf("%s is no longer the server that was measured as %s: %s; restore it, or add it under a new --arm name",
					endpoint.Base, arm.Name, change)
			}
		}
	}
	if c.Frozen && len(arm.Servers) > 0 {
		return nil
	}
	arm.Servers = servers
	d := arm.Dialect()
	if c.Plan.Binding == nil {
		arm.Model = cmp.Or(arm.Model, d.DefaultModel(servers[0]))
	}
	for i, server := range servers {
		if d.ListsServedModel && arm.Model != "" && len(server.Models) > 0 && !slices.Contains(server.Models, arm.Model) {
			c.warn("%s does not list the model %q; it lists %s", arm.Endpoints[i].Base, arm.Model, strings.Join(server.Models, ", "))
		}
	}
	return nil
}

// WarnOfSharedCache is for an arm that is never flushed. All arms get the same prompts,
// so one that shares its server and model with another finds them in the cache.
func (c *Checker) WarnOfSharedCache(arm *Arm) {
	for _, other := range c.Plan.Arms {
		if other.Name == arm.Name {
			return
		}
		shared := slices.ContainsFunc(other.Endpoints, func(base string) bool { return slices.Contains(arm.Arm.Endpoints, base) })
		// An arm that is added later at the same address is a server that was started anew.
		if shared && other.Model == arm.Model && other.Cohort == arm.Cohort {
			c.warn("%s and %s send the same prompts to one server with no flush, so whichever runs second may find them cached; give each arm a server, or make the flush work",
				other.Name, arm.Name)
		}
	}
}

// changed names the first way in which a server differs from its stored description.
func changed(was, is spec.Server) string {
	facts := func(s spec.Server) map[string]string {
		all := map[string]string{"engine": s.Engine, "version": s.Version, "context": fmt.Sprint(s.ContextLimit)}
		if d, _ := engine.Lookup(s.Engine); d.ListsServedModel {
			all["model"] = d.DefaultModel(s)
		}
		maps.Copy(all, s.Settings)
		return all
	}
	before, after := facts(was), facts(is)
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if before[key] != after[key] {
			return fmt.Sprintf("its %s was %q and is %q", key, before[key], after[key])
		}
	}
	return ""
}

// Await repeats try while it fails for the engine's sake, for at most patience.
func Await(ctx context.Context, patience time.Duration, try func() error) error {
	deadline := time.Now().Add(patience)
	for {
		err := try()
		if result.StateOf(err) != result.Failed || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(500 * time.Millisecond):
		}
	}
}
