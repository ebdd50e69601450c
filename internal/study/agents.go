package study

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"sync"

	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/preflight"
	"github.com/loadline/loadline/internal/result"
)

// agents is the fleet, or in tests an engine in memory.
type agents interface {
	preflight.Agents
	Run(context.Context, fleet.Trial, fleet.Sink) (fleet.Outcome, error)
	Wait(ctx context.Context, n int, joined func(count int)) error
	Addr() string
}

// withAgents runs work once every agent has joined. Unless they were there already, it opens a fleet, and dismisses that afterwards.
func (r *runner) withAgents(ctx context.Context, work func(context.Context) error) (err error) {
	workCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	if r.agents == nil {
		dismiss, err := r.openFleet(ctx, abort)
		if err != nil {
			return err
		}
		defer dismiss()
	}
	if err = r.awaitAgents(workCtx); err == nil {
		err = work(workCtx)
	}
	if err != nil && workCtx.Err() != nil {
		return context.Cause(workCtx)
	}
	return err
}

func (r *runner) openFleet(ctx context.Context, abort func(error)) (dismiss func(), err error) {
	o := &r.options
	if len(o.LocalAgents)+o.RemoteAgents == 0 {
		return nil, result.Errorf(result.Blocked, "there is no agent to send the load; pass --local-agents 1, or --listen ADDR --agents N")
	}
	opened, err := fleet.Open(fleet.Config{Listen: o.Listen, CredentialsFile: o.CredentialsFile, MetricsListen: o.MetricsListen, Logger: o.Logger})
	if err != nil {
		return nil, err
	}
	r.agents = opened
	stopAgents := o.StartLocalAgents(ctx, opened, abort)
	if o.RemoteAgents > 0 {
		r.display.printf("waiting for %d agents: loadline agent --join %s", o.RemoteAgents, JoinAddress(r.agents.Addr()))
	}
	return func() {
		opened.CloseAfter(ctx)
		stopAgents()
	}, nil
}

// StartLocalAgents has them join f, and tells abort of one that fails. They outlive ctx until stop, to hand over the records that they hold.
func (o *Options) StartLocalAgents(ctx context.Context, f *fleet.Fleet, abort func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	for _, agent := range o.LocalAgents {
		running.Go(func() {
			if err := agent(ctx, f.DialLocal); err != nil {
				abort(fmt.Errorf("a local agent stopped: %w", err))
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (r *runner) awaitAgents(ctx context.Context) error {
	o := &r.options
	want, present := len(o.LocalAgents)+o.RemoteAgents, 0
	waitCtx, cancel := context.WithTimeout(ctx, o.JoinTimeout)
	defer cancel()
	err := r.agents.Wait(waitCtx, want, func(count int) {
		present = count
		if count < want && o.RemoteAgents > 0 {
			r.display.detail(fmt.Sprintf("%d of %d agents have joined", count, want))
		}
	})
	if err == nil || ctx.Err() != nil || waitCtx.Err() == nil {
		return err
	}
	state := result.Blocked
	if r.targets != nil {
		state = result.Invalid
	}
	return result.Errorf(state, "only %d of %d agents joined within %v; start the rest with `loadline agent --join %s`, or raise --join-timeout",
		present, want, o.JoinTimeout, JoinAddress(r.agents.Addr()))
}

// JoinAddress is what another host would dial to reach a listener: a wildcard becomes this host's name.
func JoinAddress(listening string) string {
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
