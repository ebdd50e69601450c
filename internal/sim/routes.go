package sim

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// version stands wherever an engine would give its own.
const version = "0.0.0"

func vllmRoutes() map[string]handler {
	return map[string]handler{
		"GET /health":    emptyHealth,
		"GET /version":   answer(func(*Config) any { return object{"version": version} }),
		"GET /v1/models": answer(modelList("vllm")),
		"GET /server_info": answer(func(c *Config) any {
			return object{"vllm_config": object{
				"model_config":     object{"model": c.Names[0], "max_model_len": c.ContextTokens, "hf_token": c.APIKey},
				"scheduler_config": object{"max_num_seqs": c.MaxBatch, "max_num_batched_tokens": c.BatchTokens},
				"cache_config":     object{"enable_prefix_caching": c.CacheTokens > 0, "block_size": blockTokens},
			}}
		}),
		"POST /reset_prefix_cache": func(s *Server, w http.ResponseWriter, _ *http.Request) {
			_, idle := s.flush()
			writeJSON(w, http.StatusOK, object{"success": idle})
		},
		"POST /tokenize":   withBody(tokenizePromptOrChat),
		"POST /detokenize": withBody(detokenize("prompt")),
		"GET /metrics": metrics(metricNames{
			labels: `{engine="0"}`, running: "vllm:num_requests_running", waiting: "vllm:num_requests_waiting",
			kvUse: "vllm:kv_cache_usage_perc", cached: "vllm:prefix_cache_hits_total", queried: "vllm:prefix_cache_queries_total",
			preempted: "vllm:num_preemptions_total", prompt: "vllm:prompt_tokens_total", generated: "vllm:generation_tokens_total",
		}),
	}
}

func sglangRoutes() map[string]handler {
	// The real route shows the API key too, twice, and a client must not store it.
	serverInfo := answer(func(c *Config) any {
		return object{
			"version": version, "model_path": c.Names[0], "served_model_name": c.Names[0], "context_length": c.ContextTokens,
			"max_running_requests": c.MaxBatch, "chunked_prefill_size": c.BatchTokens, "disable_radix_cache": c.CacheTokens == 0,
			"enable_cache_report": true, "api_key": c.APIKey, "launch_command": "sglang serve --api-key=" + c.APIKey,
		}
	})
	modelInfo := answer(func(c *Config) any { return object{"model_path": c.Names[0], "is_generation": true} })
	return map[string]handler{
		"GET /health":          generatingHealth,
		"GET /health_generate": generatingHealth,
		"GET /ready":           emptyHealth,
		"GET /v1/models":       answer(modelList("sglang")),
		"GET /server_info":     serverInfo,
		"GET /get_server_info": serverInfo,
		"GET /model_info":      modelInfo,
		"GET /get_model_info":  modelInfo,
		"/flush_cache": func(s *Server, w http.ResponseWriter, _ *http.Request) {
			if _, idle := s.flush(); !idle {
				w.WriteHeader(http.StatusBadRequest) // the text is the same
			}
			_, _ = io.WriteString(w, "Cache flushed.\n") // a client that has gone needs no answer
		},
		"POST /tokenize":      withBody(tokenizePromptOrChat),
		"POST /v1/tokenize":   withBody(tokenizePromptOrChat),
		"POST /detokenize":    withBody(detokenize("text")),
		"POST /v1/detokenize": withBody(detokenize("text")),
		"GET /metrics": metrics(metricNames{
			labels: `{tp_rank="0"}`, running: "sglang:num_running_reqs", waiting: "sglang:num_queue_reqs",
			kvUse: "sglang:token_usage", cached: "sglang:cached_tokens_total", preempted: "sglang:num_retracted_requests_total",
			prompt: "sglang:prompt_tokens_total", generated: "sglang:generation_tokens_total",
		}),
	}
}

func llamacppRoutes() map[string]handler {
	return map[string]handler{
		"GET /health": answer(statusOK),
		"GET /v1/models": answer(func(c *Config) any {
			meta := object{"n_ctx": c.ContextTokens, "n_ctx_train": c.ContextTokens, "n_vocab": vocabulary}
			return object{"object": "list", "data": []object{{"id": c.Names[0], "object": "model", "owned_by": "llamacpp", "meta": meta}}}
		}),
		"GET /props": answer(func(c *Config) any {
			return object{
				"build_info": version, "model_alias": c.Names[0], "model_path": c.Names[0] + ".gguf", "total_slots": max(c.MaxBatch, 1),
				"default_generation_settings": object{"n_ctx": c.ContextTokens}, "endpoint_metrics": true,
			}
		}),
		"POST /slots/{id}": refusable(eraseSlot),
		"POST /tokenize":   withBody(tokenizeContent),
		"POST /detokenize": withBody(detokenize("content")),
		"GET /metrics": metrics(metricNames{
			running: "llamacpp:requests_processing", waiting: "llamacpp:requests_deferred",
			computed: "llamacpp:prompt_tokens_total", generated: "llamacpp:tokens_predicted_total",
		}),
	}
}

func mlxRoutes() map[string]handler {
	return map[string]handler{
		"GET /health": answer(statusOK),
		// The list is of models on disk, so the first need not be the one served.
		"GET /v1/models": answer(func(c *Config) any {
			return object{"object": "list", "data": []object{{"id": "another-model-on-disk", "object": "model"}, {"id": c.Names[0], "object": "model"}}}
		}),
	}
}

