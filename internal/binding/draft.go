package binding

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/canon/shape"
	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/sweepschema"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/manifest"
)

// The draft types spell what the manifest's own types cannot: null, "inf" and an object of fields.
type (
	draft struct {
		Schema     string              `json:"schema"`
		Boundary   string              `json:"claim_boundary"`
		Subject    draftSubject        `json:"subject"`
		Workload   draftWorkload       `json:"workload"`
		Load       draftLoad           `json:"load"`
		Protocol   manifest.Protocol   `json:"protocol"`
		Objectives manifest.Objectives `json:"objectives"`
		Arms       []draftArm          `json:"arms"`
	}
	draftSubject struct {
		manifest.Subject
		TemplateSHA256 *string `json:"template_sha256"`
	}
	draftWorkload struct {
		loadcore.Workload
		Fields jsontext.Value `json:"fields,omitzero"`
	}
	draftLoad struct {
		manifest.Traffic
		Burstiness spec.Number `json:"burstiness"`
	}
	draftArm struct {
		Name        string  `json:"name"` // to keep it first
		ServedModel *string `json:"served_model"`
		manifest.Arm
	}
)

// Draft writes the manifest of an inspected plan, for a file in dir. What only
// the operator knows is taken from the plan's metadata, or left as TODO.
func Draft(p *spec.Spec, dir string) ([]byte, error) {
	known := func(keys ...string) string {
		for _, key := range keys {
			if value := p.Metadata[key]; value != "" {
				return value
			}
		}
		return shape.Todo
	}
	d := draft{
		Schema: sweepschema.Name, Boundary: sweepschema.Boundary,
		Subject: draftSubject{Subject: manifest.Subject{
			ModelID: known("model_id"), ModelRevision: known("model_revision"), WeightsSHA256: known("weights_sha256"),
			TokenizerRevision: known("tokenizer_revision", "model_revision"), TokenizerSHA256: known("tokenizer_sha256"),
			AdapterSHA256: p.Metadata["adapter_sha256"], Quantization: known("quantization"), Precision: known("precision"),
		}},
		Workload: draftWorkload{Workload: p.Workload},
		Load: draftLoad{Burstiness: p.Load.Burstiness, Traffic: manifest.Traffic{
			Runs: p.Load.Runs, NumPrompts: p.Load.NumPrompts, MaxConcurrency: p.Load.MaxConcurrency, ProbeRate: p.Load.ProbeRate,
			Routing: p.Load.Routing, Path: p.Load.Path, RequestTimeoutSeconds: p.Load.RequestTimeout.Seconds(),
		}},
		Protocol: manifest.Protocol{
			Flush: p.Protocol.Flush, OrderSeed: p.Protocol.OrderSeed, MaxLagMillis: float64(p.Protocol.MaxLag) / float64(time.Millisecond),
			WarmupPrompts: p.Protocol.WarmupPrompts, RefillPrompts: p.Protocol.RefillPrompts, TailPrompts: p.Protocol.TailPrompts,
		},
		Objectives: manifest.Objectives{Objectives: p.Objectives, Attainment: p.Attainment},
	}
	if template := known("template_sha256"); p.Workload.Chat || template != shape.Todo {
		d.Subject.TemplateSHA256 = &template
	}
	if p.Workload.Fields != "" {
		d.Workload.Fields = canon.Encode(fieldsOf(p.Workload))
	}
	if p.Workload.Path != "" {
		d.Workload.Path = relativeTo(dir, p.Workload.Path)
	}
	for _, rate := range p.Load.Rates {
		d.Load.Rates = append(d.Load.Rates, float64(rate))
	}
	for _, arm := range p.Arms {
		drafted := draftArm{Name: arm.Name, Arm: revealed(arm)}
		drafted.Build = known(arm.Name+".build", "build")
		drafted.Configuration = known(arm.Name+".configuration", "configuration")
		drafted.Hardware = known(arm.Name+".hardware", "hardware")
		if arm.Model != "" {
			drafted.ServedModel = &arm.Model
		}
		if d.Subject.ModelID == shape.Todo {
			d.Subject.ModelID = cmp.Or(arm.Model, shape.Todo)
		}
		d.Arms = append(d.Arms, drafted)
	}
	return jsonio.Indent(d)
}

// Save writes a draft to a new file. One that exists may hold the operator's work.
func Save(path string, draft []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s exists; remove it, or name another file", path)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(draft)
	return errors.Join(err, file.Close())
}

// revealed is what all of an arm's endpoints say alike.
func revealed(arm spec.Arm) manifest.Arm {
	drafted := manifest.Arm{Endpoints: arm.Endpoints, Engine: shape.Todo}
	for i, server := range arm.Servers {
		if i == 0 {
			drafted.Engine, drafted.Version, drafted.Settings = server.Engine, server.Version, maps.Clone(server.Settings)
		}
		if server.Version != drafted.Version {
			drafted.Version = ""
		}
		maps.DeleteFunc(drafted.Settings, func(key, value string) bool {
			return server.Settings[key] != value || value == "" || strings.ContainsFunc(value, unicode.IsControl)
		})
	}
	return drafted
}

func relativeTo(dir, path string) string {
	from, fromErr := filepath.Abs(dir)
	to, toErr := filepath.Abs(path)
	if relative, err := filepath.Rel(from, to); cmp.Or(fromErr, toErr, err) == nil && !filepath.IsAbs(path) {
		return filepath.ToSlash(relative)
	}
	return path
}
