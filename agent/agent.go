// Package agent sends load on behalf of a coordinator. It dials the
// coordinator, keeps its clock in step, runs its shard of each attempt and
// reports every request.
//
// It opens no port, unless asked for metrics, and knows nothing of sweeps,
// workloads or result folders.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime/debug"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/internal/pace"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// Config says whom an agent serves, and where it will send.
type Config struct {
	// Join is the coordinator's HOST:PORT.
	Join string
	// CredentialsFile holds the agent's certificate and key, and the CA to
	// trust, as PEM. A coordinator that is not on loopback needs it.
	CredentialsFile string
	// Dial, if set, replaces TCP, for a coordinator in the same process.
	Dial func(context.Context) (net.Conn, error)
	// Once ends the agent with the coordinator's run, instead of dialling again.
	Once bool

	// Name is the agent's name in results. The default is the host's name.
	Name string
	// Weight is its share of the load, relative to other agents. The default is 1.
	Weight float64
	// Near claims the endpoints that it stands beside, each as URL or
	// URL=LOCAL_URL. It then sends to LOCAL_URL what is meant for URL.
	Near []string
	// AllowTargets, if not empty, are the only other endpoints that it will
	// send to, each as a URL, HOST, HOST:PORT or CIDR range.
	AllowTargets []string
	// Labels are KEY=VALUE pairs, by which a run on `loadline serve` chooses its agents.
	Labels []string
	// SourceIPs are local addresses to spread the load's connections over.
	SourceIPs []netip.Addr

	// SpoolDir holds request bodies and results during an attempt. The default
	// is the system's folder for temporary files.
	SpoolDir string
	// MetricsListen is a HOST:PORT at which to serve Prometheus metrics.
	MetricsListen string
	// Logger may be nil.
	Logger hclog.Logger
}

// Run serves one coordinator after another until ctx ends, and then returns
// nil. It waits as long as it takes for the first. With Once it returns nil
// when it is dismissed, and an error if its coordinator vanishes for good.
//
// A refusal, such as for the wrong credentials, is an error, unless the agent
// has already served and is to go on: then it is logged.
func Run(ctx context.Context, config Config) error {
	a, err := newAgent(config)
	if err != nil {
		return err
	}
	stopMetrics, err := wire.ServeMetrics(config.MetricsListen, a.metrics.registry)
	if err != nil {
		return err
	}
	defer stopMetrics()

	var giveUp time.Time
	for served := false; ; {
		joined, err := a.join(ctx, giveUp)
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return nil
		case !served || config.Once:
			return err
		default:
			a.Logger.Error("cannot join", "error", err)
			sleep(ctx, afterRefusal)
			continue
		}
		served = true
		dismissed := joined.serve(ctx)
		if ctx.Err() != nil || dismissed && config.Once {
			return nil
		}
		if config.Once {
			giveUp = time.Now().Add(wire.Lease)
		}
		debug.FreeOSMemory() // it may now idle for days beside an engine
	}
}

const afterRefusal = 5 * time.Second

// agent is a checked Config, and what all of its sessions share.
type agent struct {
	Config
	policy  *wire.Policy
	hello   *pb.JoinRequest
	dialer  *dialer
	metrics *metrics
}

func newAgent(c Config) (*agent, error) {
	policy, err := wire.ParsePolicy(c.Near, c.AllowTargets)
	if err != nil {
		return nil, err
	}
	hostname, _ := os.Hostname()
	hello := &pb.JoinRequest{
		MinVersion: wire.MinVersion, MaxVersion: wire.MaxVersion,
		Name: cmp.Or(c.Name, hostname, "agent"), Host: hostname, Build: wire.EncodeBuild(spec.CurrentBuild()),
		Cores: uint32(pace.Cores()), Weight: cmp.Or(c.Weight, 1), Near: policy.Near(), AllowTargets: c.AllowTargets,
		Features: wire.Features(), Labels: c.Labels, NearLocal: c.Near,
	}
	if !wire.Finite(hello.GetWeight()) || hello.GetWeight() < 0 {
		return nil, fmt.Errorf("--weight must be a number above 0, not %v", c.Weight)
	}
	if err := errors.Join(checkSources(c.SourceIPs), checkSpool(c.SpoolDir), wire.CheckLabels(c.Labels)); err != nil {
		return nil, err
	}
	if c.Logger == nil {
		c.Logger = hclog.NewNullLogger()
	}
	dialer, err := newDialer(c.Join, c.CredentialsFile, c.Dial)
	return &agent{Config: c, policy: policy, hello: hello, dialer: dialer, metrics: newMetrics()}, err
}

// checkSources finds a foreign address now, before it can pass for an engine that refuses connections.
func checkSources(sources []netip.Addr) error {
	for _, source := range sources {
		probe, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(source, 0)))
		if err != nil {
			return fmt.Errorf("--source-ip %s is not an address of this host: %w", source, err)
		}
		_ = probe.Close()
	}
	return nil
}
