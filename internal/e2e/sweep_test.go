package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/sim"
)

func TestArmsGetTheSamePromptsAndNoTwoPromptsShareAPrefix(t *testing.T) {
	t.Parallel()
	a, b, dir := simulated(t, sim.Config{}), simulated(t, sim.Config{Names: []string{"other"}}), folder(t)
	loadline(t, 0, "sweep --arm a=%s --arm b=%s --rates 100,200 300 --runs 2 --local-agents 2 %s --out %s", a.URL, b.URL, quick, dir)

	prompts := a.prompts()
	if want := 1 + 3*2*(2+3+10+2); len(prompts) != want || !slices.Equal(prompts, b.prompts()) {
		t.Fatalf("the arms saw %d and %d prompts; want the same %d", len(prompts), len(b.prompts()), want)
	}
	for i := 1; i < len(prompts); i++ {
		if slices.Equal(strings.Fields(prompts[i-1])[:4], strings.Fields(prompts[i])[:4]) {
			t.Errorf("two prompts begin alike: %q", prompts[i])
		}
	}

	var contract struct {
		Arms []struct {
			Name, State  string
			PeakGoodput  float64 `json:"peak_goodput"`
			PeakRate     float64 `json:"peak_rate"`
			CapacityRate float64 `json:"capacity_rate"`
			Points       []struct {
				Rate, Goodput, Throughput, Attainment float64
				Runs                                  int
				State                                 string
			}
		}
	}
	if err := json.Unmarshal([]byte(loadline(t, 0, "report %s --format json", dir).Out()), &contract); err != nil || len(contract.Arms) != 2 {
		t.Fatalf("report: %v, %+v", err, contract)
	}
	for _, arm := range contract.Arms {
		for i, point := range arm.Points {
			// With no objectives every completed request is good, so goodput is the offered rate.
			if rate := float64(100 * (i + 1)); point.Rate != rate || point.Runs != 2 || point.Attainment != 1 || fmt.Sprintf("%.3f", point.Goodput/rate) != "1.000" {
				t.Errorf("%s: point %+v", arm.Name, point)
			}
		}
		if arm.State != "MEASURED" || len(arm.Points) != 3 || arm.PeakRate != 300 {
			t.Errorf("arm %+v", arm)
		}
	}
	reportOf(t, dir)
}

func TestATrialWarmsThenFlushesThenMeasures(t *testing.T) {
	t.Parallel()
	server, dir := simulated(t, sim.Config{}), folder(t)
	loadline(t, 0, "sweep --arm a=%s --rates 200 --runs 2 %s --out %s", server.URL, quick, dir)
	var steps []byte
	for _, r := range server.requests(anything) {
		switch {
		case isLoad(r):
			steps = append(steps, 'L')
		case r.path == "/reset_prefix_cache":
			steps = append(steps, 'F')
		case isGeneration(r):
			steps = append(steps, 'c')
		}
	}
	// The preflight finds the flush route, sends one token and one request, and looks for a balancer.
	// Each trial has idle controls on both sides, and canaries on both sides of its flush.
	if !regexp.MustCompile(`^FcLc{9}(c{3}L{2}c+Fc+L{15}c{3}){2}$`).Match(steps) {
		t.Errorf("the server saw %s", steps)
	}
	if cache := open(t, dir).Attempts[0].Cache; cache.State != result.CacheCold || len(cache.Replies) != 1 {
		t.Errorf("cache evidence %+v", cache)
	}
}

func TestTheDryRunSendsNothingAndListsTheOrderThatRuns(t *testing.T) {
	t.Parallel()
	server, dir := simulated(t, sim.Config{}), folder(t)
	line := fmt.Sprintf("sweep --arm a=%[1]s --arm b=%[1]s --rates 200 300 --runs 2 %s --out %s", server.URL, quick, dir)
	order := func(seed int) (trials []string) {
		for _, row := range regexp.MustCompile(`(?m)^\d+ +(\w) +(\d+)/s +(\d)`).FindAllStringSubmatch(loadline(t, 0, "%s --dry-run --order-seed %d", line, seed).Out(), -1) {
			trials = append(trials, strings.Join(row[1:], " "))
		}
		return trials
	}
	planned := order(5)
	if len(planned) != 8 || slices.IsSorted(planned) || slices.Equal(planned, order(6)) || len(server.requests(anything)) > 0 {
		t.Fatalf("planned %q; the server saw %d requests", planned, len(server.requests(anything)))
	}
	loadline(t, 0, "%s --order-seed 5", line)
	var ran []string
	for _, a := range open(t, dir).Attempts {
		ran = append(ran, fmt.Sprintf("%s %v %d", a.Arm, a.Rate, a.Run))
	}
	if !slices.Equal(ran, planned) {
		t.Errorf("ran %q, planned %q", ran, planned)
	}
}

func TestARefusedFlushIsInvalidAndIsRetriedABoundedNumberOfTimes(t *testing.T) {
	t.Parallel()
	server, dir := simulated(t, sim.Config{}, func(w http.ResponseWriter, r seen) bool {
		if r.path == "/reset_prefix_cache" {
			fmt.Fprint(w, `{"success":false}`)
		}
		return r.path == "/reset_prefix_cache"
	}), folder(t)
	p := loadline(t, 2, "sweep --arm a=%s --rates 200 300 %s --flush-timeout 100ms --retries 1 --out %s", server.URL, quick, dir)
	says(t, p.Out(), "INVALID", "flush refused")
	if report := reportOf(t, dir); len(report.SetAside) != 2 || report.Arms[0].PeakGoodput != nil {
		t.Errorf("%d attempts set aside, peak %v", len(report.SetAside), report.Arms[0].PeakGoodput)
	}
}

