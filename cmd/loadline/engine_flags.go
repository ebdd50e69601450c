package main

import (
	"fmt"
	"os"
	"time"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/study"
)

// engineFlags say how to talk to the engines, wherever they are.
type engineFlags struct {
	Backend      string        `aliases:"endpoint-type" placeholder:"NAME" help:"openai or vllm for completions (the default), openai-chat, openai-responses, anthropic-messages, openai-embeddings, vllm-rerank or openai-audio."`
	Endpoint     string        `placeholder:"PATH" help:"Route to post to; by default that of the backend."`
	Keys         keyFlags      `embed:""`
	MetricsURL   []string      `name:"metrics-url" type:"pairs" placeholder:"ARM=URL" help:"Where an arm's engine metrics are, past a gateway. URL,URL lists replicas."`
	FlushURL     []string      `name:"flush-url" type:"pairs" placeholder:"ARM=URL" help:"Where an arm's cache is flushed, past a gateway. URL,URL lists replicas."`
	CACert       string        `name:"ca-cert" placeholder:"FILE" help:"PEM certificates to trust for HTTPS."`
	Insecure     bool          `help:"Do not check the engine's certificate."`
	Proxy        bool          `help:"Honour HTTP_PROXY, HTTPS_PROXY and NO_PROXY."`
	ReadyTimeout time.Duration `name:"ready-check-timeout-sec" type:"seconds" placeholder:"0" help:"How long to wait for an engine that is starting."`
}

// route is the API that the flags chose, or nil.
func (f *engineFlags) route() (*api.API, error) {
	route := api.ForPath("/" + f.Endpoint)
	if f.Backend != "" {
		named, err := api.Lookup(f.Backend)
		if err != nil {
			return nil, fmt.Errorf("--backend: %w", err)
		}
		if route != nil && route != named {
			return nil, fmt.Errorf("--backend %s sends what --endpoint does not take; use --backend %s, or leave --endpoint out", f.Backend, route.Names[0])
		}
		route = named
	}
	return route, nil
}

func (f *engineFlags) apply(r *study.Request, o *study.Options, getenv func(string) string) (err error) {
	o.Insecure, o.Proxy, o.ReadyTimeout = f.Insecure, f.Proxy, f.ReadyTimeout
	if o.Header, r.Headers, err = f.Keys.headers(getenv); err != nil {
		return err
	}
	if f.CACert != "" {
		if o.RootCAs, err = os.ReadFile(f.CACert); err != nil {
			return fmt.Errorf("--ca-cert: %w", err)
		}
	}
	return nil
}
