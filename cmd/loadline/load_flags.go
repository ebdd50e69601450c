package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/compat/vllm"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/stats"
)

// loadFlags are what every measuring command takes. A flag without a default
// can be told from one that was given, which a continued sweep needs.
type loadFlags struct {
	Goodput            []string      `group:"Load" type:"list" placeholder:"ttft:MS" help:"Objectives that a good request meets, in milliseconds: time to first token (ttft), time per output token (tpot) or end-to-end latency (e2el)."`
	Mix                string        `group:"Load" placeholder:"FILE" help:"YAML or JSON list of classes of traffic, each with its own share, workload and objectives."`
	NumPrompts         count         `group:"Load" placeholder:"1000" help:"Requests to measure in each trial. For capacity and tune, the most to measure in all for each arm (20000)."`
	Burstiness         positive      `group:"Load" placeholder:"1" help:"Shape of the Gamma gaps: 1 is Poisson, less is burstier, inf is even."`
	MaxConcurrency     count         `group:"Load" placeholder:"N" help:"Most requests in flight. This makes the load closed loop."`
	ProbeRequestRate   float64       `group:"Load" placeholder:"R" help:"One-token probes a second, outside any cap and reported apart."`
	Routing            string        `group:"Load" placeholder:"POLICY" help:"How requests are dealt to an arm's replicas: random (the default) or round-robin. A session stays on one, unless this is per-turn."`
	SessionHeader      string        `group:"Sessions" placeholder:"NAME" help:"Header that carries each session's id to a router, such as X-Session-ID."`
	SessionTokenHeader string        `group:"Sessions" placeholder:"NAME" help:"Header that a router sets on a reply, for the session's later turns to send back."`
	RequestTimeout     time.Duration `group:"Trials" type:"timeout" placeholder:"10m" help:"When an unfinished request counts as failed."`
	MaxLag             time.Duration `group:"Trials" type:"lag" placeholder:"TIME" help:"A trial is INVALID if loadline's own p99 delay exceeds this. By default 5% of the TTFT objective and at least 10ms, or 25ms without one."`
	Flush              string        `group:"Trials" type:"flush" placeholder:"MODE" help:"Empty the prefix cache before each trial: auto (where the engine can), require or off. The default is off for bench, and otherwise auto."`
	FlushTimeout       time.Duration `group:"Trials" type:"timeout" default:"10s" help:"How long to retry a refused flush."`
	Metadata           []string      `group:"Output" type:"pairs" placeholder:"KEY=VALUE" help:"Facts for the report: revision, tokenizer, quantization, gpu, driver, build, flags or any other key. ARM.KEY speaks of one arm."`

	Engine   engineFlags        `embed:"" group:"Engine"`
	Workload vllm.WorkloadFlags `embed:""`
	Fleet    fleetFlags         `embed:"" group:"Fleet"`
}

// request leaves the kind and the arms to its caller.
func (f *loadFlags) request(c *console) (r study.Request, o study.Options, err error) {
	f.Engine.Backend, f.Engine.Endpoint = f.Workload.Route(f.Engine.Backend, f.Engine.Endpoint)
	r.Load = spec.Load{
		NumPrompts: int(f.NumPrompts), Burstiness: spec.Number(f.Burstiness), MaxConcurrency: int(f.MaxConcurrency),
		ProbeRate: f.ProbeRequestRate, Routing: f.Routing, Path: f.Engine.Endpoint, RequestTimeout: f.RequestTimeout,
		SessionHeader: f.SessionHeader, SessionTokenHeader: f.SessionTokenHeader,
	}
	r.Protocol, r.Metadata = spec.Protocol{MaxLag: f.MaxLag, Flush: f.Flush}, map[string]string{}
	r.WorkloadOver = func(planned *loadcore.Workload) (*loadcore.Workload, error) {
		w, notes, err := layWorkload(&f.Workload, &f.Engine, planned)
		c.note("", notes)
		return w, err
	}
	// A file of messages may turn the default route into chat, but not a route that was chosen.
	if route, _ := f.Engine.route(); route != nil && !route.TakesMessages() {
		r.Load.Path = cmp.Or(r.Load.Path, route.Path)
	}
	o = study.Options{FlushTimeout: f.FlushTimeout, Progress: c.stderr, Keys: &c.secrets}
	for _, pair := range f.Metadata {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || strings.TrimSpace(key) == "" {
			return r, o, fmt.Errorf("--metadata takes KEY=VALUE, not %q", pair)
		}
		r.Metadata[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	r.Objectives, err = stats.ParseObjectives(f.Goodput)
	err = errors.Join(err, f.Engine.apply(&r, &o, c.getenv), f.Fleet.apply(&o, c.log), f.applyMix(c, &r))
	return r, o, err
}

// layWorkload lays the flags over planned, which may be nil.
func layWorkload(flags *vllm.WorkloadFlags, engine *engineFlags, planned *loadcore.Workload) (*loadcore.Workload, []string, error) {
	route, err := engine.route()
	if err != nil {
		return nil, nil, err
	}
	route = cmp.Or(route, workload.API(*cmp.Or(planned, &loadcore.Workload{})))
	w, notes, err := flags.Workload(planned, route.TakesMessages())
	more, routeErr := flags.ApplyRoute(&w, route)
	return &w, append(notes, more...), errors.Join(err, routeErr)
}

func (c *console) note(about string, notes []string) {
	for _, note := range notes {
		fmt.Fprintf(c.stderr, "note: %s%s\n", about, note)
	}
}
