package main

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/loadline/loadline/internal/sim"
)

type simCmd struct {
	Listen          string   `default:"127.0.0.1:8000" placeholder:"ADDR" help:"Address to serve on; port 0 takes a free one (default: ${default})."`
	Dialect         string   `default:"vllm" enum:"vllm,sglang,llamacpp,mlx,tgi,transformers" help:"Engine to imitate on the wire: ${enum}."`
	ServedModelName []string `type:"list" default:"simulated" placeholder:"NAME" help:"The model's name, then any aliases and adapters (default: ${default})."`
	APIKey          string   `name:"api-key" placeholder:"KEY" help:"Demand this bearer token on every route but /health."`
	ReasoningTokens int      `placeholder:"N" help:"Begin each reply to messages with N tokens of reasoning."`
	ToolCalls       bool     `help:"Answer a request that offers tools with a call of the first."`

	Replicas      int    `group:"Replicas" default:"1" help:"Engines behind this one address, each with a batch and a cache of its own."`
	SessionHeader string `group:"Replicas" default:"X-Session-ID" placeholder:"NAME" help:"Header that keeps a session on one replica (default: ${default}), as does sending X-Session-Token back. Other requests go at random."`

	StepCost      time.Duration `group:"Costs" default:"5ms" help:"Fixed cost of each step, which gives every running request one token."`
	DecodeCost    time.Duration `group:"Costs" default:"50us" help:"Added to a step by each request that is decoding."`
	PrefillCost   time.Duration `group:"Costs" default:"15us" help:"Added to a step by each prompt token that is not cached."`
	MaxBatch      int           `group:"Limits" default:"64" help:"Requests running at once, while the rest queue; 0 is no limit."`
	BatchTokens   int           `group:"Limits" default:"2048" help:"Prompt tokens read in one step; 0 is no limit."`
	KVTokens      int           `group:"Limits" default:"524288" name:"kv-tokens" help:"Prompt and output tokens of all running requests; 0 is no limit."`
	CacheTokens   int           `group:"Limits" default:"1048576" help:"Size of the prefix cache; 0 is no cache."`
	ContextTokens int           `group:"Limits" default:"32768" help:"Prompt and output tokens of one request."`

	StopAfter       int  `group:"Faults" placeholder:"N" help:"End each reply after N tokens, unless ignore_eos or min_tokens forces more."`
	FailEvery       int  `group:"Faults" placeholder:"N" help:"Fail every N-th request after its first token."`
	FlushKeepsCache bool `group:"Faults" help:"Report a flush as done, and leave the cache warm."`
}

func (*simCmd) Help() string {
	return `The engine batches continuously and queues what does not fit, so its goodput peaks and collapses as a real one's does. With the default costs it carries about 30 requests/s of 1,024 tokens in and 128 out. It prints its URL and serves until interrupted. Results taken from it are labelled simulated.

Example:

  loadline sim --listen 127.0.0.1:8000 --dialect sglang --max-batch 32`
}

func (s *simCmd) config() sim.Config {
	return sim.Config{
		Model: sim.Model{
			StepCost: s.StepCost, DecodeCost: s.DecodeCost, PrefillCost: s.PrefillCost,
			MaxBatch: s.MaxBatch, BatchTokens: s.BatchTokens, KVTokens: s.KVTokens, CacheTokens: s.CacheTokens,
		},
		Dialect: s.Dialect, APIKey: s.APIKey, Names: s.ServedModelName, ContextTokens: s.ContextTokens,
		Replicas: s.Replicas, SessionHeader: s.SessionHeader,
		ReasoningTokens: s.ReasoningTokens, ToolCalls: s.ToolCalls,
		StopAfter: s.StopAfter, FailEvery: s.FailEvery, FlushKeepsCache: s.FlushKeepsCache,
	}
}

func (s *simCmd) Run(ctx context.Context, c *console) error {
	server, listener, err := openSim(s.config(), s.Listen)
	if err != nil {
		return err
	}
	defer server.Close()
	fmt.Fprintf(c.stdout, "http://%s\n", listener.Addr())
	fmt.Fprintf(c.stderr, "Simulating %s with model %q. Press Ctrl-C to stop.\n", s.Dialect, s.ServedModelName[0])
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
