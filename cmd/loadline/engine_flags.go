package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/loadline/loadline/internal/api"
	"github.com/loadline/loadline/internal/study"
)

// engineFlags say how to talk to the engines, wherever they are.
type engineFlags struct {
	Backend      string        `aliases:"endpoint-type" placeholder:"NAME" help:"openai or vllm for completions (the default), openai-chat for chat."`
	Endpoint     string        `placeholder:"PATH" help:"Route to post to; by default that of the backend."`
	APIKey       string        `name:"api-key" placeholder:"KEY" help:"The engine's API key. OPENAI_API_KEY keeps it out of the process list."`
	Header       []string      `type:"pairs" placeholder:"KEY=VALUE" help:"Headers for every request. They are never stored."`
	CACert       string        `name:"ca-cert" placeholder:"FILE" help:"PEM certificates to trust for HTTPS."`
	Insecure     bool          `help:"Do not check the engine's certificate."`
	Proxy        bool          `help:"Honour HTTP_PROXY, HTTPS_PROXY and NO_PROXY."`
	ReadyTimeout time.Duration `name:"ready-check-timeout-sec" type:"seconds" placeholder:"0" help:"How long to wait for an engine that is starting."`
}

// chat says which API the flags chose, and whether they chose at all.
func (f *engineFlags) chat() (chat, chosen bool, err error) {
	route := api.ForPath("/" + f.Endpoint)
	if f.Backend != "" {
		named, err := api.Lookup(f.Backend)
		if err != nil {
			return false, false, err
		}
		if route != nil && route != named {
			return false, false, fmt.Errorf("--backend %s sends what --endpoint does not take; use --backend %s, or leave --endpoint out", f.Backend, route.Names[0])
		}
		route = named
	}
	return route != nil && route.TakesMessages(), route != nil, nil
}

func (f *engineFlags) apply(o *study.Options, getenv func(string) string) (err error) {
	o.Insecure, o.Proxy, o.ReadyTimeout, o.Header = f.Insecure, f.Proxy, f.ReadyTimeout, http.Header{}
	if key := strings.TrimSpace(cmp.Or(f.APIKey, getenv("OPENAI_API_KEY"))); key != "" {
		if !httpguts.ValidHeaderFieldValue(key) {
			return errors.New("the API key holds a control character")
		}
		o.Header.Set("Authorization", "Bearer "+key)
	}
	for i, pair := range f.Header {
		name, value, ok := strings.Cut(pair, "=")
		if name, value = strings.TrimSpace(name), strings.TrimSpace(value); !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			// The text is left out because it may be a secret.
			return fmt.Errorf("--header number %d is not a valid KEY=VALUE", i+1)
		}
		o.Header.Set(name, value)
	}
	if f.CACert != "" {
		if o.RootCAs, err = os.ReadFile(f.CACert); err != nil {
			return fmt.Errorf("--ca-cert: %w", err)
		}
	}
	return nil
}
