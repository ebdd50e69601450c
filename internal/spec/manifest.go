package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/manifest"
)

// Manifest is the declaration of a sweep, as the package manifest reads it, with the Spec that it fixes.
type Manifest struct {
	*manifest.Sweep
	// JSON is the manifest as a result folder stores it.
	JSON []byte
	// dir is where a dataset's path starts.
	dir string
	// settings is the document without its workload.
	settings map[string]any
}

// ReadManifest loads a manifest file.
func ReadManifest(path string) (*Manifest, error) {
	data, err := canon.ReadFile(path, manifest.MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the manifest: %w", err)
	}
	m, err := ParseManifest(data, filepath.Dir(path))
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid manifest:\n%w", path, err)
	}
	return m, nil
}

// ParseManifest loads a manifest that was found in dir. Its error has a line for each problem.
func ParseManifest(data []byte, dir string) (*Manifest, error) {
	sweep, err := manifest.Load(data)
	if err != nil {
		return nil, err
	}
	tree, _ := canon.ParseJSONOrYAML(data, manifest.MaxBytes) // as Load did
	if !jsontext.Value(data).IsValid() {
		data = canon.Encode(tree)
	}
	m := &Manifest{Sweep: sweep, JSON: data, dir: dir, settings: tree.(map[string]any)}
	delete(m.settings, "workload") // a Spec holds its fields as text
	delete(m.settings, "classes")
	_, err = m.spec()
	return m, err
}

// Spec is all of a study that the manifest fixes. Each call makes a new one.
func (m *Manifest) Spec() *Spec {
	p, _ := m.spec() // ParseManifest has found that it can be made
	return p
}

// spec has no line for a setting whose key is the same in both: the schema alone lets that in.
func (m *Manifest) spec() (*Spec, error) {
	p := &Spec{
		Kind: Sweep, Workload: m.implied(m.Workload), Attainment: m.Objectives.Attainment,
		Load: Load{
			Burstiness: Number(m.Load.Burstiness), Routing: m.Load.Routing, Path: m.Load.Path,
			RequestTimeout: duration(m.Load.RequestTimeoutSeconds, time.Second),
		},
		Protocol: Protocol{MaxLag: duration(m.Protocol.MaxLagMillis, time.Millisecond)},
		Binding:  &Binding{ManifestSHA256: m.SHA256, SameHardware: m.SameHardware(), Declared: identities(m.Sweep)},
	}
	if err := canon.Decode(m.settings, p); err != nil {
		return nil, err
	}
	p.Load.Rates, p.Load.Users = ascending(p.Load.Rates), ascending(p.Load.Users)
	for _, class := range m.Classes {
		class.Workload = m.implied(class.Workload)
		p.Classes = append(p.Classes, Class(class))
		p.Workload = SharedWorkload(p.Classes)
	}
	var unfit problems
	var problems []canon.Problem
	p.checkClasses(&unfit)
	for _, err := range unfit {
		problems = append(problems, canon.Problem{Path: "$.classes", Reason: err.Error()})
	}
	for i := range p.Arms {
		arm := &p.Arms[i]
		arm.Model = m.Arms[i].ServedModel
		for j, endpoint := range arm.Endpoints {
			base, err := ParseURL(endpoint)
			if err == nil && slices.Contains(arm.Endpoints[:j], base) {
				err = errors.New("repeats an earlier endpoint of this arm")
			}
			if err != nil {
				problems = append(problems, canon.Problem{Path: fmt.Sprintf("$.arms[%d].endpoints[%d]", i, j), Reason: err.Error()})
			}
			arm.Endpoints[j] = base
		}
		for _, list := range [][2]string{{"metrics_url", arm.MetricsURL}, {"flush_url", arm.FlushURL}} {
			if _, err := ParseURLs(list[1]); err != nil {
				problems = append(problems, canon.Problem{Path: fmt.Sprintf("$.arms[%d].%s", i, list[0]), Reason: err.Error()})
			}
		}
	}
	return p, canon.Join(problems)
}

// Scope says in words what kind of comparison is declared.
func (m *Manifest) Scope() string {
	switch arms := len(m.Arms); {
	case arms == 1:
		return "a sweep of one arm"
	case m.SameHardware():
		return fmt.Sprintf("an engine comparison: %d arms on the same hardware", arms)
	default:
		return fmt.Sprintf("a system comparison: %d arms that differ in hardware or in number of endpoints", arms)
	}
}

// implied fills in what a manifest may leave unsaid. These defaults belong to its schema, and never change.
func (m *Manifest) implied(w loadcore.Workload) loadcore.Workload {
	for _, path := range []*string{&w.Path, &w.Media.Path} {
		if local := filepath.FromSlash(*path); local != "" && !filepath.IsAbs(local) {
			*path = filepath.Join(m.dir, local)
		}
	}
	if w.RangeStyle == workload.InferenceX {
		w.InputRangeRatio, w.OutputRangeRatio = cmp.Or(w.InputRangeRatio, 1), cmp.Or(w.OutputRangeRatio, 1)
	} else {
		w.RangeStyle = "" // as the flag stores vLLM's
	}
	switch w.Dataset {
	case workload.Random, workload.PrefixRepetition:
		w.IgnoreEOS = true
	case workload.Trace:
		w.IgnoreEOS, w.Overlong = true, cmp.Or(w.Overlong, "clip")
		w.Untimed = w.Untimed || len(m.Classes) > 0
	default:
		w.Overlong = cmp.Or(w.Overlong, "skip")
	}
	return workload.Trimmed(w)
}

func duration(count float64, unit time.Duration) time.Duration {
	return time.Duration(math.Round(count * float64(unit)))
}

func identities(m *manifest.Sweep) map[string]string {
	s := m.Subject
	declared := map[string]string{
		"subject.model": s.ModelID, "subject.model_revision": s.ModelRevision, "subject.weights_sha256": s.WeightsSHA256,
		"subject.tokenizer_revision": s.TokenizerRevision, "subject.tokenizer_sha256": s.TokenizerSHA256,
		"subject.template_sha256": s.TemplateSHA256, "subject.adapter_sha256": s.AdapterSHA256,
		"subject.quantization": s.Quantization, "subject.precision": s.Precision,
	}
	for _, arm := range m.Arms {
		declared["arms."+arm.Name+".build"] = arm.Build
		declared["arms."+arm.Name+".configuration"] = arm.Configuration
		declared["arms."+arm.Name+".hardware"] = arm.Hardware
	}
	maps.DeleteFunc(declared, func(_, value string) bool { return value == "" })
	return declared
}
