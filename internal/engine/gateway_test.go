package engine

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loadline/loadline/internal/result"
)

// LiteLLM's /health calls every model that it fronts.
func TestAGatewaysHealthIsNeverAsked(t *testing.T) {
	uvicorn := []string{"Server", "uvicorn", "X-Request-Id", "1"}
	free := says(200, `{"status":"healthy"}`, uvicorn...)
	for name, handlers := range map[string]routes{
		"it lists models":       {"GET /v1/models": lists("openai")},
		"it looks like FastAPI": {"GET /v1/models": says(200, `{"data":[{"id":"m"}]}`, uvicorn...), "GET /health/readiness": free},
		"the key may not list":  {"GET /v1/models": says(403, ""), "GET /health/readiness": free},
		"the list hangs up":     {"GET /v1/models": hangsUp, "GET /health/readiness": free},
	} {
		for _, named := range append(Names(), "") {
			f := serve(t, named, handlers)
			everyCall(t.Context(), f.Client)
			if asked, _ := f.requests(); slices.Contains(asked, "GET /health") {
				t.Errorf("%s, as %q: asked %v", name, named, asked)
			}
		}
	}
}

func TestAQueryGoesWithEveryCallAndItsKeyWithNoAnswer(t *testing.T) {
	const query = "api-version=1&key=sk-0123456789abcdef"
	f := serve(t, "vllm", routes{"*": func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.URL.String(), http.StatusServiceUnavailable)
	}})
	f.Query = query
	if all := fmt.Sprint(everyCall(t.Context(), f.Client)); strings.Contains(all, "sk-0123") {
		t.Errorf("the key shows: %s", all)
	}
	if asked, _ := f.requests(); slices.ContainsFunc(asked, func(line string) bool { return !strings.HasSuffix(line, query) }) {
		t.Errorf("asked %v", asked)
	}
}

func TestMetricsURLsAreAddedUpInEachSpelling(t *testing.T) {
	page := says(200, "vllm:num_requests_running 3\nvllm:kv_cache_usage_perc 0.5\n")
	behind := serve(t, "", routes{"GET /metrics": page, "GET /stats": page, "GET /mounted/": page, "GET /team/metrics": page}).Base
	gateway := serve(t, Generic, routes{"GET /v1/models": lists("x")})
	gateway.MetricsURLs = []string{behind, behind + "/metrics", behind + "/stats?x=1", behind + "/mounted", behind + "/team"}
	if got, err := gateway.Scrape(t.Context()); err != nil || !maps.Equal(got, map[string]float64{"running": 15, "kv_usage": 0.5}) {
		t.Errorf("got %v, %v", got, err)
	}
	gateway.MetricsURLs = []string{behind + "/typo"}
	if _, err := gateway.Inspect(t.Context()); result.StateOf(err) != result.Blocked || !strings.Contains(err.Error(), "--metrics-url") {
		t.Errorf("a URL without metrics gave %v", err)
	}
}

func TestAGatewaysKeyGoesToAnotherHostOnlyIfThatDemandsOne(t *testing.T) {
	for _, demands := range []bool{false, true} {
		var sawKey atomic.Bool
		behind := serve(t, "", routes{"*": func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				sawKey.Store(true)
			} else if demands {
				w.WriteHeader(http.StatusUnauthorized)
			}
			fmt.Fprint(w, `{"success":true}`)
		}})
		gateway := Client{Base: "http://gateway", Header: http.Header{"Authorization": {"Bearer sk-gateway"}}, FlushURLs: []string{behind.Base + "/flush"}}
		if flush, err := gateway.Flush(t.Context()); err != nil || flush.Verdict != Confirmed || sawKey.Load() != demands {
			t.Errorf("demands %v: got %+v, %v; saw the key: %v", demands, flush, err, sawKey.Load())
		}
	}
}

func TestOnlySeveralAddressesOfOneFamilyAreReplicas(t *testing.T) {
	for resolved, want := range map[string]string{
		"127.0.0.1 ::1":                  "",
		"192.0.2.1 ::ffff:192.0.2.1":     "",
		"192.0.2.2 192.0.2.1 2001:db8::": "192.0.2.1 192.0.2.2",
		"2001:db8::1 2001:db8::2":        "2001:db8::1 2001:db8::2",
	} {
		f := serve(t, "", routes{})
		f.resolver = func(context.Context, string, string) (all []netip.Addr, _ error) {
			for ip := range strings.FieldsSeq(resolved) {
				all = append(all, netip.MustParseAddr(ip))
			}
			return all, nil
		}
		if server, err := f.Inspect(t.Context()); err != nil || strings.Join(server.Addresses, " ") != want {
			t.Errorf("%s: got %v, %v", resolved, server.Addresses, err)
		}
	}
}

func TestAProcessStartIsReadFromASeriesOrAHeader(t *testing.T) {
	for want, page := range map[string]http.HandlerFunc{
		"1798193731.25": says(200, "process_start_time_seconds 1.79819373125e+09\n"),
		"482729925":     captured(t, "llamacpp/metrics"),
		"":              says(404, ""),
	} {
		if server, err := serve(t, Generic, routes{"GET /metrics": page}).Inspect(t.Context()); err != nil || server.Started != want {
			t.Errorf("got %q, %v; want %q", server.Started, err, want)
		}
	}
}
