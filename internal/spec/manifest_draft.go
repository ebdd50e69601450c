package spec

import (
	"cmp"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/manifest"
)

// DraftManifest writes the manifest of an inspected plan, for a file in dir. What
// only the operator knows is taken from the plan's metadata, or left as TODO.
func DraftManifest(p *Spec, dir string) ([]byte, error) {
	load, protocol := settingsOf(p.Load), settingsOf(p.Protocol)
	load.Set("rates", p.Load.Rates) // even if a search is to choose them
	load.Set("request_timeout_seconds", p.Load.RequestTimeout.Seconds())
	protocol.Set("order_seed", p.Protocol.OrderSeed)
	if p.Protocol.MaxLag > 0 {
		protocol.Set("max_lag_ms", float64(p.Protocol.MaxLag)/float64(time.Millisecond))
	}
	var arms []object
	for _, arm := range p.Arms {
		arms = append(arms, p.draftArm(arm))
	}
	var draft object
	draft.Set("schema", manifest.Schema)
	draft.Set("claim_boundary", "OPERATOR_DECLARED_NOT_RUNTIME_ATTESTED")
	draft.Set("subject", p.draftSubject())
	if len(p.Classes) == 0 {
		draft.Set("workload", draftWorkload(p.Workload, dir))
	} else {
		var classes []documentClass
		for _, class := range p.Classes {
			classes = append(classes, documentClass{class, draftWorkload(class.Workload, dir)})
		}
		draft.Set("workload", map[string]string{"dataset": Mixed})
		draft.Set("classes", classes)
	}
	draft.Set("load", load)
	draft.Set("protocol", protocol)
	draft.Set("objectives", manifest.Objectives{Objectives: p.Objectives, Attainment: p.Attainment})
	draft.Set("arms", arms)
	return jsonio.Indent(draft)
}

func draftWorkload(w loadcore.Workload, dir string) documentWorkload {
	requests := documentWorkload{Workload: w}
	if w.Fields != "" {
		requests.Fields = jsontext.Value(canon.Encode(fieldsOf(w)))
	}
	if w.Path != "" {
		requests.Path = relativeTo(dir, w.Path)
	}
	if w.Media.Path != "" {
		requests.Media.Path = relativeTo(dir, w.Media.Path)
	}
	return requests
}

type object = jsonio.Object[any]

// respelled are the settings that have another key in a manifest.
var respelled = []string{"model", "request_timeout_ns", "max_lag_ns"}

// settingsOf lists the settings that a part of a Spec has been given.
func settingsOf(part any) (settings object) {
	for field, value := range reflect.ValueOf(part).Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Tag.Get("flag") != "" && !value.IsZero() && !slices.Contains(respelled, key) {
			settings.Set(key, value.Interface())
		}
	}
	return settings
}

// known is the first of the keys that the metadata has, or TODO.
func (p *Spec) known(keys ...string) string {
	for _, key := range keys {
		if value := p.Metadata[key]; value != "" {
			return value
		}
	}
	return canon.Todo
}

func (p *Spec) draftSubject() (subject object) {
	model := p.Metadata["model_id"]
	for _, arm := range p.Arms {
		model = cmp.Or(model, arm.Model)
	}
	subject.Set("model_id", cmp.Or(model, canon.Todo))
	for _, key := range []string{"model_revision", "weights_sha256", "tokenizer_revision", "tokenizer_sha256", "template_sha256", "quantization", "precision"} {
		subject.Set(key, p.known(key))
	}
	subject.Set("tokenizer_revision", p.known("tokenizer_revision", "model_revision"))
	if !p.Workload.Chat && p.Metadata["template_sha256"] == "" {
		subject.Set("template_sha256", nil)
	}
	if adapter := p.Metadata["adapter_sha256"]; adapter != "" {
		subject.Set("adapter_sha256", adapter)
	}
	return subject
}

func (p *Spec) draftArm(arm Arm) (drafted object) {
	drafted.Set("name", arm.Name)
	drafted = append(drafted, settingsOf(arm)...)
	drafted.Set("served_model", nil)
	if arm.Model != "" {
		drafted.Set("served_model", arm.Model)
	}
	alike := revealed(arm.Servers)
	drafted.Set("engine", cmp.Or(alike.Engine, canon.Todo))
	if alike.Version != "" {
		drafted.Set("version", alike.Version)
	}
	if len(alike.Settings) > 0 {
		drafted.Set("settings", alike.Settings)
	}
	for _, key := range []string{"build", "configuration", "hardware"} {
		drafted.Set(key, p.known(arm.Name+"."+key, key))
	}
	return drafted
}

// revealed is what all of an arm's endpoints say alike.
func revealed(servers []Server) (alike Server) {
	for i, server := range servers {
		if i == 0 {
			alike.Engine, alike.Version, alike.Settings = server.Engine, server.Version, maps.Clone(server.Settings)
		}
		if server.Version != alike.Version {
			alike.Version = ""
		}
		maps.DeleteFunc(alike.Settings, func(key, value string) bool {
			return server.Settings[key] != value || value == "" || strings.ContainsFunc(value, unicode.IsControl)
		})
	}
	return alike
}

func relativeTo(dir, path string) string {
	from, fromErr := filepath.Abs(dir)
	to, toErr := filepath.Abs(path)
	if relative, err := filepath.Rel(from, to); cmp.Or(fromErr, toErr, err) == nil && !filepath.IsAbs(path) {
		return filepath.ToSlash(relative)
	}
	return path
}
