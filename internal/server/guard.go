package server

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/wire"
)

// use is what a field that can hold text is used for.
type use int

const (
	// unknown is a field that uses does not list. A run that sets one is refused, so a
	// new setting cannot name a file, an address or a command until somebody has said so here.
	unknown use = iota
	// text is never opened, dialled or run.
	text
	// file must name an upload of the same run, or a pattern's, and folder those of one folder.
	file
	folder
	// target must lie within --allow-target.
	target
	// local belongs to the process that runs the study. A client leaves its own out, and may not set it.
	local
	// never would have the service open, or launch, what it cannot check; or is an outcome of a study.
	never
)

var uses = map[string]use{
	"spec.Arm.Endpoints": target, "spec.Arm.MetricsURL": target, "spec.Arm.FlushURL": target,

	"loadcore.Workload.Path": file, "loadcore.Media.Path": folder,

	"spec.Spec.Kind": text, "spec.Spec.Metadata": text, "spec.Arm.Name": text, "spec.Arm.Model": text,
	"spec.Load.Routing": text, "spec.Ramp.Strategy": text, "spec.Protocol.Flush": text, "spec.Sizing.Arm": text,
	"spec.Load.Path":            text, // eachTarget joins it to each endpoint
	"loadcore.Workload.Dataset": text, "loadcore.Workload.FileSHA256": text, "loadcore.Workload.Encoding": text, "loadcore.Workload.API": text,
	"loadcore.Workload.RangeStyle": text, "loadcore.Workload.Overlong": text, "loadcore.Workload.TraceModel": text, "loadcore.Workload.Columns": text,
	"loadcore.Workload.TimeUnit": text, "loadcore.Workload.LoRAModules": text, "loadcore.Workload.Fields": text, "loadcore.Media.SHA256": text,
	"loadcore.Workload.Turns": text, "loadcore.Workload.ThinkTime": text, "loadcore.Workload.MaxThinkTime": text,
	"spec.Load.SessionHeader": text, "spec.Load.SessionTokenHeader": text, "spec.Class.Name": text, "spec.Class.Headers": text,
	"study.Request.Engines": text, "study.Options.RootCAs": text, "study.Options.RequestIDPrefix": text,

	"study.Request.ManifestFile": never, "study.Request.Baseline": never, "study.Request.Redo": never, "spec.Arm.Setting": never,
	"study.Options.Launcher": never,
	"spec.Spec.Created":      never, "spec.Spec.Build": never, "spec.Spec.Fit": never, "spec.Spec.Binding": never, "spec.Spec.Warnings": never,
	"spec.Arm.Servers": never, "spec.Arm.Stopped": never,

	"study.Request.WorkloadOver": local, "study.Request.ClassesOver": local, "study.Request.Headers": local, "study.Request.ClassHeaders": local,
	"study.Options.Dir": local, "study.Options.SignKey": local, "study.Options.LocalAgents": local, "study.Options.RemoteAgents": local,
	"study.Options.Listen": local, "study.Options.CredentialsFile": local, "study.Options.JoinTimeout": local, "study.Options.Header": local,
	"study.Options.Keys": local, "study.Options.Progress": local, "study.Options.MetricsListen": local, "study.Options.Logger": local,
}

// field is one that was set, and is more than numbers.
type field struct {
	name  string
	flag  string
	use   use
	value reflect.Value
}

func (s *Submission) walk(visit func(field) error) error {
	return errors.Join(walk(reflect.ValueOf(&s.Request).Elem(), visit), walk(reflect.ValueOf(&s.Options).Elem(), visit))
}

// walk goes through a struct, or through pointers to and lists of structs.
func walk(v reflect.Value, visit func(field) error) (err error) {
	switch v.Kind() {
	case reflect.Pointer:
		return walk(v.Elem(), visit)
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = walk(v.Index(i), visit)
		}
	case reflect.Struct:
		for member, value := range v.Fields() {
			f := field{name: v.Type().String() + "." + member.Name, flag: member.Tag.Get("flag"), value: value}
			switch f.use = uses[f.name]; {
			case value.IsZero():
			case f.use != unknown || !harmless(member.Type):
				err = errors.Join(err, visit(f))
			default:
				err = errors.Join(err, walk(value, visit))
			}
		}
	}
	return err
}

// harmless is true of numbers, and of structs, whose fields each answer for themselves.
func harmless(t reflect.Type) bool {
	switch kind := t.Kind(); kind {
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return t.Elem().Kind() != reflect.Uint8 && harmless(t.Elem())
	default:
		return kind == reflect.Struct || kind >= reflect.Bool && kind <= reflect.Float64
	}
}

