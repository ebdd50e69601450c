package coordinator

import (
	"context"
	"crypto/ed25519"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/internal/study"
)

// Options say how and where to run an experiment. None of them is stored.
type Options struct {
	// Dir is the result folder. Sweep continues one that exists.
	Dir string
	// SignKey signs the receipts.
	SignKey ed25519.PrivateKey

	// LocalAgents run in this process.
	LocalAgents []LocalAgent
	// RemoteAgents is how many agents to wait for at Listen. Off loopback, that needs CredentialsFile.
	RemoteAgents    int
	Listen          string
	CredentialsFile string
	// JoinTimeout bounds each wait for agents (2 minutes).
	JoinTimeout time.Duration

	// Header goes with every request to an engine, and into no file or log.
	Header http.Header
	// RootCAs holds PEM certificates to trust for HTTPS engines; Insecure trusts any.
	RootCAs  []byte
	Insecure bool
	// Proxy lets agents honour their proxy variables.
	Proxy bool
	// ReadyTimeout is how long to wait for an engine that is still starting.
	ReadyTimeout time.Duration
	// FlushTimeout is how long to retry a refused flush (10 seconds).
	FlushTimeout time.Duration
	// RequestIDPrefix, followed by the request's index, is sent as x-request-id.
	RequestIDPrefix string
	// KeepText stores the generated text in the records.
	KeepText bool

	// Retries is how many more attempts Sweep gives a trial that was INVALID.
	Retries int
	// TimeBudget bounds Sweep, which starts no trial that it cannot expect to finish,
	// and stops one that is still running when the budget ends.
	TimeBudget time.Duration
	// AllowClosedLoop lets Sweep take MaxConcurrency.
	AllowClosedLoop bool

	// Progress receives a live line if it is a terminal, and plain lines if not.
	Progress io.Writer
	// MetricsListen serves live figures to Prometheus.
	MetricsListen string
	// Logger may be nil.
	Logger hclog.Logger
}

// LocalAgent runs an agent until ctx ends. The agent reaches the coordinator
// through dial, which is what Config.Dial of package agent takes.
type LocalAgent func(ctx context.Context, dial func(context.Context) (net.Conn, error)) error

func (o *Options) study() study.Options {
	s := study.Options{
		Dir: o.Dir, SignKey: o.SignKey,
		RemoteAgents: o.RemoteAgents, Listen: o.Listen, CredentialsFile: o.CredentialsFile, JoinTimeout: o.JoinTimeout,
		Header: o.Header, RootCAs: o.RootCAs, Insecure: o.Insecure, Proxy: o.Proxy,
		ReadyTimeout: o.ReadyTimeout, FlushTimeout: o.FlushTimeout, RequestIDPrefix: o.RequestIDPrefix, KeepText: o.KeepText,
		Retries: o.Retries, TimeBudget: o.TimeBudget, AllowClosedLoop: o.AllowClosedLoop,
		Progress: o.Progress, MetricsListen: o.MetricsListen, Logger: o.Logger,
	}
	for _, agent := range o.LocalAgents {
		s.LocalAgents = append(s.LocalAgents, study.LocalAgent(agent))
	}
	return s
}
