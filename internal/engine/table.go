package engine

// table holds every difference between engines, in the order of detection.
func table() []Dialect {
	known := []Dialect{vllm(), sglang(), llamacpp(), mlx(), tgi(), transformers()}
	return append(known, generic(known))
}

func vllm() Dialect {
	return Dialect{
		Name: "vllm", Title: "vLLM", TokenIDs: true, ListsServedModel: true,
		FlushAdvice:        "start vLLM with VLLM_SERVER_DEV_MODE=1 to enable /reset_prefix_cache",
		WarmAdvice:         "a KV offload tier or a second data-parallel rank kept the prompts: turn the KV connector off, or start vLLM with --no-enable-prefix-caching",
		CachedTokensAdvice: "start vLLM with --enable-prompt-tokens-details",
		fields: supports(map[Support][]string{FieldHonoured: {
			"ignore_eos", "min_tokens", "max_completion_tokens", "seed", "logprobs", "top_k", "min_p",
			"frequency_penalty", "presence_penalty", "repetition_penalty", "chat_template_kwargs", "use_beam_search",
		}}),
		owner:     "vllm",
		readiness: []string{"/health"},
		provenance: []source{
			{route: "/version", version: "version"},
			{route: "/server_info?config_format=json", settings: under("vllm_config",
				"model_config.model", "model_config.revision", "model_config.dtype", "model_config.quantization",
				"model_config.max_model_len", "model_config.enforce_eager",
				"cache_config.block_size", "cache_config.cache_dtype", "cache_config.enable_prefix_caching",
				"cache_config.gpu_memory_utilization", "cache_config.kv_offloading_size",
				"parallel_config.tensor_parallel_size", "parallel_config.pipeline_parallel_size",
				"parallel_config.data_parallel_size", "parallel_config.enable_expert_parallel",
				"scheduler_config.max_num_seqs", "scheduler_config.max_num_batched_tokens",
				"scheduler_config.enable_chunked_prefill", "scheduler_config.async_scheduling",
				"scheduler_config.policy", "scheduler_config.stream_interval",
				"speculative_config.num_speculative_tokens", "kv_transfer_config.kv_connector",
			)},
		},
		tokenize: promptToTokenize,
		flush:    resetPrefixCache,
		metrics: []metric{
			{running, []string{"vllm:num_requests_running"}},
			{waiting, []string{"vllm:num_requests_waiting"}},
			{kvUsage, []string{"vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc"}},
			{cacheHits, []string{"vllm:prefix_cache_hits_total", "vllm:gpu_prefix_cache_hits_total"}},
			{cacheQueries, []string{"vllm:prefix_cache_queries_total", "vllm:gpu_prefix_cache_queries_total"}},
			{preemptions, []string{"vllm:num_preemptions_total"}},
			{promptTokens, []string{"vllm:prompt_tokens_total"}},
			{outputTokens, []string{"vllm:generation_tokens_total"}},
		},
	}
}

func sglang() Dialect {
	settings := []string{
		"model_path", "revision", "dtype", "quantization", "kv_cache_dtype", "device", "context_length",
		"tp_size", "pp_size", "dp_size", "ep_size", "mem_fraction_static", "page_size",
		"max_running_requests", "max_queued_requests", "max_total_tokens", "max_prefill_tokens",
		"chunked_prefill_size", "schedule_policy", "stream_interval", "attention_backend",
		"disable_radix_cache", "enable_hierarchical_cache", "enable_cache_report", "speculative_algorithm",
	}
	return Dialect{
		Name: "sglang", Title: "SGLang", TokenIDs: true, ListsServedModel: true,
		FlushAdvice:        "let POST /flush_cache through to SGLang; if it has an admin key, that route needs it",
		WarmAdvice:         "a storage tier or a second data-parallel rank kept the prompts: start SGLang without --enable-hierarchical-cache, or with --disable-radix-cache",
		CachedTokensAdvice: "start SGLang with --enable-cache-report",
		fields: supports(map[Support][]string{
			FieldHonoured: {
				"ignore_eos", "min_tokens", "max_completion_tokens", "seed", "logprobs", "top_k", "min_p",
				"frequency_penalty", "presence_penalty", "repetition_penalty", "chat_template_kwargs",
			},
			FieldIgnored: {"use_beam_search"},
		}),
		owner: "sglang",
		// SGLang's /health generates a token and takes a second.
		readiness: []string{"/ready", "/health"},
		provenance: []source{
			{route: "/server_info", formerly: "/get_server_info", version: "version", settings: settings},
		},
		tokenize: promptToTokenize,
		flush:    flushRadixCache,
		metrics: []metric{
			{running, []string{"sglang:num_running_reqs"}},
			{waiting, []string{"sglang:num_queue_reqs"}},
			{kvUsage, []string{"sglang:token_usage"}},
			{cacheHits, []string{"sglang:cached_tokens_total"}},
			{cacheQueries, []string{"sglang:prompt_tokens_total"}},
			{preemptions, []string{"sglang:num_retracted_requests_total"}},
			{promptTokens, []string{"sglang:prompt_tokens_total"}},
			{outputTokens, []string{"sglang:generation_tokens_total"}},
		},
	}
}

