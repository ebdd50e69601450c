package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/server"
	"github.com/loadline/loadline/internal/store"
)

const tokenVariable = "LOADLINE_TOKEN"

type serveCmd struct {
	Data        string   `group:"Service" default:"loadline-data" placeholder:"DIR" help:"The folder that holds the queue and every result (default: ${default})."`
	HTTP        string   `group:"Service" name:"http" default:"127.0.0.1:7448" placeholder:"HOST:PORT" help:"Address of the page and the API (default: ${default})."`
	AllowTarget []string `group:"Service" type:"list" placeholder:"TARGET" help:"All that runs may reach: URLs, hosts, HOST:PORT pairs or CIDR ranges."`
	AllowKey    []string `group:"Service" type:"list" placeholder:"ENV_NAME" help:"Variables of the service that a run may name in --arm-key."`
	AllowProxy  bool     `group:"Service" help:"Let a run pass --proxy, and so use the proxy variables of its agents."`
	MaxUpload   count    `group:"Service" placeholder:"1024" help:"Most MiB in one run's data sets, or in one pushed folder."`
	SignKey     string   `group:"Service" placeholder:"FILE" help:"Ed25519 private key, in PEM, that signs the receipts."`

	TLSCert     string   `group:"Off loopback" name:"tls-cert" placeholder:"FILE" help:"Certificate for HTTPS, in PEM."`
	TLSKey      string   `group:"Off loopback" name:"tls-key" placeholder:"FILE" help:"Its private key."`
	BehindProxy bool     `group:"Off loopback" help:"A proxy in front provides TLS."`
	Hostname    []string `group:"Off loopback" type:"list" placeholder:"NAME" help:"Names that it answers to, beside this host's and the certificate's."`

	Fleet fleetFlags `embed:"" group:"Fleet"`
}

func (*serveCmd) Help() string {
	return `It keeps a queue of runs, their results and a web page, and its agents serve run after run. Clients pass
--server URL to bench, sweep or capacity. The token is LOADLINE_TOKEN, here and for them; without one it makes
one and prints a link. LOADLINE_VIEW_TOKEN is a second token, which may only look.

Example:
    loadline serve --data /var/lib/loadline --allow-target http://gpu-1:8000`
}

func (cmd *serveCmd) Run(ctx context.Context, c *console) (err error) {
	config := server.Config{
		Data: cmd.Data, HTTP: cmd.HTTP, AllowTargets: cmd.AllowTarget, AllowProxy: cmd.AllowProxy, Keys: map[string]string{}, MaxUpload: int64(min(cmd.MaxUpload, 1<<30)) << 20,
		CertFile: cmd.TLSCert, KeyFile: cmd.TLSKey, BehindProxy: cmd.BehindProxy, Hostnames: cmd.Hostname,
	}
	for i, name := range cmd.AllowKey {
		if config.Keys[name] = strings.TrimSpace(c.getenv(name)); config.Keys[name] == "" {
			return result.Errorf(result.Blocked, "--allow-key, value %d, names no variable that is set; give the variable's name, not the key, and export it", i+1)
		}
	}
	if config.SignKey, err = store.LoadPrivateKey(cmd.SignKey); err != nil {
		return err
	}
	if err := cmd.Fleet.apply(&config.Fleet, c.log); err != nil {
		return err
	}
	s, err := c.openService(config)
	if err != nil {
		return err
	}
	return s.Serve(ctx)
}

// openService opens a service with the environment's tokens, and says how to reach it.
func (c *console) openService(config server.Config) (*server.Server, error) {
	given := strings.TrimSpace(c.getenv(tokenVariable))
	config.Token, config.ViewToken, config.Parse = cmp.Or(given, rand.Text()), strings.TrimSpace(c.getenv("LOADLINE_VIEW_TOKEN")), parseSubmission
	s, err := server.Open(config)
	if err != nil {
		return nil, err
	}
	if join := s.JoinAddress(); join != "" {
		fmt.Fprintf(c.stderr, "agents join with: loadline agent --join %s\n", join)
	}
	if len(config.AllowTargets) == 0 {
		fmt.Fprintln(c.stderr, "note: without --allow-target it keeps results, but starts no run")
	}
	if given != "" {
		fmt.Fprintf(c.stdout, "serving on %s\n", s.URL())
	} else {
		fmt.Fprintf(c.stdout, "serving on %s/#token=%s\n", s.URL(), url.QueryEscape(config.Token))
		fmt.Fprintf(c.stderr, "That link signs you in. Its token is new at every start, unless you set %s.\n", tokenVariable)
	}
	return s, nil
}

// parseSubmission takes a command as far as it would submit its run, with no environment and no output.
func parseSubmission(args []string) (sub *server.Submission, err error) {
	c := &console{stdout: io.Discard, stderr: io.Discard, getenv: func(string) string { return "" }, log: hclog.NewNullLogger()}
	c.capture = func(made *server.Submission) { sub = made }
	parsed, err := parse(new(commandLine), args, c)
	if err != nil {
		return nil, err
	}
	parsed.BindTo(context.Background(), (*context.Context)(nil))
	if err := parsed.Run(c); sub == nil {
		return nil, err
	}
	return sub, nil
}
