package preflight

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/spec"
)

// Inspect identifies the arms' servers, by GET alone. An arm that has been measured must still be what it was.
func Inspect(ctx context.Context, c Config, arms []*spec.Arm) ([]*Target, error) {
	targets := make([]*Target, len(arms))
	for i, arm := range arms {
		targets[i] = &Target{Arm: arm, config: &c}
		if err := targets[i].inspect(ctx); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

func (t *Target) inspect(ctx context.Context) error {
	c := t.config
	c.status("asking %s what it is", t.Name)
	measured := c.Frozen && len(t.Servers) > 0
	servers := make([]spec.Server, len(t.Endpoints))
	for i, base := range t.Endpoints {
		e := c.Access(t.Name)
		e.Base, e.Path = base, c.Spec.Load.Path
		if measured {
			e.Engine = cmp.Or(e.Engine, t.Servers[0].Engine)
		}
		err := t.await(ctx, func() (err error) {
			servers[i], err = c.Agents.Inspect(ctx, e)
			return err
		})
		if err != nil {
			return err
		}
		if e.Engine = servers[i].Engine; e.Engine != servers[0].Engine {
			return fmt.Errorf("the replicas of %s are different engines (%s and %s); make each an arm of its own", t.Name, servers[0].Engine, e.Engine)
		}
		if measured && i < len(t.Servers) {
			if change := changed(t.Servers[i], servers[i]); change != "" {
				return fmt.Errorf("%s is no longer the server that was measured as %s: %s; restore it, or add it under a new --arm name", e.Base, t.Name, change)
			}
		}
		t.Replicas = append(t.Replicas, e)
	}
	t.dialect, _ = engine.Lookup(servers[0].Engine)
	if measured {
		return nil
	}
	t.Servers = servers
	if c.Spec.Binding == nil {
		t.Model = cmp.Or(t.Model, t.dialect.DefaultModel(servers[0]))
	}
	for i, server := range servers {
		if t.dialect.ListsServedModel && t.Model != "" && len(server.Models) > 0 && !slices.Contains(server.Models, t.Model) {
			c.warn("%s does not list the model %q; it lists %s", t.Replicas[i].Base, t.Model, strings.Join(server.Models, ", "))
		}
	}
	return nil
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
