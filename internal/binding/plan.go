// Package binding ties a sweep's plan to its manifest: it makes each from the
// other, and checks one against the other. It contacts no server.
package binding

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/sweepschema"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/manifest"
)

// Declared is a manifest as read from a file.
type Declared struct {
	Sweep *manifest.Sweep
	// Data is the file's bytes, for the result folder.
	Data []byte
	// Plan holds all that the manifest fixes. Its dataset path is usable from here.
	Plan *spec.Spec
}

// Read loads a manifest file.
func Read(path string) (*Declared, error) {
	data, err := canon.ReadFile(path, sweepschema.MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the manifest: %w", err)
	}
	d, err := parse(path, data)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid manifest:\n%w", path, err)
	}
	return d, nil
}

func parse(path string, data []byte) (d *Declared, err error) {
	d = &Declared{Data: data}
	if d.Sweep, err = manifest.Load(data); err != nil {
		return nil, err
	}
	if d.Plan, err = Plan(d.Sweep); err != nil {
		return nil, err
	}
	if dataset := filepath.FromSlash(d.Plan.Workload.Path); dataset != "" && !filepath.IsAbs(dataset) {
		d.Plan.Workload.Path = filepath.Join(filepath.Dir(path), dataset)
	}
	return d, nil
}

// Plan is all of a plan that the manifest fixes.
func Plan(m *manifest.Sweep) (*spec.Spec, error) {
	p := &spec.Spec{
		Kind:     spec.Sweep,
		Workload: implied(m.Workload),
		Load: spec.Load{
			Runs: m.Load.Runs, NumPrompts: m.Load.NumPrompts, Burstiness: spec.Number(m.Load.Burstiness),
			MaxConcurrency: m.Load.MaxConcurrency, ProbeRate: m.Load.ProbeRate, Routing: m.Load.Routing, Path: m.Load.Path,
			RequestTimeout: duration(m.Load.RequestTimeoutSeconds, time.Second),
		},
		Protocol: spec.Protocol{
			Flush: m.Protocol.Flush, OrderSeed: m.Protocol.OrderSeed, MaxLag: duration(m.Protocol.MaxLagMillis, time.Millisecond),
			WarmupPrompts: m.Protocol.WarmupPrompts, RefillPrompts: m.Protocol.RefillPrompts, TailPrompts: m.Protocol.TailPrompts,
		},
		Objectives: m.Objectives.Objectives,
		Attainment: m.Objectives.Attainment,
		Binding:    &spec.Binding{ManifestSHA256: m.SHA256, SameHardware: m.SameHardware(), Declared: identities(m)},
	}
	for _, rate := range slices.Sorted(slices.Values(m.Load.Rates)) {
		p.Load.Rates = append(p.Load.Rates, spec.Number(rate))
	}
	var problems []canon.Problem
	for i, declared := range m.Arms {
		arm := spec.Arm{Name: declared.Name, Model: declared.ServedModel}
		for j, endpoint := range declared.Endpoints {
			base, err := engine.ParseBaseURL(endpoint)
			if err == nil && slices.Contains(arm.Endpoints, base) {
				err = errors.New("repeats an earlier endpoint of this arm")
			}
			if err != nil {
				problems = append(problems, canon.Problem{Path: fmt.Sprintf("$.arms[%d].endpoints[%d]", i, j), Reason: err.Error()})
			}
			arm.Endpoints = append(arm.Endpoints, base)
		}
		p.Arms = append(p.Arms, arm)
	}
	if len(problems) > 0 {
		return nil, canon.Join(problems)
	}
	return p, nil
}

// implied fills in what a manifest may leave unsaid. These defaults belong to its schema, and never change.
func implied(w loadcore.Workload) loadcore.Workload {
	switch w.Dataset {
	case workload.Random, workload.PrefixRepetition:
		w.IgnoreEOS = true
	case workload.Trace:
		w.IgnoreEOS, w.Overlong = true, cmp.Or(w.Overlong, "clip")
	default:
		w.Overlong = cmp.Or(w.Overlong, "skip")
	}
	return w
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
