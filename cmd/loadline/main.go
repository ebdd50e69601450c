// Command loadline measures the goodput of OpenAI-compatible LLM servers.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/internal/compat/vllm"
	"github.com/loadline/loadline/internal/launch"
	"github.com/loadline/loadline/internal/redact"
	"github.com/loadline/loadline/internal/server"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/loadcore"

	"github.com/loadline/loadline/internal/engine"
)

type commandLine struct {
	LogLevel *string `enum:"debug,info,warn,error" placeholder:"LEVEL" help:"What to log on standard error: debug, info, warn or error. The default is info for agent and serve, and otherwise warn."`

	Demo     demoCmd     `cmd:"" group:"Measure" help:"Find the capacity of two simulated engines, in under a minute."`
	Capacity capacityCmd `cmd:"" group:"Measure" help:"Find how much load an engine carries within its objectives, and what limits it."`
	Sweep    sweepCmd    `cmd:"" group:"Measure" help:"Measure goodput and latency over a range of loads."`
	Tune     tuneCmd     `cmd:"" group:"Measure" help:"Start an engine with each of several settings, and find the one that carries most."`
	Bench    benchCmd    `cmd:"" group:"Measure" help:"Measure one load once, with the flags of vllm bench serve."`

	Report   reportCmd   `cmd:"" group:"Results" help:"Print or export results, size a fleet, or check for a regression."`
	Verify   verifyCmd   `cmd:"" group:"Results" help:"Check a result folder or a receipt, offline."`
	Manifest manifestCmd `cmd:"" group:"Results" help:"Write and check the declaration of an experiment."`

	Serve serveCmd `cmd:"" group:"Team" help:"Keep a queue of runs, their results and a web page."`
	Runs  runsCmd  `cmd:"" group:"Team" help:"List, show, pull, cancel and push a service's runs."`

	Agent  agentCmd  `cmd:"" group:"Fleet" help:"Join a coordinator and send its load from this host."`
	Keygen keygenCmd `cmd:"" group:"Fleet" help:"Make the credentials that a fleet needs off loopback."`

	Plan       planCmd       `cmd:"" group:"Other" help:"Work out the time and the repeats that a study needs, or describe a trace."`
	Carryover  carryoverCmd  `cmd:"" group:"Other" help:"Measure how much a warm prefix cache flatters an engine."`
	Compare    compareCmd    `cmd:"" group:"Other" help:"Time idle engines one request at a time, as szl-engine-bench does."`
	Sim        simCmd        `cmd:"" group:"Other" help:"Serve a simulated engine to rehearse on."`
	Version    versionCmd    `cmd:"" group:"Other" help:"Print the version."`
	Completion completionCmd `cmd:"" group:"Other" help:"Print a completion script for bash, zsh or fish."`
}

// console is what a command may touch of the process. Results go to stdout; progress and logs to stderr.
type console struct {
	stdout, stderr io.Writer
	getenv         func(string) string
	log            hclog.Logger
	// secrets are kept out of both streams.
	secrets redact.Filter
	// elsewhere, if set, makes the command's run on a service, and capture takes it in place of one.
	elsewhere func(context.Context, study.Request, study.Options) (study.Result, error)
	capture   func(*server.Submission)
}

func main() {
	if launch.IsSupervisor() {
		launch.Supervise()
		return
	}
	loadcore.TuneProcess()
	ctx, interrupt := untilSignal()
	os.Exit(run(ctx, os.Args[1:], &console{stdout: pipe{os.Stdout, interrupt}, stderr: pipe{os.Stderr, interrupt}, getenv: os.Getenv}))
}

func run(ctx context.Context, args []string, c *console) int {
	c.stdout, c.stderr = c.secrets.Writer(c.stdout), c.secrets.Writer(c.stderr)
	c.secrets.Add(redact.Of(http.Header{"Authorization": {c.getenv("OPENAI_API_KEY")}}).With(strings.Join(args, " ")))
	var line commandLine
	parsed, err := parse(&line, args, c)
	if errors.Is(err, errHelpShown) {
		return exitOK
	}
	if err != nil {
		fmt.Fprintf(c.stderr, "loadline: %v\n", err)
		return exitInvalid
	}
	c.log = hclog.New(&hclog.LoggerOptions{Level: line.logLevel(parsed.Command()), Output: c.stderr})
	parsed.BindTo(ctx, (*context.Context)(nil))
	return explain(ctx, parsed.Run(c), c.stderr)
}

func (l *commandLine) logLevel(command string) hclog.Level {
	switch {
	case l.LogLevel != nil:
		return hclog.LevelFromString(*l.LogLevel)
	case command == "agent" || command == "serve": // its log is all that it prints
		return hclog.Info
	}
	return hclog.Warn
}

var errHelpShown = errors.New("help was shown")

func parse(line *commandLine, args []string, c *console) (*kong.Context, error) {
	helped := false
	parser, err := kong.New(line, append(valueMappers(),
		kong.Name("loadline"),
		kong.Description("Find the most load that an LLM server can carry within its latency objectives.\n\n"+
			"Start with \"loadline demo\", and then \"loadline capacity -h\". The manual is README.md and docs/."),
		kong.Writers(c.stdout, c.stderr),
		kong.Exit(func(int) { helped = true }),
		kong.Help(printHelp),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 110}),
		kong.Vars{"engines": strings.Join(engine.Names(), ", ")},
		// A negative number is a value to refuse by name, not an unknown flag.
		kong.WithHyphenPrefixedParameters(true),
	)...)
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	if args, err = vllm.Respell(parser.Model, args); err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(args)
	if helped {
		return nil, errHelpShown
	}
	return parsed, err
}

// valueMappers read the values of flags, on the command line and in a mix file.
func valueMappers() []kong.Option {
	return []kong.Option{
		kong.NamedMapper("list", listMapper(true)),
		kong.NamedMapper("pairs", listMapper(false)),
		kong.NamedMapper("seconds", durationMapper(time.Second, 0)),
		kong.NamedMapper("timeout", durationMapper(time.Second, 1)),
		kong.NamedMapper("lag", durationMapper(time.Millisecond, 1)),
		kong.NamedMapper("flush", kong.MapperFunc(flushMapper)),
	}
}
