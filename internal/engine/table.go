package engine

// table holds every difference between engines, in the order of detection.
func table() []Dialect {
	known := []Dialect{vllm(), sglang(), llamacpp(), mlx(), tgi(), transformers()}
	return append(known, generic(known))
}

func vllm() Dialect {
	return Dialect{
		Name: "vllm", Title: "vLLM", TokenIDs: true, ListsServedModel: true, ListsAliases: true,
		FlushAdvice:        "start vLLM with VLLM_SERVER_DEV_MODE=1 to enable /reset_prefix_cache",
		WarmAdvice:         "a KV offload tier, a rank or a replica behind a balancer kept the prompts: turn the KV connector off, name every replica with --flush-url, or start vLLM with --no-enable-prefix-caching",
		CachedTokensAdvice: "start vLLM with --enable-prompt-tokens-details",
		SlotsSetting:       "scheduler_config.max_num_seqs",
		Remedies: map[string]string{
			"slots":         "a higher --max-num-seqs",
			"kv_cache":      "--kv-cache-dtype fp8, or a higher --gpu-memory-utilization",
			"prefill":       "a higher --max-num-batched-tokens or --tensor-parallel-size",
			"prompts_stall": "a lower --max-num-batched-tokens, which trades TTFT for it",
			"decode":        "--quantization, or a higher --tensor-parallel-size",
		},
		owners: []string{"vllm", "vllm-frontend-rs"},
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
		tokenize: tokenizeKeys{text: "prompt", special: "add_special_tokens", model: "model"},
		flush:    resetPrefixCache,
		metrics: map[string][]string{
			running:      {"vllm:num_requests_running"},
			waiting:      {"vllm:num_requests_waiting"},
			kvUsage:      {"vllm:kv_cache_usage_perc", "vllm:gpu_cache_usage_perc"},
			cacheHits:    {"vllm:prefix_cache_hits_total", "vllm:gpu_prefix_cache_hits_total"},
			cacheQueries: {"vllm:prefix_cache_queries_total", "vllm:gpu_prefix_cache_queries_total"},
			preemptions:  {"vllm:num_preemptions_total"},
			promptTokens: {"vllm:prompt_tokens_total"},
			outputTokens: {"vllm:generation_tokens_total"},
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
		Name: "sglang", Title: "SGLang", TokenIDs: true, ListsServedModel: true, ListsAliases: true,
		FlushAdvice:        "let POST /flush_cache through to SGLang; if it has an admin key, that route needs it",
		WarmAdvice:         "a storage tier, a rank or a worker behind a router kept the prompts: name every worker with --flush-url, or start SGLang without --enable-hierarchical-cache, or with --disable-radix-cache",
		CachedTokensAdvice: "start SGLang with --enable-cache-report",
		Ignores:            []string{"use_beam_search"},
		SlotsSetting:       "max_running_requests",
		Remedies: map[string]string{
			"slots":         "a higher --max-running-requests",
			"kv_cache":      "--kv-cache-dtype fp8_e4m3, or a higher --mem-fraction-static",
			"prefill":       "a higher --chunked-prefill-size or --tp-size",
			"prompts_stall": "--enable-mixed-chunk with a lower --chunked-prefill-size, which trades TTFT for it",
			"decode":        "--quantization, or a higher --tp-size",
		},
		owners: []string{"sglang"},
		// SGLang's /health generates a token and takes a second.
		ready: "/ready",
		provenance: []source{
			{route: "/server_info", formerly: "/get_server_info", version: "version", settings: settings},
		},
		tokenize: tokenizeKeys{text: "prompt", special: "add_special_tokens", model: "model"},
		flush:    flushRadixCache,
		metrics: map[string][]string{
			running:      {"sglang:num_running_reqs"},
			waiting:      {"sglang:num_queue_reqs"},
			kvUsage:      {"sglang:token_usage"},
			cacheHits:    {"sglang:cached_tokens_total"},
			cacheQueries: {"sglang:prompt_tokens_total"},
			preemptions:  {"sglang:num_retracted_requests_total"},
			promptTokens: {"sglang:prompt_tokens_total"},
			outputTokens: {"sglang:generation_tokens_total"},
		},
	}
}

func llamacpp() Dialect {
	return Dialect{
		Name: "llamacpp", Title: "llama.cpp", TokenIDs: true, ListsServedModel: true,
		FlushAdvice:        "start llama-server with --slot-save-path DIR and --cache-ram 0",
		WarmAdvice:         "erasing slots leaves llama.cpp's host cache warm: start llama-server with --cache-ram 0",
		CachedTokensAdvice: "use a llama.cpp build that reports usage.prompt_tokens_details",
		Ignores:            []string{"min_tokens", "repetition_penalty", "use_beam_search"},
		Spellings:          map[string]string{"repetition_penalty": "repeat_penalty"},
		SlotsSetting:       "total_slots",
		Remedies: map[string]string{
			"slots":         "a higher --parallel, with --ctx-size raised to match",
			"kv_cache":      "a higher --ctx-size",
			"prefill":       "a higher --ubatch-size, --gpu-layers or --threads-batch",
			"prompts_stall": "a lower --batch-size, which trades TTFT for it",
			"decode":        "a smaller quantization, or a higher --gpu-layers or --threads",
		},
		owners:    []string{"llamacpp"},
		recognise: isLlamaCpp,
		provenance: []source{{
			route: "/props", version: "build_info", contextLimit: "default_generation_settings.n_ctx",
			settings: []string{"model_path", "total_slots", "default_generation_settings.n_ctx", "endpoint_metrics"},
		}},
		tokenize: tokenizeKeys{text: "content", special: "add_special", model: "model"},
		flush:    eraseSlots,
		metrics: map[string][]string{
			running:      {"llamacpp:requests_processing"},
			waiting:      {"llamacpp:requests_deferred"},
			promptTokens: {"llamacpp:prompt_tokens_total"},
			outputTokens: {"llamacpp:tokens_predicted_total"},
		},
	}
}

func mlx() Dialect {
	return Dialect{
		Name: "mlx", Title: "MLX",
		FlushAdvice: "mlx_lm.server has no flush route: start it with --prompt-cache-size 0",
		Ignores:     []string{"ignore_eos", "min_tokens", "use_beam_search"},
		// It takes only a boolean, and hangs up on the count that completions carry.
		Refuses: []string{"logprobs"},
		Remedies: map[string]string{
			"slots":   "a higher --decode-concurrency",
			"prefill": "a higher --prompt-concurrency or --prefill-step-size",
		},
		recognise: isMLX,
	}
}

func tgi() Dialect {
	return Dialect{
		Name: "tgi", Title: "TGI", ListsServedModel: true,
		FlushAdvice: "TGI has no flush route: start it with PREFIX_CACHING=0",
		Ignores:     []string{"ignore_eos", "min_tokens", "top_k", "min_p", "use_beam_search", "chat_template_kwargs"},
		Remedies: map[string]string{
			"slots":         "a higher --max-batch-size",
			"kv_cache":      "a higher --max-batch-total-tokens",
			"prefill":       "a higher --max-batch-prefill-tokens or --num-shard",
			"prompts_stall": "a lower --max-batch-prefill-tokens, which trades TTFT for it",
			"decode":        "--quantize, or a higher --num-shard",
		},
		recognise: isTGI,
		provenance: []source{{
			route: "/info", version: "version", contextLimit: "max_total_tokens",
			settings: []string{
				"model_id", "model_sha", "sha", "docker_label",
				"max_concurrent_requests", "max_input_tokens", "max_total_tokens",
			},
		}},
		tokenize: tokenizeKeys{text: "inputs"},
		metrics: map[string][]string{
			running:      {"tgi_batch_current_size"},
			waiting:      {"tgi_queue_size"},
			promptTokens: {"tgi_request_input_length_sum"},
			outputTokens: {"tgi_request_generated_tokens_sum"},
		},
	}
}

// Transformers' POST /reset is no flush: it shuts the model manager down.
func transformers() Dialect {
	return Dialect{
		Name: "transformers", Title: "Transformers Serve",
		FlushAdvice: "Transformers Serve has no flush route: restart it between runs",
		Ignores:     []string{"logprobs", "presence_penalty"},
		Refuses:     []string{"ignore_eos", "min_tokens", "top_k", "min_p", "repetition_penalty", "use_beam_search"},
		recognise:   isTransformers,
	}
}

// generic reads any known engine's metrics, since a gateway may hide the engine's name and pass them on.
func generic(known []Dialect) Dialect {
	d := Dialect{
		Name: Generic, Title: "an OpenAI-compatible server", TokenIDs: true, ListsServedModel: true,
		FlushAdvice:        "the server has no flush route that loadline knows: if it is a gateway, name the engine behind it with --flush-url",
		WarmAdvice:         "name every replica behind the server with --flush-url, or turn its prefix cache off",
		CachedTokensAdvice: "have the server report usage.prompt_tokens_details.cached_tokens",
		flush:              tryKnownRoutes,
		metrics:            map[string][]string{},
	}
	for _, engine := range known {
		for key, names := range engine.metrics {
			d.metrics[key] = append(d.metrics[key], names...)
		}
	}
	return d
}
