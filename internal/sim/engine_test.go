package sim

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func start(t *testing.T, c Config) *Server {
	t.Helper()
	s, err := New(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// call sends "METHOD /path" straight to the handler, so that it works on a fake clock.
func call(ctx context.Context, s *Server, route, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	r := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

const (
	completions = "POST /v1/completions"
	chats       = "POST /v1/chat/completions"
)

// words is a request whose prompt is n tokens long, the opening token included.
func words(word string, n, output int) string {
	return fmt.Sprintf(`{"prompt":%q,"max_tokens":%d}`, strings.Repeat(" "+word, n-1), output)
}

func expect(t *testing.T, w *httptest.ResponseRecorder, status int, parts ...string) {
	t.Helper()
	if w.Code != status {
		t.Errorf("status %d, want %d: %s", w.Code, status, w.Body)
	}
	for _, part := range parts {
		if !strings.Contains(w.Body.String(), part) {
			t.Errorf("no %q in %s", part, w.Body)
		}
	}
}

func TestRealTimeAgreesWithTheSimulatedClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := DefaultModel()
		m.MaxBatch, m.CacheTokens = 8, 0
		s, epoch := start(t, Config{Model: m}), time.Now()
		arrivals := poisson(120, time.Second, 64, 16)
		var wg sync.WaitGroup
		for i, want := range Simulate(m, arrivals) {
			wg.Go(func() {
				time.Sleep(arrivals[i].At)
				call(t.Context(), s, completions, words("a", 64, 16))
				if got := time.Since(epoch); got != want.End {
					t.Errorf("request %d ended at %v, want %v", i, got, want.End)
				}
			})
		}
		wg.Wait()
	})
}

func TestAStalledHostDoesNotSlowTheModel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newEngine(Model{StepCost: 10 * ms})
		g := e.submit(request{output: 100}, 0)
		time.Sleep(505 * ms) // the engine's goroutine gets no CPU
		go e.run(t.Context())
		synctest.Wait()
		if got := g.generated.Load(); got != 50 {
			t.Errorf("%d tokens after 505 ms, want 50", got)
		}
	})
}

func TestAClientThatHangsUpFreesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, epoch := start(t, Config{Model: Model{StepCost: 10 * ms, MaxBatch: 1, KVTokens: 2002}}), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 95*ms)
		defer cancel()
		for range 2 {
			go call(ctx, s, completions, words("a", 1, 1000))
		}
		synctest.Wait()
		expect(t, call(ctx, s, "GET /metrics", ""), http.StatusOK, `running{engine="0"} 1`, `waiting{engine="0"} 1`, `perc{engine="0"} 0.5`)
		call(t.Context(), s, completions, words("a", 1, 1))
		if got := time.Since(epoch); got != 110*ms {
			t.Errorf("the third request ended at %v, want 110ms", got)
		}
		expect(t, call(t.Context(), s, "GET /metrics", ""), http.StatusOK, `perc{engine="0"} 0`+"\n", `generation_tokens_total{engine="0"} 10`+"\n")
	})
}

func TestPrefixCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, Config{Model: Model{PrefillCost: ms, CacheTokens: 64}})
		for i, c := range []struct {
			word           string
			tokens, cached int
		}{
			{"a", 48, 0},
			{"a", 48, 32}, // the last token is always computed
			{"a", 50, 48},
			{"b", 32, 0}, // evicts the third block of the first prompt
			{"a", 50, 32},
		} {
			began := time.Now()
			expect(t, call(t.Context(), s, completions, words(c.word, c.tokens, 1)), http.StatusOK, fmt.Sprintf(`"cached_tokens":%d}`, c.cached))
			if got, want := time.Since(began), time.Duration(c.tokens-c.cached)*ms; got != want {
				t.Errorf("request %d took %v, want %v", i, got, want)
			}
		}
		expect(t, call(t.Context(), s, "GET /metrics", ""), http.StatusOK, `hits_total{engine="0"} 112`, `queries_total{engine="0"} 228`)
	})
}

func TestFlush(t *testing.T) {
	for _, c := range []struct {
		dialect, route string
		busyStatus     int
		busy, idle     string
	}{
		{"vllm", "POST /reset_prefix_cache", 200, `"success":false`, `"success":true`},
		{"sglang", "POST /flush_cache", 400, "Cache flushed.", "Cache flushed."},
		{"llamacpp", "POST /slots/0?action=erase", 200, `"n_erased"`, `"id_slot":0`}, // waits instead
	} {
		for keeps, cached := range map[bool]string{false: `"cached_tokens":0`, true: `"cached_tokens":32`} {
			synctest.Test(t, func(t *testing.T) {
				s, ctx := start(t, Config{Model: DefaultModel(), Dialect: c.dialect, FlushKeepsCache: keeps}), t.Context()
				go call(ctx, s, completions, words("a", 40, 10))
				synctest.Wait()
				expect(t, call(ctx, s, c.route, ""), c.busyStatus, c.busy)
				time.Sleep(time.Second)
				expect(t, call(ctx, s, c.route, ""), http.StatusOK, c.idle)
				expect(t, call(ctx, s, completions, words("a", 40, 1)), http.StatusOK, cached)
			})
		}
	}
}

func TestTGIRefusesTheExcessInsideAStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, Config{Model: DefaultModel(), Dialect: "tgi"})
		for range 128 {
			go call(t.Context(), s, completions, words("a", 2, 10))
		}
		synctest.Wait()
		expect(t, call(t.Context(), s, completions, `{"prompt":"a"}`), http.StatusTooManyRequests)
		expect(t, call(t.Context(), s, completions, `{"prompt":"a","stream":true}`), http.StatusOK, `"http_status_code":422`, "[DONE]")
	})
}

func TestMLXDoesNotBatchSeededRequests(t *testing.T) {
	for body, want := range map[string]time.Duration{`{"prompt":"a","max_tokens":10}`: 110 * ms, `{"prompt":"a","max_tokens":10,"seed":1}`: 200 * ms} {
		synctest.Test(t, func(t *testing.T) {
			s, epoch := start(t, Config{Model: Model{StepCost: 10 * ms}, Dialect: "mlx"}), time.Now()
			go call(t.Context(), s, completions, body)
			time.Sleep(ms)
			call(t.Context(), s, completions, body)
			if got := time.Since(epoch); got != want {
				t.Errorf("%s: the second ended at %v, want %v", body, got, want)
			}
		})
	}
}
