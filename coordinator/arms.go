package coordinator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/flush"
	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/progress"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// liveArm is an arm that has passed its preflight.
type liveArm struct {
	preflight.Arm
	flusher flush.Flusher
	// latency is that of one request on the idle engine.
	latency time.Duration
}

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

// inspect identifies the arms that are due, and sends no generation request.
func (s *session) inspect(ctx context.Context, checker *preflight.Checker, attempts []result.Attempt) ([]*liveArm, error) {
	due, err := s.dueArms(attempts)
	if err != nil {
		return nil, err
	}
	o := &s.options
	arms := make([]*liveArm, len(due))
	for i, planned := range due {
		arm := &liveArm{Arm: preflight.Arm{Arm: planned}}
		engine := s.engines[planned.Name]
		if engine == "" && s.frozen && len(planned.Servers) > 0 {
			engine = planned.Servers[0].Engine
		}
		for _, base := range planned.Endpoints {
			arm.Endpoints = append(arm.Endpoints, fleet.Endpoint{
				Base: base, Engine: engine, Path: s.plan.Load.Path, Header: o.Header, RootCAs: o.RootCAs, Insecure: o.Insecure, Proxy: o.Proxy,
			})
		}
		arm.flusher = flush.Flusher{Fleet: s.fleet, Plan: s.plan, Arm: &arm.Arm, Patience: o.FlushTimeout}
		s.display.Show(progress.Status{Title: "preflight", Detail: "asking " + arm.Name + " what it is"})
		if err := checker.Inspect(ctx, &arm.Arm, o.ReadyTimeout); err != nil {
			return nil, err
		}
		arms[i] = arm
	}
	return arms, nil
}

func (s *session) checker() *preflight.Checker {
	return &preflight.Checker{Fleet: s.fleet, Plan: s.plan, Prompts: s.prompts, Frozen: s.frozen}
}

// preflight checks the whole cohort before any generation request, and then tries the workload on each arm.
func (s *session) preflight(ctx context.Context) error {
	checker, known := s.checker(), len(s.plan.Warnings)
	arms, err := s.inspect(ctx, checker, s.writer.Folder().Attempts)
	if err != nil || len(arms) == 0 {
		return err
	}
	if err := s.checkManifest(); err != nil {
		return err
	}
	cohort := make([]*preflight.Arm, len(arms))
	for i, arm := range arms {
		if err := arm.flusher.Find(ctx); err != nil {
			return err
		}
		cohort[i] = &arm.Arm
		if !arm.flusher.Flushes() {
			checker.WarnOfSharedCache(&arm.Arm)
		}
	}
	s.display.Show(progress.Status{Title: "preflight", Detail: "learning how " + arms[0].Name + " counts tokens"})
	if err := checker.Fit(ctx, cohort); err != nil {
		return err
	}
	for i, arm := range arms {
		s.display.Show(progress.Status{Title: "preflight", Detail: "one request to " + arm.Name})
		if arm.latency, err = checker.Request(ctx, &arm.Arm, i == 0); err != nil {
			return err
		}
		s.display.Printf("%s", arm)
	}
	if err := s.sizeLoad(); err != nil {
		return err
	}
	for _, warning := range s.plan.Warnings[known:] {
		s.display.Printf("warning: %s", warning)
	}
	s.arms = arms
	// The preflight may have left out a field that the manifest declares.
	return s.checkManifest()
}

func (a *liveArm) String() string {
	server := a.Servers[0]
	text := a.Name + ": " + a.Dialect().Title
	if server.Simulated {
		text = a.Name + ": simulated " + a.Dialect().Title
	} else if server.Version != "" {
		text += " " + server.Version
	}
	if a.Model != "" {
		text += ", model " + a.Model
	}
	return fmt.Sprintf("%s, %v for one request", text, a.latency.Round(time.Millisecond))
}
