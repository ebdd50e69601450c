package preflight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// Inspect identifies the arms' servers, by GET alone. An arm that has been measured must still be what it was.
func Inspect(ctx context.Context, c Config, arms []*spec.Arm) ([]*Target, error) {
	targets := make([]*Target, len(arms))
	for i, arm := range arms {
		targets[i] = &Target{Arm: arm, config: &c, first: i == 0}
		if err := targets[i].inspect(ctx); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

func (t *Target) inspect(ctx context.Context) (err error) {
	c := t.config
	if t.Replicas, err = t.replicas(); err != nil {
		return err
	}
	measured := c.Frozen && len(t.Servers) > 0
	t.identities = make([]spec.Server, len(t.Replicas))
	for i := range t.Replicas {
		e, server := &t.Replicas[i], &t.identities[i]
		if measured {
			e.Engine = cmp.Or(e.Engine, t.Servers[0].Engine)
		}
		done := c.waiting("%s to say what it is, at %s/v1/models", t.Name, e.Base)
		err := t.await(ctx, func() (err error) {
			*server, err = c.Agents.Inspect(ctx, *e)
			return err
		})
		if done(); err != nil {
			return err
		}
		if e.Engine = server.Engine; e.Engine != t.Replicas[0].Engine {
			return fmt.Errorf("the replicas of %s are different engines (%s and %s); make each an arm of its own", t.Name, t.Replicas[0].Engine, e.Engine)
		}
		if len(server.Addresses) > 1 {
			c.warn("the name in %s has %d addresses (%s), and each agent sends to only one of them; if they are replicas, name each as an endpoint: --arm %s=URL,URL",
				e.Base, len(server.Addresses), list(server.Addresses), t.Name)
		}
		if !measured || i >= len(t.Servers) {
			continue
		}
		if change := changes(t.lasting(t.Servers[i]), t.lasting(*server)); change != "" {
			return fmt.Errorf("%s is no longer the server that was measured as %s: %s; restore it, or add it under a new --arm name", e.Base, t.Name, change)
		} else if restarted(t.Servers[i], *server) {
			c.warn("%s was restarted after its first trials; the settings that it shows are the same, but it may not show them all", t.Name)
		}
	}
	t.dialect, _ = engine.Lookup(t.Replicas[0].Engine)
	if measured {
		return nil
	}
	t.Servers = slices.Clone(t.identities)
	return t.chooseModel()
}

// replicas says how to reach each endpoint. The query of its URL joins that of the route.
func (t *Target) replicas() ([]fleet.Endpoint, error) {
	c := t.config
	metrics, metricsErr := spec.ParseURLs(t.MetricsURL)
	flush, flushErr := spec.ParseURLs(t.FlushURL)
	if err := cmp.Or(metricsErr, flushErr); err != nil {
		return nil, err
	}
	replicas := make([]fleet.Endpoint, len(t.Endpoints))
	for _, urls := range [][]string{metrics, flush} {
		if len(replicas) > 1 && len(urls) > 0 && len(urls) != len(replicas) {
			return nil, fmt.Errorf("%s has %d endpoints, so its --metrics-url or --flush-url needs a URL for each, in the same order and with commas between them", t.Name, len(replicas))
		}
	}
	share := func(urls []string, i int) []string {
		each := len(urls) / len(replicas)
		return urls[i*each : (i+1)*each]
	}
	for i, address := range t.Endpoints {
		e := c.Access(t.Name)
		base, query, _ := strings.Cut(address, "?")
		e.Base, e.Path, e.API = base, spec.WithQuery(c.Spec.Load.Path, query), c.Spec.Workload.API
		e.MetricsURLs, e.FlushURLs = share(metrics, i), share(flush, i)
		replicas[i] = e
	}
	return replicas, nil
}

// chooseModel takes the model that the server lists, if the user named none and there is no doubt which is meant.
func (t *Target) chooseModel() error {
	c, d := t.config, &t.dialect
	if t.Model == "" && c.Spec.Binding == nil {
		t.Model = d.DefaultModel(t.Servers[0])
		namesNone := func(k spec.Class) bool {
			return len(k.Workload.LoRAModules) == 0 && !strings.Contains(k.Workload.Fields, `"model"`)
		}
		switch models := slices.Compact(slices.Clone(t.Servers[0].Models)); {
		case t.Model == "" || len(models) == 1 || !slices.ContainsFunc(c.Spec.Mix(), namesNone):
		case d.ListsAliases:
			c.warn("%s lists several models (%s), and the first is measured; pass --model for another", t.Name, list(models))
		default:
			return result.Errorf(result.Blocked, "%s lists several models, so pass --model with one of %s", t.Replicas[0].Base, list(models))
		}
	}
	for i, server := range t.Servers {
		if d.ListsServedModel && t.Model != "" && len(server.Models) > 0 && !slices.Contains(server.Models, t.Model) {
			c.warn("%s does not list the model %q; it lists %s", t.Replicas[i].Base, t.Model, list(server.Models))
		}
	}
	return nil
}
