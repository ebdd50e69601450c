package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/server"
	"github.com/loadline/loadline/internal/study"
)

// remoteFlags have a service make the run.
type remoteFlags struct {
	Server     string   `placeholder:"URL" help:"Queue the run on this loadline serve. LOADLINE_TOKEN holds its token."`
	Detach     bool     `help:"Print the run's id, and do not wait for it."`
	RunName    string   `placeholder:"NAME" help:"What the service's history calls the run."`
	AgentLabel []string `type:"list" placeholder:"KEY=VALUE" help:"Use only the service's agents that have these labels. --agents says how many."`
}

// errDetached ends a command whose run goes on without it.
const errDetached = exitCode(exitOK)

// measure makes a run: here, unless remoteFlags have said otherwise.
func (c *console) measure(ctx context.Context, r study.Request, o study.Options) (study.Result, error) {
	if c.elsewhere != nil {
		return c.elsewhere(ctx, r, o)
	}
	return study.Run(ctx, r, o)
}

// apply comes before the other flags are read, since it takes over those that mean something else to a service.
func (f *remoteFlags) apply(c *console, load *loadFlags, folder *folderFlags) error {
	fleet := &load.Fleet
	switch entries, _ := os.ReadDir(folder.Out); {
	case f.Server == "" && c.capture == nil:
		if f.Detach || f.RunName != "" || len(f.AgentLabel) > 0 {
			return errors.New("--detach, --run-name and --agent-label need --server URL")
		}
		return nil
	case fleet.Listen+fleet.Credentials+fleet.MetricsListen+folder.SignKey != "" || fleet.LocalAgents != nil || len(fleet.SourceIP) > 0:
		return errors.New("with --server, the service has the agents and signs the receipts; " +
			"leave out --listen, --local-agents, --credentials, --source-ip, --metrics-listen and --sign-key, and choose with --agents and --agent-label")
	case f.Detach && folder.Out != "":
		return errors.New("--detach writes no folder; leave --out out, and later use `loadline runs pull ID --out DIR`")
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty, and a run on a service always starts anew; name a new folder", folder.Out)
	}
	choice, keyNames := server.Choice{Count: fleet.Agents, Labels: f.AgentLabel}, map[string]string{}
	fleet.Agents = 0
	// A variable that is not set here may be the service's.
	load.Engine.Keys.ArmKey = slices.DeleteFunc(load.Engine.Keys.ArmKey, func(pair string) bool {
		arm, variable, paired := strings.Cut(pair, "=")
		if paired && c.getenv(variable) == "" {
			keyNames[arm] = variable
		}
		return paired && keyNames[arm] != ""
	})
	c.elsewhere = func(ctx context.Context, r study.Request, o study.Options) (study.Result, error) {
		sub, err := server.NewSubmission(r, o)
		if err != nil {
			return study.Result{}, err
		}
		sub.Name, sub.By, sub.Agents, sub.KeyNames = f.RunName, c.user(), choice, keyNames
		if c.capture != nil {
			c.capture(sub)
			return study.Result{}, errDetached
		}
		return f.run(ctx, c, sub, o)
	}
	return nil
}

func (c *console) user() string { return cmp.Or(c.getenv("USER"), c.getenv("USERNAME")) }

// run submits, follows, and brings the folder home, so that the rest of the command is as it would be here.
func (f *remoteFlags) run(ctx context.Context, c *console, sub *server.Submission, o study.Options) (ended study.Result, err error) {
	client, err := c.client(f.Server)
	if err != nil {
		return ended, err
	}
	run, err := client.Submit(ctx, sub)
	if err != nil {
		return ended, err
	}
	id := run.ID
	if f.Detach {
		fmt.Fprintln(c.stdout, id)
		return ended, errDetached
	}
	fmt.Fprintf(c.stderr, "run %s: %s/runs/%[1]s\n", id, client.URL)
	if run, err = follow(ctx, client, id, o.Progress); err != nil {
		fmt.Fprintf(c.stderr, "the run goes on without this command; to end it: loadline runs cancel %s --server %s\n", id, client.URL)
		return ended, err
	}
	if ended.State = run.State; run.HasReport {
		if err := client.Pull(ctx, id, o.Dir); err != nil {
			return ended, fmt.Errorf("run %s is %s, but its folder was not fetched: %w; try `loadline runs pull %[1]s`", id, run.State, err)
		}
		if ended.Source, err = report.OpenFolder(o.Dir, analysis.Options{}); err != nil {
			return ended, err
		}
		ended.Attempted = ended.RanSince(time.Time{})
	}
	switch {
	case run.State == server.Cancelled:
		fmt.Fprintf(c.stderr, "loadline: run %s was cancelled\n", id)
		return ended, exitCode(exitInterrupted)
	case run.Error != "" || !run.HasReport:
		return ended, result.Errorf(run.State, "%s", run.Reason)
	}
	return ended, nil
}

func (c *console) client(address string) (*server.Client, error) {
	if u, err := url.Parse(address); err == nil && u.Scheme == "http" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		fmt.Fprintln(c.stderr, "warning: --server is not https, so the token and any key cross the network in the clear")
	}
	return server.NewClient(address, c.getenv(tokenVariable))
}

func follow(ctx context.Context, client *server.Client, id string, progress io.Writer) (server.Run, error) {
	shown := mirror{study.NewMirror(progress)}
	defer shown.Close()
	return client.Follow(ctx, id, shown)
}

type mirror struct{ study.Mirror }

func (m mirror) Progress(p server.Progress) {
	m.Status(study.Status{Title: p.Title, What: p.What, Note: p.Note, Left: time.Duration(p.Left) * time.Second})
}
