package fleet_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/loadline/loadline/agent"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
	"github.com/loadline/loadline/internal/wire"
	pb "github.com/loadline/loadline/proto/loadline/v1"
)

// A puppet names no features, as an agent of release 1 does not.
func TestAnOlderAgentServesWhatItCanAndIsNamedForTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, trial := puppetFleet(t, &puppet{name: "old"}), evenTrial(4, ms, "http://engine")
		served := run(t.Context(), t, f, trial, nil)
		served.mustBeWhole(t)
		if !served.Agents[0].LaxStreams {
			t.Error("the outcome does not say whose rules judged the streams")
		}
		trial.Needs = []wire.Feature{wire.StrictStreams}
		run(t.Context(), t, f, trial, nil).mustHaveFault(t, result.Blocked, "agent old runs an older loadline")
		if f.Can(wire.StrictStreams) {
			t.Error("the fleet claims a feature that its agent lacks")
		}
	})
}

func TestOnlyAnOlderAgentIsWarnedOf(t *testing.T) {
	t.Parallel()
	var log logbook
	f := open(t, fleet.Config{Logger: log.logger()})
	start(t, agent.Config{Name: "new", Dial: f.DialLocal})
	wait(t, f, 1)
	if !f.Can(wire.StrictStreams) || strings.Contains(log.String(), "WARN") {
		t.Errorf("this build's agent was taken for an older one:\n%s", &log)
	}
	_, err := pb.NewFleetServiceClient(localClient(t, f)).Join(t.Context(), &pb.JoinRequest{MaxVersion: 1, Name: "old", Weight: 1, Features: []string{"unheard-of"}})
	if err != nil || !strings.Contains(log.String(), "release 1's rules") {
		t.Errorf("got %v and\n%s", err, &log)
	}
}
