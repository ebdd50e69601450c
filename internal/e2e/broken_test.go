package e2e

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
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
	t.Parallel()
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
	p := loadline(t, 2, "sweep --arm a=%s %s --max-lag 1ns --retries 0 --out %s", bare(t, reply).URL, quick, dir)
	says(t, p.Err(), "the agents cannot keep the rate")
	if attempts := open(t, dir).Attempts; len(attempts) != 1 {
		t.Errorf("%d attempts, though the first showed that none could stand", len(attempts))
	}
}
