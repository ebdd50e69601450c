package preflight

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sim"
)

func pair(t *testing.T, dialect string) []http.Handler {
	return []http.Handler{simulated(t, sim.Config{Dialect: dialect}), simulated(t, sim.Config{Dialect: dialect})}
}

// wantCache flushes twice, since the first flush of an arm looks harder than the rest.
func wantCache(t *testing.T, c Config, state result.CacheState, advice string) (cache result.Cache) {
	t.Helper()
	target := mustRun(t, c)
	for _, which := range []string{"first", "second"} {
		var err error
		if cache, err = target.Flush(t.Context()); err != nil || cache.State != state || !strings.Contains(cache.Advice, advice) {
			t.Errorf("the %s flush gave %s, %q, %v; want %s, %q", which, cache.State, cache.Advice, err, state, advice)
		}
	}
	return cache
}

func required(c Config) Config {
	c.Spec.Protocol.Flush = "require"
	return c
}

// toAll passes a request to every one of engines, and gives its own answer.
func toAll(engines []http.Handler, answer http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, e := range engines {
			e.ServeHTTP(httptest.NewRecorder(), r)
		}
		answer(w, r)
	}
}

func TestOneEngineIsVerifiedColdOnlyIfItsFlushWorks(t *testing.T) {
	t.Parallel()
	for _, dialect := range []string{"vllm", "sglang"} {
		wantCache(t, required(study(listen(t, simulated(t, sim.Config{Dialect: dialect})))), result.CacheCold, "")
		wantCache(t, study(listen(t, simulated(t, sim.Config{Dialect: dialect, FlushKeepsCache: true}))), result.CacheWarm, "--flush-url")
	}
}

func TestARouterIsNeverColdOnItsFirstWorkersWord(t *testing.T) {
	t.Parallel()
	// Every canary reaches the first worker, which is flushed.
	router := func(status, flushed, total int) Config {
		worker := simulated(t, sim.Config{Dialect: "sglang"})
		return study(front(t, func(r *http.Request, _ string) http.Handler {
			if r.URL.Path == "/flush_cache" {
				return toAll([]http.Handler{worker}, says(status, fmt.Sprintf(`{"workers_flushed":%d,"total_workers":%d}`, flushed, total)))
			}
			return worker
		}))
	}
	wantCache(t, router(200, 1, 1), result.CacheCold, "")
	wantCache(t, required(router(200, 2, 2)), result.CacheFlushed, "its router has 2 workers")
	wantCache(t, router(200, 0, 2), result.CacheUncontrolled, "flushed none of its workers")
	_, err := run(t, required(router(200, 0, 2)))
	wantError(t, err, result.Blocked, "flushed none of its workers")
	for _, status := range []int{200, 206} {
		_, err := mustRun(t, router(status, 1, 2)).Flush(t.Context())
		wantError(t, err, result.Invalid, "refused by some of the 2 workers")
	}
}

func TestABalancerIsNeverCold(t *testing.T) {
	t.Parallel()
	inTurn := func(showsMetrics bool) Config {
		replicas := pair(t, "vllm")
		var turn atomic.Int64
		return study(front(t, func(r *http.Request, _ string) http.Handler {
			if r.URL.Path == "/metrics" && !showsMetrics {
				return http.NotFoundHandler()
			}
			return replicas[turn.Add(1)%2]
		}))
	}
	wantCache(t, inTurn(true), result.CacheUnconfirmed, "at least 2 processes")
	wantCache(t, inTurn(false), result.CacheUnconfirmed, "missed on other connections")
	_, err := run(t, required(inTurn(true)))
	wantError(t, err, result.Blocked, "a flush may reach only one")

	replicas := pair(t, "vllm")
	var placed sync.Map
	var prompts atomic.Int64
	byPrompt := front(t, func(r *http.Request, body string) http.Handler {
		if _, known := placed.Load(body); !known && generates(r) {
			placed.Store(body, prompts.Add(1)%4/3) // one new prompt in four goes to the second
		}
		replica, _ := placed.LoadOrStore(body, int64(0))
		return replicas[replica.(int64)]
	})
	wantCache(t, study(byPrompt), result.CacheWarm, "--flush-url")
}

