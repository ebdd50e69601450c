package server

import "github.com/loadline/loadline/internal/spec"

// formField is a flag that the form offers. None names a file, since the service itself parses them.
type formField struct {
	Name        string      `json:"name"`
	Label       string      `json:"label"`
	Help        string      `json:"help"`
	Placeholder string      `json:"placeholder"`
	Group       string      `json:"group"`
	Kinds       []spec.Kind `json:"kinds"`
	Lines       bool        `json:"lines"`
	Choices     []string    `json:"choices"`
	Secret      bool        `json:"secret"`
	Advanced    bool        `json:"advanced"`
}

// Preset fills some fields of the form.
type Preset struct {
	Name   string            `json:"name"`
	Help   string            `json:"help"`
	Kind   spec.Kind         `json:"kind"`
	Values map[string]string `json:"values"`
}

var formKinds = []map[string]any{
	{"name": spec.Capacity, "label": "Capacity", "help": "Find how much load an engine carries within its objectives."},
	{"name": spec.Sweep, "label": "Sweep", "help": "Draw each engine's curve of goodput against offered load."},
	{"name": spec.Bench, "label": "One load point", "help": "Measure one rate, as vllm bench serve does."},
}

var (
	steady       = []spec.Kind{spec.Capacity, spec.Sweep}
	onlyCapacity = []spec.Kind{spec.Capacity}
	onlySweep    = []spec.Kind{spec.Sweep}
	onlyBench    = []spec.Kind{spec.Bench}
)

