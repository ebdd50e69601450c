package manifest

import (
	"cmp"
	_ "embed"
	"fmt"
	"iter"
	"math"

	"github.com/loadline/loadline/internal/canon"
	"github.com/loadline/loadline/internal/workload"
	"github.com/loadline/loadline/loadcore"
)

// Schema is the value of a manifest's "schema", and MaxBytes the most that one may hold.
const (
	Schema   = "loadline.sweep/v1"
	MaxBytes = 1 << 20
)

//go:embed sweep.schema.json
var rules []byte

// Load reads a manifest of JSON or YAML strictly. It refuses duplicate keys, unknown
// fields, control characters, revisions that can move, and input over MaxBytes. The
// error lists every problem on a line of its own, which starts with its JSON path.
func Load(data []byte) (*Sweep, error) {
	tree, err := canon.ParseJSONOrYAML(data, MaxBytes)
	if err != nil {
		return nil, err
	}
	root, _ := tree.(map[string]any)
	if name, ok := root["schema"].(string); ok && name != Schema {
		return nil, fmt.Errorf("$.schema: this loadline sweeps from %q, not from %.60q", Schema, name)
	}
	if err := canon.Join(append(canon.Validate(rules, tree), relations(root)...)); err != nil {
		return nil, err
	}
	s := &Sweep{
		SHA256:     canon.Digest(tree),
		Load:       Traffic{Burstiness: 1, Routing: "random", RequestTimeoutSeconds: 600},
		Objectives: Objectives{Attainment: 0.9},
	}
	for _, requests := range workloads(root) {
		if fields, ok := requests["fields"]; ok {
			requests["fields"] = string(canon.Encode(fields))
		}
	}
	if load := root["load"].(map[string]any); load["burstiness"] == "inf" {
		delete(load, "burstiness")
		s.Load.Burstiness = math.Inf(1)
	}
	err = canon.Decode(root, s)
	route := workload.API(s.Workload)
	if len(s.Classes) > 0 {
		route = workload.API(s.Classes[0].Workload)
	}
	s.Load.Path = cmp.Or(s.Load.Path, route.Path)
	return s, err
}

// lengthsOf lists the lengths that made-up requests need on an API.
func lengthsOf(api any) []string {
	name, _ := api.(string)
	kept := workload.Trimmed(loadcore.Workload{API: name, InputLen: 1, OutputLen: 1})
	return []string{"input_len", "output_len"}[:kept.InputLen+kept.OutputLen]
}

// relations checks what no one value shows. It passes over values of the wrong type, which the rules name.
func relations(root map[string]any) (problems []canon.Problem) {
	report := func(path, reason string) { problems = append(problems, canon.Problem{Path: path, Reason: reason}) }
	for path, workload := range workloads(root) {
		checkWorkload(path, workload, report)
		if mixed := path == "$.workload" && root["classes"] != nil; mixed != (workload["dataset"] == "mix") {
			report(path+".dataset", `must be "mix" in the sweep's own workload where there are classes, and nowhere else`)
		}
	}
	load, _ := root["load"].(map[string]any)
	for _, i := range repeats(load["rates"], canon.Float) {
		report(canon.Element("$.load.rates", i), "repeats an earlier rate; use runs for repeats")
	}
	for _, i := range repeats(root["arms"], func(v any) (string, bool) {
		arm, _ := v.(map[string]any)
		name, ok := arm["name"].(string)
		return name, ok
	}) {
		report(canon.Element("$.arms", i)+".name", "repeats an earlier arm's name")
	}
	return problems
}

// workloads yields the sweep's workload and each class's, with their paths.
func workloads(root map[string]any) iter.Seq2[string, map[string]any] {
	return func(yield func(string, map[string]any) bool) {
		own, _ := root["workload"].(map[string]any)
		classes, _ := root["classes"].([]any)
		more := yield("$.workload", own)
		for i := 0; more && i < len(classes); i++ {
			class, _ := classes[i].(map[string]any)
			own, _ = class["workload"].(map[string]any)
			more = yield(canon.Element("$.classes", i)+".workload", own)
		}
	}
}

func checkWorkload(path string, workload map[string]any, report func(path, reason string)) {
	switch dataset, _ := workload["dataset"].(string); dataset {
	case "random", "prefix_repetition":
		for _, key := range lengthsOf(workload["api"]) {
			if workload[key] == nil || workload[key] == canon.Int("0") {
				report(path+"."+key, "made-up prompts need a length of at least 1")
			}
		}
		for _, key := range []string{"path", "file_sha256"} {
			if workload[key] != nil {
				report(path+"."+key, "made-up prompts read no file; remove it or change the dataset")
			}
		}
	case "sharegpt", "custom", "batch", "text", "trace":
		for _, key := range []string{"path", "file_sha256"} {
			if workload[key] == nil {
				report(path+"."+key, "missing; a file dataset needs both path and file_sha256")
			}
		}
	}
	if media, _ := workload["media"].(map[string]any); (media["path"] == nil) != (media["sha256"] == nil) {
		report("$.workload.media", "files of media need both path and sha256")
	}
	for _, key := range []string{"input_range_ratio", "output_range_ratio"} {
		if ratio, _ := canon.Float(workload[key]); ratio == 1 && workload["range_style"] != "inferencex" {
			report(path+"."+key, `must be below 1, unless range_style is "inferencex"`)
		}
	}
}

// repeats finds the items of a list whose key came before.
func repeats[K comparable](list any, key func(item any) (K, bool)) (positions []int) {
	items, _ := list.([]any)
	seen := map[K]bool{}
	for i, item := range items {
		if k, ok := key(item); ok && seen[k] {
			positions = append(positions, i)
		} else if ok {
			seen[k] = true
		}
	}
	return positions
}

// Canonical returns the form of a JSON document that manifests and receipts are
// hashed in. It is byte for byte that of Python's
//
//	json.dumps(v, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
//
// so 50 and 50.0 differ. It is not RFC 8785.
func Canonical(document []byte) ([]byte, error) {
	tree, err := canon.Parse(document)
	if err != nil {
		return nil, err
	}
	return canon.Encode(tree), nil
}