// eachString visits a string, or each of a list of them.
func eachString(v reflect.Value, visit func(reflect.Value) error) (err error) {
	if v.Kind() == reflect.String {
		return visit(v)
	}
	for i := 0; i < v.Len() && err == nil; i++ {
		err = visit(v.Index(i))
	}
	return err
}

// kinds are the studies that launch nothing.
var kinds = []spec.Kind{spec.Capacity, spec.Sweep, spec.Bench}

// guard refuses a submission that would reach past what the service allows. Its files are checked as they are placed.
func (s *Server) guard(sub *Submission) error {
	if !slices.Contains(kinds, sub.Request.Kind) {
		return fmt.Errorf("the service runs capacity, sweep and bench, not %.40q", sub.Request.Kind)
	}
	if len(sub.Name) > 200 || len(sub.By) > 200 {
		return errors.New("--run-name and the submitter's name may have at most 200 bytes each")
	}
	// A proxy decides where a request goes, and is sent the agent's own credentials.
	if sub.Options.Proxy && !s.config.AllowProxy {
		return errors.New("--proxy: a submitted run may use the proxy of an agent's environment only if the service has --allow-proxy")
	}
	if sub.Agents.Count < 0 {
		return errors.New("--agents cannot be negative")
	}
	if err := wire.CheckLabels(sub.Agents.Labels); err != nil {
		return fmt.Errorf("--agent-label: %w", err)
	}
	err := sub.walk(func(f field) error {
		if f.use == unknown || f.use == local || f.use == never {
			return fmt.Errorf("a submitted run cannot set %s; run it without --server, and add it with `loadline runs push`", strings.TrimSpace(f.name+" "+f.flag))
		}
		return nil
	})
	_, unnamed := s.namedKeys(sub)
	return errors.Join(err, sub.Keys.check(), unnamed, sub.eachTarget(s.checkTarget))
}

// eachTarget visits every URL that the run may be sent to, with the flag that named it.
func (s *Submission) eachTarget(visit func(flag, url string) error) error {
	err := s.walk(func(f field) error {
		if f.use != target {
			return nil
		}
		return eachString(f.value, func(list reflect.Value) error {
			// An endpoint is dialled whole, commas and all.
			urls, err := spec.ParseURLs(list.String())
			if whole, notOne := spec.ParseURL(list.String()); notOne == nil && f.value.Kind() == reflect.Slice {
				urls, err = []string{whole}, nil
			}
			if err != nil {
				return fmt.Errorf("%s: %w", f.flag, err)
			}
			for _, url := range urls {
				err = errors.Join(err, visit(f.flag, url))
			}
			return err
		})
	})
	for _, base := range s.endpoints() {
		if err == nil && strings.HasPrefix(s.Request.Load.Path, "/") {
			err = visit("--endpoint", base+s.Request.Load.Path)
		}
	}
	return err
}

// endpoints are the base URLs of the arms, without their queries.
func (s *Submission) endpoints() (bases []string) {
	for _, arm := range s.Request.Arms {
		for _, endpoint := range arm.Endpoints {
			if base, err := spec.ParseBaseURL(withoutQuery(endpoint)); err == nil {
				bases = append(bases, base)
			}
		}
	}
	return bases
}

func withoutQuery(url string) string {
	address, _, _ := strings.Cut(url, "?")
	return address
}

func (s *Server) checkTarget(flag, url string) error {
	switch {
	case len(s.config.AllowTargets) == 0:
		return fmt.Errorf("%s: this service may reach no engine; start it with --allow-target URL", flag)
	case !s.targets.Allows(url):
		return fmt.Errorf("%s: this service may not reach %s, since its --allow-target is %s", flag, withoutQuery(url), strings.Join(s.config.AllowTargets, " "))
	}
	return nil
}

// namedKeys reads, by arm, the keys that a run names. Only those of --allow-key can be, or a run could send any variable to an engine.
func (s *Server) namedKeys(sub *Submission) (map[string]string, error) {
	keys := map[string]string{}
	for arm, name := range sub.KeyNames {
		if keys[arm] = s.config.Keys[name]; keys[arm] == "" {
			// The name is not quoted: it may be the key itself.
			return nil, fmt.Errorf("--arm-key: the variable named for %.40q is not set where the run was submitted, and is not among the service's --allow-key", arm)
		}
	}
	return keys, nil
}
