//go:build linux

package faults

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/e2e"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
)

// freeAddress is for a port that must be known before its server starts.
// Each test has a loopback address of its own, so nothing else takes the port meanwhile.
func freeAddress(t *testing.T, host string) string {
	t.Helper()
	listener, err := net.Listen("tcp", host+":0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// metric reads one series from a --metrics-listen address; 0 if it is not there yet.
func metric(t *testing.T, address, series string) float64 {
	t.Helper()
	reply, err := http.Get("http://" + address + "/metrics")
	check(t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	check(t, err)
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindSubmatch(text)
	if match == nil {
		return 0
	}
	value, err := strconv.ParseFloat(string(match[1]), 64)
	check(t, err)
	return value
}

func TestTheCoordinatorIsKilledInATrial(t *testing.T) {
	slow(t)
	dir, server := t.TempDir(), newEngine(t)
	address, metrics := freeAddress(t, "127.0.1.1"), freeAddress(t, "127.0.1.2")
	args := sweepArgs(server.URL, 10, dir, "--runs", "1", "--listen", address, "--agents", "2")
	coordinator := e2e.Start(t, append(args, "--metrics-listen", metrics)...)
	join(t, address, "steady")
	join(t, address, "victim")
	awaitLoad(t, dir, 1)
	acknowledged := 0
	eventually(t, "a second of load was acknowledged", func() bool {
		acknowledged = int(metric(t, metrics, `loadline_coordinator_requests_total{outcome="completed"}`))
		return acknowledged >= rate
	})
	eventually(t, "the live view showed the agents' histograms", func() bool {
		return metric(t, metrics, `loadline_coordinator_latency_seconds{metric="ttft",percentile="50"}`) >= 0.99*latency.Seconds()
	})
	signal(t, coordinator, syscall.SIGKILL)
	killed := time.Now()
	time.Sleep(wire.Lease + 2*time.Second)
	for agent := range sourceOf {
		if late := server.sentBy(agent, killed.Add(wire.Lease+slack), time.Now()); len(late) > 0 {
			t.Errorf("%s sent %d requests after its lease, the last %v after the kill", agent, len(late), late[len(late)-1].at.Sub(killed))
		}
	}
	open(t, dir)

	e2e.Run(t, 0, args...)
	e := inspect(t, dir, result.Invalid, result.Measured)
	e.mustShowTheTrueFigure(1)
	if kept := e.outcomes(1)[loadcore.Completed]; kept < acknowledged {
		t.Errorf("%d records were acknowledged, and %d kept", acknowledged, kept)
	}
}

func TestTheCoordinatorIsKilledAgainAndAgainAndTheSweepStillEnds(t *testing.T) {
	slow(t)
	dir, address := t.TempDir(), freeAddress(t, "127.0.2.1")
	args := sweepArgs(newEngine(t).URL, 1, dir, "--runs", "3", "--retries", "20", "--listen", address, "--agents", "2")
	join(t, address, "steady")
	join(t, address, "victim")
	// From before the plan is stored, through the preflight and the trials, to the seal.
	for life := 10 * time.Millisecond; life < 4*time.Second; life = life * 3 / 2 {
		coordinator := e2e.Start(t, args...)
		time.Sleep(life)
		_ = coordinator.Process.Kill() // it may have finished
		if code := coordinator.ExitCode(); code > 0 {
			t.Fatalf("it could not resume: %s", coordinator)
		}
	}
	e2e.Run(t, 0, args...)
	e2e.Run(t, 0, "verify", dir)
	open(t, dir).mustShowTheTrueFigure(3)
}

func TestTheCoordinatorIsPausedPastTheLease(t *testing.T) {
	slow(t)
	dir := t.TempDir()
	coordinator, address := coordinate(t, sweepArgs(newEngine(t).URL, 7, dir, "--runs", "1"))
	join(t, address, "steady", "--once")
	join(t, address, "victim", "--once")
	awaitLoad(t, dir, 1)
	signal(t, coordinator, syscall.SIGSTOP)
	time.Sleep(wire.Lease + 2*time.Second)
	signal(t, coordinator, syscall.SIGCONT)
	coordinator.Expect(0)
	inspect(t, dir, result.Invalid, result.Measured).mustShowTheTrueFigure(1)
}

func TestCtrlCSealsWhatIsCompleteAndTheSweepResumes(t *testing.T) {
	slow(t)
	dir, server := t.TempDir(), newEngine(t)
	args := sweepArgs(server.URL, 3, dir, "--runs", "2")
	coordinator, address := coordinate(t, args)
	agents := []*e2e.Process{join(t, address, "steady", "--once"), join(t, address, "victim", "--once")}
	awaitLoad(t, dir, 2)
	signal(t, coordinator, syscall.SIGINT)
	coordinator.Expect(130)
	for _, agent := range agents {
		agent.Expect(0)
	}
	e := open(t, dir)
	e.mustBlame(2, "interrupted")
	if outcomes := e.outcomes(2); !e.Sealed || e.Finished || outcomes[loadcore.NotSent] == 0 || outcomes[loadcore.Lost] > 0 {
		t.Errorf("sealed %v, finished %v, outcomes %v", e.Sealed, e.Finished, outcomes)
	}

	e2e.Run(t, 0, args...)
	inspect(t, dir, result.Measured, result.Invalid, result.Measured).mustShowTheTrueFigure(2)
}

// Kubernetes evicts with SIGTERM, and never restarts an agent that exited 0.
func TestATerminatedCoordinatorLeavesItsAgentsForTheOneThatResumes(t *testing.T) {
	slow(t)
	dir, server := t.TempDir(), newEngine(t)
	args := sweepArgs(server.URL, 3, dir, "--runs", "1")
	coordinator, address := coordinate(t, args)
	agents := []*e2e.Process{join(t, address, "steady", "--once"), join(t, address, "victim", "--once")}
	awaitLoad(t, dir, 1)
	signal(t, coordinator, syscall.SIGTERM)
	coordinator.Expect(130)

	e2e.Run(t, 0, append(args, "--listen", address, "--agents", "2", "--join-timeout", "30s")...)
	for _, agent := range agents {
		agent.Expect(0)
	}
	inspect(t, dir, result.Invalid, result.Measured).mustShowTheTrueFigure(1)
}

func TestAnAgentForOneRunGivesUpOnACoordinatorThatVanished(t *testing.T) {
	slow(t)
	dir := t.TempDir()
	coordinator, address := coordinate(t, benchArgs(newEngine(t).URL, 5, dir))
	once := join(t, address, "steady", "--once")
	join(t, address, "victim")
	awaitLoad(t, dir, 1)
	signal(t, coordinator, syscall.SIGKILL)
	once.Expect(2).Await("vanished before its run ended")
}

func TestALongLivedAgentDoesNotGrow(t *testing.T) {
	slow(t)
	server := newEngine(t)
	address, metrics := freeAddress(t, "127.0.3.1"), freeAddress(t, "127.0.3.2")
	join(t, address, "steady", "--metrics-listen", metrics)
	const requests = 200
	var before map[string]float64
	for run := 1; run <= 12; run++ {
		e2e.Run(t, 0, "bench", "--base-url", server.URL, "--num-prompts", strconv.Itoa(requests), "--request-rate", "1000",
			"--random-input-len", "2000", "--random-output-len", "2", "--max-lag", "5s", "--listen", address, "--agents", "1")
		eventually(t, "the agent left", func() bool { return metric(t, metrics, "loadline_agent_joined") == 0 })
		if run == 3 {
			time.Sleep(200 * time.Millisecond)
			before = map[string]float64{}
			for _, series := range []string{"go_goroutines", "process_open_fds", "go_memstats_next_gc_bytes"} {
				before[series] = metric(t, metrics, series)
			}
		}
	}
	// Each allowance is below what nine runs would add by keeping one goroutine, one descriptor or their bodies.
	for series, allowance := range map[string]float64{"go_goroutines": 4, "process_open_fds": 4, "go_memstats_next_gc_bytes": 4 << 20} {
		eventually(t, series+" was back at its level", func() bool { return metric(t, metrics, series) <= before[series]+allowance })
	}
	if got := metric(t, metrics, `loadline_agent_requests_total{outcome="completed"}`); got != 12*requests || before["go_goroutines"] == 0 {
		t.Errorf("its metrics count %v requests; before: %v", got, before)
	}
}
