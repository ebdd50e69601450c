//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheServerAccountsForTheFloorsLoad(t *testing.T) {
	load := Load{Requests: 20, Rate: 200, Tokens: 3, TTFT: 30 * ms, Gap: 5 * ms}
	server, address, err := listen(load, 3, func(Mark) {})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var reported float64
	var floorErr error
	go func() {
		defer cancel()
		reported, floorErr = runFloor(address.String(), load)
	}()
	summary, err := server.Serve(ctx)
	if errors.Is(err, unix.ENOSYS) {
		t.Skip("the benchmark needs Linux 5.11")
	}
	// No client can see a chunk before it leaves, and none leaves before its time.
	if err != nil || floorErr != nil || summary.Requests != 20 || summary.Chunks != 60 || summary.TTFT < 30 || reported < summary.TTFT {
		t.Errorf("%+v, %v; the floor reported %v ms, %v", summary, err, reported, floorErr)
	}
}

func TestFaithfulRate(t *testing.T) {
	var runs []run
	add := func(client string, rate, late float64, state string, errors ...float64) {
		for _, e := range errors {
			p := point{"chunks", client, rate, int(5 * rate), 0}
			runs = append(runs, run{point: p, State: state, Figures: map[string]float64{ttftError: e, serverLate: late}})
		}
	}
	add("vllm", 10, 0, "", 1, 2, 90)
	add("vllm", 25, 0, "", 1, 6, 7)
	add("aiperf", 10, 0, "", -8, -8, -8)
	add("floor", 10, 0, "", 1, 1, 1)
	add("floor", 25, 40, "", 1, 1, 1)
	add("loadline", 10, 0, "MEASURED", 1, 1, 1)
	add("loadline", 25, 0, "INVALID", 1, 1, 1)
	var out strings.Builder
	printTables(&out, runs)
	for _, want := range []string{"| vllm | 1000 |\n", "| aiperf | under 1000 |", "| floor | at least 1000 |", "| loadline | 1000 |\n", "2.0 (1.0 to 90.0)"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}

func TestStolenTimeIsSummedOverTheCoresInUse(t *testing.T) {
	stat := "cpu  9 9 9 9 9 9 9 700 0 0\ncpu0 1 2 3 4 5 6 7 100 0 0\ncpu1 1 2 3 4 5 6 7 200 0 0\ncpu10 1 2 3 4 5 6 7 400 0 0\nctxt 5\n"
	if got := stolenFrom([]byte(stat), 0, 1); got != 3000*ms {
		t.Errorf("got %v", got)
	}
}

func TestOnlyTheHypervisorDecidesWhichRunIsKept(t *testing.T) {
	for want, shares := range map[float64][]float64{0.5: {0.5, 0}, 0.9: {4, 0.9, 0}, 2: {3, 2, 5, 0}} {
		got, err := calmest(3, func() (run, error) {
			share := shares[0]
			shares = shares[1:]
			return run{Figures: map[string]float64{stolen: share, ttftError: 100 - share}}, nil
		})
		if err != nil || got.Figures[stolen] != want || len(shares) != 1 {
			t.Errorf("kept %v with %d left, want %v: %v", got.Figures, len(shares), want, err)
		}
	}
}

func TestTheClientsCoresDouble(t *testing.T) {
	for want, cores := range map[string][]int{
		"[{[5] [4]} {[4 5] [4 5]}]":                               {4, 5},
		"[{[1 2] [0]} {[2 3 4 5] [0 1]} {[4 5 6 7 8] [0 1 2 3]}]": {0, 1, 2, 3, 4, 5, 6, 7, 8},
	} {
		if got := fmt.Sprint(placements(cores)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestScalingShowsTheHighestFaithfulRateAndWhatEndedIt(t *testing.T) {
	at := func(cores int, rate, ttft, late float64) run {
		return run{point: point{"requests", "loadline", rate, int(rate), cores}, Figures: map[string]float64{ttftError: ttft, serverLate: late}}
	}
	var out strings.Builder
	printScaling(&out, []run{at(1, 10, 1, 0), at(1, 20, 1, 0), at(1, 30, 9, 0), at(2, 20, 1, 9)})
	for _, want := range []string{"| loadline | 1 | 20 | 40 |", "| 30/s: unfaithful, error 9.0 ms |", "| loadline | 2 | none |", "| 20/s: server limited"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}
