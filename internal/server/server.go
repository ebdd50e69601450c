package server

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/go-hclog"

	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/wire"
)

// Config is a service's settings.
type Config struct {
	// Data is the folder that holds everything, and HTTP the HOST:PORT of the page and the API.
	Data, HTTP string
	// Token may do everything, and ViewToken, if there is one, only look.
	Token, ViewToken string
	// Off loopback it needs a certificate, or a proxy that provides TLS.
	CertFile, KeyFile string
	BehindProxy       bool
	// Hostnames are those that it answers to, beside its addresses and its certificate's names.
	Hostnames []string

	// AllowTargets are all that a run may reach, and Keys the variables that it may name, with their values.
	AllowTargets []string
	Keys         map[string]string
	// AllowProxy lets a run go through the proxy of each agent's environment.
	AllowProxy bool
	// MaxUpload bounds one request, and a folder once it is unpacked, in bytes (1 GiB).
	MaxUpload int64
	SignKey   ed25519.PrivateKey

	// Fleet has the agents, their port and the logger, as a single command's options do.
	Fleet study.Options
	// Parse reads a command line of bench, sweep or capacity. It is given only the flags of the form.
	Parse func(args []string) (*Submission, error)
	// Demo, if not nil, are presets for simulated engines.
	Demo []Preset
}

// Server is an open service.
type Server struct {
	config      Config
	log         hclog.Logger
	opened      time.Time
	targets     *wire.Policy
	hosts       []string
	certificate *tls.Certificate
	crossOrigin http.CrossOriginProtection
	listener    net.Listener
	lock        *flock.Flock
	index       *index
	fleet       *fleet.Fleet
	// missing are the folders that the index lacked at the start.
	missing []string

	shelf   shelf
	pushing sync.Mutex
	views   atomic.Int64
	workers sync.WaitGroup
	wake    chan struct{}

	// mu guards jobs, which are in the order of the queue, and all that is in them.
	mu   sync.Mutex
	jobs []*job
}

// Open takes the data folder and the ports. Serve must follow.
func Open(config Config) (*Server, error) {
	config.MaxUpload = cmp.Or(config.MaxUpload, 1<<30)
	s := &Server{config: config, log: cmp.Or(config.Fleet.Logger, hclog.NewNullLogger()), opened: time.Now(), wake: make(chan struct{}, 1)}
	for _, step := range []func() error{s.listen, s.openData, s.openFleet} {
		if err := step(); err != nil {
			s.close()
			return nil, err
		}
	}
	return s, nil
}

func (s *Server) listen() (err error) {
	c := &s.config
	if s.targets, err = wire.ParsePolicy(nil, c.AllowTargets); err != nil {
		return err
	}
	if c.Token == "" || c.Token == c.ViewToken {
		return errors.New("LOADLINE_TOKEN must be set, and differ from LOADLINE_VIEW_TOKEN")
	}
	if c.CertFile != "" || c.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key must name a certificate and its key, in PEM: %w", err)
		}
		s.certificate = &pair
	}
	address, err := net.ResolveTCPAddr("tcp", c.HTTP)
	if err != nil {
		return fmt.Errorf("give --http as HOST:PORT: %w", err)
	}
	host, _, _ := net.SplitHostPort(c.HTTP)
	own, _ := os.Hostname()
	for _, name := range append([]string{"localhost", host, own}, c.Hostnames...) {
		s.hosts = append(s.hosts, strings.ToLower(name))
	}
	const shortest = 16
	switch open := !wire.IsLoopback(address); {
	case open && !s.secured():
		return result.Errorf(result.Blocked, "--http %s is open to other hosts, which needs TLS; pass --tls-cert and --tls-key, or --behind-proxy if a proxy provides it", c.HTTP)
	case (open || c.BehindProxy) && (len(c.Token) < shortest || c.ViewToken != "" && len(c.ViewToken) < shortest):
		return result.Errorf(result.Blocked, "a service that other hosts reach needs tokens of at least %d characters; make one with `openssl rand -hex 16`", shortest)
	}
	if s.listener, err = net.Listen("tcp", address.String()); err != nil {
		return fmt.Errorf("%w; give --http a free port of this host", err)
	}
	return nil
}

func (s *Server) openData() (err error) {
	if s.config.Data, err = filepath.Abs(s.config.Data); err != nil {
		return err
	}
	data := s.config.Data
	if err := os.MkdirAll(s.path(""), 0o750); err != nil {
		return fmt.Errorf("--data: %w", err)
	}
	s.lock = flock.New(filepath.Join(data, "lock"))
	if locked, err := s.lock.TryLock(); err != nil {
		return fmt.Errorf("--data: %w", err)
	} else if !locked {
		return fmt.Errorf("another loadline is serving %s; stop it, or name another --data", data)
	}
	scratch := filepath.Join(data, scratchDir)
	left, _ := os.ReadDir(scratch)
	for _, one := range left {
		_ = os.RemoveAll(filepath.Join(scratch, one.Name()))
	}
	if err := os.MkdirAll(scratch, 0o750); err != nil {
		return err
	}
	if s.index, err = openIndex(filepath.Join(data, indexFile)); err != nil {
		return err
	}
	if s.missing, err = s.unlisted(); err != nil {
		return err
	}
	return s.restore()
}

func (s *Server) openFleet() (err error) {
	o := &s.config.Fleet
	if o.RemoteAgents < 0 || o.RemoteAgents > 0 && o.Listen == "" {
		return errors.New("--agents N needs --listen ADDR, and cannot be negative")
	}
	s.fleet, err = fleet.Open(fleet.Config{Listen: o.Listen, CredentialsFile: o.CredentialsFile, MetricsListen: o.MetricsListen, Watched: true, Logger: o.Logger})
	return err
}

// URL is where the page is, for a browser on this host or beside it.
func (s *Server) URL() string {
	scheme := "http://"
	if s.certificate != nil {
		scheme = "https://"
	}
	if s.config.BehindProxy && len(s.config.Hostnames) > 0 {
		return "https://" + s.config.Hostnames[0]
	}
	return scheme + study.JoinAddress(s.listener.Addr().String())
}

// JoinAddress is where agents join, or "".
func (s *Server) JoinAddress() string { return study.JoinAddress(s.fleet.Addr()) }

// Serve works until ctx ends. Runs that are under way are then sealed, and go on at the next start.
func (s *Server) Serve(ctx context.Context) error {
	defer s.close()
	outer := ctx
	ctx, stop := context.WithCancelCause(ctx)
	stopAgents := s.config.Fleet.StartLocalAgents(ctx, s.fleet, stop)
	web := &http.Server{
		Handler: s.handler(), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: s.log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	s.workers.Go(func() { s.schedule(ctx) })
	s.workers.Go(func() { s.reindex(ctx, s.missing) })
	s.workers.Go(func() {
		if s.certificate == nil {
			stop(web.Serve(s.listener))
			return
		}
		web.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*s.certificate}}
		stop(web.ServeTLS(s.listener, "", ""))
	})
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = errors.Join(web.Shutdown(grace), web.Close())
	s.workers.Wait()
	stopAgents()
	if outer.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

func (s *Server) close() {
	if s.fleet != nil {
		// Agents are not dismissed, since the service is meant to come back.
		terminated, end := context.WithCancelCause(context.Background())
		end(fleet.ErrTerminated)
		s.fleet.CloseAfter(terminated)
	}
	if s.listener != nil {
		_ = s.listener.Close()
	}
	if s.index != nil {
		_ = s.index.db.Close()
	}
	if s.lock != nil {
		_ = s.lock.Close()
	}
}