func TestABalancerThatHandsLoneRequestsToOneReplicaIsFound(t *testing.T) {
	t.Parallel()
	replicas, overlapped := pair(t, "vllm"), make(chan struct{})
	var seen sync.Map
	var repeats atomic.Int64
	url := front(t, func(r *http.Request, body string) http.Handler {
		if _, again := seen.LoadOrStore(body, true); !again || !generates(r) {
			return replicas[0]
		}
		// The first repeat keeps its replica busy until another request comes.
		switch repeats.Add(1) {
		case 1:
			<-overlapped
		case 2:
			close(overlapped)
			return replicas[1]
		}
		return replicas[0]
	})
	_, err := run(t, required(study(url)))
	wantError(t, err, result.Blocked, "several caches")
}

func TestEveryDataParallelRankMustBeCold(t *testing.T) {
	t.Parallel()
	const twoRanks = "vllm:num_requests_running{engine=\"0\"} 0\nvllm:num_requests_running{engine=\"1\"} 0\n"
	shows := map[string]map[string]http.Handler{
		"vLLM's settings":   {"/server_info": says(200, `{"vllm_config":{"parallel_config":{"data_parallel_size":2}}}`)},
		"SGLang's settings": {"/server_info": says(200, `{"dp_size":2}`)},
		"vLLM's metrics":    {"/metrics": says(200, twoRanks)},
	}
	for name, routes := range shows {
		t.Run(name, func(t *testing.T) {
			dialect, _, _ := strings.Cut(strings.ToLower(name), "'")
			ranks := pair(t, dialect)
			server := func(flushed int, honoursHeader bool) Config {
				return study(front(t, func(r *http.Request, _ string) http.Handler {
					switch rank, _ := strconv.Atoi(r.Header.Get("X-data-parallel-rank")); {
					case routes[r.URL.Path] != nil:
						return routes[r.URL.Path]
					case strings.HasSuffix(r.URL.Path, "_cache"):
						return toAll(ranks[:flushed], says(200, `{"success":true}`))
					case honoursHeader:
						return ranks[rank]
					}
					return ranks[0]
				}))
			}
			if cache := wantCache(t, server(2, true), result.CacheCold, ""); cache.Canaries[0].Rank != 1 || cache.Canaries[1].Rank != 0 {
				t.Errorf("the canaries were %+v", cache.Canaries)
			}
			for range 2 { // the second run finds what the first left on the rank that is never flushed
				wantCache(t, server(1, true), result.CacheWarm, "rank")
			}
			wantCache(t, server(1, false), result.CacheFlushed, "of 2 data-parallel ranks, canaries reached only the first 1")
		})
	}
}

func TestAFlushURLReachesPastAGateway(t *testing.T) {
	t.Parallel()
	replicas := pair(t, "vllm")
	first, second := listen(t, replicas[0]), listen(t, replicas[1])
	flushing := func(url, flushURL string) Config {
		c := study(url)
		c.Spec.Arms[0].FlushURL = flushURL
		return c
	}
	toFirst := gateway(t, func(*http.Request, string) http.Handler { return replicas[0] })
	wantCache(t, study(toFirst), result.CacheUncontrolled, "--flush-url")
	wantCache(t, flushing(toFirst, first), result.CacheCold, "")
	wantCache(t, flushing(toFirst, first+"/reset_prefix_cache"), result.CacheCold, "")
	wantCache(t, flushing(toFirst, second), result.CacheWarm, "every replica")
	_, err := run(t, flushing(toFirst, first+"/typo"))
	wantError(t, err, result.Blocked, "--flush-url")

	var turn atomic.Int64
	toBoth := gateway(t, func(*http.Request, string) http.Handler { return replicas[turn.Add(1)%2] })
	wantCache(t, required(flushing(toBoth, first+","+second)), result.CacheFlushed, "--flush-url names 2 replicas")
}
