//go:build linux

package faults

import (
	"syscall"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	"github.com/loadline/loadline/loadcore"
)

// slack is how late a busy machine may deliver a request that was sent in time.
const slack = 700 * time.Millisecond

func TestAnAgentIsKilledAndRestarted(t *testing.T) {
	slow(t)
	dir := t.TempDir()
	coordinator, address := coordinate(t, sweepArgs(newEngine(t).URL, 3, dir, "--runs", "1"))
	steady, victim := join(t, address, "steady", "--once"), join(t, address, "victim", "--once")
	awaitLoad(t, dir, 1)
	signal(t, victim, syscall.SIGKILL)
	restarted := join(t, address, "victim", "--once")
	coordinator.Expect(0)
	steady.Expect(0)
	restarted.Expect(0)

	e := inspect(t, dir, result.Invalid, result.Measured)
	e.mustBlame(1, "agent victim was lost")
	e.mustShowTheTrueFigure(1)
	for _, record := range e.records(1) {
		if record.Outcome == loadcore.Lost && record.Agent != "victim" {
			t.Errorf("the survivor's request was lost: %+v", record)
		}
	}
	if e.outcomes(1)[loadcore.Lost] == 0 {
		t.Errorf("outcomes %v", e.outcomes(1))
	}
}

func TestAnAgentIsKilledForGood(t *testing.T) {
	slow(t)
	dir := t.TempDir()
	coordinator, address := coordinate(t, sweepArgs(newEngine(t).URL, 3, dir, "--runs", "1", "--join-timeout", "5s"))
	join(t, address, "steady")
	victim := join(t, address, "victim")
	awaitLoad(t, dir, 1)
	signal(t, victim, syscall.SIGKILL)
	coordinator.Expect(2).Await("only 1 of 2 agents")
	open(t, dir).mustBlame(1, "agent victim was lost")
}

func TestASweepRetriesABoundedNumberOfTimes(t *testing.T) {
	slow(t)
	dir := t.TempDir()
	coordinator, address := coordinate(t, sweepArgs(newEngine(t).URL, 10, dir, "--runs", "1", "--retries", "2"))
	join(t, address, "steady")
	for seq := 1; seq <= 3; seq++ {
		victim := join(t, address, "victim")
		awaitLoad(t, dir, seq)
		signal(t, victim, syscall.SIGTERM)
		victim.Expect(0)
	}
	coordinator.Expect(2)
	e := inspect(t, dir, result.Invalid, result.Invalid, result.Invalid)
	e.mustBlame(3, "agent victim: it was told to exit")
	if lost := e.outcomes(3)[loadcore.Lost]; lost > 0 {
		t.Errorf("an agent that was told to exit left %d requests unreported", lost)
	}
}

func TestAnAgentIsPausedForTwoSeconds(t *testing.T) {
	slow(t)
	dir := t.TempDir()
	coordinator, address := coordinate(t, benchArgs(newEngine(t).URL, 6, dir))
	join(t, address, "steady")
	victim := join(t, address, "victim")
	awaitLoad(t, dir, 1)
	signal(t, victim, syscall.SIGSTOP)
	time.Sleep(2 * time.Second)
	signal(t, victim, syscall.SIGCONT)
	coordinator.Expect(2)
	e := inspect(t, dir, result.Invalid)
	e.mustBlame(1, "client-limited")
	e.mustBlame(1, "agent victim: its process stood still")
}

func TestAnAgentPausedPastItsLeaseDoesNotWakeIntoABurst(t *testing.T) {
	slow(t)
	dir, server := t.TempDir(), newEngine(t)
	coordinator, address := coordinate(t, sweepArgs(server.URL, 4, dir, "--runs", "1"))
	join(t, address, "steady")
	victim := join(t, address, "victim")
	awaitLoad(t, dir, 1)
	signal(t, victim, syscall.SIGSTOP)
	// It wakes before the coordinator has given it up, so only its own lease can stop it.
	time.Sleep(wire.Lease + 100*time.Millisecond)
	woken := time.Now()
	signal(t, victim, syscall.SIGCONT)
	coordinator.Expect(0)

	e := inspect(t, dir, result.Invalid, result.Measured)
	e.mustShowTheTrueFigure(1)
	// One request may have passed the check just as the pause began.
	if burst := server.sentBy("victim", woken, e.Attempts[1].Started); len(burst) > 1 {
		t.Errorf("it woke and sent %d requests", len(burst))
	}
}

func TestALinkThatDropsForLessThanTheLeaseLeavesTheResultWhole(t *testing.T) {
	slow(t)
	dir, server := t.TempDir(), newEngine(t)
	coordinator, address := coordinate(t, sweepArgs(server.URL, 8, dir, "--runs", "1"))
	network := newRelay(t, address)
	join(t, address, "steady")
	join(t, network.Addr().String(), "victim")
	awaitLoad(t, dir, 1)
	network.mute.Store(true) // uploads arrive and their acknowledgements do not, so they are sent again
	time.Sleep(time.Second)
	network.cut.Store(true)
	time.Sleep(2 * time.Second)
	network.mend()
	coordinator.Expect(0)

	e := inspect(t, dir, result.Measured)
	e.mustShowTheTrueFigure(1)
	requests := e.Attempts[0].Requests
	bodies := map[string]bool{}
	arrivals := server.sentBy("victim", e.Attempts[0].Started, time.Now())
	for _, a := range arrivals {
		bodies[a.body] = true
	}
	if e.outcomes(1)[loadcore.Completed] != requests || len(arrivals) != requests/2 || len(bodies) != requests/2 {
		t.Errorf("%d requests: outcomes %v; %d arrivals of %d bodies from one of two agents", requests, e.outcomes(1), len(arrivals), len(bodies))
	}
}

func TestAnAgentThatIsCutOffStopsWithinItsLeaseAndIsTakenBack(t *testing.T) {
	slow(t)
	dir, server := t.TempDir(), newEngine(t)
	coordinator, address := coordinate(t, sweepArgs(server.URL, 8, dir, "--runs", "1"))
	network := newRelay(t, address)
	join(t, address, "steady")
	join(t, network.Addr().String(), "victim", "--once")
	awaitLoad(t, dir, 1)
	network.cut.Store(true)
	cut := time.Now()
	coordinator.Await("agent victim was lost")
	time.Sleep(time.Until(cut.Add(8 * time.Second)))
	during, after := server.sentBy("victim", cut, cut.Add(wire.Lease)), server.sentBy("victim", cut.Add(wire.Lease+slack), time.Now())
	if len(during) < 3*rate/2 || len(after) > 0 {
		t.Errorf("it sent %d requests within its lease and %d after it", len(during), len(after))
	}
	network.mend()
	coordinator.Expect(0)
	inspect(t, dir, result.Invalid, result.Measured).mustShowTheTrueFigure(1)
}
