package coordinator

import (
	"context"
	"crypto/ed25519"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// Experiment says what to measure. A field left at its zero value takes the
// value of the manifest or of the stored plan, if there is one, or else its
// default. A field that contradicts either is refused.
type Experiment struct {
	// Arms are the engines to measure. Bench and Carryover take one.
	Arms []Arm
	// Workload defaults to random prompts of 1,024 tokens with replies of 128.
	Workload *loadcore.Workload
	// Objectives say which requests are good. With none, every completed one is.
	Objectives stats.Objectives
	// Attainment is the share of offered requests that must be good at the capacity (0.9).
	Attainment float64

	// Rates are in requests a second. Without them Sweep searches for the knee,
	// and Bench sends everything at once, or a trace at its own times.
	Rates []float64
	// Runs is the number of repeats of each point (3; always 1 for Bench).
	Runs int
	// NumPrompts is the number of requests in a window (1,000).
	NumPrompts int
	// Burstiness is the shape of the Gamma gaps (1, which is Poisson).
	Burstiness float64
	// MaxConcurrency caps the requests in flight, which makes the load closed loop.
	MaxConcurrency int
	// Ramp replaces the rate of Bench.
	Ramp *Ramp
	// ProbeRate adds one-token probes that bypass the cap and are reported apart.
	ProbeRate float64
	// Routing deals requests to an arm's endpoints: "random" (the default) or "round-robin".
	Routing string
	// Path is the route to post to; by default that of the workload's API,
	// which is chat for a file of chat messages.
	Path string
	// RequestTimeout defaults to 10 minutes.
	RequestTimeout time.Duration

	// Flush is "auto" (the default; for Bench, "off"), "require" or "off".
	Flush string
	// OrderSeed shuffles the trials.
	OrderSeed *int64
	// These count the requests of each trial's warm-up, lead-in and tail.
	// Sweep sizes them from each engine's measured capacity; Bench has none unless asked.
	WarmupPrompts, RefillPrompts, TailPrompts *int
	// MaxLag is the p99 client delay above which an attempt is INVALID: by
	// default 5% of the TTFT objective and at least 10 ms, or 25 ms without one.
	MaxLag time.Duration

	// ManifestFile names a sweep manifest to run from.
	ManifestFile string
	// Metadata goes into the provenance block. A key "ARM.key" speaks of one arm.
	Metadata map[string]string
}

// Arm is an engine under test.
type Arm struct {
	// Name tells it from the other arms, in reports and when a sweep is continued.
	Name string
	// Endpoints are the base URLs of its replicas.
	Endpoints []string
	// Model defaults to the one that the server lists.
	Model string
	// Engine overrides the detection of its dialect.
	Engine string
}

// Ramp raises the rate from request to request.
type Ramp struct {
	// Strategy is "linear" or "exponential".
	Strategy string
	// StartRPS and EndRPS are the rates of the first request and of the last.
	StartRPS, EndRPS float64
}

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

// Result says how a run ended. The figures are in its folder.
type Result struct {
	// State is MEASURED, FAILED, BLOCKED or INVALID.
	State string
	// Head is the hash of the receipt that sealed the folder; "" if nothing was stored.
	Head string
}
