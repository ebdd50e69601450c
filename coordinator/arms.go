package coordinator

import (
	"context"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/progress"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// dueArms are the selected arms that still have something to run.
func (r *resolved) dueArms(attempts []result.Attempt) ([]*spec.Arm, error) {
	pending := r.pending(attempts)
	var due []*spec.Arm
	for _, name := range r.selected {
		if !r.frozen || len(r.plan.Load.Rates) == 0 || slices.ContainsFunc(pending, func(t result.Trial) bool { return t.Arm == name }) {
			due = append(due, r.plan.Arm(name))
		}
	}
	for i, arm := range due {
		for _, other := range due[:i] {
			if arm.Cohort != other.Cohort && slices.ContainsFunc(arm.Endpoints, func(e string) bool { return slices.Contains(other.Endpoints, e) }) {
				return nil, fmt.Errorf("%s and %s took turns at one address; say which is running now with --arm NAME=URL", other.Name, arm.Name)
			}
		}
	}
	return due, nil
}

func (s *session) preflightConfig() preflight.Config {
	o := &s.options
	return preflight.Config{
		Agents: s.fleet, Spec: s.plan, Prompts: s.prompts, Frozen: s.frozen, ReadyTimeout: o.ReadyTimeout, FlushTimeout: o.FlushTimeout,
		Access: func(arm string) fleet.Endpoint {
			return fleet.Endpoint{Engine: s.engines[arm], Header: o.Header, RootCAs: o.RootCAs, Insecure: o.Insecure, Proxy: o.Proxy}
		},
		Status: func(detail string) { s.display.Show(progress.Status{Title: "preflight", Detail: detail}) },
		Check:  s.checkManifest,
	}
}

func (s *session) preflight(ctx context.Context) error {
	known := len(s.plan.Warnings)
	due, err := s.dueArms(s.writer.Folder().Attempts)
	if err != nil {
		return err
	}
	arms, err := preflight.Run(ctx, s.preflightConfig(), due)
	if err != nil || len(arms) == 0 {
		return err
	}
	for _, arm := range arms {
		s.display.Printf("%s", arm)
	}
	if err := s.sizeLoad(); err != nil {
		return err
	}
	for _, warning := range s.plan.Warnings[known:] {
		s.display.Printf("warning: %s", warning)
	}
	s.arms = arms
	return s.checkManifest()
}