func llamacpp() Dialect {
	return Dialect{
		Name: "llamacpp", Title: "llama.cpp", TokenIDs: true, ListsServedModel: true,
		FlushAdvice:        "start llama-server with --slot-save-path DIR and --cache-ram 0",
		WarmAdvice:         "erasing slots leaves llama.cpp's host cache warm: start llama-server with --cache-ram 0",
		CachedTokensAdvice: "use a llama.cpp build that reports usage.prompt_tokens_details",
		fields: supports(map[Support][]string{
			FieldHonoured: {
				"ignore_eos", "max_completion_tokens", "seed", "logprobs", "top_k", "min_p",
				"frequency_penalty", "presence_penalty", "repeat_penalty", "chat_template_kwargs", "cache_prompt",
			},
			FieldIgnored: {"min_tokens", "repetition_penalty", "use_beam_search"},
		}),
		spellings: map[string]string{"repetition_penalty": "repeat_penalty"},
		owner:     "llamacpp",
		recognise: isLlamaCpp,
		readiness: []string{"/health"},
		provenance: []source{{
			route: "/props", version: "build_info", contextLimit: "default_generation_settings.n_ctx",
			settings: []string{"model_path", "total_slots", "default_generation_settings.n_ctx", "endpoint_metrics"},
		}},
		tokenize: func(model, text string) any {
			return withModel(map[string]any{"content": text, "add_special": true}, model)
		},
		flush: eraseSlots,
		metrics: []metric{
			{running, []string{"llamacpp:requests_processing"}},
			{waiting, []string{"llamacpp:requests_deferred"}},
			{promptTokens, []string{"llamacpp:prompt_tokens_total"}},
			{outputTokens, []string{"llamacpp:tokens_predicted_total"}},
		},
	}
}

func mlx() Dialect {
	return Dialect{
		Name: "mlx", Title: "MLX",
		FlushAdvice: "mlx_lm.server has no flush route: start it with --prompt-cache-size 0",
		fields: supports(map[Support][]string{
			FieldHonoured: {
				"max_completion_tokens", "seed", "top_k", "min_p",
				"frequency_penalty", "presence_penalty", "repetition_penalty", "chat_template_kwargs",
			},
			FieldIgnored: {"ignore_eos", "min_tokens", "use_beam_search"},
			// It takes only a boolean, and hangs up on the count that completions carry.
			FieldRefused: {"logprobs"},
		}),
		recognise: isMLX,
		readiness: []string{"/health"},
	}
}

func tgi() Dialect {
	return Dialect{
		Name: "tgi", Title: "TGI", ListsServedModel: true,
		FlushAdvice: "TGI has no flush route: start it with PREFIX_CACHING=0",
		fields: supports(map[Support][]string{
			FieldHonoured: {"seed", "frequency_penalty"},
			FieldIgnored:  {"ignore_eos", "min_tokens", "top_k", "min_p", "use_beam_search", "chat_template_kwargs"},
		}),
		recognise: isTGI,
		readiness: []string{"/health"},
		provenance: []source{{
			route: "/info", version: "version", contextLimit: "max_total_tokens",
			settings: []string{
				"model_id", "model_sha", "sha", "docker_label",
				"max_concurrent_requests", "max_input_tokens", "max_total_tokens",
			},
		}},
		tokenize: func(_, text string) any { return map[string]any{"inputs": text} },
		metrics: []metric{
			{running, []string{"tgi_batch_current_size"}},
			{waiting, []string{"tgi_queue_size"}},
			{promptTokens, []string{"tgi_request_input_length_sum"}},
			{outputTokens, []string{"tgi_request_generated_tokens_sum"}},
		},
	}
}

// Transformers' POST /reset is no flush: it shuts the model manager down.
func transformers() Dialect {
	return Dialect{
		Name: "transformers", Title: "Transformers Serve", DoneOptional: true,
		FlushAdvice: "Transformers Serve has no flush route: restart it between runs",
		fields: supports(map[Support][]string{
			FieldHonoured: {"seed", "frequency_penalty"},
			FieldIgnored:  {"logprobs", "presence_penalty"},
			// What it does with max_completion_tokens depends on the route and the release.
			FieldRefused: {"ignore_eos", "min_tokens", "top_k", "min_p", "repetition_penalty", "use_beam_search"},
		}),
		recognise: isTransformers,
		readiness: []string{"/health"},
	}
}

// generic reads any known engine's metrics, since a gateway may hide the engine's name and pass them on.
func generic(known []Dialect) Dialect {
	d := Dialect{
		Name: Generic, Title: "an OpenAI-compatible server", TokenIDs: true, ListsServedModel: true,
		FlushAdvice:        "the server has no flush route that loadline knows: if it is a gateway, measure the engine behind it or name that engine with --engine",
		WarmAdvice:         "turn the server's prefix cache off, or name each replica behind it as an endpoint of its own",
		CachedTokensAdvice: "have the server report usage.prompt_tokens_details.cached_tokens",
		readiness:          []string{"/health"},
		flush:              tryKnownRoutes,
	}
	for _, engine := range known {
		d.metrics = append(d.metrics, engine.metrics...)
	}
	return d
}
