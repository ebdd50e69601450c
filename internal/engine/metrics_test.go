package engine

import (
	"errors"
	"maps"
	"math"
	"net/http"
	"testing"
)

const vllmPage = `# TYPE vllm:num_requests_running gauge
vllm:num_requests_running{engine="0",model_name="m"} 3.0
vllm:num_requests_running{engine="1",model_name="m"} 3.0
vllm:num_requests_waiting{engine="0"} NaN
vllm:num_requests_waiting_by_reason{reason="capacity"} 9
vllm:kv_cache_usage_perc{engine="0"} 0.75
vllm:kv_cache_usage_perc{engine="1"} 0.5
vllm:gpu_cache_usage_perc 0.9
vllm:gpu_prefix_cache_hits_total 1.5e+06
a line { that no parser takes
`

const sglangPage = `sglang:num_running_reqs{dp_rank="0",tp_rank="0",priority=""} 5
sglang:num_running_reqs{dp_rank="0",tp_rank="0",priority="1"} 4
sglang:num_running_reqs{dp_rank="0",tp_rank="1",priority=""} 5
sglang:num_running_reqs{dp_rank="1",tp_rank="2",priority=""} 2
sglang:cached_tokens_total{cache_source="device"} 30
sglang:cached_tokens_total{cache_source="host"} 10
sglang:prompt_tokens_total{priority="1"} 60
sglang:prompt_tokens_total{priority="2"} 40`

const tgiPage = `# TYPE tgi_request_input_length histogram
tgi_request_input_length_bucket{le="+Inf"} 2
tgi_request_input_length_sum 70
tgi_request_input_length_count 2
tgi_queue_size 1
`

func TestScrape(t *testing.T) {
	vllmWant := map[string]float64{"running": 6, "kv_usage": 0.75, "cache_hits": 1.5e6}
	for engine, c := range map[string]struct {
		page http.HandlerFunc
		want map[string]float64
	}{
		"vllm":     {says(200, vllmPage), vllmWant},
		Generic:    {says(200, vllmPage), vllmWant},
		"sglang":   {says(200, sglangPage), map[string]float64{"running": 7, "cache_hits": 40, "cache_queries": 100, "prompt_tokens": 100}},
		"tgi":      {says(200, tgiPage), map[string]float64{"waiting": 1, "prompt_tokens": 70}},
		"llamacpp": {captured(t, "llamacpp/metrics"), map[string]float64{"running": 0, "waiting": 0, "prompt_tokens": 39, "output_tokens": 32}},
	} {
		got, err := serve(t, engine, routes{"GET /metrics": c.page}).Scrape(t.Context())
		if err != nil || !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v; want %v", engine, got, err, c.want)
		}
	}
}

func TestScrapeTellsAMissingRouteFromAPassingFault(t *testing.T) {
	for name, c := range map[string]struct {
		page        http.HandlerFunc
		unsupported bool
	}{
		"no route":             {captured(t, "transformers/metrics"), true},
		"metrics turned off":   {says(501, "start it with --metrics"), true},
		"no engine's series":   {says(200, "go_goroutines 4\n"), true},
		"overloaded":           {says(503, ""), false},
		"a malformed quantity": {says(200, "tgi_queue_size many\n"), false},
	} {
		got, err := serve(t, Generic, routes{"*": c.page}).Scrape(t.Context())
		if err == nil || errors.Is(err, ErrUnsupported) != c.unsupported {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func FuzzReadMetrics(f *testing.F) {
	for _, page := range []string{vllmPage, sglangPage, tgiPage} {
		f.Add([]byte(page))
	}
	d, _ := Lookup(Generic)
	f.Fuzz(func(t *testing.T, page []byte) {
		p, _ := readMetrics(page, d.metrics)
		for key, value := range p.values {
			if value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
				t.Errorf("%s is %v, which cannot be stored", key, value)
			}
		}
	})
}
