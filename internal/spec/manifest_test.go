package spec_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/jsonio"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store/storetest"
	"github.com/loadline/loadline/loadcore"
	"github.com/loadline/loadline/manifest"
)

const example = "../../examples/sweep.manifest.json"

var must = storetest.Must

// inspected is the example's plan, with servers that fit it.
func inspected(t *testing.T) (*spec.Manifest, *spec.Spec) {
	d, err := spec.ReadManifest(example)
	must(t, err)
	plan := d.Spec()
	d.Arms[0].Version, d.Arms[0].Settings = "1.0", map[string]string{"slots": "4"}
	for i, arm := range d.Arms {
		plan.Arms[i].Servers = []spec.Server{{Engine: arm.Engine, Version: "1.0", Models: []string{"simulated"}, Settings: map[string]string{"slots": "4"}}}
	}
	plan.Protocol.Sizing = []spec.Sizing{{Arm: "first"}}
	return d, plan
}

func TestEveryDepartureIsRefusedByItsPath(t *testing.T) {
	m, plan := inspected(t)
	must(t, m.Check(plan))
	for want, change := range map[string]func(*spec.Spec){
		"$.load.runs: declared as 2, but it is 3":        func(p *spec.Spec) { p.Load.Runs++ },
		"$.load.rates: declared as [5,10,20]":            func(p *spec.Spec) { p.Load.Rates = append(p.Load.Rates, 40) },
		"$.objectives.e2el_ms: declared as absent":       func(p *spec.Spec) { p.Objectives.E2EL = new(1.0) },
		"$.protocol.flush":                               func(p *spec.Spec) { p.Protocol.Flush = "off" },
		"$.workload.file_sha256":                         func(p *spec.Spec) { p.Workload.FileSHA256 = "0" },
		"$.workload.fields.temperature: declared as 0.0": func(p *spec.Spec) { p.Workload.Fields = `{"temperature":1}` },
		"$.workload.fields.temperature: an arm refuses":  func(p *spec.Spec) { p.Fit.Omit = []string{"temperature"} },
		"$.binding.same_hardware":                        func(p *spec.Spec) { p.Binding.SameHardware = false },
		"$.arms[1]: the cohort is incomplete":            func(p *spec.Spec) { p.Arms = p.Arms[:1] },
		"$.arms[1].endpoints: the cohort is incomplete":  func(p *spec.Spec) { p.Arms[1].Servers = nil },
		`$.arms: does not declare the arm "third"`:       func(p *spec.Spec) { p.Arms = append(p.Arms, spec.Arm{Name: "third"}) },
		"$.arms[1].endpoints[0]: declared as":            func(p *spec.Spec) { p.Arms[1].Endpoints = p.Arms[0].Endpoints },
		`$.arms[1].flush_url: declared as absent`:        func(p *spec.Spec) { p.Arms[1].FlushURL = "http://127.0.0.1:3" },
		"$.arms[1].engine":                               func(p *spec.Spec) { p.Arms[1].Servers[0].Engine = "tgi" },
		"$.arms[0].version":                              func(p *spec.Spec) { p.Arms[0].Servers[0].Version = "" },
		"$.arms[0].settings.slots":                       func(p *spec.Spec) { p.Arms[0].Servers[0].Settings = nil },
		`lists ["other"]`:                                func(p *spec.Spec) { p.Arms[0].Servers[0].Models = []string{"other"} },
		`but requests name "other"`:                      func(p *spec.Spec) { p.Arms[0].Model = "other" },
	} {
		m, plan := inspected(t)
		change(plan)
		if err := m.Check(plan); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOtherHardwareOrMoreOfItMakesASystemComparison(t *testing.T) {
	for _, change := range []func(*manifest.Arm){
		func(a *manifest.Arm) { a.Hardware = "other" },
		func(a *manifest.Arm) { a.Endpoints = append(a.Endpoints, "http://127.0.0.1:3") },
	} {
		m, _ := inspected(t)
		change(&m.Arms[1])
		if m.Spec().Binding.SameHardware {
			t.Errorf("%+v is taken for the same hardware", m.Arms)
		}
	}
}

func TestADraftLoadsOnceItIsFilledInAndFitsItsPlan(t *testing.T) {
	_, plan := inspected(t)
	plan.Load.Burstiness, plan.Protocol.MaxLag, plan.Protocol.TailPrompts = spec.Number(math.Inf(1)), 1500*time.Microsecond, new(0)
	plan.Arms[1].Model = ""
	plan.Arms[0].Endpoints, plan.Load.Path = []string{"http://gateway?team=a"}, "/deployments/m/completions?api-version=2024-10-21"
	plan.Arms[0].MetricsURL, plan.Arms[0].FlushURL = "http://a/metrics,http://b/metrics", "http://a"
	plan.Workload.RangeStyle, plan.Workload.InputRangeRatio, plan.Workload.OutputRangeRatio = "inferencex", 0.8, 1
	plan.Metadata = map[string]string{"hardware": "1x H100", "first.build": "v1.0"}
	draft, err := spec.DraftManifest(plan, ".")
	must(t, err)
	if _, err := manifest.Load(draft); strings.Count(fmt.Sprint(err), "still to be filled in") != 9 || strings.Count(err.Error(), "\n") != 8 {
		t.Fatalf("want 6 problems of the subject, 1 build and 2 configurations, got:\n%v", err)
	}
	m, err := spec.ParseManifest([]byte(strings.ReplaceAll(string(draft), "TODO", strings.Repeat("a", 64))), ".")
	must(t, err)
	declared := m.Spec()
	plan.Binding = declared.Binding
	must(t, m.Check(plan))
}

func TestADatasetIsFoundBesideItsManifestAndChecked(t *testing.T) {
	const prompts = `{"prompt": "hello"}` + "\n"
	text, err := os.ReadFile(example)
	must(t, err)
	dir := t.TempDir()
	storetest.Edit(t, dir, "m.json", func([]byte) []byte {
		file := fmt.Sprintf(`"custom", "path": "data/p.jsonl", "file_sha256": "%x"`, sha256.Sum256([]byte(prompts)))
		return []byte(strings.NewReplacer(`"random"`, file, `"input_len": 64,`, "").Replace(string(text)))
	})
	for content, want := range map[string]string{prompts: "<nil>", prompts + prompts: "$.workload.file_sha256"} {
		storetest.Edit(t, dir, "data/p.jsonl", func([]byte) []byte { return []byte(content) })
		m, err := spec.ReadManifest(filepath.Join(dir, "m.json"))
		must(t, err)
		if err := m.CheckDataset(); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAGatewaysURLsAreCheckedWithoutBeingQuoted(t *testing.T) {
	text, err := os.ReadFile(example)
	must(t, err)
	_, err = spec.ParseManifest([]byte(strings.Replace(string(text), `"engine"`, `"flush_url": "http://a,http://me:secret@b", "engine"`, 1)), "")
	if said := fmt.Sprint(err); !strings.HasPrefix(said, "$.arms[0].flush_url: ") || strings.Contains(said, "secret") {
		t.Error(said)
	}
}

func TestDigests(t *testing.T) {
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	dir := t.TempDir()
	for _, name := range []string{"a/b", "a.txt", ".cache/state", ".gitattributes"} {
		storetest.Edit(t, dir, name, func([]byte) []byte { return []byte(name) })
	}
	for thing, want := range map[string]string{
		filepath.Join(dir, "a.txt"): sum("a.txt"),
		dir:                         sum(sum("a.txt") + "  a.txt\n" + sum("a/b") + "  a/b\n"),
		t.TempDir():                 "",
	} {
		if got, err := spec.DigestPath(t.Context(), thing); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %s, %v; want %s", thing, got, err, want)
		}
	}
}

// A setting that the schema lacked could not be declared, and a draft that held it would not load.
func TestTheSchemaHasEverySetting(t *testing.T) {
	data, err := os.ReadFile("../../manifest/sweep.schema.json")
	must(t, err)
	type rule struct {
		Properties map[string]*rule `json:"properties"`
		Items      *rule            `json:"items"`
	}
	var schema rule
	must(t, jsonio.Unmarshal(data, &schema))
	// These have another key there, or no part in a sweep.
	apart := []string{"model", "request_timeout_ns", "max_lag_ns", "ramp"}
	for part, declared := range map[reflect.Type]*rule{
		reflect.TypeFor[loadcore.Workload](): schema.Properties["workload"],
		reflect.TypeFor[spec.Load]():         schema.Properties["load"],
		reflect.TypeFor[spec.Protocol]():     schema.Properties["protocol"],
		reflect.TypeFor[spec.Arm]():          schema.Properties["arms"].Items,
	} {
		for field := range part.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			isSetting := field.Tag.Get("flag") != "" || part.Name() == "Workload"
			if isSetting && declared.Properties[key] == nil && !slices.Contains(apart, key) {
				t.Errorf("add %q, of %s, to manifest/sweep.schema.json", key, part)
			}
		}
	}
}