var formFields = []formField{
	{Name: "run-name", Group: "Run", Kinds: kinds, Label: "Name", Placeholder: "nightly", Help: "What the history calls this run."},
	{Name: "metadata", Group: "Run", Kinds: kinds, Label: "Facts", Placeholder: "gpu=H100", Lines: true, Advanced: true, Help: "KEY=VALUE on each line, for the report and the search."},

	{Name: "arm", Group: "Engine", Kinds: kinds, Label: "Engines", Placeholder: "vllm=http://gpu-1:8000", Lines: true, Help: "NAME=URL on each line. NAME=URL,URL lists replicas."},
	{Name: "model", Group: "Engine", Kinds: kinds, Label: "Model", Advanced: true, Help: "By default the one that each server lists."},
	{Name: "backend", Group: "Engine", Kinds: kinds, Label: "API", Choices: []string{"openai", "openai-chat"}, Advanced: true, Help: "openai is completions, the default."},
	{Name: "api-key", Group: "Engine", Kinds: kinds, Label: "API key", Secret: true, Advanced: true, Help: "Held in memory alone. For the command, set OPENAI_API_KEY."},
	{Name: "arm-key", Group: "Engine", Kinds: kinds, Label: "Keys of the service", Placeholder: "vllm=VLLM_KEY", Lines: true, Advanced: true, Help: "ARM=VARIABLE on each line. Such a key outlasts a restart."},
	{Name: "metrics-url", Group: "Engine", Kinds: kinds, Label: "Metrics past a gateway", Placeholder: "vllm=http://gpu-1:8000/metrics", Lines: true, Advanced: true, Help: "ARM=URL on each line."},
	{Name: "flush-url", Group: "Engine", Kinds: kinds, Label: "Flush past a gateway", Placeholder: "vllm=http://gpu-1:8000", Lines: true, Advanced: true, Help: "ARM=URL on each line."},

	{Name: "goodput", Group: "Objectives", Kinds: kinds, Label: "A good request meets", Placeholder: "ttft:500 tpot:50", Help: "Any of ttft, tpot and e2el, in milliseconds."},
	{Name: "attainment", Group: "Objectives", Kinds: steady, Label: "Share that must be good", Placeholder: "0.9", Advanced: true},

	{Name: "random-input-len", Group: "Workload", Kinds: kinds, Label: "Prompt tokens", Placeholder: "1024", Help: "For a data set or a trace, use the command, which uploads it."},
	{Name: "random-output-len", Group: "Workload", Kinds: kinds, Label: "Output tokens", Placeholder: "128"},
	{Name: "random-range-ratio", Group: "Workload", Kinds: kinds, Label: "Spread of lengths", Placeholder: "0", Advanced: true, Help: "With r, lengths are drawn from L(1-r) to L(1+r)."},
	{Name: "random-prefix-len", Group: "Workload", Kinds: kinds, Label: "Shared prefix tokens", Placeholder: "0", Advanced: true},
	{Name: "seed", Group: "Workload", Kinds: kinds, Label: "Seed", Placeholder: "0", Advanced: true},

	{Name: "request-rate", Group: "Load", Kinds: onlyBench, Label: "Requests a second", Placeholder: "inf"},
	{Name: "max-concurrency", Group: "Load", Kinds: onlyBench, Label: "Most in flight", Advanced: true, Help: "This makes the load closed loop."},
	{Name: "rates", Group: "Load", Kinds: onlySweep, Label: "Rates", Placeholder: "5 10 20 40", Help: "Requests a second. Without them, loadline searches for the knee."},
	{Name: "runs", Group: "Load", Kinds: onlySweep, Label: "Repeats of each rate", Placeholder: "3"},
	{Name: "precision", Group: "Load", Kinds: onlyCapacity, Label: "Precision", Placeholder: "3%", Help: "It stops once the 95% interval is this close on each side."},
	{Name: "num-prompts", Group: "Load", Kinds: kinds, Label: "Requests", Help: "In each trial (1,000); for a capacity, the most in all (20,000)."},
	{Name: "time-budget", Group: "Load", Kinds: steady, Label: "Time budget", Placeholder: "45m"},
	{Name: "mu", Group: "Load", Kinds: steady, Label: "Guess at its speed", Advanced: true, Help: "Requests a second when saturated. It only serves to tell the time."},
	{Name: "max-rate", Group: "Load", Kinds: steady, Label: "Highest rate", Advanced: true, Help: "For an engine that others use."},
	{Name: "burstiness", Group: "Load", Kinds: kinds, Label: "Burstiness", Placeholder: "1", Advanced: true, Help: "1 is Poisson, less is burstier, inf is even."},
	{Name: "flush", Group: "Load", Kinds: kinds, Label: "Flush the prefix cache", Choices: []string{"auto", "require", "off"}, Advanced: true},
	{Name: "request-timeout", Group: "Load", Kinds: kinds, Label: "Request timeout", Placeholder: "10m", Advanced: true},
	{Name: "max-lag", Group: "Load", Kinds: kinds, Label: "Most client delay", Placeholder: "25ms", Advanced: true, Help: "A trial whose p99 is above it is INVALID."},

	{Name: "agents", Group: "Agents", Kinds: kinds, Label: "How many", Placeholder: "all", Advanced: true},
	{Name: "agent-label", Group: "Agents", Kinds: kinds, Label: "With the labels", Placeholder: "zone=a", Advanced: true},
}

var presets = []Preset{
	{"Chat", "Short turns that a person reads as they arrive.", spec.Capacity,
		map[string]string{"random-input-len": "512", "random-output-len": "256", "goodput": "ttft:500 tpot:50"}},
	{"Long prompts", "Retrieval or summaries: much to read, and little to write.", spec.Capacity,
		map[string]string{"random-input-len": "6000", "random-output-len": "256", "goodput": "ttft:2000 tpot:50"}},
	{"Code completion", "A few tokens, wanted at once.", spec.Capacity,
		map[string]string{"random-input-len": "2048", "random-output-len": "32", "goodput": "ttft:250 tpot:25"}},
	{"Whole curve", "Goodput at rates around the knee, three times each.", spec.Sweep,
		map[string]string{"random-input-len": "1024", "random-output-len": "128", "goodput": "ttft:500 tpot:50"}},
	{"Smoke test", "A light load, to see that the engine answers.", spec.Bench,
		map[string]string{"random-input-len": "128", "random-output-len": "32", "request-rate": "2", "num-prompts": "20"}},
}
