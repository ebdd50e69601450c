package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/agent"
	"github.com/loadline/loadline/internal/study"
)

const mostLocalAgents = 256

// fleetFlags say who sends the load.
type fleetFlags struct {
	Listen        string        `placeholder:"HOST:PORT" help:"Address at which remote agents join."`
	Agents        int           `placeholder:"N" help:"Wait for this many remote agents."`
	LocalAgents   *int          `placeholder:"N" help:"Agents to run in this process: 1, or 0 with --agents."`
	Credentials   string        `placeholder:"FILE" help:"coordinator.pem from keygen. Needed to listen off loopback."`
	JoinTimeout   time.Duration `type:"seconds" default:"1m" help:"How long to wait for agents."`
	SourceIP      []string      `name:"source-ip" type:"list" placeholder:"IP" help:"Addresses that local agents send from. Each has its own ports."`
	MetricsListen string        `placeholder:"HOST:PORT" help:"Serve live figures to Prometheus."`
}

func (f *fleetFlags) apply(o *study.Options, log hclog.Logger) error {
	o.Listen, o.RemoteAgents, o.CredentialsFile = f.Listen, f.Agents, f.Credentials
	o.JoinTimeout, o.MetricsListen, o.Logger = f.JoinTimeout, f.MetricsListen, log
	local := 1
	if f.LocalAgents != nil {
		local = *f.LocalAgents
	} else if f.Agents > 0 {
		local = 0
	}
	if local < 0 || local > mostLocalAgents {
		return fmt.Errorf("--local-agents must be from 0 to %d, not %d", mostLocalAgents, local)
	}
	if local == 0 && len(f.SourceIP) > 0 {
		return errors.New("--source-ip applies to local agents; give it to each remote `loadline agent` instead")
	}
	sources, err := parseSourceIPs(f.SourceIP)
	o.LocalAgents = localAgents(local, sources, log)
	return err
}

func localAgents(count int, sources []netip.Addr, log hclog.Logger) []study.LocalAgent {
	agents := make([]study.LocalAgent, count)
	for i := range agents {
		name := fmt.Sprintf("local-%d", i+1)
		agents[i] = func(ctx context.Context, dial func(context.Context) (net.Conn, error)) error {
			return agent.Run(ctx, agent.Config{Name: name, Dial: dial, Once: true, SourceIPs: sources, Logger: log.Named(name)})
		}
	}
	return agents
}
