package e2e

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sim"
)

func TestAServerWithItsOwnRulesIsAdaptedToOrQuoted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags, refused, refusal string
		code                    int
		printed                 string
	}{
		"max_tokens":     {"", `"max_tokens"`, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", 0, "max_completion_tokens in its place"},
		"stream_options": {"", `"stream_options"`, "Unknown parameter: 'stream_options'.", 0, "left out for all arms"},
		"a wrong value":  {"--top-p 95", `"top_p"`, "top_p must be in (0, 1], got 95.0.", 1, "top_p must be in (0, 1], got 95.0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := simulated(t, sim.Config{Dialect: "llamacpp"}, func(w http.ResponseWriter, r seen) bool {
				if strings.Contains(r.body, c.refused) {
					http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, c.refusal), http.StatusBadRequest)
				}
				return strings.Contains(r.body, c.refused)
			})
			p := loadline(t, c.code, "bench --base-url %s --backend openai-chat --num-prompts 10 %s %s --out %s", server.URL, small, c.flags, folder(t))
			if says(t, p.Err(), c.printed); c.code == 0 {
				says(t, strings.Join(strings.Fields(p.Out()), " "), "Successful requests: 10")
			}
		})
	}
}

// gatewayTo passes on only generation, and only with the query that Azure needs.
func gatewayTo(t *testing.T, behind *engine) *engine {
	address, err := url.Parse(behind.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httputil.NewSingleHostReverseProxy(address)
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/completions") || r.URL.Query().Get("api-version") != "1" {
			http.NotFound(w, r)
			return
		}
		r.URL.Path = "/v1/completions"
		proxy.ServeHTTP(w, r)
	}))
}

func TestAQueryMayStandInTheRouteOrInTheURL(t *testing.T) {
	t.Parallel()
	gateway := gatewayTo(t, simulated(t, sim.Config{})).URL
	for base, flags := range map[string]string{gateway: "--endpoint /openai/deployments/m/completions?api-version=1", gateway + "/v1?api-version=1": ""} {
		if got := bench(t, 0, base, "--num-prompts 10 "+flags); got.Loadline.Good != 10 {
			t.Errorf("%s %s: %+v", base, flags, got)
		}
	}
}

func TestMetricsAndFlushesReachPastAGatewayWithoutItsKey(t *testing.T) {
	t.Parallel()
	behind, dir := simulated(t, sim.Config{}), folder(t)
	loadline(t, 0, "sweep --arm gw=%s?api-version=1 --arm-header gw=X-Api-Key:sk-gateway-only --metrics-url gw=%[2]s/metrics --flush-url gw=%[2]s "+
		"--flush require --rates 50 --runs 1 %s --out %s", gatewayTo(t, behind).URL, behind.URL, quick, dir)
	stored := open(t, dir)
	if got := stored.Attempts[0].Cache.State; got != result.CacheCold {
		t.Errorf("the cache was %s", got)
	}
	samples, err := stored.Samples(&stored.Attempts[0])
	if err != nil || !slices.ContainsFunc(samples, func(s result.Sample) bool { return s.Values["output_tokens"] >= 10*outputTokens }) {
		t.Errorf("no sample shows the load: %v, %v", samples, err)
	}
	if got := behind.requests(func(r seen) bool { return !isGeneration(r) && r.header.Get("X-Api-Key") != "" }); len(got) > 0 {
		t.Errorf("the gateway's key went to %s", got[0].path)
	}
}
