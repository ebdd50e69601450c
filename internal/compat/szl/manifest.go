package szl

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/canon"
)

const (
	// Schema is the value of "schema" in a comparison's manifest.
	Schema        = "szl.engine-comparison/v1"
	bindingSchema = "szl.engine-run-binding/v1"
	boundary      = "OPERATOR_DECLARED_NOT_RUNTIME_ATTESTED"
	maxManifest   = 65536
)

// Engines are the names that a comparison may select, in their default order.
func Engines() []string { return []string{"vllm", "sglang", "llamacpp", "mlx", "tgi", "transformers"} }

// Manifest declares a comparison.
type Manifest struct {
	SHA256 string

	subjectSHA256, workloadSHA256 string
	// sampling keeps its spelling, since 0 and 0.0 make different request bytes.
	sampling map[string]any
	values   struct {
		Subject struct {
			ModelID string `json:"model_id"`
		} `json:"subject"`
		Workload struct {
			PromptSHA256   string  `json:"prompt_sha256"`
			Runs           int     `json:"runs"`
			MaxTokens      int     `json:"max_tokens"`
			TimeoutSeconds float64 `json:"timeout_seconds"`
		} `json:"workload"`
		Engines map[string]identity `json:"engines"`
	}
}

type identity struct {
	Build         string `json:"build_sha256"`
	Configuration string `json:"configuration_sha256"`
	Hardware      string `json:"hardware_sha256"`
	Endpoint      string `json:"endpoint_sha256"`
}

//go:embed manifest.schema.json
var manifestSchema []byte

// LoadManifest reads a manifest strictly. Its error has a line for each problem.
func LoadManifest(data []byte) (*Manifest, error) {
	tree, err := canon.ParseJSONOrYAML(data, maxManifest)
	if err != nil {
		return nil, err
	}
	root, _ := tree.(map[string]any)
	if name, ok := root["schema"].(string); ok && name != Schema {
		return nil, fmt.Errorf("$.schema: compare takes %q, not %.60q", Schema, name)
	}
	if err := canon.Join(append(canon.Validate(manifestSchema, tree), cohortProblems(root)...)); err != nil {
		return nil, err
	}
	workload := root["workload"].(map[string]any)
	d := &Manifest{
		SHA256: canon.Digest(tree), subjectSHA256: canon.Digest(root["subject"]), workloadSHA256: canon.Digest(workload),
		sampling: workload["sampling"].(map[string]any),
	}
	return d, canon.Decode(tree, &d.values)
}

func cohortProblems(root map[string]any) (problems []canon.Problem) {
	engines, ok := root["engines"].(map[string]any)
	if ok && len(engines) < 2 {
		problems = append(problems, canon.Problem{Path: "$.engines", Reason: "must declare at least two engines"})
	}
	first := ""
	for _, name := range slices.Sorted(maps.Keys(engines)) {
		engine, _ := engines[name].(map[string]any)
		hardware, _ := engine["hardware_sha256"].(string)
		if first == "" {
			first = hardware
		} else if hardware != first && hardware != "" {
			problems = append(problems, canon.Problem{
				Path:   canon.Member("$.engines", name) + ".hardware_sha256",
				Reason: "differs from another engine's, and different hardware is no comparison of engines",
			})
		}
	}
	return problems
}

// EndpointSHA256 is the digest by which a manifest names an endpoint.
func EndpointSHA256(endpoint string) string {
	return canon.SHA256([]byte(strings.TrimRight(endpoint, "/")))
}

// matches names everything in which an invocation departs from the declaration.
func (d *Manifest) matches(c config, endpoints map[string]string) error {
	var errs []error
	differs := func(flag string, given, declared any) {
		if given != declared {
			errs = append(errs, fmt.Errorf("%s is %v, but the manifest declares %v", flag, given, declared))
		}
	}
	workload := d.values.Workload
	differs("--model", c.Model, d.values.Subject.ModelID)
	differs("--runs", c.Runs, workload.Runs)
	differs("--max-tokens", c.MaxTokens, workload.MaxTokens)
	differs("--timeout-seconds", c.TimeoutSeconds, workload.TimeoutSeconds)
	differs("the SHA-256 of --prompt", c.PromptSHA256, workload.PromptSHA256)
	for _, name := range c.Engines {
		if err := checkEndpoint(name, endpoints[name]); err != nil {
			errs = append(errs, err)
		} else {
			differs("the SHA-256 of "+variable(name), EndpointSHA256(endpoints[name]), d.values.Engines[name].Endpoint)
		}
	}
	return errors.Join(errs...)
}

// binding commits a result to the declaration and to the request's bytes.
type binding struct {
	Schema         string `json:"schema"`
	Boundary       string `json:"claim_boundary"`
	Engine         string `json:"engine"`
	ManifestSHA256 string `json:"manifest_sha256"`
	SubjectSHA256  string `json:"subject_sha256"`
	WorkloadSHA256 string `json:"workload_sha256"`
	RequestSHA256  string `json:"request_sha256"`
	Build          string `json:"build_sha256"`
	Configuration  string `json:"configuration_sha256"`
	Endpoint       string `json:"endpoint_sha256"`
	Hardware       string `json:"hardware_sha256"`
}

func (d *Manifest) bind(engine string, body []byte) *binding {
	is := d.values.Engines[engine]
	return &binding{
		Schema: bindingSchema, Boundary: boundary, Engine: engine,
		ManifestSHA256: d.SHA256, SubjectSHA256: d.subjectSHA256, WorkloadSHA256: d.workloadSHA256, RequestSHA256: canon.SHA256(body),
		Build: is.Build, Configuration: is.Configuration, Endpoint: is.Endpoint, Hardware: is.Hardware,
	}
}
