package study

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/loadcore"
)

// Request says what to measure.
type Request struct {
	// Given is laid over the manifest, the stored plan or the defaults of its Kind.
	spec.Given
	// WorkloadOver, where no workload is given, makes one from that of a manifest or a stored
	// plan, which is nil without either. If it is nil or gives nil, that one or the default is used.
	WorkloadOver func(planned *loadcore.Workload) (*loadcore.Workload, error)
	// ClassesOver is the like for a mix. Its classes, or those that are given, take the place of any workload.
	ClassesOver func(planned []spec.Class) ([]spec.Class, error)
	// ClassHeaders are each class's own, laid over its arm's.
	ClassHeaders map[string]http.Header
	// ManifestFile names a sweep manifest to run from.
	ManifestFile string
	// Engines overrides the detection of a dialect, by arm.
	Engines map[string]string
	// Headers are each arm's own, laid over those of the options.
	Headers map[string]http.Header
	// Redo chooses stored trials to repeat, each as "all", ARM, RATE or ARM@RATE; /RUN may follow a rate.
	Redo []string
	// Baseline names a result folder whose workload and levels are to be measured again.
	Baseline string
	// Guess is how fast the engines may be, for the times of a dry run.
	Guess spec.Sizing
}

// Options say how and where to run an experiment. None of them is stored.
type Options struct {
	// Dir is the result folder. Sweep continues one that exists.
	Dir string
	// SignKey signs the receipts.
	SignKey ed25519.PrivateKey

	// Launcher starts the engines of a tune. Only a command line on this host gives one.
	Launcher Launcher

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

	// Keys, which may be nil, holds the keys that the caller knows of, and is told of those that the study finds.
	Keys *redact.Filter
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

func (o *Options) complete() error {
	o.JoinTimeout = cmp.Or(o.JoinTimeout, 2*time.Minute)
	o.FlushTimeout = cmp.Or(o.FlushTimeout, 10*time.Second)
	if o.Logger == nil {
		o.Logger = hclog.NewNullLogger()
	}
	if o.Retries < 0 || o.TimeBudget < 0 || o.RemoteAgents < 0 {
		return errors.New("--retries, --time-budget and --agents cannot be negative")
	}
	if (o.RemoteAgents > 0) != (o.Listen != "") {
		return errors.New("--listen ADDR and --agents N go together")
	}
	return nil
}

// NewDir names a new result folder for a command.
func NewDir(command string) string {
	return filepath.Join("loadline-results", fmt.Sprintf("%s-%s-%d", command, time.Now().Format("20060102-150405"), os.Getpid()))
}

// PlannedWorkload is the workload of the manifest or the stored plan, or nil if there is neither.
func PlannedWorkload(request Request, options Options) (*loadcore.Workload, error) {
	overlay, err := (&resolved{request: request, options: options}).base()
	if err != nil || overlay.Base.Arms == nil {
		return nil, err
	}
	return &overlay.Base.Workload, nil
}

// Result says how a run ended.
type Result struct {
	State result.State
	// Source is the folder as it was sealed. It is empty if nothing was stored.
	report.Source
	// Attempted says that this command added an attempt.
	Attempted bool
}
