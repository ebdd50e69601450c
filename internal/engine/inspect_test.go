package engine

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/spec"
)

func TestInspectDetectsEachEngineByGETAlone(t *testing.T) {
	const ok = `{"status": "ok"}`
	python := []string{"Server", "BaseHTTP/0.6 Python/3.12.1"}
	mlx := slices.Concat(python, []string{"Access-Control-Allow-Methods", "*", "Access-Control-Allow-Headers", "*"})
	mlxHealth := says(200, ok, mlx...)
	for _, c := range []struct {
		name, want string
		routes     routes
	}{
		{"vLLM", "vllm", routes{"GET /v1/models": lists("vllm")}},
		{"vLLM's Rust front end", "vllm", routes{"GET /v1/models": lists("vllm-frontend-rs")}},
		{"SGLang", "sglang", routes{"GET /v1/models": lists("sglang")}},
		{"llama.cpp", "llamacpp", routes{"GET /v1/models": captured(t, "llamacpp/v1_models")}},
		{"TGI", "tgi", routes{"GET /v1/models": lists("m"), "GET /info": says(200, `{"router":"text-generation-router"}`)}},
		{"MLX", "mlx", routes{"GET /v1/models": says(200, `{"data":[{"id":"m"}]}`, mlx...), "GET /health": mlxHealth}},
		{"MLX without a model cache", "mlx", routes{"GET /v1/models": hangsUp, "GET /health": mlxHealth}},
		{"Transformers", "transformers", routes{
			"GET /v1/models": captured(t, "transformers/v1_models"), "GET /health": captured(t, "transformers/health"),
		}},
		{"Transformers without a model cache", "transformers", routes{
			"GET /v1/models": captured(t, "transformers/v1_models_no_cache_dir"), "GET /health": says(200, ok),
			"GET /openapi.json": says(200, `{"paths":{"/load_model":{},"/v1/responses":{}}}`),
		}},
		{"Transformers with a model that vLLM published", "transformers", routes{
			"GET /v1/models": says(200, `{"data":[{"id":"vllm/m","owned_by":"vllm"}]}`, "Server", "uvicorn", "X-Request-Id", "1"),
			"GET /health":    captured(t, "transformers/health"),
		}},
		{"another FastAPI server", Generic, routes{
			"GET /health": captured(t, "transformers/health"), "GET /openapi.json": says(200, `{"paths":{"/v1/completions":{}}}`),
		}},
		{"another Python server", Generic, routes{"GET /health": says(200, ok, python...)}},
		{"no route at all", Generic, routes{}},
		{"an empty list", Generic, routes{"GET /v1/models": says(200, `{"data":[]}`)}},
		{"a mistyped list", Generic, routes{"GET /v1/models": says(200, `{"data":[7,null,{"id":3,"owned_by":{}}]}`)}},
		{"500 for everything", Generic, routes{"*": says(500, "oops")}},
		{"a web page for everything", Generic, routes{"*": says(200, "<html>")}},
		{"a key that may not list models", Generic, routes{"GET /v1/models": says(403, "scope")}},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := serve(t, "", c.routes)
			server, err := f.Inspect(t.Context())
			if err != nil || server.Engine != c.want {
				t.Errorf("got %q, %v; want %q", server.Engine, err, c.want)
			}
			if err := f.Ready(t.Context()); err != nil {
				t.Errorf("not ready: %v", err)
			}
			asked, _ := f.requests()
			if slices.ContainsFunc(asked, func(line string) bool { return !strings.HasPrefix(line, "GET ") }) {
				t.Errorf("asked %v", asked)
			}
		})
	}
}

