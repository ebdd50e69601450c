package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/sim"
)

type benchResult struct {
	Completed    int      `json:"completed"`
	InputTokens  *int     `json:"total_input_tokens"`
	OutputTokens *int     `json:"total_output_tokens"`
	MeanE2EL     *float64 `json:"mean_e2el_ms"`
	Loadline     struct {
		State          string         `json:"state"`
		Reasons        []string       `json:"reasons"`
		Offered        int            `json:"offered"`
		Good           int            `json:"good"`
		Agents         int            `json:"agents"`
		WorkloadSHA256 string         `json:"workload_sha256"`
		CacheState     string         `json:"cache_state"`
		Failures       map[string]int `json:"failures"`
	} `json:"loadline"`

	dir, printed string
}

func bench(t *testing.T, code int, url, flags string) benchResult {
	t.Helper()
	result := benchResult{dir: folder(t)}
	file := filepath.Join(t.TempDir(), "result.json")
	p := loadline(t, code, "bench --base-url %s %s --out %s --save-result --result-filename %s --percentile-metrics ttft,e2el %s",
		url, small, result.dir, file, flags)
	result.printed = p.Out() + p.Err()
	if err := json.Unmarshal(read(t, file), &result); err != nil {
		t.Fatal(err)
	}
	return result
}

func measured(r seen) bool { return strings.HasPrefix(r.header.Get("X-Request-Id"), "m-") }

func TestOneAgentAndThreeSendTheSameBodiesAtTheSameOffsets(t *testing.T) {
	t.Parallel()
	const requests = 40
	var bodies, digests []string
	for _, agents := range []int{1, 3} {
		server := simulated(t, sim.Config{})
		got := bench(t, 0, server.URL, fmt.Sprintf("--request-rate 40 --num-prompts %d --request-id-prefix m- --local-agents %d", requests, agents))
		if got.Loadline.Agents != agents || got.Completed != requests || *got.InputTokens != 40*requests || *got.OutputTokens != 4*requests {
			t.Errorf("%d agents: %+v", agents, got)
		}
		byIndex := make([]seen, requests)
		for _, r := range server.requests(measured) {
			index, _ := strconv.Atoi(strings.TrimPrefix(r.header.Get("X-Request-Id"), "m-"))
			byIndex[index] = r
		}
		stored := open(t, got.dir)
		attempt := &stored.Attempts[0]
		var sent strings.Builder
		for record, err := range stored.Records(attempt) {
			if err != nil {
				t.Fatal(err)
			}
			// A busy machine can make a request late, and never early.
			if arrived := byIndex[record.Index].at.Sub(attempt.Started); arrived < record.Scheduled-attempt.Agents[0].Clock.Bound-20*time.Millisecond {
				t.Errorf("%d agents: request %d was due at %v and arrived at %v", agents, record.Index, record.Scheduled, arrived)
			}
		}
		for _, r := range byIndex {
			sent.WriteString(r.body + "\n")
		}
		bodies, digests = append(bodies, sent.String()), append(digests, got.Loadline.WorkloadSHA256)
	}
	if bodies[0] != bodies[1] || digests[0] != digests[1] || len(digests[0]) != 64 {
		t.Errorf("the load depends on the number of agents: digests %q", digests)
	}
}

func TestHalfRefusedIsHalfAttained(t *testing.T) {
	t.Parallel()
	var count atomic.Int64
	server := bare(t, func(w http.ResponseWriter, r seen) {
		if count.Add(1)%2 == 1 {
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		}
		reply(w, r)
	})
	got := bench(t, 0, server.URL, "--request-rate 100 --num-prompts 20 --goodput ttft:60000")
	if l := got.Loadline; l.State != "MEASURED" || l.Offered != 20 || l.Good != 10 || l.Failures["http_429"] != 10 {
		t.Errorf("got %+v", l)
	}
	says(t, got.printed, "http_429")
}

func TestAFailedStreamIsNeverASuccess(t *testing.T) {
	t.Parallel()
	for kind, stream := range map[string][]string{
		"stream_error": {token, `{"error":{"message":"out of memory"}}`, "[DONE]"},
		"empty":        {"[DONE]"},
		"truncated":    {token, token},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			server := bare(t, func(w http.ResponseWriter, _ seen) { events(w, stream...) })
			got := bench(t, 1, server.URL, "--num-prompts 5")
			if l := got.Loadline; l.State != "FAILED" || l.Failures[kind] != 5 || got.Completed != 0 || got.MeanE2EL != nil {
				t.Errorf("got %+v", got)
			}
			if kind == "stream_error" {
				says(t, got.printed, "out of memory")
			}
		})
	}
}

