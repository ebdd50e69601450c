package binding_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/binding"
	"github.com/loadline/loadline/internal/spec"
	"github.com/loadline/loadline/internal/store/storetest"
	"github.com/loadline/loadline/manifest"
)

const example = "../../examples/sweep.manifest.json"

var must = storetest.Must

// inspected is the example's plan, with servers that fit it.
func inspected(t *testing.T) (*manifest.Sweep, *spec.Spec) {
	d, err := binding.Read(example)
	must(t, err)
	d.Sweep.Arms[0].Version, d.Sweep.Arms[0].Settings = "1.0", map[string]string{"slots": "4"}
	for i, arm := range d.Sweep.Arms {
		d.Plan.Arms[i].Servers = []spec.Server{{Engine: arm.Engine, Version: "1.0", Models: []string{"simulated"}, Settings: map[string]string{"slots": "4"}}}
	}
	d.Plan.Protocol.Sizing = []spec.Sizing{{Arm: "first"}}
	return d.Sweep, d.Plan
}

func TestEveryDepartureIsRefusedByItsPath(t *testing.T) {
	must(t, binding.Check(inspected(t)))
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
		"$.arms[1].endpoints: declared as":               func(p *spec.Spec) { p.Arms[1].Endpoints = p.Arms[0].Endpoints },
		"$.arms[1].engine":                               func(p *spec.Spec) { p.Arms[1].Servers[0].Engine = "tgi" },
		"$.arms[0].version":                              func(p *spec.Spec) { p.Arms[0].Servers[0].Version = "" },
		"$.arms[0].settings.slots":                       func(p *spec.Spec) { p.Arms[0].Servers[0].Settings = nil },
		`lists ["other"]`:                                func(p *spec.Spec) { p.Arms[0].Servers[0].Models = []string{"other"} },
		`but requests name "other"`:                      func(p *spec.Spec) { p.Arms[0].Model = "other" },
	} {
		m, plan := inspected(t)
		change(plan)
		if err := binding.Check(m, plan); err == nil || !strings.Contains(err.Error(), want) {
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
		if plan, err := binding.Plan(m); err != nil || plan.Binding.SameHardware {
			t.Errorf("%+v, %v", plan, err)
		}
	}
}

func TestADraftLoadsOnceItIsFilledInAndFitsItsPlan(t *testing.T) {
	_, plan := inspected(t)
	plan.Load.Burstiness, plan.Protocol.MaxLag, plan.Protocol.TailPrompts = spec.Number(math.Inf(1)), 1500*time.Microsecond, new(0)
	plan.Arms[1].Model = ""
	plan.Metadata = map[string]string{"hardware": "1x H100", "first.build": "v1.0"}
	draft, err := binding.Draft(plan, ".")
	must(t, err)
	if _, err := manifest.Load(draft); strings.Count(fmt.Sprint(err), "still to be filled in") != 9 || strings.Count(err.Error(), "\n") != 8 {
		t.Fatalf("want 6 problems of the subject, 1 build and 2 configurations, got:\n%v", err)
	}
	m, err := manifest.Load([]byte(strings.ReplaceAll(string(draft), "TODO", strings.Repeat("a", 64))))
	must(t, err)
	declared, err := binding.Plan(m)
	must(t, err)
	plan.Binding = declared.Binding
	must(t, binding.Check(m, plan))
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
		if review, err := binding.ReviewFile(filepath.Join(dir, "m.json")); err != nil || !strings.HasPrefix(fmt.Sprint(review.Problems), want) {
			t.Errorf("got %+v, %v; want %s", review, err, want)
		}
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
		"http://gpu:8000/v1//":      sum("http://gpu:8000/v1"),
		"http://me:secret@gpu":      "",
		t.TempDir():                 "",
	} {
		if got, err := binding.Digest(t.Context(), thing); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %s, %v; want %s", thing, got, err, want)
		}
	}
}
