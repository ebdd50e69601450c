package main

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/loadline/loadline/coordinator"
)

// pointFlags describe one engine at one rate, with the names that vllm bench serve uses.
type pointFlags struct {
	BaseURL         string   `group:"Target" name:"base-url" placeholder:"URL" help:"The engine, in place of --host and --port. URL,URL lists replicas."`
	Host            string   `group:"Target" default:"127.0.0.1" help:"Host of the engine."`
	Port            int      `group:"Target" default:"8000" help:"Port of the engine."`
	Arm             string   `group:"Target" placeholder:"NAME=URL" help:"The engine as sweep names it, in place of --base-url."`
	Model           string   `group:"Target" placeholder:"NAME" help:"Model to ask for. By default the one that the server lists."`
	ServedModelName string   `group:"Target" placeholder:"NAME" help:"Name to send, where it is not --model."`
	EngineName      string   `group:"Target" name:"engine" placeholder:"NAME" help:"Dialect in place of the detected one: ${engines}."`
	RequestRate     positive `group:"Load" placeholder:"inf" help:"Offered requests a second. A trace keeps its own times by default."`
	NumWarmups      int      `group:"Load" aliases:"warmup-prompts" placeholder:"0" help:"Requests that warm the engine first, with prompts of their own."`

	Load   loadFlags   `embed:""`
	Folder folderFlags `embed:"" group:"Output"`
}

func (f *pointFlags) experiment(c *console, command string) (coordinator.Experiment, coordinator.Options, error) {
	e, o, err := f.Load.experiment(c)
	if err != nil {
		return e, o, err
	}
	arm, err := parseArm(cmp.Or(f.Arm, f.BaseURL, "http://"+net.JoinHostPort(f.Host, strconv.Itoa(f.Port))))
	if err != nil {
		return e, o, err
	}
	if f.Load.Engine.Endpoint != "" {
		e.Path = joinedPath(f.BaseURL, e.Path)
	}
	arm.Model, arm.Engine = cmp.Or(f.ServedModelName, f.Model), f.EngineName
	e.Arms, e.WarmupPrompts = []coordinator.Arm{arm}, &f.NumWarmups
	if f.RequestRate > 0 {
		e.Rates = []float64{float64(f.RequestRate)}
	}
	if e.Workload, err = f.Load.workload(c, nil); err != nil {
		return e, o, err
	}
	return e, o, f.Folder.apply(&o, command)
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
