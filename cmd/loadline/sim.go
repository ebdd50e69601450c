package main

import (
	"context"
	"fmt"
	"net"

	"github.com/loadline/loadline/internal/sim"
)

type simCmd struct {
	Listen string     `default:"127.0.0.1:8000" placeholder:"ADDR" help:"Address to serve on; port 0 takes a free one (default: ${default})."`
	Config sim.Config `embed:""`
}

func (*simCmd) Help() string {
	return `The engine batches continuously and queues what does not fit, so its goodput peaks and collapses as a real one's does. With the default costs it carries about 30 requests/s of 1,024 tokens in and 128 out. It prints its URL and serves until interrupted. Results taken from it are labelled simulated.

Example:

  loadline sim --listen 127.0.0.1:8000 --dialect sglang --max-batch 32`
}

func (s *simCmd) Run(ctx context.Context, c *console) error {
	server, listener, err := openSim(s.Config, s.Listen)
	if err != nil {
		return err
	}
	defer server.Close()
	fmt.Fprintf(c.stdout, "http://%s\n", listener.Addr())
	fmt.Fprintf(c.stderr, "Simulating %s with model %q. Press Ctrl-C to stop.\n", s.Config.Dialect, s.Config.Names[0])
	return server.Serve(ctx, listener)
}

func openSim(config sim.Config, address string) (*sim.Server, net.Listener, error) {
	server, err := sim.New(config)
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		server.Close()
		return nil, nil, fmt.Errorf("%w; choose another --listen, such as 127.0.0.1:0", err)
	}
	return server, listener, nil
}
