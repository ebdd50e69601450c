package main

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/loadline/loadline/agent"
)

type agentCmd struct {
	Join        string `required:"" placeholder:"HOST:PORT" help:"The coordinator, as given to its --listen."`
	Credentials string `placeholder:"FILE" help:"The agent.pem of loadline keygen. Needed unless the coordinator is on loopback."`
	Once        bool   `help:"Exit when the coordinator's run ends, instead of waiting for the next."`

	Name        string   `help:"The agent's name in results (default: the host's name)."`
	Weight      float64  `default:"1" help:"Its share of the load, relative to other agents."`
	Near        []string `type:"list" placeholder:"URL[=LOCAL_URL]" help:"Claim the endpoint beside this host, and reach it at LOCAL_URL."`
	AllowTarget []string `type:"list" placeholder:"TARGET" help:"Send only to these URLs, hosts, HOST:PORT pairs or CIDR ranges, and to --near."`
	Label       []string `type:"list" placeholder:"KEY=VALUE" help:"Labels by which a run on loadline serve can choose it, such as zone=a."`
	SourceIP    []string `type:"list" name:"source-ip" placeholder:"IP" help:"Spread connections over these local addresses, for more ports."`

	SpoolDir      string `placeholder:"DIR" help:"Where bodies and results wait during a trial (default: the temporary folder)."`
	MetricsListen string `placeholder:"HOST:PORT" help:"Serve the agent's own figures to Prometheus at /metrics."`
}

func (*agentCmd) Help() string {
	return `An agent dials until a coordinator (serve, or a measuring command with --listen) answers, and
sends its share of each trial. It opens no port, so it works behind NAT and in batch jobs.

Example:
    loadline agent --join head-node:7447 --credentials keys/agent.pem --allow-target gpu-1:8000`
}

func (a *agentCmd) Run(ctx context.Context, c *console) error {
	if a.Weight == 0 { // the library would take it for the default
		return fmt.Errorf("--weight must be a number above 0, not %v", a.Weight)
	}
	sources, err := parseSourceIPs(a.SourceIP)
	if err != nil {
		return err
	}
	return agent.Run(ctx, agent.Config{
		Join: a.Join, CredentialsFile: a.Credentials, Once: a.Once,
		Name: a.Name, Weight: a.Weight, Near: a.Near, AllowTargets: a.AllowTarget, SourceIPs: sources, Labels: a.Label,
		SpoolDir: a.SpoolDir, MetricsListen: a.MetricsListen, Logger: c.log,
	})
}

func parseSourceIPs(texts []string) ([]netip.Addr, error) {
	var sources []netip.Addr
	for _, text := range texts {
		source, err := netip.ParseAddr(text)
		if err != nil {
			return nil, fmt.Errorf("--source-ip %q is not an IP address", text)
		}
		sources = append(sources, source)
	}
	return sources, nil
}
