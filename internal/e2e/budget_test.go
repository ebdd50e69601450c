package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestATimeBudgetEndsATrialThatStallsAndTheSweepResumes(t *testing.T) {
	Slow(t)
	t.Parallel()
	var flushes atomic.Int32
	recovered := make(chan struct{})
	stalling := serve(t, http.NotFoundHandler(), func(w http.ResponseWriter, r seen) bool {
		switch {
		case r.path == "/reset_prefix_cache":
			flushes.Add(1)
			_, _ = w.Write([]byte(`{"success":true}`))
		case isGeneration(r):
			// The first flush only looks for the route. The second begins the trial.
			if isLoad(r) && flushes.Load() > 1 {
				<-recovered
			}
			reply(w, r)
		default:
			return false
		}
		return true
	})
	dir := folder(t)
	p := Start(t, strings.Fields("sweep --arm a="+stalling.URL+" --rates 50 --runs 1 --time-budget 15s --out "+dir+" "+quick)...)
	code := p.ExitCode()
	close(recovered)
	if code != 2 {
		t.Fatalf("exit code %d\n%s", code, p)
	}
	says(t, p.Err(), "--time-budget 15s ran out")
	loadline(t, 0, "sweep --out %s", dir)
	if report := reportOf(t, dir); len(report.SetAside) != 1 || report.Arms[0].Points[0].Completed != 10 {
		t.Errorf("%d attempts set aside, %d requests completed", len(report.SetAside), report.Arms[0].Points[0].Completed)
	}
}
