package fleet_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/loadline/loadline/agent"
	"github.com/loadline/loadline/internal/fleet"
	"github.com/loadline/loadline/internal/result"
)

func names(agents []result.Agent) (all []string) {
	for _, a := range agents {
		all = append(all, a.Name)
	}
	return all
}

func TestTeamsAttemptSideBySideWithTheirOwnAgents(t *testing.T) {
	t.Parallel()
	f := localFleet(t, agent.Config{Name: "a", Labels: []string{"zone=1"}}, agent.Config{Name: "b"})
	agents := f.Agents()
	if len(agents) != 2 || !slices.Equal(agents[0].Labels, []string{"zone=1"}) {
		t.Fatalf("agents %+v", agents)
	}
	teams := []*fleet.Team{f.Reserve("one", []uint64{agents[0].ID}), f.Reserve("two", []uint64{agents[1].ID})}
	if f.Reserve("three", []uint64{agents[0].ID}) != nil {
		t.Fatal("an agent is in two teams")
	}
	// Neither attempt starts to send until both are ready to.
	var ready, running sync.WaitGroup
	ready.Add(len(teams))
	for i, team := range teams {
		e := newEngine(t, 0)
		running.Go(func() {
			arrive := sync.OnceFunc(ready.Done)
			defer arrive()
			outcome, err := team.Run(t.Context(), evenTrial(5, ms, e.URL), fleet.Sink{Ready: func(result.Entries) error { arrive(); ready.Wait(); return nil }})
			if got := names(outcome.Agents); err != nil || len(outcome.Faults) > 0 || len(e.received()) != 5 || !slices.Equal(got, []string{agents[i].Name}) {
				t.Errorf("team %d sent %d requests through %v: faults %v, error %v", i, len(e.received()), got, outcome.Faults, err)
			}
		})
	}
	running.Wait()
	teams[0].Release()
	if f.Reserve("three", []uint64{agents[0].ID}) == nil {
		t.Error("a released agent cannot serve the next run")
	}
}

func TestARestartedAgentTakesItsPlaceInTheTeam(t *testing.T) {
	t.Parallel()
	f := open(t, fleet.Config{})
	config := agent.Config{Name: "a", Dial: f.DialLocal}
	stop := start(t, config)
	wait(t, f, 1)
	old := f.Agents()[0].ID
	team := f.Reserve("one", []uint64{old})
	stop()
	start(t, agent.Config{Name: "stranger", Dial: f.DialLocal})
	start(t, config)
	eventually(t, "the new agent is in the team", func() bool {
		return slices.ContainsFunc(f.Agents(), func(a fleet.Agent) bool { return a.ID != old && a.Owner == "one" })
	})
	got := run(t.Context(), t, team.Fleet, evenTrial(4, ms, newEngine(t, 0).URL), nil)
	if got.mustBeWhole(t); !slices.Equal(names(got.Agents), []string{"a"}) {
		t.Errorf("sent through %v", names(got.Agents))
	}
}
