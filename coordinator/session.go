package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/progress"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store"
)

// session is one command's work on one result folder.
type session struct {
	scorer report.Scorer
	*resolved
	options Options
	began   time.Time
	fleet   *fleet.Fleet
	writer  *store.Writer
	display *progress.Display
	tracker tracker
	// arms are those being measured, after their preflight.
	arms []*preflight.Target
	// planStored says that this command's plan is in the folder.
	planStored bool
	// cutShort says that trials were left out, for a later command to resume.
	cutShort bool
}

// run is the frame of every command: it opens the folder and the fleet, does
// the preflight, lets measure run the trials, and seals whatever happened.
func run(ctx context.Context, kind spec.Kind, e Experiment, options Options, measure func(*session, context.Context) error) (Result, error) {
	s, err := newSession(kind, e, options)
	if err != nil {
		return Result{State: string(result.StateOf(err))}, err
	}
	defer s.prompts.Close()
	if options.Dir == "" {
		return Result{State: string(result.Invalid)}, errors.New("no result folder was named")
	}
	if err := s.openFolder(); err != nil {
		return Result{State: string(result.Invalid)}, err
	}
	defer s.writer.Close()

	s.display = progress.New(options.Progress)
	defer s.display.Close()
	budgeted, cancel := s.withinBudget(ctx)
	defer cancel()
	err = s.withFleet(budgeted, func(ctx context.Context) error {
		if err := s.preflight(ctx); err != nil {
			return err
		}
		return measure(s, ctx)
	})
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	s.display.Show(progress.Status{Title: "sealing", Detail: options.Dir, Done: 1})
	return s.seal(err)
}

func newSession(kind spec.Kind, e Experiment, options Options) (*session, error) {
	options.JoinTimeout = cmp.Or(options.JoinTimeout, 2*time.Minute)
	options.FlushTimeout = cmp.Or(options.FlushTimeout, 10*time.Second)
	if options.Logger == nil {
		options.Logger = hclog.NewNullLogger()
	}
	if kind != spec.Sweep {
		options.TimeBudget = 0
	}
	r, err := resolve(kind, e, &options)
	return &session{resolved: r, options: options, began: time.Now()}, err
}

func (s *session) openFolder() (err error) {
	s.writer, err = store.Create(s.options.Dir, store.Options{SignKey: s.options.SignKey, Manifest: s.manifestText, Method: analysis.Method})
	if err != nil {
		return err
	}
	// The plan was resolved before the lock was held.
	if plans := len(s.writer.Folder().Plans); plans > 0 && (s.stored == nil || plans != len(s.stored.Plans)) {
		return errors.Join(fmt.Errorf("another loadline has just written to %s; run the command again", s.options.Dir), s.writer.Close())
	}
	return nil
}

// withFleet runs work once every agent has joined, and then dismisses them.
func (s *session) withFleet(ctx context.Context, work func(context.Context) error) (err error) {
	o := &s.options
	if len(o.LocalAgents)+o.RemoteAgents == 0 {
		return result.Errorf(result.Blocked, "there is no agent to send the load; pass --local-agents 1, or --listen ADDR --agents N")
	}
	s.fleet, err = fleet.Open(fleet.Config{Listen: o.Listen, CredentialsFile: o.CredentialsFile, MetricsListen: o.MetricsListen, Logger: o.Logger})
	if err != nil {
		return err
	}
	// Local agents outlive an interrupt, to hand over the records that they hold.
	agentCtx, stopAgents := context.WithCancel(context.WithoutCancel(ctx))
	workCtx, abort := context.WithCancelCause(ctx)
	var agents sync.WaitGroup
	defer func() {
		s.fleet.Close()
		stopAgents()
		agents.Wait()
		abort(nil)
	}()
	for _, agent := range o.LocalAgents {
		agents.Go(func() {
			if err := agent(agentCtx, s.fleet.DialLocal); err != nil {
				abort(fmt.Errorf("a local agent stopped: %w", err))
			}
		})
	}
	if o.RemoteAgents > 0 {
		s.display.Printf("waiting for %d agents: loadline agent --join %s", o.RemoteAgents, joinAddress(s.fleet.Addr()))
	}
	if err = s.awaitAgents(workCtx); err == nil {
		err = work(workCtx)
	}
	if err != nil && workCtx.Err() != nil {
		return context.Cause(workCtx)
	}
	return err
}

func (s *session) awaitAgents(ctx context.Context) error {
	o := &s.options
	want, present := len(o.LocalAgents)+o.RemoteAgents, 0
	waitCtx, cancel := context.WithTimeout(ctx, o.JoinTimeout)
	defer cancel()
	err := s.fleet.Wait(waitCtx, want, func(count int) {
		present = count
		if count < want && o.RemoteAgents > 0 {
			s.display.Show(progress.Status{Title: "waiting for agents", Detail: fmt.Sprintf("%d of %d have joined", count, want)})
		}
	})
	if err == nil || ctx.Err() != nil || waitCtx.Err() == nil {
		return err
	}
	state := result.Blocked
	if s.arms != nil {
		state = result.Invalid
	}
	return result.Errorf(state, "only %d of %d agents joined within %v; start the rest with `loadline agent --join %s`, or raise --join-timeout",
		present, want, o.JoinTimeout, joinAddress(s.fleet.Addr()))
}

// joinAddress is what another host would dial to reach a listener: a wildcard becomes this host's name.
func joinAddress(listening string) string {
	address, err := netip.ParseAddrPort(listening)
	if err != nil || !address.Addr().IsUnspecified() {
		return listening
	}
	host, err := os.Hostname()
	if err != nil {
		return listening
	}
	return fmt.Sprintf("%s:%d", host, address.Port())
}