func tgiRoutes() map[string]handler {
	return map[string]handler{
		"GET /health": emptyHealth,
		"GET /ping":   emptyHealth,
		"GET /v1/models": answer(func(c *Config) any {
			return object{"object": "list", "data": []object{{"id": c.Names[0], "object": "model", "owned_by": c.Names[0]}}}
		}),
		"GET /info": func(s *Server, w http.ResponseWriter, _ *http.Request) {
			writeJSON(w, http.StatusOK, object{
				"model_id": s.config.Names[0], "model_sha": nil, "router": "text-generation-router", "version": version,
				"max_concurrent_requests": s.dialect.maxRequests,
				"max_input_tokens":        s.config.ContextTokens - 1, "max_total_tokens": s.config.ContextTokens,
			})
		},
		"POST /tokenize": withBody(tokenizeInputs),
		"GET /metrics": metrics(metricNames{
			running: "tgi_batch_current_size", waiting: "tgi_queue_size",
			prompt: "tgi_request_input_length_sum", generated: "tgi_request_generated_tokens_sum",
		}),
	}
}

func transformersRoutes() map[string]handler {
	return map[string]handler{
		"GET /health":    answer(statusOK),
		"GET /v1/models": answer(func(*Config) any { return object{"object": "list", "data": []object{}} }),
		// It looks like a flush, and shuts the model down.
		"POST /reset": func(s *Server, w http.ResponseWriter, _ *http.Request) {
			s.Close()
			writeJSON(w, http.StatusOK, statusOK(nil))
		},
	}
}

func answer(describe func(*Config) any) handler {
	return func(s *Server, w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, describe(&s.config))
	}
}

// refusable makes a route of a function that gives a JSON answer.
func refusable(respond func(*Server, *http.Request) (any, *refusal)) handler {
	return func(s *Server, w http.ResponseWriter, r *http.Request) {
		if response, refused := respond(s, r); refused != nil {
			s.refuse(w, refused)
		} else {
			writeJSON(w, http.StatusOK, response)
		}
	}
}

// withBody is refusable for a route that takes JSON. A mistyped field is named before any other fault.
func withBody(respond func(*Server, *http.Request, *body) (any, *refusal)) handler {
	return refusable(func(s *Server, r *http.Request) (any, *refusal) {
		b, refused := s.readBody(r)
		if refused != nil {
			return nil, refused
		}
		response, refused := respond(s, r, b)
		return response, cmp.Or(b.mistyped, refused)
	})
}

func statusOK(*Config) any { return object{"status": "ok"} }

func modelList(owner string) func(*Config) any {
	return func(c *Config) any {
		var models []object
		for _, name := range c.Names {
			models = append(models, object{"id": name, "object": "model", "owned_by": owner, "max_model_len": c.ContextTokens})
		}
		return object{"object": "list", "data": models}
	}
}

func emptyHealth(s *Server, w http.ResponseWriter, _ *http.Request) {
	if s.life.Err() != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
}

// generatingHealth costs the engine a token and the caller a second, so polling it disturbs a measurement.
func generatingHealth(s *Server, w http.ResponseWriter, r *http.Request) {
	engine := s.anyEngine()
	defer engine.release(engine.submit(request{prompt: []token{beginToken}, output: 1}, 0))
	_ = await(s, r, time.After(time.Second))
	emptyHealth(s, w, r)
}

// eraseSlot waits for a busy engine, and accepts a slot that does not exist. All slots share one cache.
func eraseSlot(s *Server, r *http.Request) (any, *refusal) {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil || r.URL.Query().Get("action") != "erase" {
		return nil, refusef(http.StatusBadRequest, "want a slot number and action=erase")
	}
	for {
		if tokens, idle := s.flush(); idle {
			return object{"id_slot": id, "n_erased": tokens}, nil
		}
		if refused := await(s, r, time.After(10*time.Millisecond)); refused != nil {
			return nil, refused
		}
	}
}

// metricNames are an engine's Prometheus series. It lacks those that are empty.
type metricNames struct {
	labels                                                  string
	running, waiting, kvUse                                 string
	cached, queried, preempted, prompt, computed, generated string
}

func metrics(names metricNames) handler {
	return func(s *Server, w http.ResponseWriter, _ *http.Request) {
		now := s.status()
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		write := func(kind, name string, value any) {
			if name != "" {
				fmt.Fprintf(w, "# TYPE %s %s\n%s%s %v\n", name, kind, name, names.labels, value)
			}
		}
		fmt.Fprintf(w, "# TYPE process_start_time_seconds gauge\nprocess_start_time_seconds %.6f\n", float64(s.started.UnixMicro())/1e6)
		write("gauge", names.running, now.running)
		write("gauge", names.waiting, now.waiting)
		write("gauge", names.kvUse, now.kvUse)
		write("counter", names.cached, now.cachedTokens)
		write("counter", names.queried, now.promptTokens)
		write("counter", names.preempted, 0)
		write("counter", names.prompt, now.promptTokens)
		write("counter", names.computed, now.promptTokens-now.cachedTokens)
		write("counter", names.generated, now.generatedTokens)
	}
}
