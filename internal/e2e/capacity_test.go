package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/analysis"
	"github.com/loadline/loadline/internal/sim"
)

// These assert nothing that the host's speed could change. Package study holds the estimates to known queues.

func TestCapacityKeepsToItsRateThroughAnInterruptAndVerifies(t *testing.T) {
	t.Parallel()
	a, dir := simulated(t, sim.Config{}), folder(t)
	first := Start(t, strings.Fields("capacity --arm a="+a.URL+" --goodput ttft:60000 --max-rate 40 --num-prompts 60 "+small+" --out "+dir)...)
	first.Await(`trial 1, a at 2/s: 100% of 4 good`)
	if err := first.Process.Signal(os.Interrupt); err != nil {
		t.Skip(err)
	}
	says(t, first.Expect(130).Out(), "UNFINISHED")

	says(t, loadline(t, 0, "capacity --out %s", dir).Out(), "a carries")
	arm := reportOf(t, dir).Arms[0]
	if top := arm.Points[len(arm.Points)-1].Rate; top > 40 || arm.Estimate.Stopped == "" || arm.Limit == nil {
		t.Errorf("offered up to %v/s, for %+v and %+v", top, arm.Estimate, arm.Limit)
	}
	says(t, loadline(t, 0, "verify %s", dir).Out(), "VERIFIED")
	says(t, loadline(t, 0, "report --demand 0.0001 --spare-replicas 1 --gpus 4 --gpu-price a=2.5 %s", dir).Out(), "2 replicas on 8 GPUs, at 20.00 an hour")
}

func TestCapacityUnderAnObjectiveThatNothingMeets(t *testing.T) {
	t.Parallel()
	a, dir := simulated(t, sim.Config{Model: sim.Model{StepCost: 5 * time.Millisecond}}), folder(t)
	says(t, loadline(t, 0, "capacity --arm a=%s --goodput ttft:1 %s --out %s", a.URL, small, dir).Out(), "none of the rates", "TTFT breaks first")
	if arm := reportOf(t, dir).Arms[0]; arm.Estimate != nil {
		t.Errorf("got %+v", arm.Estimate)
	}
}

func TestCapacityOfAnEngineThatFailsNamesTheErrors(t *testing.T) {
	t.Parallel()
	a, dir := simulated(t, sim.Config{FailEvery: 3}), folder(t)
	loadline(t, 0, "capacity --arm a=%s --goodput ttft:60000 --max-rate 100 --num-prompts 100 %s --out %s", a.URL, small, dir)
	if limit := reportOf(t, dir).Arms[0].Limit; limit.Cause != analysis.CauseErrors {
		t.Errorf("got %+v", limit)
	}
}

func TestCapacitySendsNothingInADryRunOrWithoutObjectives(t *testing.T) {
	t.Parallel()
	a := simulated(t, sim.Config{})
	says(t, loadline(t, 0, "capacity --arm a=%s --goodput ttft:500 --max-rate 7 --dry-run", a.URL).Out(), "never above 7/s")
	says(t, loadline(t, 2, "capacity --arm a=%s", a.URL).Err(), "--goodput")
	if sent := a.requests(anything); len(sent) > 0 {
		t.Errorf("it sent %d requests", len(sent))
	}
}

// Package demo shows in virtual time that the intervals and the limits are worth reading.
func TestTheDemoEstimatesTwoCapacitiesThroughTwoAgents(t *testing.T) {
	Slow(t)
	t.Parallel()
	dir := folder(t)
	says(t, loadline(t, 0, "demo --max-lag 20s --out %s", dir).Out(), "simulated", "narrow carries", "wide carries", "with 90% good")
	for _, arm := range reportOf(t, dir).Arms {
		if arm.Limit == nil || len(arm.Points[0].Agents) != 2 {
			t.Errorf("%s has the limit %+v, and %d agents", arm.Name, arm.Limit, len(arm.Points[0].Agents))
		}
	}
}
