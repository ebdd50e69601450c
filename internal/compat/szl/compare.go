// Package szl is the serial comparison of szl-engine-bench: its manifest, its
// requests, its figures down to their rounding, its output, and the check of
// that output. It knows nothing of sweeps, agents or result folders.
//
// On one manifest, it and szl-engine-bench 0.3.3 send the same bodies and print
// the same digests. This package differs in these ways:
//   - The clock starts at the send, not before the connection is made, and on Linux the kernel stamps each chunk.
//   - An event with an error, duplicate keys, or null choices or text is FAILED, and not passed over.
//   - Several data lines with no blank line between them are one event.
//   - Redirects are always refused, and proxy variables are ignored.
//   - An endpoint may end in /v1.
//   - A TTFT objective of 0 or less is INVALID before any request.
package szl

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// selection stands in a result for the engine's name when the selection itself is at fault.
const selection = "selection"

// Options are one invocation: the flags of loadline compare, and what it takes from the process.
type Options struct {
	Model          string   `default:"local-model" help:"The model that requests name."`
	Prompt         string   `default:"Explain hash-chained receipts in one sentence." help:"The prompt of every run."`
	Runs           int      `default:"3" help:"Requests to each engine, one after another."`
	MaxTokens      int      `default:"32" help:"Most tokens in a reply."`
	SLO            float64  `name:"slo-ttft-ms" default:"200" help:"A run is good if its TTFT is at most this."`
	TimeoutSeconds float64  `default:"120" help:"Longest wait for a connection or for more of a reply."`
	Engines        []string `type:"list" placeholder:"NAME" help:"Any of vllm, sglang, llamacpp, mlx, tgi and transformers; all by default."`
	Manifest       string   `placeholder:"FILE" help:"The declaration, in the schema szl.engine-comparison/v1."`
	Unbound        bool     `name:"unbound-diagnostics" help:"Measure without a manifest, labelled UNBOUND_METRICS_ONLY."`

	// Getenv gives each engine's endpoint. It is asked once, before any request.
	Getenv  func(string) string `kong:"-"`
	SignKey ed25519.PrivateKey  `kong:"-"`
	// Starting, if set, is told of each engine before its first run.
	Starting func(engine string) `kong:"-"`
}

// Run compares the engines, and returns the output with its receipt in every
// state. An error means options that no output could describe.
func Run(ctx context.Context, o Options) (printed []byte, ended result.Fault, err error) {
	if len(o.Engines) == 0 {
		o.Engines = Engines()
	}
	if err := o.checkUsage(); err != nil {
		return nil, ended, err
	}
	r := &run{Version: "loadline " + spec.CurrentBuild().Version, Config: config{
		Model: o.Model, Engines: o.Engines, Runs: o.Runs, MaxTokens: o.MaxTokens,
		SLO: o.SLO, TimeoutSeconds: o.TimeoutSeconds, PromptSHA256: canon.SHA256([]byte(o.Prompt)),
	}}
	outcomes, err := o.measureAll(ctx, r)
	if err != nil {
		r.Verdict = refusal(result.StateOf(err), strings.ReplaceAll(err.Error(), "\n", "; "))
	} else {
		r.Verdict = judge(outcomes, o.SLO)
	}
	printed, err = render(r, outcomes, o.SignKey)
	return printed, result.Fault{State: r.Verdict.State, Reason: r.Verdict.Reason}, err
}

func (o *Options) checkUsage() error {
	for _, name := range o.Engines {
		if !slices.Contains(Engines(), name) {
			return fmt.Errorf("--engines: %q is not one of %s", name, strings.Join(Engines(), ", "))
		}
	}
	if math.IsNaN(o.SLO) || math.IsInf(o.SLO, 0) || math.IsNaN(o.TimeoutSeconds) || math.IsInf(o.TimeoutSeconds, 0) {
		return errors.New("--slo-ttft-ms and --timeout-seconds must be finite")
	}
	if !utf8.ValidString(o.Model) || !utf8.ValidString(o.Prompt) {
		return errors.New("--model and --prompt must be UTF-8")
	}
	return nil
}