func TestInspectReadsProvenance(t *testing.T) {
	const sglangInfo = `{"version":"0.5.1","tp_size":2,"disable_radix_cache":false,"quantization":null,"dtype":{"api_key":"sk-inner"},
		"model_path":"s3://me:sk-url@bucket/m?signature=sk-query","api_key":"sk-server","admin_api_key":"sk-admin",
		"launch_command":"--api-key sk-server","internal_states":[{"api_key":"sk-server"}]}`
	sglangWant := spec.Server{
		Engine: "sglang", Version: "0.5.1", Models: []string{"m"}, ContextLimit: 4096,
		Settings: map[string]string{"tp_size": "2", "disable_radix_cache": "false", "model_path": "s3://bucket/m"},
	}
	for name, c := range map[string]struct {
		routes routes
		want   spec.Server
	}{
		"llama.cpp": {
			routes{"GET /v1/models": captured(t, "llamacpp/v1_models"), "GET /props": captured(t, "llamacpp/props")},
			spec.Server{
				Engine: "llamacpp", Version: "b1-3c585b3", Models: []string{"tiny"}, ContextLimit: 8192, VocabSize: 2560,
				Settings: map[string]string{"model_path": "models-1/tiny.gguf", "total_slots": "4", "n_ctx": "8192", "endpoint_metrics": "true"},
			},
		},
		"SGLang":       {routes{"GET /v1/models": lists("sglang"), "GET /server_info": says(200, sglangInfo)}, sglangWant},
		"older SGLang": {routes{"GET /v1/models": lists("sglang"), "GET /get_server_info": says(200, sglangInfo)}, sglangWant},
		"vLLM": {
			routes{
				"GET /v1/models": lists("vllm"), "GET /version": says(200, `{"version":"0.26.0"}`),
				"GET /server_info": says(200, `{"vllm_config":{"model_config":{"hf_token":"hf_x","dtype":"bfloat16"}},"vllm_env":{"A":"b"}}`),
			},
			spec.Server{Engine: "vllm", Version: "0.26.0", Models: []string{"m"}, ContextLimit: 4096, Settings: map[string]string{"dtype": "bfloat16"}},
		},
		"TGI": {
			routes{"GET /info": says(200, `{"router":"text-generation-router","version":"3.3.6","max_total_tokens":2048}`)},
			spec.Server{Engine: "tgi", Version: "3.3.6", Models: []string{}, ContextLimit: 2048, Settings: map[string]string{"max_total_tokens": "2048"}},
		},
		"the simulator, on a route that it lacks": {
			routes{"*": says(404, "", "X-Loadline-Simulated", "1")},
			spec.Server{Engine: Generic, Models: []string{}, Simulated: true, Settings: map[string]string{}},
		},
		"a gateway whose models have different limits": {
			routes{"GET /v1/models": says(200, `{"data":[{"id":"a","max_model_len":512},{"id":"b","max_model_len":4096}]}`)},
			spec.Server{Engine: Generic, Models: []string{"a", "b"}, Settings: map[string]string{}},
		},
	} {
		got, err := serve(t, "", c.routes).Inspect(t.Context())
		if err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v\nwant %+v", name, got, err, c.want)
		}
	}
}

func TestANamedEngineOverridesDetection(t *testing.T) {
	server, err := serve(t, "sglang", routes{"GET /v1/models": lists("vllm")}).Inspect(t.Context())
	if err != nil || server.Engine != "sglang" {
		t.Errorf("got %q, %v", server.Engine, err)
	}
	_, err = serve(t, "vlm", routes{}).Inspect(t.Context())
	if result.StateOf(err) != result.Invalid || !strings.Contains(fmt.Sprint(err), "vllm, sglang") {
		t.Errorf("a misspelt engine gave %v", err)
	}
}

func TestReady(t *testing.T) {
	for name, c := range map[string]struct {
		engine string
		routes routes
		want   string // in the error; "" for ready
	}{
		"loading":                        {"llamacpp", routes{"*": says(503, "Loading model")}, "Loading model"},
		"dead behind a live model list":  {"vllm", routes{"GET /v1/models": lists("vllm"), "GET /health": says(500, "")}, "not ready"},
		"SGLang is spared a generation":  {"sglang", routes{"GET /ready": says(200, ""), "GET /health": says(503, "")}, ""},
		"SGLang without /ready":          {"sglang", routes{"GET /health": says(503, "")}, "not ready"},
		"a gateway that hides /health":   {"vllm", routes{"GET /v1/models": lists("vllm"), "*": says(403, "")}, ""},
		"a gateway with nothing behind":  {"", routes{"*": says(502, "Bad Gateway")}, "502"},
		"hangs up on every request":      {"", routes{"*": hangsUp}, "no HTTP answer"},
		"hangs up on /health, and lists": {"", routes{"GET /health": hangsUp, "GET /v1/models": lists("x")}, ""},
	} {
		err := serve(t, c.engine, c.routes).Ready(t.Context())
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
