package interop

import (
	"cmp"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/engine"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

// product is what is known of a real server from its own documents and source,
// when it is started as docs/engines.md says. It is kept apart from the table
// of dialects, which it checks.
type product struct {
	name string
	// variable holds the server's URL, or the path of the program that starts it.
	variable string
	// arguments start it on loopback; MODEL, PORT and DIR are filled in. Without them only a URL will do.
	arguments   string
	environment []string

	dialect      string
	forcesLength bool // ignore_eos works
	refusesField bool // ignore_eos fails the request
	tokenizes    bool
	hasMetrics   bool
	cachedCounts bool
	flush        engine.Verdict
	cache        result.CacheState
}

const llamaArguments = "-m MODEL --alias model --host 127.0.0.1 --port PORT --offline --no-ui -t 1 -np 4 -c 8192 --metrics --slot-save-path DIR"

var llamacpp = product{
	name: "llamacpp", variable: "LOADLINE_LLAMA_SERVER", arguments: llamaArguments + " --cache-ram 0",
	dialect: "llamacpp", forcesLength: true, tokenizes: true, hasMetrics: true, cachedCounts: true,
	flush: engine.Confirmed, cache: result.CacheCold,
}

var engines = []product{
	llamacpp,
	{
		name: "vllm", variable: "LOADLINE_VLLM",
		arguments:   "serve MODEL --host 127.0.0.1 --port PORT --max-model-len 2048 --enforce-eager --enable-prompt-tokens-details",
		environment: []string{"VLLM_SERVER_DEV_MODE=1", "VLLM_NO_USAGE_STATS=1", "VLLM_HOST_IP=127.0.0.1"},
		dialect:     "vllm", forcesLength: true, tokenizes: true, hasMetrics: true, cachedCounts: true,
		flush: engine.Confirmed, cache: result.CacheCold,
	},
	{
		name: "sglang", variable: "LOADLINE_SGLANG",
		arguments:   "serve --model-path MODEL --host 127.0.0.1 --port PORT --context-length 2048 --enable-metrics --enable-cache-report",
		environment: []string{"SGLANG_HOST_IP=127.0.0.1"},
		dialect:     "sglang", forcesLength: true, tokenizes: true, hasMetrics: true, cachedCounts: true,
		flush: engine.Confirmed, cache: result.CacheCold,
	},
	{
		name: "mlx", variable: "LOADLINE_MLX", arguments: "--model MODEL --host 127.0.0.1 --port PORT",
		dialect: "mlx", cachedCounts: true, flush: engine.Unsupported, cache: result.CacheUncontrolled,
	},
	{
		name: "transformers", variable: "LOADLINE_TRANSFORMERS", arguments: "serve MODEL --host 127.0.0.1 --port PORT",
		dialect: "transformers", refusesField: true, flush: engine.Unsupported, cache: result.CacheUncontrolled,
	},
	{
		name: "tgi", variable: "LOADLINE_TGI",
		dialect: "tgi", tokenizes: true, hasMetrics: true, flush: engine.Unsupported, cache: result.CacheUncontrolled,
	},
	{
		// It passes for vLLM. It has no flag that keeps it to loopback, so these tests never start it.
		name: "llm-d-inference-sim", variable: "LOADLINE_LLMD_SIM",
		dialect: "vllm", forcesLength: true, tokenizes: true, hasMetrics: true,
		flush: engine.Unsupported, cache: result.CacheUncontrolled,
	},
}

// setting is the engine's URL or path. It skips the test if there is none.
func (e product) setting(t *testing.T) (value string, isURL bool) {
	t.Helper()
	value = os.Getenv(e.variable)
	if value == "" {
		t.Skipf("%s is not set; see docs/contributing.md#real-engines to run against a real %s", e.variable, e.name)
	}
	return value, strings.Contains(value, "://")
}

// open returns the base URL of a server that is ready, and starts one if need be.
func (e product) open(t *testing.T) string {
	t.Helper()
	value, isURL := e.setting(t)
	if isURL {
		base, err := spec.ParseBaseURL(value)
		if err != nil {
			t.Fatalf("%s: %v", e.variable, err)
		}
		return base
	}
	if e.arguments == "" {
		t.Fatalf("%s must be the URL of a running server", e.variable)
	}
	model := cmp.Or(os.Getenv("LOADLINE_MODEL"), "HuggingFaceTB/SmolLM2-135M-Instruct")
	if e.name == llamacpp.name {
		if model = os.Getenv("LOADLINE_GGUF"); model == "" {
			model = tinyModel(t)
		}
	}
	return startServer(t, value, e.arguments, model, e.environment)
}

// engineKey is for servers given by URL. The user's own OPENAI_API_KEY is never passed on.
func engineKey() string { return os.Getenv("LOADLINE_ENGINE_KEY") }

func keyHeader(key string) http.Header {
	if key == "" {
		return nil
	}
	return http.Header{"Authorization": {"Bearer " + key}}
}
