package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestASweepOverUsersKeepsThatManyInFlightAndVerifies(t *testing.T) {
	t.Parallel()
	var open, most atomic.Int64
	server, dir := bare(t, func(w http.ResponseWriter, r seen) {
		if n := open.Add(1); n > most.Load() {
			most.Store(n)
		}
		time.Sleep(10 * time.Millisecond)
		open.Add(-1)
		reply(w, r)
	}), t.TempDir()
	Run(t, 0, strings.Fields(fmt.Sprintf("sweep --arm a=%s --users 1,3 --runs 1 --num-prompts 10 --out %s %s", server.URL, dir, small))...)
	if most.Load() != 3 {
		t.Errorf("at most %d requests were open", most.Load())
	}
	prints(t, Run(t, 0, "report", dir, "--format", "json"), `"users": 3`)
	prints(t, Run(t, 0, "report", dir), "closed loop")
	prints(t, Run(t, 2, "report", dir, "--require", "capacity:1"), "closed loop")
	prints(t, Run(t, 0, "verify", dir), "the state of 2 attempts")
}