// measureAll returns an error, and has sent nothing, if the comparison is refused as a whole.
func (o *Options) measureAll(ctx context.Context, r *run) (outcomes []outcome, err error) {
	endpoints := map[string]string{}
	for _, name := range o.Engines {
		endpoints[name] = o.Getenv(variable(name))
	}
	var declared *Manifest
	switch {
	case len(endpoints) < len(o.Engines):
		err := errors.New("--engines names an engine twice")
		return []outcome{{State: result.Invalid, Engine: selection, Reason: err.Error()}}, err
	case o.Manifest != "" && o.Unbound:
		return nil, errors.New("--manifest and --unbound-diagnostics exclude each other; give one")
	case o.Manifest != "":
		if declared, err = o.preflight(r, endpoints); err != nil {
			return nil, err
		}
	case !o.Unbound:
		err := result.Errorf(result.Blocked, "nothing was sent: pass --manifest, or --unbound-diagnostics for figures that are tied to no declaration")
		for _, name := range o.Engines {
			outcomes = append(outcomes, outcome{State: result.Blocked, Engine: name, Reason: err.Error()})
		}
		return outcomes, err
	}
	if o.SLO <= 0 {
		return nil, errors.New("--slo-ttft-ms must be above 0")
	}
	body := o.body(declared)
	for _, name := range o.Engines {
		measured := o.measure(ctx, name, endpoints[name], body)
		if declared != nil {
			measured.Binding = declared.bind(name, body)
		}
		outcomes = append(outcomes, measured)
	}
	return outcomes, nil
}

// preflight checks the whole cohort against the manifest.
func (o *Options) preflight(r *run, endpoints map[string]string) (*Manifest, error) {
	data, err := canon.ReadFile(o.Manifest, maxManifest)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // a receipt is published, and a path is private
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the manifest: %w", err)
	}
	d, err := LoadManifest(data)
	if err != nil {
		return nil, fmt.Errorf("the manifest is not valid: %w", err)
	}
	r.ManifestSHA256 = &d.SHA256
	cohort := slices.Sorted(maps.Keys(d.values.Engines))
	if !slices.Equal(cohort, slices.Sorted(maps.Keys(endpoints))) {
		return nil, fmt.Errorf("the selection is not the manifest's cohort; pass --engines %s", strings.Join(cohort, " "))
	}
	for _, name := range o.Engines {
		if endpoints[name] == "" {
			return nil, checkEndpoint(name, "")
		}
	}
	return d, d.matches(r.Config, endpoints)
}

func (o *Options) body(d *Manifest) []byte {
	fields := map[string]any{
		"model": o.Model, "prompt": o.Prompt, "max_tokens": canon.Int(strconv.Itoa(o.MaxTokens)),
		"stream": true, "stream_options": map[string]any{"include_usage": true},
	}
	if d != nil {
		maps.Copy(fields, d.sampling)
	}
	return canon.Encode(fields)
}

// measure makes one engine's runs. The first bad run ends them, and no figure is kept.
func (o *Options) measure(ctx context.Context, name, endpoint string, body []byte) outcome {
	if err := cmp.Or(o.checkRequest(), checkEndpoint(name, endpoint)); err != nil {
		return outcome{State: result.StateOf(err), Engine: name, Reason: err.Error()}
	}
	if o.Starting != nil && ctx.Err() == nil {
		o.Starting(name)
	}
	var samples []sample
	for i := range o.Runs {
		s, err := stream(ctx, endpoint, body, o.TimeoutSeconds)
		if err != nil {
			spoiled := outcome{State: result.StateOf(err), Engine: name, Reason: strings.ToValidUTF8(err.Error(), "\ufffd")}
			if spoiled.State == result.Invalid {
				spoiled.RunIndex = &i
			}
			return spoiled
		}
		samples = append(samples, s)
	}
	return outcome{State: result.Measured, Engine: name, Figures: summarize(endpoint, o.Model, samples)}
}

func (o *Options) checkRequest() error {
	switch {
	case strings.TrimSpace(o.Model) == "" || o.Prompt == "":
		return errors.New("--model and --prompt must not be empty")
	case o.Runs < 1 || o.MaxTokens < 1:
		return errors.New("--runs and --max-tokens must be at least 1")
	case o.TimeoutSeconds <= 0:
		return errors.New("--timeout-seconds must be above 0")
	}
	return nil
}

func variable(engine string) string { return strings.ToUpper(engine) + "_ENDPOINT" }

func checkEndpoint(name, endpoint string) error {
	if endpoint == "" {
		return result.Errorf(result.Blocked, "%s is not set; set it to the engine's base URL, or leave %s out of --engines", variable(name), name)
	}
	if _, err := spec.ParseBaseURL(endpoint); err != nil || !utf8.ValidString(endpoint) {
		return fmt.Errorf("%s must be an http or https base URL with a valid host and port, and no credentials, query, fragment or spaces", variable(name))
	}
	return nil
}