func TestCanariesExposeAFlushThatLeavesTheCacheWarm(t *testing.T) {
	t.Parallel()
	server, dir := simulated(t, sim.Config{Dialect: "llamacpp", FlushKeepsCache: true}), folder(t)
	p := loadline(t, 0, "sweep --arm a=%s --rates 200 --runs 1 %s --out %s", server.URL, quick, dir)
	says(t, p.Out(), "STILL_WARM", "--cache-ram 0")
	loadline(t, 2, "sweep --arm a=%s --rates 200 --runs 1 %s --flush require --retries 0", server.URL, quick)
}

func TestWithoutAFlushRouteAutoGoesOnAndRequireIsBlocked(t *testing.T) {
	t.Parallel()
	server, dir := bare(t, reply), folder(t)
	says(t, loadline(t, 2, "sweep --arm a=%s --rates 200 --runs 1 %s --flush require --out %s", server.URL, quick, dir).Err(), "BLOCKED")
	if _, err := os.Stat(dir); err == nil || len(server.requests(isGeneration)) > 0 {
		t.Error("BLOCKED, yet it sent requests or left a folder")
	}
	says(t, loadline(t, 0, "sweep --arm a=%s --rates 200 --runs 1 %s --out %s", server.URL, quick, dir).Out(), "UNCONTROLLED")
}

func refusesIgnoreEOS(w http.ResponseWriter, r seen) {
	if strings.Contains(r.body, "ignore_eos") {
		http.Error(w, `{"detail":"Unexpected fields in the request: {'ignore_eos'}"}`, http.StatusUnprocessableEntity)
		return
	}
	reply(w, r)
}

func TestAFieldThatOneArmRefusesIsLeftOutForAll(t *testing.T) {
	t.Parallel()
	a, b, dir := bare(t, reply), bare(t, refusesIgnoreEOS), folder(t)
	p := loadline(t, 0, "sweep --arm a=%s --arm b=%s --rates 200 --runs 1 %s --out %s", a.URL, b.URL, quick, dir)
	says(t, p.Out(), "ignore_eos")
	// Only the first arm's preflight request came before the refusal was known.
	if with := a.requests(func(r seen) bool { return strings.Contains(r.body, "ignore_eos") }); len(with) != 1 {
		t.Errorf("%d requests carried ignore_eos", len(with))
	}
}

func TestArmsThatDidDifferentWorkAreNotCompared(t *testing.T) {
	t.Parallel()
	short := bare(t, func(w http.ResponseWriter, r seen) {
		r.MaxTokens = min(r.MaxTokens, 3)
		reply(w, r)
	})
	dir := folder(t)
	loadline(t, 2, "sweep --arm a=%s --arm b=%s --rates 200 --runs 1 %s --out %s", bare(t, reply).URL, short.URL, quick, dir)
	if r := reportOf(t, dir); r.Comparison.State != result.Invalid || r.Arms[0].State != result.Measured || r.Arms[1].State != result.Measured {
		t.Errorf("comparison %s of arms that are %s and %s", r.Comparison.State, r.Arms[0].State, r.Arms[1].State)
	}
}

func TestEveryReplicaIsFlushedAndTakesLoad(t *testing.T) {
	t.Parallel()
	first, second := simulated(t, sim.Config{}), simulated(t, sim.Config{})
	loadline(t, 0, "sweep --arm a=%s,%s --rates 200 --runs 2 %s", first.URL, second.URL, quick)
	for _, replica := range []*engine{first, second} {
		flushes := replica.requests(func(r seen) bool { return r.path == "/reset_prefix_cache" })
		if len(flushes) != 3 || len(replica.prompts()) < 5 {
			t.Errorf("a replica saw %d flushes and %d requests", len(flushes), len(replica.prompts()))
		}
	}
}

// Package study shows in virtual time where a search puts its rates, and what sized phases and a budget do.
func TestASweepWithoutRatesSearchesAndThenMeasuresItsGrid(t *testing.T) {
	t.Parallel()
	dir := folder(t)
	loadline(t, 0, "sweep --arm a=%s --runs 1 --num-prompts 10 --max-rate 100 --goodput ttft:60000 %s --out %s", simulated(t, sim.Config{}).URL, small, dir)
	report := reportOf(t, dir)
	if top := report.Arms[0].CapacityRate; len(report.Search) == 0 || len(report.Missing) > 0 || top == nil || *top > 100 {
		t.Errorf("%d search trials, %d trials missing; %s", len(report.Search), len(report.Missing), report.Arms[0].CapacityText)
	}
}

func TestGoodputIsExactlyTheRateWhenEveryRequestIsGood(t *testing.T) {
	t.Parallel()
	dir := folder(t)
	// Neither window is a whole number of nanoseconds: one rounds down and the other up.
	loadline(t, 0, "sweep --arm a=%s --rates 30 60 --runs 1 %s --out %s", bare(t, reply).URL, quick, dir)
	for _, point := range reportOf(t, dir).Arms[0].Points {
		if *point.Goodput != float64(point.Rate) {
			t.Errorf("goodput %v at %v/s", *point.Goodput, point.Rate)
		}
	}
}
