package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loadline/loadline/internal/sim"
	"github.com/loadline/loadline/internal/store"
)

func TestAnArmAddedLaterGetsTheStoredLoad(t *testing.T) {
	t.Parallel()
	a, b, dir := simulated(t, sim.Config{}), simulated(t, sim.Config{}), folder(t)
	loadline(t, 0, "sweep --arm a=%s --rates 200 300 --runs 1 --seed 9 --goodput ttft:60000 %s --out %s", a.URL, quick, dir)
	before, receipts := len(a.requests(anything)), read(t, filepath.Join(dir, store.ReceiptsFile))

	says(t, loadline(t, 0, "sweep --arm b=%s --out %s", b.URL, dir).Out(), "not interleaved")
	if !slices.Equal(a.prompts(), b.prompts()) || len(a.requests(anything)) != before {
		t.Error("the second arm did not get the first one's prompts, or the first was contacted again")
	}
	if !bytes.HasPrefix(read(t, filepath.Join(dir, store.ReceiptsFile)), receipts) {
		t.Error("the chain was rewritten")
	}

	loadline(t, 0, "sweep --rates 250 --runs 2 --out %s", dir)
	for _, arm := range reportOf(t, dir).Arms {
		if len(arm.Points) != 3 || arm.Points[0].Runs != 2 || arm.Points[1].Runs != 2 {
			t.Errorf("%s has %d points, the first with %d runs", arm.Name, len(arm.Points), arm.Points[0].Runs)
		}
	}
	loadline(t, 0, "sweep --out %s", dir)
	if attempts := len(open(t, dir).Attempts); attempts != 2*3*2 {
		t.Errorf("%d attempts, want each trial once", attempts)
	}
}

func TestWhatContradictsTheStoredPlanIsRefusedByName(t *testing.T) {
	t.Parallel()
	server, dir := bare(t, reply), folder(t)
	loadline(t, 0, "sweep --arm a=%s --rates 200 --runs 2 --seed 9 --goodput ttft:60000 %s --out %s", server.URL, quick, dir)
	before := len(server.requests(anything))
	for flags, name := range map[string]string{
		"--seed 0":                   "seed is 9 there, and 0 here",
		"--random-input-len 1024":    "input_len is 40 there, and 1024 here",
		"--temperature 0":            "fields",
		"--backend openai-chat":      "chat",
		"--goodput ttft:5":           "--goodput",
		"--num-prompts 1000":         "--num-prompts is 10 there, and 1000 here",
		"--refill-prompts 0":         "--refill-prompts is 3 there, and 0 here",
		"--runs 1":                   "--runs",
		"--flush off":                "--flush",
		"--arm a=http://127.0.0.1:1": "--arm a",
	} {
		says(t, loadline(t, 2, "sweep --out %s %s", dir, flags).Err(), name)
	}
	says(t, loadline(t, 2, "bench --base-url %s --out %s", server.URL, dir).Err(), "already holds a sweep")
	says(t, loadline(t, 2, "sweep --arm b=%s --out %s", bare(t, refusesIgnoreEOS).URL, dir).Err(), "ignore_eos")
	if report := reportOf(t, dir); len(report.Arms) != 1 || report.State != "MEASURED" || len(server.requests(anything)) != before {
		t.Errorf("the refusals changed the folder: %d arms, %s", len(report.Arms), report.State)
	}
}

func TestAnArmIsNeverResumedOnAnotherServer(t *testing.T) {
	t.Parallel()
	var version atomic.Int64
	server, dir := simulated(t, sim.Config{}, func(w http.ResponseWriter, r seen) bool {
		if r.path == "/version" {
			fmt.Fprintf(w, `{"version":"0.%d"}`, version.Load())
		}
		return r.path == "/version"
	}), folder(t)
	loadline(t, 0, "sweep --arm old=%s --rates 200 --runs 1 %s --out %s", server.URL, quick, dir)
	version.Add(1)
	says(t, loadline(t, 2, "sweep --runs 2 --out %s", dir).Err(), `version was "0.0" and is "0.1"`)
	loadline(t, 0, "sweep --arm new=%s --out %s", server.URL, dir)
	says(t, loadline(t, 2, "sweep --runs 2 --out %s", dir).Err(), "took turns")
}

func TestASweepResumesAfterItsEngineWasDown(t *testing.T) {
	t.Parallel()
	var served atomic.Int64
	var mended atomic.Bool
	server, dir := simulated(t, sim.Config{}, func(w http.ResponseWriter, r seen) bool {
		if isLoad(r) {
			served.Add(1)
		}
		// The preflight request and one trial of 17 get through.
		down := !mended.Load() && served.Load() >= 18 && strings.HasPrefix(r.path, "/health")
		if down {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return down
	}), folder(t)
	loadline(t, 1, "sweep --arm a=%s --rates 200 300 --runs 2 %s --out %s", server.URL, quick, dir)
	mended.Store(true)
	loadline(t, 0, "sweep --out %s", dir)
	if report := reportOf(t, dir); len(open(t, dir).Attempts) != 5 || len(report.SetAside) != 1 || len(report.Missing) != 0 {
		t.Errorf("%d attempts, %d set aside, %d missing", len(open(t, dir).Attempts), len(report.SetAside), len(report.Missing))
	}
}
