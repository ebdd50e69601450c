package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestASweepOverUsersKeepsThatManyInFlightAndVerifies(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	open, most := 0, 0
	count := func(change int) int {
		mu.Lock()
		defer mu.Unlock()
		open += change
		most = max(most, open)
		return most
	}
	server, dir := bare(t, func(w http.ResponseWriter, r seen) {
		count(1)
		time.Sleep(10 * time.Millisecond)
		count(-1)
		reply(w, r)
	}), t.TempDir()
	Run(t, 0, strings.Fields(fmt.Sprintf("sweep --arm a=%s --users 1,3 --runs 1 --num-prompts 10 --out %s %s", server.URL, dir, small))...)
	if most := count(0); most != 3 {
		t.Errorf("at most %d requests were open", most)
	}
	prints(t, Run(t, 0, "report", dir, "--format", "json"), `"users": 3`)
	prints(t, Run(t, 0, "report", dir), "closed loop")
	prints(t, Run(t, 2, "report", dir, "--require", "capacity:1"), "closed loop")
	prints(t, Run(t, 0, "verify", dir), "the state of 2 attempts")
}