func TestAnEngineThatNeverAnswersIsMeasuredAsOverloaded(t *testing.T) {
	t.Parallel()
	server := bare(t, func(w http.ResponseWriter, r seen) {
		if measured(r) {
			<-t.Context().Done()
		}
		reply(w, r)
	})
	got := bench(t, 0, server.URL, "--num-prompts 3 --request-timeout 200ms --request-id-prefix m-")
	if l := got.Loadline; l.State != "MEASURED" || l.Good != 0 || l.Failures["timeout"] != 3 {
		t.Errorf("got %+v", l)
	}
}

func TestTheWaitForAConcurrencySlotCountsAsLatency(t *testing.T) {
	t.Parallel()
	server := bare(t, func(w http.ResponseWriter, r seen) {
		if isLoad(r) {
			time.Sleep(500 * time.Millisecond)
		}
		reply(w, r)
	})
	got := bench(t, 0, server.URL, "--request-rate 10 --burstiness inf --num-prompts 8 --max-concurrency 1 --probe-request-rate 2")
	// Request i waits 400i ms, so the mean wait is 1,400 ms. A busy machine only adds to it.
	point := reportOf(t, got.dir).Arms[0].Points[0]
	if *got.MeanE2EL < 1900 || point.SlotWait.Mean < 1400 || *got.MeanE2EL-point.SlotWait.Mean < 500 {
		t.Errorf("mean latency %v ms, of which %v waiting", *got.MeanE2EL, point.SlotWait.Mean)
	}
	// The last of the 8 ends after 4 s, so probes that bypass the cap number at least 8.
	if got.Loadline.Offered != 8 || point.Probes == nil || point.Probes.Completed < 8 || point.Probes.Failed != 0 {
		t.Errorf("offered %d, probes %+v", got.Loadline.Offered, point.Probes)
	}
	says(t, got.printed, "closed loop")
}

func TestNoWarmUpRequestIsInAnyFigure(t *testing.T) {
	t.Parallel()
	server := simulated(t, sim.Config{})
	got := bench(t, 0, server.URL, "--num-prompts 5 --num-warmups 7 --flush --request-id-prefix m-")
	prompts := server.prompts()
	if got.Loadline.Offered != 5 || len(server.requests(measured)) != 5 || len(slices.Compact(prompts)) != 1+7+5 {
		t.Errorf("offered %d; the server saw %d different prompts, want a preflight, 7 and 5", got.Loadline.Offered, len(prompts))
	}
	if got.Loadline.CacheState != "VERIFIED_COLD" {
		t.Errorf("cache state %s", got.Loadline.CacheState)
	}
}

func TestWithoutUsageThereAreNoTokenFigures(t *testing.T) {
	t.Parallel()
	server := bare(t, func(w http.ResponseWriter, _ seen) { events(w, token, token, finish, "[DONE]") })
	if got := bench(t, 0, server.URL, "--num-prompts 3 --goodput ttft:60000"); got.OutputTokens != nil || got.Loadline.Good != 3 {
		t.Errorf("got %+v", got)
	}
	got := bench(t, 2, server.URL, "--num-prompts 3 --goodput tpot:50 --request-id-prefix m-")
	if got.Loadline.State != "INVALID" || len(server.requests(measured)) > 0 {
		t.Errorf("a TPOT objective was not refused before the load: %+v", got)
	}
}

func TestEveryDialectIsDetectedAndMeasuredOnBothRoutes(t *testing.T) {
	t.Parallel()
	for _, dialect := range sim.Dialects() {
		for _, backend := range []string{"openai", "openai-chat"} {
			t.Run(dialect+"/"+backend, func(t *testing.T) {
				t.Parallel()
				server := simulated(t, sim.Config{Dialect: dialect})
				got := bench(t, 0, server.URL+"/v1/", "--num-prompts 4 --flush auto --backend "+backend)
				if got.Completed != 4 || *got.InputTokens != 4*40 || *got.OutputTokens != 4*4 {
					t.Errorf("completed %d, with %d tokens in and %d out", got.Completed, *got.InputTokens, *got.OutputTokens)
				}
				if detected := open(t, got.dir).Plan.Arms[0].Servers[0]; detected.Engine != dialect || !detected.Simulated {
					t.Errorf("detected %+v", detected)
				}
			})
		}
	}
}

func TestCarryoverShowsWhatAWarmCacheIsWorth(t *testing.T) {
	t.Parallel()
	server, dir := simulated(t, sim.Config{}), folder(t)
	loadline(t, 0, "carryover --base-url %s %s --num-prompts 6 --request-rate 100 --out %s", server.URL, small, dir)
	got := reportOf(t, dir).Carryover[0]
	// Two whole blocks of 16 are cached in each prompt of 40 tokens.
	if shares := []float64{*got.First.CachedShare, *got.Repeat.CachedShare, *got.Flushed.CachedShare}; !slices.Equal(shares, []float64{0, 0.8, 0}) {
		t.Errorf("cached shares %v", shares)
	}
	says(t, loadline(t, 2, "carryover --base-url %s %s", bare(t, reply).URL, small).Err(), "BLOCKED")
}
