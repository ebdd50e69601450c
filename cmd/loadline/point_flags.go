package main

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
)

// pointFlags describe one engine at one rate, with the names that vllm bench serve uses.
type pointFlags struct {
	BaseURL         string   `group:"Target" name:"base-url" placeholder:"URL" help:"The engine; by default --host and --port. URL,URL lists replicas."`
	Host            string   `group:"Target" default:"127.0.0.1" help:"Host of the engine."`
	Port            int      `group:"Target" default:"8000" help:"Port of the engine."`
	Arm             string   `group:"Target" placeholder:"NAME=URL" help:"The engine as sweep names it, in place of --base-url."`
	Model           string   `group:"Target" placeholder:"NAME" help:"Model to ask for. By default the one that the server lists."`
	ServedModelName string   `group:"Target" placeholder:"NAME" help:"Name to send, where it is not --model."`
	EngineName      string   `group:"Target" name:"engine" placeholder:"NAME" help:"The kind of engine, where it is not detected: ${engines}."`
	RequestRate     positive `group:"Load" placeholder:"inf" help:"Offered requests a second. A trace keeps its own times by default."`
	NumWarmups      int      `group:"Load" aliases:"warmup-prompts" placeholder:"0" help:"Requests that warm the engine first, with prompts of their own."`

	Load   loadFlags   `embed:""`
	Folder folderFlags `embed:"" group:"Output"`
}

func (f *pointFlags) request(c *console, kind spec.Kind) (study.Request, study.Options, error) {
	r, o, err := f.Load.request(c)
	if err != nil {
		return r, o, err
	}
	arm, err := parseArm(cmp.Or(f.Arm, f.BaseURL, "http://"+net.JoinHostPort(f.Host, strconv.Itoa(f.Port))))
	if err != nil {
		return r, o, err
	}
	if f.Load.Engine.Endpoint != "" {
		r.Load.Path = joinedPath(f.BaseURL, r.Load.Path)
	}
	arm.Model = cmp.Or(f.ServedModelName, f.Model)
	r.Kind, r.Arms, r.Protocol.WarmupPrompts = kind, []spec.Arm{arm}, &f.NumWarmups
	if err := describeArms(&r, nil, []string{f.EngineName}, &f.Load.Engine); err != nil {
		return r, o, err
	}
	if f.RequestRate > 0 {
		r.Load.Rates = []spec.Number{spec.Number(f.RequestRate)}
	}
	requests, err := r.WorkloadOver(nil)
	if err != nil {
		return r, o, err
	}
	r.Workload = *requests
	return r, o, f.Folder.apply(&o, string(kind))
}

// joinedPath keeps the meaning of a base URL and an --endpoint that vLLM would join as
// they are, such as http://host/v1 and /completions, although the base loses its /v1 here.
func joinedPath(base, path string) string {
	if strings.HasSuffix(base, "/") && !strings.HasPrefix(path, "/") {
		path = "/" + path
	}
	if strings.HasSuffix(strings.TrimRight(base, "/"), "/v1") && strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "/v1/") {
		path = "/v1" + path
	}
	return path
}
