package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/sim"
)

// breaking is an engine that fails every request of the chosen trials, which it tells apart by their flushes.
func breaking(t *testing.T, breaks func(trial int) bool) *engine {
	var flushes atomic.Int32
	return serve(t, http.NotFoundHandler(), func(w http.ResponseWriter, r seen) bool {
		switch trial := int(flushes.Load()) - 1; {
		case r.path == "/reset_prefix_cache":
			flushes.Add(1)
			fmt.Fprint(w, `{"success":true}`)
		case !isGeneration(r):
			return false
		case isLoad(r) && trial > 0 && breaks(trial):
			http.Error(w, "out of memory", http.StatusInternalServerError)
		default:
			reply(w, r)
		}
		return true
	})
}

func TestOneTrialThatBreaksTheEngineDoesNotEndTheSweep(t *testing.T) {
	for name, c := range map[string]struct {
		breaks   func(trial int) bool
		attempts int
	}{
		"the first trial": {func(trial int) bool { return trial == 1 }, 3},
		"every trial":     {func(int) bool { return true }, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := folder(t)
			loadline(t, 1, "sweep --arm a=%s --rates 50 60 70 --runs 1 %s --out %s", breaking(t, c.breaks).URL, quick, dir)
			attempts := open(t, dir).Attempts
			if len(attempts) != c.attempts {
				t.Fatalf("%d attempts, want %d", len(attempts), c.attempts)
			}
			// A resumed sweep takes what has not been tried before what has failed.
			if c.attempts < 3 {
				untried := 50 + 60 + 70 - attempts[0].Rate - attempts[1].Rate
				says(t, loadline(t, 0, "sweep --dry-run --out %s", dir).Out(), fmt.Sprintf("1      a    %v/s", untried))
			}
		})
	}
}

func TestASearchThatTheAgentsCannotStartEndsThere(t *testing.T) {
	t.Parallel()
	dir := folder(t)
	p := loadline(t, 2, "sweep --arm a=%s %s --max-lag 1ns --retries 0 --out %s", singleServer(t).URL, quick, dir)
	says(t, p.Err(), "the agents cannot keep the rate")
	if attempts := open(t, dir).Attempts; len(attempts) != 1 {
		t.Errorf("%d attempts, though the first showed that none could stand", len(attempts))
	}
}

func TestARateThatPassedCorrectsABurstThatChokedTheServer(t *testing.T) {
	Slow(t)
	t.Parallel()
	// Until the first trial, a burst's replies take a second, and one of them fails.
	var flushes, early atomic.Int32
	server := simulated(t, sim.Config{Model: sim.Model{StepCost: 2500 * time.Microsecond, MaxBatch: 1}}, func(w http.ResponseWriter, r seen) bool {
		if r.path == "/reset_prefix_cache" {
			flushes.Add(1)
		}
		if !isLoad(r) || flushes.Load() > 1 {
			return false
		}
		switch n := early.Add(1); {
		case n == 5:
			http.Error(w, "too many connections", http.StatusServiceUnavailable)
			return true
		case n > 2:
			time.Sleep(time.Second)
		}
		return false
	})
	dir := folder(t)
	loadline(t, 0, "sweep --arm a=%s --runs 1 --burstiness inf --goodput ttft:5000 %s --num-prompts 20 --warmup-prompts 0 --out %s", server.URL, quick, dir)
	plans := open(t, dir).Plans
	burst, final := plans[0].Plan.Protocol.Sizing[0].Throughput, plans[len(plans)-1].Plan.Protocol.Sizing[0].Throughput
	if burst > 7 || final < 10 {
		t.Errorf("the burst showed %.3g/s, and the grid was sized for %.3g/s of the server's 100", burst, final)
	}
}
